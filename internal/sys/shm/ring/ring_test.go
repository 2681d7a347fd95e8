package ring

import (
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
)

func pair(t *testing.T, capacity int) (writer, reader *Ring[uint64]) {
	t.Helper()
	writer, err := Create[uint64](capacity)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = writer.Detach() })
	reader, err = Attach[uint64](writer.ID())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = reader.Detach() })
	return writer, reader
}

func TestBehavesLikeASlice(t *testing.T) {
	writer, reader := pair(t, 16)
	writer.header.written.Store(math.MaxUint32 - 100) // the counters wrap on the way
	writer.header.read.Store(math.MaxUint32 - 100)
	random := rand.New(rand.NewPCG(1, 1))
	var model []uint64
	for range 5000 {
		values := make([]uint64, random.IntN(18))
		if random.IntN(2) == 0 {
			n := min(len(values), len(model))
			if got := reader.Read(values); !slices.Equal(got, model[:n]) {
				t.Fatalf("read %v, want %v", got, model[:n])
			}
			model = model[n:]
			continue
		}
		for i := range values {
			values[i] = random.Uint64()
		}
		fits := len(model)+len(values) <= 16
		if writer.Write(values...) != fits {
			t.Fatalf("writing %d after %d: want %v", len(values), len(model), fits)
		}
		if fits {
			model = append(model, values...)
		}
	}
}

func TestCarriesValuesBetweenThreads(t *testing.T) {
	const total = 200_000
	writer, reader := pair(t, 256)
	go func() {
		for n := uint64(0); n < total; n += 2 {
			for !writer.Write(n, n+1) {
				runtime.Gosched()
			}
		}
		writer.Stop()
	}()
	next := uint64(0)
	wrong := 0
	buffer := make([]uint64, 7)
	for !reader.Stopped() || reader.Len() > 0 {
		for _, n := range reader.Read(buffer) {
			if n != next {
				wrong++
			}
			next++
		}
		runtime.Gosched()
	}
	if next != total || wrong > 0 {
		t.Errorf("%d values, %d of them wrong", next, wrong)
	}
}

func TestRefusesAnotherShapeAndLeavesNothingBehind(t *testing.T) {
	if _, err := Create[byte](12); err == nil {
		t.Error("a capacity of 12 was accepted")
	}
	r, err := Create[uint64](8)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Attach[uint32](r.ID()); err == nil {
		t.Error("another type was accepted")
	}
	if err := r.Detach(); err != nil {
		t.Fatal(err)
	}
	if _, err := Attach[uint64](r.ID()); err == nil {
		t.Error("the segment outlived its last user")
	}
}

func FuzzCountersFromTheOtherSide(f *testing.F) {
	f.Add(uint32(3), uint32(1000))
	f.Fuzz(func(t *testing.T, written, read uint32) {
		writer, reader := pair(t, 8)
		writer.header.written.Store(written)
		writer.header.read.Store(read)
		writer.Write(1, 2, 3)
		if got := reader.Read(make([]uint64, 100)); len(got) > 8 {
			t.Errorf("%d values from a ring of 8", len(got))
		}
	})
}

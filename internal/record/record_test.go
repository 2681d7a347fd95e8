package record

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/tinylib/msgp/msgp"
)

func randomFrame(random *rand.Rand, index int64) Frame {
	span := func() time.Duration { return time.Duration(random.Int64N(1 << random.IntN(34))) }
	f := Frame{
		Index: index, Flags: Flags(random.IntN(8)), Events: random.Int64N(131073), Excess: random.Int64N(3),
		Due: 100*time.Hour + time.Duration(index)*333_333, Wake: span(), Split: true, Stage: span(), Submit: span(),
	}
	f.Work = f.Stage + f.Submit + span()
	if f.Has(Stamped) {
		f.CopyIn = span()
		f.Kernels = span()
		f.CopyOut = span()
		f.Running = span()
		f.Device = f.CopyIn + f.Kernels + f.CopyOut
	}
	return f
}

// encode returns a file of the batches, and where each ends.
func encode(t testing.TB, batches ...*Batch) (file []byte, ends []int) {
	var out bytes.Buffer
	var packer Packer
	for _, b := range batches {
		packed, err := packer.Pack(b)
		if err != nil {
			t.Fatal(err)
		}
		out.Write(packed.Data)
		ends = append(ends, out.Len())
	}
	return out.Bytes(), ends
}

func decode(in io.Reader) (batches []*Batch, err error) {
	r := NewReader(in)
	for {
		b, err := r.Next()
		if errors.Is(err, io.EOF) {
			return batches, nil
		}
		if err != nil {
			return batches, err
		}
		batches = append(batches, clone(b))
		r.unpacker.columns = Columns{}
	}
}

func clone(b *Batch) *Batch {
	if b.Frames != nil {
		b.Frames = new(*b.Frames)
	}
	return b
}

func sequence(file []byte) (seqs []uint64, err error) {
	batches, err := decode(bytes.NewReader(file))
	for _, b := range batches {
		seqs = append(seqs, b.Seq)
	}
	return seqs, err
}

func someBatches(count, frames int) (batches []*Batch) {
	random := rand.New(rand.NewPCG(5, 6))
	for seq := range count {
		c := NewColumns(time.Microsecond)
		for i := range frames {
			c.Append(new(randomFrame(random, int64(seq*frames+i))))
		}
		batches = append(batches, &Batch{Version: 1, Run: "r", Seq: uint64(seq), Kind: KindFrames, Frames: c})
	}
	return batches
}

func TestFramesComeBackWithinTheResolution(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, unit := range []time.Duration{1, 100, 1000, 7777} {
		c := NewColumns(unit)
		var want []Frame
		for f := randomFrame(random, 40); c.Takes(&f); f = randomFrame(random, f.Index+1) {
			c.Append(&f)
			want = append(want, f)
		}
		file, _ := encode(t, &Batch{Version: 1, Kind: KindFrames, Frames: c})
		batches, err := decode(iotest.HalfReader(bytes.NewReader(file)))
		if err != nil || len(batches) != 1 || batches[0].Frames.Len() != 4096 {
			t.Fatalf("%d batches, %v", len(batches), err)
		}
		tolerances := map[Figure]time.Duration{EndToEnd: unit / 2, Device: unit / 2, Overhead: 2 * unit}
		for got := range batches[0].Frames.All() {
			w := want[got.Index-40]
			if got.Flags != w.Flags || got.Events != w.Events || got.Excess != w.Excess ||
				(got.Due-w.Due).Abs() > unit/2 {
				t.Fatalf("got %+v, want %+v", *got, w)
			}
			for figure, exact := range w.Figures() {
				allowed := tolerances[Figure(figure)]
				value := got.Figures()[figure]
				if (value < 0) != (exact < 0) || (value-exact).Abs() > max(allowed, unit-1) {
					t.Fatalf("unit %v: %v is %v, want %v", unit, Figure(figure), value, exact)
				}
			}
		}
	}
}

func TestAGapOrTheEndOfWarmupStartsABatch(t *testing.T) {
	c := NewColumns(1)
	c.Append(&Frame{Index: 4, Warmup: true})
	if !c.Takes(&Frame{Index: 5, Warmup: true}) || c.Takes(&Frame{Index: 6, Warmup: true}) ||
		c.Takes(&Frame{Index: 5}) {
		t.Error("the batch takes the wrong frames")
	}
}

func TestDamageCostsOnlyItsBatch(t *testing.T) {
	file, ends := encode(t, someBatches(4, 12)...)
	random := rand.New(rand.NewPCG(7, 8))
	for range 400 {
		at := random.IntN(len(file))
		hit, _ := slices.BinarySearch(ends, at+1)
		length := 1 + random.IntN(min(ends[hit]-at, 40))
		var damaged []byte
		switch random.IntN(3) {
		case 0:
			damaged = slices.Clone(file)
			damaged[at] ^= 1 << random.IntN(8)
		case 1:
			damaged = slices.Delete(slices.Clone(file), at, at+length)
		case 2:
			damaged = slices.Insert(slices.Clone(file), at, bytes.Repeat(zstdMagic, length)...)
		}
		batches, err := decode(bytes.NewReader(damaged))
		// Some damage does no harm: to a bit that zstd ignores, or between two batches.
		if !slices.ContainsFunc(batches, func(b *Batch) bool { return b.Seq == uint64(hit) }) {
			batches = slices.Insert(batches, min(hit, len(batches)), someBatches(4, 12)[hit])
		}
		again, _ := encode(t, batches...)
		if err != nil || !bytes.Equal(again, file) {
			t.Fatalf("damage at %d, in batch %d, left %d batches and %v", at, hit, len(batches), err)
		}
	}
}

func TestACutFileOpensUpToTheCut(t *testing.T) {
	file, ends := encode(t, someBatches(3, 2)...)
	for cut := range len(file) + 1 {
		whole, _ := slices.BinarySearch(ends, cut+1)
		if seqs, err := sequence(file[:cut]); len(seqs) != whole || errors.Is(err, ErrNotRunFile) != (whole == 0) {
			t.Fatalf("cut at %d: %v, %v", cut, seqs, err)
		}
	}
}

func pack(plain []byte) []byte {
	encoder, _ := zstd.NewWriter(nil)
	return encoder.EncodeAll(plain, nil)
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

func TestOtherFilesAreRefused(t *testing.T) {
	one, _ := encode(t, someBatches(1, 1)...)
	other, _ := encode(t, &Batch{Version: 1, Run: "other"})
	later := msgp.AppendMapHeader(nil, 2)
	later = msgp.AppendInt(msgp.AppendString(later, "frames"), 5)
	later = msgp.AppendInt(msgp.AppendString(later, "jetlag"), 2)
	for name, c := range map[string]struct {
		in   io.Reader
		want string
	}{
		"endless":      {zeros{}, "not a jetlag run file"},
		"other zstd":   {bytes.NewReader(pack([]byte("hello"))), "not a jetlag run file"},
		"a bomb":       {bytes.NewReader(pack(make([]byte, 64<<20))), "not a jetlag run file"},
		"two runs":     {bytes.NewReader(slices.Concat(one, other)), "more than one run"},
		"a new format": {bytes.NewReader(pack(later)), "upgrade jetlag"},
		"a bad disk":   {io.MultiReader(bytes.NewReader(one), iotest.ErrReader(os.ErrPermission)), "permission"},
	} {
		if _, err := decode(c.in); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestRepeatedAndInconsistentBatchesAreLeftOut(t *testing.T) {
	b := someBatches(4, 3)
	b[1].Frames.values[placeOf("work")] = b[1].Frames.values[placeOf("work")][1:]
	b[2].Frames.values[placeOf("wake")][0] = 1 << 62
	file, _ := encode(t, b[0], b[0], b[1], b[2], b[3])
	if seqs, err := sequence(file); err != nil || !slices.Equal(seqs, []uint64{0, 3}) {
		t.Errorf("got %v, %v", seqs, err)
	}
}

func TestUnnamedFilesNeverCollide(t *testing.T) {
	t.Chdir(t.TempDir())
	for range 3 {
		f, err := NewFile("", Overwrite)
		if err := errors.Join(err, f.Room(), f.Write(&Batch{Version: 1}), f.Close()); err != nil {
			t.Fatal(err)
		}
	}
	if names, _ := filepath.Glob("run-*.jetlag"); len(names) != 3 {
		t.Errorf("got %v", names)
	}
}

// FuzzReader also wraps its input in a valid frame, since the checksum would hide the decoder.
func FuzzReader(f *testing.F) {
	batch := someBatches(1, 3)[0]
	batch.Manifest = new(Manifest)
	batch.Tally = new(Tally)
	batch.End = new(End)
	file, _ := encode(f, batch)
	plain, _ := batch.MarshalMsg(nil)
	f.Add(file)
	f.Add(plain)
	encoder, _ := zstd.NewWriter(nil)
	f.Fuzz(func(t *testing.T, data []byte) {
		batches, _ := decode(bytes.NewReader(encoder.EncodeAll(data, slices.Clone(data))))
		for _, b := range batches {
			if b.Frames == nil {
				continue
			}
			for frame := range b.Frames.All() {
				if frame.Figures()[EndToEnd] < 0 || frame.Due < 0 {
					t.Fatalf("overflow in %+v", *frame)
				}
			}
		}
	})
}

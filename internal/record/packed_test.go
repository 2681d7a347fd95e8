package record

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"
)

const someRun = "0123456789abcdef"

func TestUnpackTakesExactlyOneBatchOfANamedRun(t *testing.T) {
	tally := func(version int, run string) []byte {
		data, _ := encode(t, &Batch{Version: version, Run: run, Seq: 7, Kind: KindTally, Tally: &Tally{Served: 3}})
		return data
	}
	good := tally(1, someRun)
	var u Unpacker
	if b, err := u.Unpack(good); err != nil || b.Seq != 7 || b.Tally.Served != 3 {
		t.Fatalf("%+v, %v", b, err)
	}
	checked, _ := zstd.NewWriter(nil, zstd.WithEncoderCRC(true))
	unchecked, _ := zstd.NewWriter(nil, zstd.WithEncoderCRC(false))
	plain := slices.Clone(u.plain)
	for name, data := range map[string][]byte{
		"nothing":                nil,
		"cut":                    good[:len(good)-1],
		"two frames":             slices.Concat(good, good),
		"a byte more":            append(bytes.Clone(good), 0),
		"two batches in a frame": checked.EncodeAll(slices.Concat(plain, plain), nil),
		"no checksum":            unchecked.EncodeAll(plain, nil),
		"a path for an id":       tally(1, "../../../etc/cron"),
		"an id and a newline":    tally(1, someRun+"\n"),
		"a bomb":                 checked.EncodeAll(make([]byte, 8*MaxBatchSize), nil),
	} {
		if _, err := u.Unpack(data); !errors.Is(err, ErrBadBatch) {
			t.Errorf("%s: %v", name, err)
		}
	}
	if _, err := u.Unpack(tally(2, someRun)); !errors.Is(err, NewerFormatError(2)) {
		t.Errorf("a later format: %v", err)
	}
}

func FuzzUnpack(f *testing.F) {
	seed, _ := encode(f, &Batch{Version: 1, Run: someRun, Kind: KindNote, Note: &Note{Text: "restarted"}})
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := new(Unpacker).Unpack(data); err != nil {
			return
		}
		// What a link accepts must be what a file's reader then finds.
		if batches, err := decode(bytes.NewReader(data)); err != nil || len(batches) != 1 {
			t.Fatalf("%d batches, %v", len(batches), err)
		}
	})
}

func TestOnlyAMeasuredMissMakesFramesUrgent(t *testing.T) {
	missing := Columns{lowFlags: []byte{0, 0}}
	missing.values[missingPlace] = []uint64{0, 2}
	for _, c := range []struct {
		frames Columns
		want   Class
	}{
		{Columns{lowFlags: []byte{0, 4}}, ClassDetail},
		{Columns{lowFlags: []byte{0, 5}}, ClassMiss},
		{Columns{lowFlags: []byte{1}, Warmup: true}, ClassDetail},
		{missing, ClassMiss},
	} {
		if got := (&Batch{Kind: KindFrames, Frames: &c.frames}).Class(); got != c.want {
			t.Errorf("%+v is of class %d", c.frames, got)
		}
	}
}

func TestSpansAgreeWithAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		var spans Spans
		set := map[uint64]bool{}
		highest := uint64(0)
		for range 1 + random.IntN(80) {
			n := random.Uint64N(40)
			spans.Add(n)
			set[n] = true
			highest = max(highest, n)
		}
		spans.Add(math.MaxUint64)
		starts := 0
		for n := range uint64(42) {
			if spans.Has(n) != set[n] {
				t.Fatalf("%d in %v, of %v", n, spans, set)
			}
			if set[n] && !set[n-1] {
				starts++
			}
		}
		if len(spans) != starts || spans.Missing() != highest+1-uint64(len(set)) {
			t.Fatalf("%v with %d missing, of %v", spans, spans.Missing(), set)
		}
	}
}

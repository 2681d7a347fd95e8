package record

import (
	"bytes"
	"errors"
	"runtime"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/tinylib/msgp/msgp"
)

func array(n int, element []byte) []byte {
	return append(msgp.AppendArrayHeader(nil, uint32(n)), bytes.Repeat(element, n)...)
}

// nest returns {keys[0]: {keys[1]: ... value}}.
func nest(value []byte, keys ...string) []byte {
	for _, key := range slices.Backward(keys) {
		value = append(msgp.AppendString(msgp.AppendMapHeader(nil, 1), key), value...)
	}
	return value
}

// batchWith returns a packed batch that also has the key and value of more, a map of one key.
func batchWith(more []byte) []byte {
	plain := msgp.AppendInt(msgp.AppendString(msgp.AppendMapHeader(nil, 3), "jetlag"), 1)
	plain = msgp.AppendString(msgp.AppendString(plain, "run"), someRun)
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderCRC(true), zstd.WithEncoderConcurrency(1))
	return encoder.EncodeAll(append(plain, more[1:]...), nil)
}

// cost returns what unpacking allocates, on the heap and the stack.
func cost(data []byte) (bytes uint64, err error) {
	done := make(chan struct{})
	go func() { // with a stack of its own
		defer close(done)
		var before, after runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&before)
		_, err = new(Unpacker).Unpack(data)
		runtime.ReadMemStats(&after)
		bytes = after.TotalAlloc - before.TotalAlloc + max(after.StackInuse, before.StackInuse) - before.StackInuse
	}()
	<-done
	return bytes, err
}

func TestASmallBatchCannotCostMuchMemory(t *testing.T) {
	const full = 1 << 16 // an array's limit
	emptyMap := []byte{0x80}
	emptyText := []byte{0xa0}
	zero := []byte{0}
	sameKeys := append(msgp.AppendMapHeader(nil, 1024), bytes.Repeat([]byte{0xa0, 0}, 1024)...)
	examples := func(count, calls int) []byte {
		return nest(array(count, nest(array(calls, emptyMap), "calls")), "pipeline", "examples")
	}
	for name, c := range map[string]struct {
		more []byte
		ok   bool
	}{
		"nesting in an unknown key": {more: nest(append(bytes.Repeat([]byte{0x91}, 99_000), 0), "later")},
		"nesting among frames":      {more: nest(append(bytes.Repeat([]byte{0x91}, 99_000), 0), "frames", "later")},
		"a column with nothing":     {more: nest(msgp.AppendArrayHeader(nil, 1<<32-1), "frames", "work")},
		"a count with nothing":      {more: nest(msgp.AppendArrayHeader(nil, 1<<32-1), "evidence")},
		"a length with nothing":     {more: nest(msgp.AppendBytesHeader(nil, 1<<32-1), "frames", "labels")},
		"empty calls":               {more: examples(15, full)},
		"empty texts":               {more: nest(array(15, nest(array(full, emptyText), "busiest")), "evidence")},
		"maps of one key":           {more: nest(array(500, nest(sameKeys, "counts")), "evidence")},
		"numbers for cases":         {more: nest(array(full, zero), "manifest", "probe", "cases")},
		"too many cases":            {more: nest(array(full-10, emptyMap), "manifest", "probe", "cases")},
		"the most numbers":          {more: nest(array(15, nest(array(full, zero), "at_us")), "telemetry"), ok: true},
		"the most calls":            {more: examples(16, 1024), ok: true},
		"too many calls":            {more: examples(2, full-10)},
		"some nesting":              {more: nest(append(bytes.Repeat([]byte{0x91}, 20), 0), "later"), ok: true},
	} {
		data := batchWith(c.more)
		bytes, err := cost(data)
		t.Logf("%s: %d bytes cost %.1f MB", name, len(data), float64(bytes)/1e6)
		if bytes > 16e6 || c.ok && err != nil || !c.ok && !errors.Is(err, ErrBadBatch) {
			t.Errorf("%s: %d bytes were allocated, and the error is %v", name, bytes, err)
		}
	}
}

func TestNumbersAreSkippedAsTheLibraryDoes(t *testing.T) {
	numberTypes := []msgp.Type{msgp.IntType, msgp.UintType, msgp.Float32Type, msgp.Float64Type}
	for first, size := range numberSizes {
		data := append([]byte{byte(first)}, make([]byte, 20)...)
		isNumber := slices.Contains(numberTypes, msgp.NextType(data))
		if rest, _ := msgp.Skip(data); isNumber != (size > 0) || isNumber && len(data)-len(rest) != int(size) {
			t.Errorf("%#x has the size %d", first, size)
		}
	}
}

// The decoder lies behind a checksum, which a fuzzer of packed bytes never passes.
func FuzzDecode(f *testing.F) {
	evidence := []Evidence{{Counts: map[string]int64{CountCPU: 300}}}
	seed, _ := (&Batch{Version: 1, Run: someRun, Kind: KindEvidence, Evidence: evidence}).MarshalMsg(nil)
	f.Add(seed)
	seed, _ = someBatches(1, 3)[0].MarshalMsg(nil)
	f.Add(seed)
	f.Fuzz(func(t *testing.T, plain []byte) {
		if _, err := (&Unpacker{plain: plain}).decode(); err == nil {
			if rest, err := msgp.Skip(plain); err != nil || len(rest) > 0 {
				t.Fatalf("%d bytes are left, %v", len(rest), err)
			}
		}
	})
}

package record

import (
	"bytes"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tinylib/msgp/msgp"
)

func TestAFileReadAheadEqualsAStream(t *testing.T) {
	for _, frames := range []int{3, 2000} {
		file, _ := encode(t, someBatches(100, frames)...)
		read := func(in io.Reader) (all []Frame) {
			err := Read(in, func(b *Batch) {
				for f := range b.Frames.All() {
					all = append(all, *f)
				}
			})
			if err != nil {
				t.Fatal(err)
			}
			return all
		}
		got := read(bytes.NewReader(file))
		if len(got) != 100*frames || !slices.Equal(got, read(bytes.NewBuffer(file))) {
			t.Errorf("batches of %d frames: got %d frames, or other ones than a stream gives", frames, len(got))
		}
	}
}

func TestEntriesOfEveryWidthComeBack(t *testing.T) {
	random := rand.New(rand.NewPCG(25, 2))
	for range 300 {
		want := make([]uint64, random.IntN(20))
		data := msgp.AppendArrayHeader(nil, uint32(len(want)))
		for i := range want {
			want[i] = random.Uint64() >> (64 - []int{7, 8, 9, 16, 17, 64}[random.IntN(6)])
			if want[i] <= math.MaxInt64 && random.IntN(4) == 0 {
				data = msgp.AppendInt64(data, int64(want[i])) // as other writers may
			} else {
				data = msgp.AppendUint64(data, want[i])
			}
		}
		if got, rest, err := readEntries(data, nil); err != nil || len(rest) > 0 || !slices.Equal(got, want) {
			t.Fatalf("got %v with %d bytes left and %v, want %v", got, len(rest), err, want)
		}
		if _, _, err := readEntries(data[:len(data)-1], nil); err == nil {
			t.Fatalf("%v is read without its last byte", want)
		}
	}
}

package record

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/tinylib/msgp/msgp"

	"jetlag/internal/testkit/testenv"
)

func TestEachSpanFollowsAnEarlierColumn(t *testing.T) {
	for i, column := range Table {
		if placeOf(column.key) != i {
			t.Errorf("%s is in the table twice", column.key)
		}
		if column.follows != "" && (followed[i] < 0 || followed[i] >= i) {
			t.Errorf("%s follows %s, which does not come before it", column.key, column.follows)
		}
	}
}

func TestFlagsBeyondTheFirstEightAreStoredOnlyWhereTheyOccur(t *testing.T) {
	for _, want := range [][]Flags{{Miss, 0, Slow}, {0, Miss | 1<<8, 0}, {1 << 15, Slow}} {
		c := NewColumns(1)
		for i, flags := range want {
			c.Append(&Frame{Index: int64(i), Flags: flags})
		}
		plain, _ := c.MarshalMsg(nil)
		if stored := bytes.Contains(plain, []byte("more_labels")); stored != (slices.Max(want) > 255) {
			t.Errorf("%v: more_labels is stored: %v", want, stored)
		}
		file, _ := encode(t, &Batch{Version: 1, Kind: KindFrames, Frames: c})
		batches, err := decode(bytes.NewReader(file))
		if err != nil || len(batches) != 1 {
			t.Fatalf("%d batches, %v", len(batches), err)
		}
		var got []Flags
		for f := range batches[0].Frames.All() {
			got = append(got, f.Flags)
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

// The files are release 1's, whose encoder was generated from a struct.
func TestStoredFramesEncodeToTheSameBytesAgain(t *testing.T) {
	for _, name := range []string{"format1", "format1-probe", "format1-sweep", "format1-watch", "h100-1khz"} {
		file, err := os.ReadFile(filepath.Join(testenv.Root(), "test/testdata", name+".jetlag"))
		if err != nil {
			t.Fatal(err)
		}
		reader := NewReader(bytes.NewReader(file))
		compared := 0
		err = Each(reader, func(b *Batch, _ []byte) error {
			if b.Frames == nil {
				return nil
			}
			again := NewColumns(time.Duration(b.Frames.UnitNS))
			for f := range b.Frames.All() {
				again.Append(f)
			}
			encoded, _ := again.MarshalMsg(nil)
			got, _, _ := msgp.ReadMapStrIntfBytes(encoded, nil)
			stored := msgp.Locate("frames", reader.unpacker.plain)
			want, _, _ := msgp.ReadMapStrIntfBytes(stored, nil)
			for key, column := range want {
				// A writer that has once used a column goes on listing it, empty.
				if entries, isColumn := column.([]any); isColumn && len(entries) == 0 {
					continue
				}
				compared++
				if !bytes.Equal(msgp.Locate(key, encoded), msgp.Locate(key, stored)) {
					t.Errorf("%s, batch %d: %s is %v, want %v", name, b.Seq, key, got[key], column)
				}
			}
			return nil
		})
		if err != nil || compared == 0 {
			t.Errorf("%s: %d columns were compared, %v", name, compared, err)
		}
	}
}

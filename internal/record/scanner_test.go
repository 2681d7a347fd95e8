package record

import (
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
)

// A link reads a run file back while that is written, and may find it at any length.
func TestAFileThatGrowsIsReadOnWithoutLoss(t *testing.T) {
	var batches []Packed
	var whole []byte
	for seq, size := range []int{10, 9000, 10, 9000, 9000, 10} { // below and above what the scanner looks ahead
		noise := make([]byte, size)
		_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
		note := &Note{Text: string(noise)}
		p, err := new(Packer).Pack(&Batch{Version: 1, Seq: uint64(seq), Kind: KindNote, Note: note})
		if err != nil {
			t.Fatal(err)
		}
		batches = append(batches, p)
		whole = append(whole, p.Data...)
	}
	for _, ahead := range []int{0, 1, 100, 5000} {
		file, err := os.Create(filepath.Join(t.TempDir(), "r"))
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		reader := NewReader(io.NewSectionReader(file, 0, math.MaxInt64))
		end := 0
		for _, want := range batches {
			end += len(want.Data)
			if _, err := file.WriteAt(whole[:min(end+ahead, len(whole))], 0); err != nil {
				t.Fatal(err)
			}
			if b, err := reader.Next(); err != nil || b.Seq != want.Seq {
				t.Fatalf("%d bytes ahead, batch %d of %d bytes: %v", ahead, want.Seq, len(want.Data), err)
			}
		}
	}
}

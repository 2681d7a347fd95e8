package record

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func fileOfSeqs(t testing.TB, seqs ...uint64) []byte {
	var batches []*Batch
	for _, seq := range seqs {
		batches = append(batches, &Batch{Version: Version, Run: "r", Seq: seq, Kind: KindTally, Tally: &Tally{}})
	}
	file, _ := encode(t, batches...)
	return file
}

func TestAFileIsReadInOrderHoweverItsBatchesArrived(t *testing.T) {
	for _, arrived := range [][]uint64{{0, 1, 4, 2, 6, 2, 3, 1}, {6, 4, 3, 2, 1, 0}} {
		path := filepath.Join(t.TempDir(), "r")
		if err := os.WriteFile(path, fileOfSeqs(t, arrived...), 0o600); err != nil {
			t.Fatal(err)
		}
		var got []uint64
		err := ReadFile(path, func(b *Batch) { got = append(got, b.Seq) })
		if err != nil || !slices.Equal(got, []uint64{0, 1, 2, 3, 4, 6}) {
			t.Errorf("%v gave %v, %v", arrived, got, err)
		}
	}
}

func TestSortingKeepsFewPlacesAndLosesNoBatch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for most := 1; most < 60; most += 7 {
		seqs := make([]uint64, 50)
		for i := range seqs {
			seqs[i] = random.Uint64N(40)
		}
		bySeq := func(b *Batch) (uint64, bool) { return b.Seq, true }
		sorted := NewSorted(bytes.NewReader(fileOfSeqs(t, seqs...)), bySeq)
		sorted.most = most
		var got []uint64
		err := Each(sorted, func(b *Batch, _ []byte) error {
			got = append(got, b.Seq)
			return nil
		})
		slices.Sort(seqs)
		if err != nil || !slices.Equal(got, seqs) || cap(sorted.locations) > 4*most {
			t.Errorf("with %d at once, got %v in %d places, %v", most, got, cap(sorted.locations), err)
		}
	}
}

func FuzzAFileInAnyOrder(f *testing.F) {
	f.Add(fileOfSeqs(f, 0, 3, 1, 1, 5))
	f.Fuzz(func(t *testing.T, file []byte) {
		var seqs []uint64
		_ = Read(bytes.NewReader(file), func(b *Batch) { seqs = append(seqs, b.Seq) }) // Most inputs are no run.
		if !slices.IsSorted(seqs) {
			t.Errorf("got %v", seqs)
		}
	})
}

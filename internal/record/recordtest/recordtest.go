// Package recordtest makes runs for tests of what carries and reads them.
package recordtest

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"jetlag/internal/record"
)

// Run returns a whole run: a manifest, then frames and a tally for each second, then the end.
// A second has 1,000 frames, of which one misses in the seconds that are named.
func Run(t testing.TB, seconds int, withMiss ...int) (batches []record.Packed) {
	t.Helper()
	var packer record.Packer
	out := record.NewStream(func(b *record.Batch) error {
		p, err := packer.Pack(b)
		p.Data = bytes.Clone(p.Data)
		batches = append(batches, p)
		return err
	})
	manifest := &record.Manifest{Command: record.PlainRun.Command(), PeriodUS: 1000, BudgetUS: 1000}
	random := rand.New(rand.NewPCG(1, 2))
	out.Send(record.Batch{Kind: record.KindManifest, Manifest: manifest})
	var tally record.Tally
	for second := range seconds {
		columns := record.NewColumns(time.Microsecond)
		for i := range 1000 {
			f := record.Frame{
				Index:  tally.Served,
				Due:    time.Duration(tally.Served) * time.Millisecond,
				Events: random.Int64N(10_000),
				Work:   time.Duration(30+random.IntN(200)) * time.Microsecond,
			}
			if i == 500 && slices.Contains(withMiss, second) {
				f.Work = 1500 * time.Microsecond
				f.Flags = record.Miss
			}
			columns.Append(&f)
			tally.Served++
		}
		out.Send(record.Batch{Kind: record.KindFrames, Frames: columns})
		out.Send(record.Batch{Kind: record.KindTally, Tally: &tally})
	}
	out.Send(record.Batch{Kind: record.KindEnd, End: &record.End{}, Tally: &tally, Manifest: manifest})
	if out.Err() != nil {
		t.Fatal(out.Err())
	}
	return batches
}

// Pack returns batches as they are stored and sent.
func Pack(t testing.TB, batches ...*record.Batch) (packed []record.Packed) {
	t.Helper()
	var packer record.Packer
	for _, b := range batches {
		p, err := packer.Pack(b)
		if err != nil {
			t.Fatal(err)
		}
		p.Data = bytes.Clone(p.Data)
		packed = append(packed, p)
	}
	return packed
}

// File returns the bytes of a file of the batches.
func File(batches ...record.Packed) (file []byte) {
	for _, p := range batches {
		file = append(file, p.Data...)
	}
	return file
}

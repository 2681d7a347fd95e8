package spool_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"jetlag/internal/link"
	"jetlag/internal/onboard/spool"
	"jetlag/internal/record"
)

// noise returns a text that cannot be packed.
func (b *board) noise(bytes int) string {
	data := make([]byte, bytes)
	for i := range data {
		data[i] = byte(b.random.Uint32())
	}
	return string(data)
}

func (b *board) note(bytes int) record.Batch {
	return record.Batch{Kind: record.KindNote, Note: &record.Note{Text: b.noise(bytes)}}
}

func (b *board) manifest(bytes int) record.Batch {
	notes := []string{b.noise(bytes / 2), b.noise(bytes / 2)}
	return record.Batch{Kind: record.KindManifest, Manifest: &record.Manifest{Notes: notes}}
}

// A flood gives its next batch, and says of which run and with which number.
type flood func(b *board, i int) (run, seq int, batch record.Batch)

var floods = map[string]flood{
	"notes":          func(b *board, i int) (int, int, record.Batch) { return i % 3, i + 1, b.note(4000) },
	"tiny runs":      func(b *board, i int) (int, int, record.Batch) { return i, 1, b.note(1) },
	"one manifest":   func(b *board, _ int) (int, int, record.Batch) { return 0, 0, b.manifest(6000) },
	"many manifests": func(b *board, i int) (int, int, record.Batch) { return i % 200, 0, b.manifest(6000) },
	"large batches": func(b *board, i int) (int, int, record.Batch) {
		if i%50 == 0 {
			return 0, i + 1, b.manifest(230_000)
		}
		return 0, i + 1, b.note(1)
	},
	"misses": func(b *board, i int) (int, int, record.Batch) { return 0, i + 1, (&run{board: b}).frameBatch(true) },
}

func TestAFloodLeavesAnotherUsersSummariesAndEarlierFrames(t *testing.T) {
	t.Parallel()
	for name, next := range floods {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBoard(t, 1<<20)
			before := b.begin("before")
			before.seconds(40)
			before.end()
			during := b.begin("during")
			for i := range 1500 {
				id, seq, batch := next(b, i)
				g := (&run{board: b, id: fmt.Sprintf("%016x", id), seq: uint64(seq)}).pack(batch)
				check(t, b.Store(spool.SenderOf(1000), g.Data))
				if i%100 == 0 {
					during.second(false)
				}
				if i%500 == 0 {
					b.reboot()
				}
			}
			runs := must(spool.Runs(b.dir))
			frames := map[string]int64{}
			for _, r := range runs {
				if r.Standing != nil {
					frames[r.Started] = r.Standing.Frames
				}
			}
			if frames["before"] != 40*framesASecond || frames["during"] != 15*framesASecond {
				t.Errorf("the frames that are still counted: %v", frames)
			}
			kept := false
			check(t, spool.Read(b.dir, before.id, 1, func(p record.Packed) bool {
				kept = p.Seq == 1
				return false
			}))
			if !kept {
				t.Error("the first frames are gone")
			}
			if b.Usage().Dropped == 0 || diskUse(b.dir) > b.cap || len(runs) > 600 {
				t.Errorf("%d runs in %d bytes: %+v", len(runs), diskUse(b.dir), b.Usage())
			}
		})
	}
}

func TestABatchThatWouldEmptyTheSpoolIsRefused(t *testing.T) {
	t.Parallel()
	b := newBoard(t, 400_000)
	r := b.begin("")
	r.seconds(100)
	if err := r.store(r.pack(b.manifest(390_000))); !link.IsRefusal(err) {
		t.Error(err)
	}
	b.holdsAll()
}

func TestNoMixOfFloodsLeavesTheSpoolWithoutRoom(t *testing.T) {
	t.Parallel()
	b := newBoard(t, 1<<20)
	names := slices.Sorted(maps.Keys(floods))
	for range 60 {
		next := floods[names[b.random.IntN(len(names))]]
		users := 1 + b.random.Uint32N(12)
		for i := range 50 {
			id, seq, batch := next(b, i)
			g := (&run{board: b, id: fmt.Sprintf("%016x", id), seq: uint64(seq)}).pack(batch)
			check(t, b.Store(spool.SenderOf(b.random.Uint32N(users)), g.Data))
		}
		if use := diskUse(b.dir); use > b.cap {
			t.Fatalf("%d bytes", use)
		}
	}
}

package spool_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"jetlag/internal/onboard/spool"
	"jetlag/internal/record"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A board is a spool with a clock and boots of its own, and a memory of all that it was given.
type board struct {
	*spool.Spool
	t      testing.TB
	dir    string
	cap    int64
	now    time.Duration
	boots  int
	runs   int
	random *rand.Rand
	packer record.Packer
	given  []given
}

type given struct {
	record.Packed
	kind string
	boot int
	at   time.Duration
}

// fastDir spares the tests the disk's time for a sync, where there is a tmpfs.
func fastDir(t testing.TB) string {
	dir, err := os.MkdirTemp("/dev/shm", "jetlag-test") //nolint:usetesting // t.TempDir cannot be told where
	if err != nil {
		return t.TempDir()
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func newRandom() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

func newBoard(t testing.TB, capacity int64) *board { return newBoardIn(t, fastDir(t), capacity) }

func newBoardIn(t testing.TB, dir string, capacity int64) *board {
	b := &board{t: t, dir: spool.Dir(dir), cap: capacity, random: newRandom()}
	b.reboot()
	t.Cleanup(func() { _ = b.Close() })
	return b
}

func (b *board) restart() {
	b.t.Helper()
	if b.Spool != nil {
		check(b.t, b.Close())
	}
	var err error
	b.Spool, err = spool.Open(b.dir, spool.Options{
		Cap:    b.cap,
		BootID: fmt.Sprint("boot-", b.boots),
		Now:    func() time.Duration { return b.now },
	})
	check(b.t, err)
}

func (b *board) reboot() {
	b.t.Helper()
	b.boots++
	b.now = time.Second
	b.restart()
}

type run struct {
	*board
	id             string
	seq            uint64
	frames, misses int64
	manifest       *record.Manifest
}

func (b *board) begin(date string) *run {
	b.runs++
	// Ids fall, so that nothing can come out right by sorting them.
	id := fmt.Sprintf("%016x", 1<<40-int64(b.runs))
	r := &run{board: b, id: id, manifest: &record.Manifest{Command: "run", Started: date}}
	r.send(record.Batch{Kind: record.KindManifest, Manifest: r.manifest})
	return r
}

func (r *run) pack(b record.Batch) given {
	b.Version = record.Version
	b.Run = r.id
	b.Seq = r.seq
	r.seq++
	p := must(r.packer.Pack(&b))
	p.Data = bytes.Clone(p.Data)
	return given{Packed: p, kind: b.Kind, boot: r.boots, at: r.now}
}

func (b *board) store(g given) error {
	err := b.Store(spool.Agent, g.Data)
	if err == nil {
		b.given = append(b.given, g)
	}
	return err
}

func (r *run) send(b record.Batch) {
	r.t.Helper()
	check(r.t, r.store(r.pack(b)))
}

const framesASecond = 100

func (r *run) frameBatch(miss bool) record.Batch {
	c := &record.Columns{UnitNS: 100}
	for i := range framesASecond {
		f := record.Frame{
			Index: r.frames,
			Wake:  time.Duration(r.random.IntN(1e6)),
			Work:  time.Duration(r.random.IntN(1e6)),
		}
		r.frames++
		if miss && i == 0 {
			f.Flags = record.Miss
			r.misses++
		}
		c.Append(&f)
	}
	return record.Batch{Kind: record.KindFrames, Frames: c}
}

func (r *run) telemetry() record.Batch {
	readings := record.Readings{Name: "temp.gpu", AtUS: []int64{r.now.Microseconds()}, Values: []float64{50}}
	return record.Batch{Kind: record.KindTelemetry, Telemetry: []record.Readings{readings}}
}

func (r *run) standing(kind string) record.Batch {
	return record.Batch{
		Kind:     kind,
		Tally:    &record.Tally{Served: r.frames},
		Standing: &record.Standing{Frames: r.frames, Misses: r.misses},
	}
}

// second stores a second of the run, as jetlag run would.
func (r *run) second(miss bool) {
	r.t.Helper()
	r.now += time.Second
	r.send(r.frameBatch(miss))
	r.send(r.telemetry())
	r.send(r.standing(record.KindTally))
}

func (r *run) seconds(n int) {
	r.t.Helper()
	for range n {
		r.second(false)
	}
}

func (r *run) end() {
	b := r.standing(record.KindEnd)
	b.End = &record.End{}
	b.Manifest = r.manifest
	r.send(b)
}

// held returns what a spool has of every run.
func held(t testing.TB, dir string) map[record.ID][]byte {
	t.Helper()
	runs, err := spool.Runs(dir)
	check(t, err)
	all := map[record.ID][]byte{}
	for _, r := range runs {
		var seqs []uint64
		check(t, spool.Read(dir, r.ID, 0, func(p record.Packed) bool {
			all[p.ID] = p.Data
			seqs = append(seqs, p.Seq)
			return true
		}))
		if !slices.IsSorted(seqs) || len(slices.Compact(slices.Clone(seqs))) != len(seqs) {
			t.Fatalf("run %s is out of order, or has duplicates: %v", r.ID, seqs)
		}
	}
	return all
}

func (b *board) holdsAll() {
	b.t.Helper()
	all := held(b.t, b.dir)
	for _, g := range b.given {
		if !bytes.Equal(all[g.ID], g.Data) {
			b.t.Fatalf("%s batch %v is lost or changed", g.kind, g.ID)
		}
	}
}

// drain takes and acknowledges all that is to be sent.
func (b *board) drain() (sent []record.Packed) {
	for p, ok := b.Next(); ok; p, ok = b.Next() {
		sent = append(sent, p)
		b.Ack(p.ID)
	}
	return sent
}

func segments(dir string) []string { return must(filepath.Glob(filepath.Join(dir, "*.spool1"))) }

func diskUse(dir string) (bytes int64) {
	for _, entry := range must(os.ReadDir(dir)) {
		bytes += must(entry.Info()).Size()
	}
	return bytes
}

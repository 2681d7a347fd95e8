package rows

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"jetlag/internal/analysis"
	"jetlag/internal/record"
	"jetlag/internal/record/recordtest"
)

const ms = time.Millisecond

// read returns a run that has had all of the batches.
func read(t *testing.T, batches []*record.Batch) *Run {
	file := bytes.NewReader(recordtest.File(recordtest.Pack(t, batches...)...))
	run := &Run{File: file}
	t.Cleanup(run.Close)
	var analyzer analysis.Analyzer
	analyzer.Attribute(run.Attribute)
	err := record.Read(file, func(b *record.Batch) {
		analyzer.Add(b)
		run.Add(b)
	})
	if err != nil {
		t.Fatal(err)
	}
	analyzer.Summary() // It tells the incidents that are still pending.
	return run
}

func all(t *testing.T, run *Run) (rows []Row) {
	err := run.Each(Frames|Messages|Readings, func(r *Row) error {
		rows = append(rows, *r)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

func numbered(batches []*record.Batch) []*record.Batch {
	for i, b := range batches {
		b.Version = record.Version
		b.Run = "r"
		b.Seq = uint64(i)
	}
	return batches
}

func frameBatch(frames ...record.Frame) *record.Batch {
	columns := record.NewColumns(time.Microsecond)
	for _, f := range frames {
		columns.Append(&f)
	}
	return &record.Batch{Kind: record.KindFrames, Frames: columns}
}

func TestEachRowComesOnceAndInOrderHoweverLateItsBatchIs(t *testing.T) {
	for seed := range uint64(5) {
		random := rand.New(rand.NewPCG(seed, 0))
		batches := recordtest.Stack{Messages: 100}.Batches()
		batches = append(batches, &record.Batch{Kind: record.KindTelemetry, Telemetry: []record.Readings{
			{Name: "temp.gpu", AtUS: []int64{2e6, 3e6}, Values: []float64{40, 41}},
			{Name: "gpu.clock", AtUS: []int64{-5, 2.5e6}, Values: []float64{306, 612}},
		}})
		random.Shuffle(len(batches), func(i, j int) { batches[i], batches[j] = batches[j], batches[i] })
		run := read(t, slices.Concat(numbered(batches), batches[:10]))
		rows := all(t, run)
		counts := map[string]int{}
		for _, r := range rows {
			counts[r.Name]++
		}
		want := map[string]int{
			"/camera": 100, "/detector": 100, "/planner": 100, "/controller": 100, "camera-to-command": 100,
			"temp.gpu": 2, "gpu.clock": 2,
		}
		inOrder := slices.IsSortedFunc(rows, func(x, y Row) int { return cmp.Compare(x.Due, y.Due) })
		if !inOrder || !maps.Equal(counts, want) {
			t.Errorf("seed %d: in order %v, %v", seed, inOrder, counts)
		}
	}
}

// The summary keeps only the worst 1,000 incidents, and this run has 2,000, with a gap after each second one.
func TestEveryMissAndGapHasItsOwnCause(t *testing.T) {
	manifest := &record.Manifest{BudgetUS: 25_000, Watch: &record.Watch{Definition: record.FrameDefinition}}
	batches := []*record.Batch{
		{Kind: record.KindManifest, Manifest: manifest},
		{Kind: record.KindSeries, Series: &record.Series{ID: 1, Name: "camera", PeriodUS: 40_000}},
	}
	var due time.Duration
	for first := int64(0); first < 20_000; first += 20 {
		var frames []record.Frame
		for i := range int64(20) {
			f := record.Frame{Series: 1, Index: first + i, Work: 8 * ms, Wait: 6 * ms}
			switch i {
			case 5:
				f.Blocked = 25 * ms
				f.BlockedOn = record.BlockedLock
			case 12:
				f.Alloc = 25 * ms
				f.Flags = record.ImplicitSync
			case 16:
				f.Missing = 2
			}
			f.Work += f.Blocked + f.Alloc
			if f.Work > 25*ms {
				f.Flags |= record.Miss | record.Slow
			}
			due += time.Duration(1+f.Missing) * 40 * ms
			f.Due = due
			frames = append(frames, f)
		}
		batches = append(batches, frameBatch(frames...))
	}
	run := read(t, numbered(batches))
	got := map[string]int{}
	for _, r := range all(t, run) {
		if r.Cause != "" || r.MissingCause != "" {
			got[fmt.Sprint(r.Index%20, " ", r.Cause, "/", r.MissingCause)]++
		}
	}
	want := map[string]int{"5 blocked/": 1000, "12 hidden-sync/": 1000, "16 /late-input": 1000}
	if !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestAFileWhoseBatchesAllOverlapIsRefusedInBoundedMemory(t *testing.T) {
	frames := make([]record.Frame, 4096)
	for i := range frames {
		frames[i] = record.Frame{Index: int64(i), Due: time.Duration(i) * ms}
	}
	batch := frameBatch(frames...)
	var batches []*record.Batch
	for range mostHeld/len(frames) + 1 {
		batches = append(batches, new(*batch))
	}
	run := &Run{File: bytes.NewReader(recordtest.File(recordtest.Pack(t, numbered(batches)...)...))}
	if err := run.Each(Frames, func(*Row) error { return nil }); !errors.Is(err, errTooDense) {
		t.Errorf("got %v", err)
	}
}

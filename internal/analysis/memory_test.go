package analysis

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"jetlag/internal/record"
)

// A feed gives batches to an analyzer, and numbers them.
type feed struct {
	Analyzer
	seq uint64
}

func (f *feed) add(b record.Batch) {
	b.Seq = f.seq
	f.seq++
	f.Add(&b)
}

func (f *feed) end() *Summary {
	f.add(record.Batch{End: &record.End{}})
	return f.Summary()
}

func hasProblem(s *Summary, text string) bool {
	return !s.Complete && strings.Contains(strings.Join(s.Problems, "\n"), text)
}

// scatteredFrames have times from a microsecond to days in each stage, which fills a histogram.
func scatteredFrames(id int) *record.Columns {
	columns := record.NewColumns(time.Nanosecond)
	for part := time.Microsecond; part < 48*time.Hour; part += part / 9 {
		columns.Append(&record.Frame{
			Series: id, Index: int64(columns.Len()),
			Wake: part, Work: 6 * part, Launch: part, Copy: part, Alloc: part, Wait: part, Blocked: part,
		})
	}
	return columns
}

func missedFrames(id int) *record.Columns {
	columns := record.NewColumns(time.Microsecond)
	for i := range int64(4096) {
		due := time.Duration(i) * time.Millisecond
		columns.Append(&record.Frame{Series: id, Index: i, Due: due, Work: time.Millisecond, Flags: record.Miss})
	}
	return columns
}

func liveBytes() int64 {
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	return int64(memory.HeapAlloc)
}

func TestNoFileFillsTheMemoryThroughItsPipelines(t *testing.T) {
	for name, frames := range map[string]func(int) *record.Columns{"times": scatteredFrames, "misses": missedFrames} {
		before := liveBytes()
		var f feed
		for id := 1; id <= record.MaxSeries; id++ {
			f.add(record.Batch{Frames: frames(id)})
		}
		held := liveBytes() - before
		problems := strings.Join(f.problems(0), "\n")
		isCounted := float64(held) < 1.3*float64(f.Size())
		if held > 220e6 || !isCounted || name == "misses" && !strings.Contains(problems, "batches left out") {
			t.Errorf("%s: %d bytes are held, %d counted, and the problems are %q", name, held, f.Size(), problems)
		}
	}
}

func TestLongDescriptionsAreLeftOutAndTheRunCannotPass(t *testing.T) {
	var f feed
	notes := slices.Repeat([]string{strings.Repeat("n", 4000)}, 16)
	for id := 1; id <= record.MaxSeries; id++ {
		f.add(record.Batch{Series: &record.Series{ID: id, Notes: notes}})
	}
	s := f.end()
	want := fmt.Sprint("over 200 MB of memory: ", record.MaxSeries-len(s.Series))
	if len(s.Series) > 100 || !hasProblem(s, want) {
		t.Errorf("%d pipelines, and the problems %q", len(s.Series), s.Problems)
	}
}

func TestTheMostPipelinesFitWithTheirExamplesCallsCounted(t *testing.T) {
	var f feed
	calls := slices.Repeat([]record.Call{{API: "cuLaunchKernel", Name: strings.Repeat("k", 200)}}, 512)
	examples := slices.Repeat([]record.Example{{Calls: calls, Omitted: 8}}, 6)
	for id := 1; id <= record.MaxSeries; id++ {
		f.add(record.Batch{Series: &record.Series{ID: id, Name: "node", Examples: examples}})
		columns := record.NewColumns(time.Microsecond)
		for i := range 100 {
			part := time.Duration(100+10*i) * time.Microsecond
			columns.Append(&record.Frame{Series: id, Index: int64(i), Work: 4 * part, Launch: part, Wait: part})
		}
		f.add(record.Batch{Frames: columns})
	}
	s := f.end()
	kept := 0
	for _, own := range s.Series {
		for _, e := range own.Examples {
			kept += len(e.Calls)
			if int64(len(e.Calls))+e.Omitted != 520 {
				t.Fatalf("pipeline %d has %d calls, and %d omitted", own.ID, len(e.Calls), e.Omitted)
			}
		}
	}
	if !s.Complete || s.Frames != 25_600 || len(s.Series[0].Examples[5].Calls) != 512 || kept > 50_000 {
		t.Errorf("%d frames and %d calls, with the problems %q", s.Frames, kept, s.Problems)
	}
}

func TestSensorsAndNotesBeyondTheirLimitsAreCounted(t *testing.T) {
	var f feed
	f.add(record.Batch{Manifest: &record.Manifest{Command: record.AgentRun.Command()}})
	for i := range 1030 {
		sensor := record.Readings{Name: fmt.Sprint("temp.", i), AtUS: []int64{1, 2}, Values: []float64{3, 4}}
		f.add(record.Batch{Telemetry: []record.Readings{sensor}, Note: &record.Note{AtUS: int64(i)}})
	}
	s := f.end()
	if len(s.Telemetry) != 1024 || !hasProblem(s, "over 1024 sensors: 12") {
		t.Errorf("%d sensors, and the problems %q", len(s.Telemetry), s.Problems)
	}
	if len(s.Notes) != 100 || s.Notes[0].AtUS != 930 || s.EarlierNotes != 930 {
		t.Errorf("%d notes from %d, and %d earlier", len(s.Notes), s.Notes[0].AtUS, s.EarlierNotes)
	}
}

// A standing is added after its batch has been fitted to the limits.
func TestReadersTakeAStandingThatNamesTheLongestPipeline(t *testing.T) {
	var a Analyzer
	var packer record.Packer
	var unpacker record.Unpacker
	var last *record.Batch
	out := record.NewStream(func(b *record.Batch) error {
		a.Stamp(b)
		a.Add(b)
		p, err := packer.Pack(b)
		if err != nil {
			return err
		}
		last, err = unpacker.Unpack(p.Data)
		return err
	})
	out.Send(record.Batch{Manifest: &record.Manifest{Watch: &record.Watch{}}})
	out.Send(record.Batch{Series: &record.Series{ID: 1, Name: strings.Repeat("n", 100_000), Hung: true}})
	out.Send(record.Batch{Tally: &record.Tally{}})
	if out.Err() != nil || !strings.HasSuffix(last.Standing.Doubt.Text, "n hung in its last frame") {
		t.Errorf("got %v", out.Err())
	}
}

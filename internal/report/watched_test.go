package report_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"jetlag/internal/analysis"
	"jetlag/internal/analysis/compare"
	"jetlag/internal/record"
	"jetlag/internal/report"
	"jetlag/internal/report/live"
	"jetlag/internal/report/perfetto"
	"jetlag/internal/report/textreport"
)

// A watched is a made-up run of a watched program. Its frames come every 40 ms, and take 8 ms of a 25 ms budget.
type watched struct {
	watch    record.Watch
	budgetUS float64
	batches  []record.Batch
	end      record.End
}

func newWatched() *watched {
	return &watched{watch: record.Watch{Definition: record.FrameDefinition}, budgetUS: 25_000}
}

func (w *watched) describe(d record.Series) *watched {
	w.batches = append(w.batches, record.Batch{Kind: record.KindSeries, Series: &d})
	return w
}

func (w *watched) frames(id int, from, to int64, change func(*record.Frame)) *watched {
	columns := record.NewColumns(time.Microsecond)
	for i := from; i < to; i++ {
		due := time.Duration(i) * 40 * time.Millisecond
		f := record.Frame{Series: id, Index: i, Due: due, Work: 8 * time.Millisecond}
		if change != nil {
			change(&f)
		}
		columns.Append(&f)
	}
	w.batches = append(w.batches, record.Batch{Kind: record.KindFrames, Frames: columns})
	return w
}

// healthy has the series camera and lidar, whose last description is given.
func healthy(lidar record.Series) *watched {
	lidar.ID = 2
	lidar.Name = "lidar"
	w := newWatched().describe(record.Series{ID: 1, Name: "camera", PeriodUS: 40_000})
	return w.frames(1, 0, 150, nil).frames(2, 0, 150, nil).describe(lidar)
}

// play gives the batches as a board would, and returns their analysis.
func (w *watched) play(add func(*record.Batch)) *analysis.Analyzer {
	a := new(analysis.Analyzer)
	out := record.NewStream(func(b *record.Batch) error {
		a.Stamp(b)
		a.Add(b)
		add(b)
		return nil
	})
	manifest := record.Manifest{BudgetUS: w.budgetUS, Watch: &w.watch}
	out.Send(record.Batch{Kind: record.KindManifest, Manifest: &manifest})
	for _, b := range w.batches {
		out.Send(b)
	}
	out.Send(record.Batch{Kind: record.KindEnd, Tally: new(record.Tally), End: &w.end})
	return a
}

func (w *watched) analyze() *analysis.Analyzer { return w.play(func(*record.Batch) {}) }

// show returns a report with its white space folded.
func (w *watched) show(t *testing.T, format, series string, limit *float64) (analysis.Verdict, string) {
	t.Helper()
	digest := report.Digest{Charts: true}
	w.play(digest.Add)
	r, err := digest.Report(series, limit)
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	if err := r.Write(&out, format, "run"); err != nil {
		t.Fatal(err)
	}
	return r.Verdict, strings.Join(strings.Fields(out.String()), " ")
}

func (w *watched) trace(t *testing.T) string {
	t.Helper()
	var out bytes.Buffer
	writer := perfetto.NewWriter(&out, w.analyze().Summary(), perfetto.Whole)
	w.play(writer.Add)
	if err := writer.Close(); err != nil || !json.Valid(out.Bytes()) {
		t.Fatalf("the trace is not JSON: %v", err)
	}
	return out.String()
}

func (w *watched) liveView() string {
	var view live.View
	s := w.play(view.Add).Summary()
	return strings.Join(view.Picture(s).Lines(120, 40, live.Style{}), "\n")
}

func mustHave(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in %.3000s", part, text)
		}
	}
}

func TestNoRunWithADoubtPassesOrIsSaidToHold(t *testing.T) {
	if verdict, text := healthy(record.Series{}).show(t, "text", "", new(5.0)); verdict != analysis.Pass {
		t.Fatalf("without a doubt: %s", text)
	}
	doubt := []record.Doubt{{ID: record.DoubtUnseen, Text: "something was unseen", Next: "Look again."}}
	for _, c := range []struct {
		lidar    record.Series
		program  record.Program
		headline string
		camera   analysis.Verdict // when it is judged alone
	}{
		{record.Series{Doubts: doubt}, record.Program{}, "something was unseen", analysis.Pass},
		{record.Series{Hung: true}, record.Program{}, "lidar hung", analysis.Pass},
		{record.Series{Ceased: true}, record.Program{}, "the frames of lidar ceased", analysis.Pass},
		{record.Series{OtherRate: true}, record.Program{}, "lidar runs at another rate", analysis.Pass},
		{record.Series{}, record.Program{Doubts: doubt}, "something was unseen", analysis.Inconclusive},
		{record.Series{}, record.Program{ExitCode: new(9)}, "the program failed", analysis.Inconclusive},
		{record.Series{}, record.Program{Signal: "SIGSEGV"}, "the program failed", analysis.Inconclusive},
	} {
		w := healthy(c.lidar)
		w.end.Program = &c.program
		for series, want := range map[string]analysis.Verdict{
			"": analysis.Inconclusive, "lidar": analysis.Inconclusive, "camera": c.camera,
		} {
			if got, _ := w.show(t, "text", series, new(5.0)); got != want {
				t.Errorf("%s: %q is %s, want %s", c.headline, series, got, want)
			}
		}
		a := w.analyze()
		first := a.Summary().Doubts[0]
		_, text := w.show(t, "text", "", nil)
		if !strings.HasPrefix(text, "INCONCLUSIVE: "+c.headline) || strings.Contains(text, "held") {
			t.Errorf("%s: %s", c.headline, text)
		}
		mustHave(t, text, "Next: "+first.Next)
		_, page := w.show(t, "html", "", nil)
		mustHave(t, page, `"badge">inconclusive`, c.headline)
		mustHave(t, w.liveView(), "IN DOUBT", c.headline)
		if got := a.Standing.Doubt; got == nil || *got != first.Doubt {
			t.Errorf("%s: the standing has %+v", c.headline, got)
		}
	}
}

func TestAnInterruptedProgramIsNeitherDoubtedNorSaidToHold(t *testing.T) {
	w := healthy(record.Series{})
	w.end = record.End{Interrupted: true, Program: &record.Program{Signal: "SIGINT"}}
	if _, text := w.show(t, "text", "", nil); strings.Contains(text, "held") || strings.Contains(text, "INCONCLUSIVE") {
		t.Error(text)
	}
}

func TestAFailStaysAFailAndListsItsDoubts(t *testing.T) {
	w := healthy(record.Series{MissingAtEnd: 150, Doubts: []record.Doubt{{ID: "crashed", Text: "it crashed"}}})
	w.end.Program = &record.Program{Doubts: []record.Doubt{{ID: "cut-short", Text: "it was short"}}}
	verdict, text := w.show(t, "text", "", new(5.0))
	if verdict != analysis.Fail || !strings.HasPrefix(text, "150 of 450 periods had no frame (33.3%).") {
		t.Errorf("%s: %s", verdict, text)
	}
	mustHave(t, text, "it crashed", "it was short", "FAIL: in lidar")
	_, summary := w.show(t, "json", "", nil)
	mustHave(t, summary, `"doubts": [ { "id": "crashed", "text": "it crashed", "next": "", "pipeline": "lidar" }, `+
		`{ "id": "cut-short", "text": "it was short", "next": "" } ]`)
}

func TestARunWithNoFramesLeadsWithWhyItWasNotCut(t *testing.T) {
	w := newWatched()
	w.end.Program = &record.Program{Doubts: []record.Doubt{
		{ID: record.DoubtCutShort, Text: "it was short"},
		{ID: record.DoubtUncut, Text: "nothing could be cut", Next: "Try --frame sync."},
	}}
	_, text := w.show(t, "text", "", new(5.0))
	if !strings.HasPrefix(text, "INCONCLUSIVE: nothing could be cut.") {
		t.Error(text)
	}
	mustHave(t, text, "Next: Try --frame sync.")
}

func TestAnotherRateWithdrawsWhatWasMissingBefore(t *testing.T) {
	halfRate := func(f *record.Frame) { f.Missing = 1 }
	w := newWatched().frames(1, 0, 100, halfRate)
	if verdict, text := w.show(t, "text", "", new(5.0)); verdict != analysis.Fail {
		t.Fatalf("at half its rate: %s", text)
	}
	other := record.Series{ID: 1, Name: "lidar", OtherRate: true}
	w.describe(other).frames(1, 100, 101, halfRate).describe(other).frames(1, 101, 150, nil)
	a := w.analyze()
	s := a.Summary()
	s.Judge(5)
	if s.Missing != 1 || a.Standing.Missing != 1 || s.Verdict != analysis.Inconclusive || s.Gate.Upper > 5 {
		t.Errorf("%d missing, and %d in the standing: %s, %+v", s.Missing, a.Standing.Missing, s.Verdict, s.Gate)
	}
	if marks := strings.Count(w.trace(t), "missing before this"); marks != 1 {
		t.Errorf("the trace has %d marks", marks)
	}
	_, page := w.show(t, "html", "", nil)
	mustHave(t, page, `"missing":[`+strings.Repeat("0,", 100)+"1,0,")
}

func TestEachPipelineShowsItsRhythmAndItsStartUp(t *testing.T) {
	w := newWatched().describe(record.Series{ID: 1, Name: "camera", PeriodUS: 40_000})
	w.describe(record.Series{ID: 2, Name: "planner"})
	w.watch.StartUpApart = true
	for id, took := range []time.Duration{900 * time.Millisecond, 2 * time.Second} {
		w.frames(id+1, 0, 2, func(f *record.Frame) {
			f.Warmup = true
			f.Work = took / time.Duration(1+f.Index)
		})
	}
	w.frames(1, 0, 101, nil)
	w.frames(2, 0, 3, func(f *record.Frame) { f.Due = time.Duration(f.Index*f.Index) * time.Second })
	_, text := w.show(t, "text", "", nil)
	mustHave(t, text,
		"25 Hz, longest gap 40 ms, detected period 40 ms",
		"0.5 Hz, longest gap 3 s, no steady rate",
		"start-up 4 frames, not counted; the slowest took 2 s; --warmup 0 counts them",
		"start-up 2 frames, not counted; the slowest took 900 ms")
	_, summary := w.show(t, "json", "", nil)
	mustHave(t, summary,
		`"rate_hz": 25, "longest_gap_us": 40000, "period_us": 40000`,
		`"rate_hz": 0.5, "longest_gap_us": 3000000, "on_demand": true`)
	s := w.analyze().Summary()
	if s.Worst[0].Latency["end_to_end"] != 8000 || s.Warmup.Worst.Series != "planner" {
		t.Errorf("the slowest is %+v, and of start-up %+v", s.Worst[0], s.Warmup.Worst)
	}

	w.watch = record.Watch{}
	_, text = w.show(t, "text", "", nil)
	if strings.Contains(text, "no steady rate") || strings.Contains(text, "start-up") {
		t.Errorf("of the first definition: %s", text)
	}
}

func blockedAndTimed(f *record.Frame) {
	f.Wait = 3 * time.Millisecond
	if f.Index%10 == 0 {
		f.Work += 2 * time.Millisecond
		f.Blocked = 2 * time.Millisecond
		f.BlockedOn = record.BlockedLock
		f.Flags |= record.Timed
		f.SyncCost = 105 * time.Microsecond
	}
}

func TestBlockedAndSyncCostAreInEveryView(t *testing.T) {
	w := newWatched().frames(1, 0, 150, blockedAndTimed)
	_, text := w.show(t, "text", "", nil)
	mustHave(t, text, "blocked 2.00 2.00 2.00 2.00 15", "sync_cost 0.105 0.105 0.105 0.105 15")
	_, page := w.show(t, "html", "", nil)
	mustHave(t, page, "sync_cost 105 µs · blocked on a lock")
	mustHave(t, w.trace(t), `"blocked_us":2000`, `"sync_cost_us":105`, `"blocked_on":"a lock"`)
	mustHave(t, w.liveView(), "sync_cost 105 us, blocked 2 ms in 15 of the frames")
}

func TestPipelinesOfOneNameKeepTheirOwnFindingsAndFrames(t *testing.T) {
	w := newWatched().describe(record.Series{ID: 1, Name: "main.py"})
	w.describe(record.Series{ID: 2, Name: "main.py", Findings: []record.Finding{{Change: "Pin the buffer."}}})
	w.frames(1, 0, 10, nil).frames(2, 500, 510, func(f *record.Frame) { f.Work *= 2 })
	if _, text := w.show(t, "text", "", nil); strings.Count(text, "Pin the buffer.") != 1 {
		t.Error(text)
	}
	subject, err := perfetto.Miss(w.analyze().Summary(), 1)
	if err != nil {
		t.Fatal(err)
	}
	w.play(subject.Add)
	if _, err := subject.Window(); err != nil {
		t.Error(err)
	}
}

func TestComparingWatchedRuns(t *testing.T) {
	compared := func(old, later *watched) string {
		var sides [][]*compare.Run
		for i, w := range []*watched{old, later} {
			run, err := compare.From([]string{"before", "after"}[i], "", func(add func(*record.Batch)) error {
				w.play(add)
				return nil
			})
			if err != nil {
				t.Fatal(err)
			}
			sides = append(sides, []*compare.Run{run})
		}
		result, err := compare.Sides(sides, compare.DefaultMargins)
		if err != nil {
			t.Fatal(err)
		}
		var text strings.Builder
		if err := textreport.CompareText(&text, result); err != nil {
			t.Fatal(err)
		}
		return strings.Join(strings.Fields(text.String()), " ")
	}
	plain := newWatched().frames(1, 0, 1000, nil)
	blocking := newWatched().frames(1, 0, 1000, blockedAndTimed)
	mustHave(t, compared(blocking, blocking), "INCONCLUSIVE", "blocked 2.00 2.00", "sync_cost 0.105 0.105")
	mustHave(t, compared(plain, blocking), "0% of the old frames blocked, and 10% of the new")
	mustHave(t, compared(plain, plain), "misses from 0% to 0%", "before: 0 of 1,000 frames missed")
	unjudged := newWatched().frames(1, 0, 50, nil)
	unjudged.budgetUS = 0
	text := compared(unjudged, unjudged)
	mustHave(t, text, "(too few frames for p99 and p99.9). ", "before: 50 frames with no budget")
	if strings.Contains(text, "misse") {
		t.Error(text)
	}
	first := newWatched().frames(1, 0, 1000, func(f *record.Frame) { f.Work /= 2 })
	first.watch.Definition = 0
	mustHave(t, compared(first, plain), "INCONCLUSIVE", "define a frame differently; record before again")
}

package compare

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"jetlag/internal/analysis"
	"jetlag/internal/record"
	"jetlag/internal/sys/stats"
)

func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 1)) }

var steady = correlated(0.02, 0.5)

// every gives one frame in n another time.
func every(n int, work float64, s source) source {
	return func(random *rand.Rand) func() float64 {
		next := s(random)
		frame := 0
		return func() float64 {
			frame++
			if frame%n == 0 {
				return work
			}
			return next()
		}
	}
}

func constant(work float64) source {
	return func(*rand.Rand) func() float64 { return func() float64 { return work } }
}

func comparePair(t *testing.T, before, after source, frames int) *Comparison {
	t.Helper()
	random := seeded()
	return mustCompare(t, []*Run{simulate(before, frames, random)}, []*Run{simulate(after, frames, random)})
}

func TestVerdicts(t *testing.T) {
	for name, c := range map[string]struct {
		before, after source
		frames        int
		want          Change
		says          string
	}{
		"as processes differ":       {steady, scaled(steady, 1.2), 3000, Inconclusive, "record 5 of each"},
		"alike":                     {steady, scaled(steady, 1.02), 3000, Inconclusive, "record 5 of each"},
		"beyond that":               {steady, scaled(steady, 1.3), 3000, Slower, "median"},
		"beyond that, down":         {steady, scaled(steady, 0.75), 3000, Faster, "median"},
		"worse tail":                {steady, every(50, 600, steady), 3000, Slower, "tail"},
		"better median, bad tail":   {steady, every(50, 600, scaled(steady, 0.5)), 3000, Slower, "tail"},
		"misses beyond p99":         {steady, every(200, 1100, scaled(steady, 0.5)), 3000, Inconclusive, "never came"},
		"worse p99.9":               {steady, every(200, 900, scaled(steady, 0.5)), 10_000, Inconclusive, "p99.9"},
		"one frame":                 {steady, scaled(steady, 2), 1, Inconclusive, "at least 1000"},
		"briefer than a spell":      {steady, scaled(steady, 2), 499, Inconclusive, "at least 1000"},
		"just long enough":          {steady, scaled(steady, 2), 500, Slower, "median"},
		"rounded apart":             {constant(2.49), constant(2.51), 3000, Inconclusive, "--resolution"},
		"rounded to zero":           {constant(0.1), constant(0.4), 3000, Inconclusive, "--resolution"},
		"up from zero":              {constant(0.1), steady, 3000, Slower, "median"},
		"down to zero":              {steady, constant(0.1), 3000, Faster, "median"},
		"a load that swings":        {waves, scaled(waves, 1.5), 3000, Slower, "median"},
		"a backlog that only grows": {steady, constant(1500), 3000, Slower, "median"},
	} {
		got := comparePair(t, c.before, c.after, c.frames)
		if got.Change != c.want || !strings.Contains(got.Reason, c.says) {
			t.Errorf("%s: %s, because %s; want %s", name, got.Change, got.Reason, c.want)
		}
	}
}

// side returns a run for each factor.
func side(s source, frames int, random *rand.Rand, factors ...float64) (runs []*Run) {
	for _, factor := range factors {
		runs = append(runs, simulate(scaled(s, factor), frames, random))
	}
	return runs
}

func TestVerdictsThatTakeSeveralRuns(t *testing.T) {
	for name, c := range map[string]struct {
		before, after source
		frames        int
		want          Change
		says          string
	}{
		"within the margin":    {steady, scaled(steady, 1.02), 1000, Same, "within 5%"},
		"beyond it":            {steady, scaled(steady, 1.07), 1000, Slower, "median"},
		"beyond it, down":      {steady, scaled(steady, 0.93), 1000, Faster, "median"},
		"better tail":          {every(50, 600, steady), steady, 1000, Faster, "tail"},
		"too few for the tail": {steady, steady, 333, Inconclusive, "at least 1000"},
	} {
		random := seeded()
		got := mustCompare(t, side(c.before, c.frames, random, 1, 1, 1), side(c.after, c.frames, random, 1, 1, 1))
		if got.Change != c.want || !strings.Contains(got.Reason, c.says) {
			t.Errorf("%s: %s, because %s; want %s", name, got.Change, got.Reason, c.want)
		}
	}
}

func TestARunThatDidNotDoItsJobIsNeverFaster(t *testing.T) {
	hung := []analysis.Doubt{{Doubt: record.Doubt{Text: "it hung"}}}
	for says, flaw := range map[string]func(*analysis.Summary){
		"wrong results": func(s *analysis.Summary) { s.Wrong = 1 },
		"it hung":       func(s *analysis.Summary) { s.Doubts = hung },
		"incomplete":    func(s *analysis.Summary) { s.Complete = false },
		"left out more": func(s *analysis.Summary) { s.ExcessEvents = 1000 },
	} {
		runs := side(steady, 1000, seeded(), 1, 0.5, 2)
		flaw(runs[1].Summary)
		flaw(runs[2].Summary)
		got := mustCompare(t, runs[:1], runs[1:2])
		if got.Change != Inconclusive || !strings.Contains(got.Reason, says) {
			t.Errorf("%s: %s, because %s", says, got.Change, got.Reason)
		}
		if got := mustCompare(t, runs[:1], runs[2:]); got.Change != Slower {
			t.Errorf("%s, and slow: %s, because %s", says, got.Change, got.Reason)
		}
	}
}

func TestPartOfARunSettlesNothing(t *testing.T) {
	runs := side(steady, 1000, seeded(), 1, 2)
	runs[1].Summary.AsRecorded = &record.Standing{Frames: 100_000}
	for _, c := range []*Comparison{mustCompare(t, runs[:1], runs[1:]), mustCompare(t, runs[1:], runs[:1])} {
		if c.Change != Inconclusive || !strings.Contains(c.Reason, "only some of its run's frames") {
			t.Errorf("%s, because %s", c.Change, c.Reason)
		}
	}
}

func TestTheIntervalCoversTheTruth(t *testing.T) {
	const trials = 100
	random := seeded()
	source := correlated(0.15, 0.9)
	covered := 0
	for range trials {
		c := mustCompare(t, []*Run{simulate(source, 900, random)}, []*Run{simulate(scaled(source, 1.2), 900, random)})
		if s := c.Stages["end_to_end"].P50; *s.Low <= 20 && 20 <= *s.High {
			covered++
		}
	}
	if covered < 95 {
		t.Errorf("covered in %d of %d", covered, trials)
	}
}

func TestTheFramesNeededMostlySettleIt(t *testing.T) {
	random := seeded()
	source := correlated(0.3, 0.99)
	open := 0
	settled := 0
	pair := func(frames int) *Comparison {
		return mustCompare(t, side(source, frames, random, 1), side(source, frames, random, 1.4))
	}
	for range 40 {
		if needed := int(pair(1000).FramesNeeded); needed > 0 {
			open++
			if pair(min(needed, 30_000)).Change == Slower {
				settled++
			}
		}
	}
	t.Logf("%d of %d settled", settled, open)
	if open < 10 || settled < open*2/3 {
		t.Fail()
	}
}

func TestRunsThatVaryTakeMoreRuns(t *testing.T) {
	random := seeded()
	before := side(steady, 1000, random, 1, 1.25, 1.1)
	after := side(steady, 1000, random, 1.2, 1.02, 1.18)
	if one := mustCompare(t, before[:1], after[:1]); one.Change != Inconclusive || one.RunsNeeded != 5 {
		t.Errorf("one run a side: %+v", one)
	}
	all := mustCompare(t, before, after)
	if all.Change != Inconclusive || all.RunsNeeded <= 3 || all.FramesNeeded != 0 {
		t.Errorf("three runs a side: %+v", all)
	}
	if !reflect.DeepEqual(all, mustCompare(t, before, after)) {
		t.Error("the same runs gave two answers")
	}
}

func TestPercentilesAgreeWithSortingAndWithTheSummary(t *testing.T) {
	for _, frames := range []int{1, 7, 41, 1001, 20_000} {
		random := seeded()
		values := []float64{}
		run := simulate(func(*rand.Rand) func() float64 {
			return func() float64 {
				values = append(values, float64(1+random.IntN(999)))
				return values[len(values)-1]
			}
		}, frames, random)
		slices.Sort(values)
		stage := mustCompare(t, []*Run{run}, []*Run{simulate(steady, 10, random)}).Stages["end_to_end"]
		summary := run.Summary.Latency["end_to_end"]
		for at, got := range map[float64][2]float64{
			500: {stage.P50.Old, summary.P50},
			990: {stage.P99.Old, summary.P99},
			999: {stage.P999.Old, summary.P999},
		} {
			if want := values[int(math.Ceil(at*float64(frames)/1000))-1]; got != [2]float64{want, want} {
				t.Errorf("%d frames: per mille %v is %v, want %v", frames, at, got, want)
			}
		}
	}
}

func TestATimelineKeepsItsOrderAndStaysSmall(t *testing.T) {
	const frames = 1_000_000
	var s timeline
	for i := range frames {
		s.add(time.Duration(1e6+i), 1)
	}
	buckets := 0
	passed := int64(0)
	for _, piece := range s.pieces {
		buckets += len(piece)
	}
	for _, block := range s.blocks() {
		p := newPool([]histogram{block})
		median := float64(p.percentile(stats.P50))
		if want := 1e6 + float64(passed+p.count()/2); p.count() < frames/20 || math.Abs(median/want-1) > 0.001 {
			t.Errorf("after %d frames come %d, with the median %v", passed, p.count(), median)
		}
		passed += p.count()
	}
	if passed != frames || len(s.pieces) > 40 || buckets > 2000 {
		t.Errorf("%d frames in %d pieces with %d buckets", passed, len(s.pieces), buckets)
	}
}

func TestDifferences(t *testing.T) {
	run := func(m record.Manifest) *Run {
		r := simulate(steady, 1, seeded())
		r.Summary.Manifest = &m
		return r
	}
	got := differences(
		[]*Run{
			run(record.Manifest{Pace: "sleep", Started: "then", OriginNS: 1}),
			run(record.Manifest{Pace: "busy", Host: record.Host{BootID: "a"}}),
		},
		[]*Run{run(record.Manifest{Pace: "busy", Notes: []string{"cut"}, Granted: record.Thread{LockMemory: true}})},
	)
	want := []Difference{
		{"granted.lock_memory", []any{false}, []any{true}},
		{"notes.0", []any{nil}, []any{"cut"}},
		{"pace", []any{"sleep", "busy"}, []any{"busy"}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestASweepOrAProbeIsRefusedEvenWithoutItsManifest(t *testing.T) {
	for want, c := range map[string]struct{ round, probeCase int }{
		"is a sweep": {round: 1},
		"is a probe": {probeCase: 1},
	} {
		columns := record.NewColumns(time.Microsecond)
		columns.Append(&record.Frame{Case: c.probeCase, Work: time.Millisecond})
		_, err := From("the file", "", func(add func(*record.Batch)) error {
			add(&record.Batch{Seq: 1, InRound: c.round, Frames: columns})
			return nil
		})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want that it %s", err, want)
		}
	}
}

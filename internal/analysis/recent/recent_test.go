package recent

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"jetlag/internal/analysis/counters"
	"jetlag/internal/record"
	"jetlag/internal/record/recordtest"
)

const (
	origin = time.Hour
	period = 20 * time.Millisecond
	budget = 10 * time.Millisecond
)

// A recorder writes a run of one pipeline at 50 Hz, a second at a time.
type recorder struct {
	Run
	seq        uint64
	now        time.Duration
	index, gap int64
}

func newRecorder(budgets *record.Budgets) *recorder {
	r := new(recorder)
	m := &record.Manifest{OriginNS: int64(origin), BudgetUS: 10_000, Watch: &record.Watch{Budgets: budgets}}
	r.send(record.Batch{Kind: record.KindManifest, Manifest: m})
	r.describe(record.Series{PeriodUS: 20_000})
	return r
}

func (r *recorder) send(b record.Batch) {
	b.Run = "0123456789abcdef"
	b.Seq = r.seq
	r.seq++
	r.Add(&b, origin+r.now)
	r.Add(&b, origin+r.now) // A link may deliver any batch twice.
}

func (r *recorder) describe(d record.Series) {
	d.ID = 1
	d.Name = "detector"
	d.BudgetUS = 10_000
	r.send(record.Batch{Kind: record.KindSeries, Series: &d})
}

// work records so many seconds. A frame that takes no time is left out.
func (r *recorder) work(seconds int, takes func(frame int64) time.Duration) {
	for range seconds {
		frames := record.NewColumns(time.Microsecond)
		for due := r.now; due < r.now+time.Second; due += period {
			f := record.Frame{Series: 1, Index: r.index, Due: due, Work: takes(int64(due / period)), Missing: r.gap}
			if f.Work == 0 {
				r.gap++
				continue
			}
			if f.Work > budget {
				f.Flags = record.Miss
			}
			f.SetDevice(record.NotMeasured)
			frames.Append(&f)
			r.index++
			r.gap = 0
		}
		r.now += time.Second
		if frames.Len() > 0 {
			r.send(record.Batch{Kind: record.KindFrames, Frames: frames})
		}
		r.tally(record.Standing{})
	}
}

func (r *recorder) tally(s record.Standing) {
	s.AtUS = r.now.Microseconds() - 1
	s.Frames = r.index
	r.send(record.Batch{Kind: record.KindTally, Tally: &record.Tally{Served: r.index}, Standing: &s})
}

func (r *recorder) row() Row { return r.Rows(origin+r.now-time.Microsecond, true)[0] }

func always(d time.Duration) func(int64) time.Duration { return func(int64) time.Duration { return d } }

var quick, none = always(2 * time.Millisecond), always(0)

func halfSlow(frame int64) time.Duration { return 2*time.Millisecond + time.Duration(frame%2)*budget }

func TestTheLastMinuteDoesNotDrownInALongRun(t *testing.T) {
	r := newRecorder(nil)
	r.work(3600, quick)
	if row := r.row(); row.State != OK || *row.P99US != 2000 || *row.RateHz != 50 || row.Minute.Frames != 3000 {
		t.Errorf("at first: %+v", row)
	}
	r.work(10, halfSlow)
	r.tally(record.Standing{LastCauses: []record.LastCause{{Series: 1, Cause: "host-code"}}})
	row := r.row()
	if row.State != Failing || *row.P99US != 12_000 || row.Minute != (Counts{Frames: 3000, Misses: 250}) ||
		row.Cause != "host-code" || row.History[56:] != "11!!" {
		t.Errorf("while it misses: %+v", row)
	}
	r.work(60, quick)
	row = r.row()
	if row.State != Missed || *row.P99US != 2000 || row.FiveMinutes != (Counts{Frames: 15_000, Misses: 250}) {
		t.Errorf("a minute later: %+v", row)
	}
	r.work(240, quick)
	if row := r.row(); row.State != OK || row.Cause != "host-code" || math.Abs(*row.FaultAgoS-300) > 0.1 {
		t.Errorf("five minutes later: %+v", row)
	}
}

func TestASilenceShowsAtOnceAndIsCountedOnce(t *testing.T) {
	r := newRecorder(nil)
	r.work(60, quick)
	r.work(3, none)
	if row := r.row(); row.State != Silent || row.P99US != nil || row.RateHz != nil || row.QuietS != 3 {
		t.Errorf("after 3 s: %+v", row)
	}
	r.work(3587, none)
	r.describe(record.Series{PeriodUS: 20_000, Ceased: true, MissingAtEnd: 3590 * 50})
	r.work(10, none)
	if row := r.row(); row.State != Silent || row.Minute.Frames != 0 || math.Abs(float64(row.Minute.Missing-3000)) > 1 {
		t.Errorf("after an hour: %+v", row)
	}
	r.work(30, quick)
	row := r.row()
	if row.State != Failing || row.Minute != (Counts{Frames: 1500, Missing: 1500}) ||
		row.FiveMinutes.Missing != 13_500 {
		t.Errorf("once it is back: %+v", row)
	}
	r.work(10, none)
	r.describe(record.Series{PeriodUS: 20_000, MissingAtEnd: 499})
	end := &record.Standing{AtUS: r.now.Microseconds() - 1}
	r.send(record.Batch{Kind: record.KindEnd, End: new(record.End), Standing: end})
	if row := r.row(); row.Minute != (Counts{Frames: 1500, Missing: 1000 + 499}) {
		t.Errorf("at the end: %+v", row)
	}
}

func TestACounterRisesThroughASilenceAndOutlastsItsRun(t *testing.T) {
	var set counters.Set
	check := func(when string, frames, misses, missing int64) {
		t.Helper()
		all := set.All()
		if c := all[0]; len(all) != 1 || c.Latency.Count() != frames || c.Misses != misses || c.Missing != missing {
			t.Errorf("%s: %+v", when, all)
		}
	}
	r := newRecorder(nil)
	r.Counters = &set
	r.work(2, halfSlow)
	r.work(5, none)
	r.describe(record.Series{PeriodUS: 20_000, Ceased: true, MissingAtEnd: 249})
	check("while it is silent", 100, 50, 249)
	r.work(1, none)
	r.describe(record.Series{PeriodUS: 20_000})
	r.work(1, quick)
	check("once it is back", 150, 50, 300)

	r = newRecorder(nil)
	r.Counters = &set
	r.work(1, quick)
	check("in the next run", 200, 50, 300)
}

func TestAPauseThatNoCountHasIsADoubt(t *testing.T) {
	r := newRecorder(nil)
	r.work(5, quick)
	r.work(6, none)
	r.gap = 0 // It catches up.
	r.work(5, quick)
	if row := r.row(); row.State != InDoubt || row.Doubt.Text != "detector stalled for 6.0 s, which no count includes" {
		t.Errorf("%+v with %+v", row, row.Doubt)
	}
	r.work(300, quick)
	if row := r.row(); row.State != OK {
		t.Errorf("five minutes later: %+v", row)
	}
}

func TestWhichSilenceIsAFault(t *testing.T) {
	optional := &record.Budgets{Series: []record.SeriesBudget{{Name: "detector", BudgetUS: 10_000, Optional: true}}}
	for name, c := range map[string]struct {
		budgets  *record.Budgets
		periodUS float64
		takes    time.Duration
		want     State
	}{
		"optional":     {optional, 20_000, 2 * time.Millisecond, Idle},
		"on demand":    {nil, 0, 2 * time.Millisecond, Idle},
		"back to back": {nil, 0, 19 * time.Millisecond, Silent},
	} {
		r := newRecorder(c.budgets)
		r.describe(record.Series{PeriodUS: c.periodUS})
		r.work(5, always(c.takes))
		r.work(400, none)
		if row := r.row(); row.State != c.want || row.P99US != nil {
			t.Errorf("%s: %+v", name, row)
		}
	}
}

func TestOldFiguresNeverPoseAsThePresent(t *testing.T) {
	r := newRecorder(nil)
	r.work(10, quick)
	if row := r.Rows(origin+15*time.Second, true)[0]; row.State != Stale || row.P99US != nil || row.RateHz != nil {
		t.Errorf("with a stuck recorder: %+v", row)
	}
	late := &record.Batch{Seq: 1000, Kind: record.KindTally, Standing: &record.Standing{AtUS: 11e6}}
	r.Add(late, origin+time.Minute)
	if row := r.Rows(origin+time.Minute, true)[0]; row.State != Stale || row.QuietS != 49 {
		t.Errorf("with a tally that was held up: %+v", row)
	}
	r.Add(&record.Batch{Seq: 1001, Kind: record.KindTally, Standing: late.Standing}, time.Minute)
	if rows := r.Rows(time.Minute, true); len(rows) > 0 {
		t.Errorf("from another boot: %+v", rows)
	}
}

func TestDoubtsAbsencesAndEnds(t *testing.T) {
	r := newRecorder(&record.Budgets{Series: []record.SeriesBudget{{Name: "det*"}, {Name: "planner", BudgetUS: 1}}})
	states := func() (all []State) {
		for _, row := range r.Rows(origin+r.now, true) {
			all = append(all, row.State)
		}
		return all
	}
	expect := func(when string, want ...State) {
		if got := states(); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", when, got, want)
		}
	}
	r.work(5, quick)
	expect("at first", OK, Starting)
	r.work(60, quick)
	expect("after a minute", OK, Absent)
	r.describe(record.Series{Doubts: []record.Doubt{{ID: record.DoubtRestarted}}})
	expect("after a restart", InDoubt, Absent)
	r.describe(record.Series{})
	end := &record.Standing{AtUS: r.now.Microseconds()}
	r.send(record.Batch{Kind: record.KindEnd, End: new(record.End), Tally: &record.Tally{Dropped: 1}, Standing: end})
	expect("at the end", Ended, Absent)
	if len(r.Doubts()) != 1 {
		t.Error("a call that was lost is no doubt")
	}
	r.now += Span + time.Second
	expect("later")
}

func TestARunWhoseStartWasNotSeenIsNotOK(t *testing.T) {
	r := new(recorder)
	r.work(5, quick)
	if row := r.row(); row.State != Unknown {
		t.Errorf("%+v", row)
	}
}

func TestAPipelineThatStoppedBeforeTheAgentBeganIsSilent(t *testing.T) {
	r := &recorder{now: time.Hour}
	r.describe(record.Series{PeriodUS: 20_000})
	r.work(11, none)
	if row := r.row(); row.State != Silent || row.QuietS != 10 {
		t.Errorf("%+v", row)
	}
}

func TestAProgramThatShowsNoFrameIsInDoubt(t *testing.T) {
	r := new(recorder)
	r.send(record.Batch{Manifest: &record.Manifest{OriginNS: int64(origin), Watch: new(record.Watch)}})
	r.work(30, none)
	early := r.Doubts()
	r.work(31, none)
	if len(early) != 0 || len(r.Doubts()) != 1 {
		t.Errorf("at first %v, and then %v", early, r.Doubts())
	}
	tally := &record.Tally{Doubts: []record.Doubt{{ID: record.DoubtUncut}}}
	r.send(record.Batch{Kind: record.KindTally, Tally: tally, Standing: &record.Standing{AtUS: 61e6}})
	if doubts := r.Doubts(); len(doubts) != 1 || doubts[0].ID != record.DoubtUncut {
		t.Errorf("once its recorder has said why: %v", doubts)
	}
}

func TestAChainHasItsMissesAndItsLosses(t *testing.T) {
	stack := recordtest.Stack{
		Extra: func(message, hop int) (p record.Passage) {
			if message%100 == 50 && hop == recordtest.Controller {
				p.Host = 60 * time.Millisecond
			}
			return p
		},
		Drops: func(message, hop int) bool { return message == 20 && hop == recordtest.Planner },
	}
	var run Run
	var at time.Duration
	for _, b := range stack.Batches() {
		if b.End != nil {
			at = time.Duration(b.Manifest.OriginNS) + 21*time.Second
			b.Standing = &record.Standing{AtUS: 21e6, LastCauses: []record.LastCause{
				{Chain: 1, Frame: 449, Cause: "host-code", Hop: recordtest.Controller},
			}}
		}
		run.Add(b, at)
	}
	rows := run.Rows(at, true)
	Sort(rows)
	if r := rows[0]; !r.IsChain || r.Minute != (Counts{499, 5, 1}) || r.Hop != "/controller" || r.State != Failing {
		t.Errorf("%+v", r)
	}
}

func TestTheP99IsThatOfTheLastMinutesFrames(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, hertz := range []time.Duration{1, 30, 200, 1000, 3000} {
		var w window
		var lastMinute []float64
		stallFrom := 30*time.Second + time.Duration(random.Int64N(int64(30*time.Second)))
		for end := time.Duration(0); end < 70*time.Second; end += time.Second / hertz {
			us := 100 + random.Int64N(5000)
			if end > stallFrom && end < stallFrom+time.Second/2 {
				us += 100_000
			}
			w.add(end, time.Duration(us)*time.Microsecond, false)
			if end >= 10*time.Second {
				lastMinute = append(lastMinute, float64(us))
			}
		}
		slices.Sort(lastMinute)
		want := lastMinute[(99*len(lastMinute)+99)/100-1]
		if got := *w.p99(69 * time.Second); got != want {
			t.Errorf("at %d Hz: got %v, want %v", hertz, got, want)
		}
	}
}

// Any user of the agent's socket can send any numbers.
func FuzzAnyTimes(f *testing.F) {
	f.Add(int64(math.MaxInt64), int64(math.MaxInt64), int64(-1), 1e-3)
	f.Add(int64(-1), int64(1e12), int64(math.MaxInt64), 1e300)
	f.Add(int64(5e9), int64(3), int64(1e7), math.NaN())
	f.Fuzz(func(_ *testing.T, due, missing, atUS int64, periodUS float64) {
		r := newRecorder(nil)
		r.describe(record.Series{PeriodUS: periodUS, MissingAtEnd: missing})
		r.series[1].add(&record.Frame{Due: time.Duration(due), Work: time.Duration(atUS), Missing: missing}, 0)
		r.send(record.Batch{Kind: record.KindTally, Standing: &record.Standing{AtUS: atUS}})
		r.Rows(origin, true)
	})
}

func BenchmarkASecondAt50Hz(b *testing.B) {
	r := newRecorder(nil)
	for b.Loop() {
		r.work(1, quick)
	}
}

package causes_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"jetlag/internal/analysis"
	"jetlag/internal/analysis/causes"
	"jetlag/internal/record"
)

const period = 40 * ms

// A loop makes the frames of a pipeline whose camera gives an input every 40 ms. A normal frame takes 8 ms.
type loop struct {
	id     int
	slots  int                             // 150 if zero
	budget time.Duration                   // 25 ms if zero
	change func(slot int, f *record.Frame) // it may add to Wake, for an input that came late
	absent func(slot int) bool             // whether the input never came
	depth  int                             // how many inputs can wait for the loop, if not all; -1 is none
	counts func(*record.Suspect) counts    // what differs from a calm machine; nil keeps no evidence
	double bool                            // whether a frame's result is taken just after the next has begun
}

type counts = map[string]int64

func calm(*record.Suspect) counts { return nil }

func (l loop) frames() (all []record.Frame) {
	var free time.Duration
	var missing int64
	for slot := range cmp.Or(l.slots, 150) {
		due := time.Duration(slot+1) * period
		overflows := l.depth != 0 && free-due > time.Duration(max(l.depth, 0))*period
		if overflows || l.absent != nil && l.absent(slot) {
			missing++
			continue
		}
		f := record.Frame{Series: max(l.id, 1), Index: int64(len(all)), Due: due, Missing: missing, Launch: ms}
		f.Work = 2 * ms
		waitLonger(&f, 6*ms)
		missing = 0
		if l.change != nil {
			l.change(slot, &f)
		}
		f.Wake = max(f.Wake, free-due)
		free = f.End()
		all = append(all, f)
	}
	for i := range all {
		f := &all[i]
		if l.double && i+1 < len(all) {
			waitLonger(f, all[i+1].Due+all[i+1].Wake+100*us-f.End())
		}
		if f.Latency() > cmp.Or(l.budget, 25*ms) {
			f.Flags |= record.Miss
		}
	}
	return all
}

func waitLonger(f *record.Frame, by time.Duration) {
	f.Work += by
	f.Wait += by
}

func block(f *record.Frame, on record.BlockKind, length time.Duration) {
	f.Work += length
	f.Blocked += length
	f.BlockedOn = on
}

// batches returns a batch for each second of the frames, with the evidence that a recorder would keep.
func (l loop) batches() (all []record.Batch) {
	var backlog record.Backlog
	for second := range slices.Chunk(l.frames(), 25) {
		columns := record.NewColumns(us)
		var evidence []record.Evidence
		for i := range second {
			columns.Append(&second[i])
			for _, charge := range backlog.Take(&second[i]) {
				if charge.Role != record.Follows && l.counts != nil {
					evidence = append(evidence, l.evidence(charge.To))
				}
			}
		}
		all = append(all, record.Batch{Frames: columns}, record.Batch{Evidence: evidence})
	}
	return all
}

func (l loop) evidence(s *record.Suspect) record.Evidence {
	e := scenario{}.evidence(&s.Frame)
	e.Idle = s.Idle
	e.Counts["span_us"] = s.Own().Microseconds()
	maps.Copy(e.Counts, l.counts(s))
	return e
}

func described(d record.Series) []record.Batch { return []record.Batch{{Series: &d}} }

func (l loop) analyzer(batches ...[]record.Batch) *analysis.Analyzer {
	var a analysis.Analyzer
	out := record.NewStream(func(b *record.Batch) error {
		a.Add(b)
		return nil
	})
	out.Send(record.Batch{Manifest: &record.Manifest{
		PeriodUS: record.Microseconds(period),
		BudgetUS: record.Microseconds(cmp.Or(l.budget, 25*ms)),
		Watch:    &record.Watch{Definition: record.FrameDefinition},
	}})
	for _, b := range slices.Concat(batches...) {
		out.Send(b)
	}
	return &a
}

func (l loop) run() *analysis.Summary {
	return l.analyzer(described(record.Series{ID: 1, Name: "detector", PeriodUS: 40_000}), l.batches()).Summary()
}

// costs lists each cause with its misses and its missing frames.
func costs(s *analysis.Summary) string {
	var list []string
	for _, c := range s.Causes {
		list = append(list, fmt.Sprintf("%s %d+%d", c.Cause, c.Misses, c.Missing))
	}
	return strings.Join(list, ", ")
}

// atSlot50 changes one frame.
func atSlot50(change func(*record.Frame)) func(int, *record.Frame) {
	return func(i int, f *record.Frame) {
		if i == 50 {
			change(f)
		}
	}
}

func between(first, last int) func(int) bool {
	return func(slot int) bool { return slot >= first && slot <= last }
}

func TestMissingAndLateFramesHaveCauses(t *testing.T) {
	lock := atSlot50(func(f *record.Frame) { block(f, record.BlockedLock, 130*ms) }) // It covers three more slots.
	late := atSlot50(func(f *record.Frame) { f.Wake = 30 * ms })
	whileIdle := func(c counts) func(*record.Suspect) counts {
		return func(s *record.Suspect) counts {
			if s.Idle {
				return c
			}
			return nil
		}
	}
	for _, c := range []struct {
		name, want string
		loop
	}{
		{"half the rate", "late-input 0+74", loop{absent: func(slot int) bool { return slot%2 == 1 }}},
		{"none at first", "late-input 0+5", loop{absent: between(0, 4), counts: calm}},
		{"a late input", "late-input 1+0", loop{change: late}},
		{"a late input, with little room", "late-input 1+0", loop{
			budget: 9 * ms, change: atSlot50(func(f *record.Frame) { f.Wake = 1500 * us }),
		}},
		{"a stall that drops inputs", "blocked 1+3", loop{change: lock, depth: -1}},
		{"a stall that queues them", "blocked 4+0", loop{change: lock}},
		{"a stall, then silence", "late-input 0+7, blocked 1+3", loop{change: lock, absent: between(51, 60)}},
		{"a gap, then a stall", "late-input 0+9, blocked 4+0", loop{change: lock, absent: between(41, 49)}},
		{"a stop in a gap, then a stall", "stopped 0+9, blocked 4+0", loop{
			change: lock, absent: between(41, 49), counts: whileIdle(counts{"seen_stopped": 9}),
		}},
		{"a page fault in a gap", "late-input 0+9", loop{
			absent: between(41, 49), counts: whileIdle(counts{"major_faults": 1}),
		}},
		{"frames that outlast the period", "over-budget 0+74", loop{
			budget: 60 * ms, depth: -1, change: func(_ int, f *record.Frame) { waitLonger(f, 38*ms) },
		}},
		{"two buffers and a gap", "late-input 1+2", loop{double: true, budget: 60 * ms, absent: between(51, 52)}},
		{"two buffers and a late input", "late-input 1+0", loop{double: true, budget: 60 * ms, change: late}},
	} {
		if got := costs(c.run()); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestALoopThatTakesEachResultAFrameLateIsToldSo(t *testing.T) {
	first := loop{double: true}.run().Causes[0]
	if first.Cause != "over-budget" || !strings.Contains(first.Remedy, "only after a later input") {
		t.Errorf("got %+v", first)
	}
}

func TestAGapAcrossARestartIsNoLateInput(t *testing.T) {
	restart := atSlot50(func(f *record.Frame) { f.Flags |= record.Restarted })
	silent := func(slot int) bool { return between(20, 49)(slot) || between(90, 94)(slot) }
	s := loop{change: restart, absent: silent, counts: calm}.run()
	if got := costs(s); got != "restarted 0+30, late-input 0+5" || !strings.Contains(s.Causes[0].Evidence, "1.2 s") {
		t.Errorf("got %s: %s", got, s.Causes[0].Evidence)
	}
}

func TestALoopThatSleepsHasNoLateInput(t *testing.T) {
	for want, l := range map[string]loop{
		"own-sleep 0+74": {absent: func(slot int) bool { return slot%2 == 1 }},
		"own-sleep 1+0":  {change: atSlot50(func(f *record.Frame) { f.Wake = 30 * ms })},
		"blocked 4+0":    {change: atSlot50(func(f *record.Frame) { block(f, record.BlockedLock, 130*ms) })},
	} {
		s := l.analyzer(described(record.Series{ID: 1, Sleeps: true}), l.batches()).Summary()
		if got := costs(s); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestWhatCanPassUnseenIsNotRuledOut(t *testing.T) {
	longer := func(by time.Duration) func(*record.Frame) { return func(f *record.Frame) { f.Work += by } }
	for _, c := range []struct {
		cause    string
		change   func(*record.Frame)
		ruledOut bool
	}{
		{"stopped", longer(18 * ms), false},
		{"stopped", longer(30 * ms), true},
		{"gpu-contention", func(f *record.Frame) { waitLonger(f, 30*ms) }, false},
		{"gpu-contention", longer(30 * ms), true},
	} {
		d := loop{change: atSlot50(c.change), counts: calm}.run().Diagnosis
		if slices.Contains(d.RuledOut, c.cause) != c.ruledOut {
			t.Errorf("%s: %+v", c.cause, d)
		}
	}
}

func TestPeriodsAfterTheLastFrame(t *testing.T) {
	crash := []record.Doubt{{ID: record.DoubtCrashed}}
	for want, d := range map[string]record.Series{
		"late-input 0+50":  {ID: 1, MissingAtEnd: 50},
		"unexplained 0+40": {ID: 1, MissingAtEnd: 40, Sleeps: true},
		"unexplained 1+50": {ID: 1, MissingAtEnd: 50, Hung: true},
		"unexplained 0+50": {ID: 1, MissingAtEnd: 50, Doubts: crash},
	} {
		l := loop{counts: calm}
		a := l.analyzer(l.batches(), described(d))
		stamped := record.Batch{Tally: &record.Tally{}}
		a.Stamp(&stamped)
		s := a.Summary()
		if costs(s) != want || stamped.Standing.Cause != s.Causes[0].Cause || len(s.Diagnosis.RuledOut) > 0 {
			t.Errorf("want %s, got %+v, led by %q", want, s.Diagnosis, stamped.Standing.Cause)
		}
	}
}

func TestAnotherRateWithdrawsMissingPeriods(t *testing.T) {
	// It is long enough for some frames to have been judged for good.
	l := loop{slots: 2000, depth: -1, absent: func(slot int) bool { return slot%5 != 0 }}
	l.change = atSlot50(func(f *record.Frame) { block(f, record.BlockedLock, 130*ms) })
	a := l.analyzer(l.batches())
	stamped := record.Batch{Tally: &record.Tally{}}
	a.Stamp(&stamped)
	if got := costs(a.Summary()); got != "late-input 0+1593, blocked 1+3" || stamped.Standing.Cause != "late-input" {
		t.Errorf("at first: %s, led by %q", got, stamped.Standing.Cause)
	}
	s := l.analyzer(l.batches(), described(record.Series{ID: 1, OtherRate: true})).Summary()
	incidents := s.Diagnosis.Incidents
	if costs(s) != "blocked 1+0" || len(incidents) != 1 || incidents[0].Missing > 0 {
		t.Errorf("withdrawn: %s in %d incidents", costs(s), len(incidents))
	}
}

func TestBlockedNamesItsKindOfWait(t *testing.T) {
	for _, c := range []struct {
		on                      record.BlockKind
		counts                  counts
		cause, id, says, advice string
	}{
		{record.BlockedLock, nil, "blocked", "lock", "on a lock", "holds the lock"},
		{record.BlockedSignal, nil, "blocked", "condition", "condition", "GIL"},
		{record.BlockedRead, nil, "blocked", "read", "socket", "asynchronous"},
		{record.BlockedWrite, nil, "blocked", "write", "full socket", "reader"},
		{record.BlockedSleep, nil, "blocked", "sleep", "sleep", "sleep"},
		{record.BlockedJoin, nil, "blocked", "join", "another thread", "worker"},
		{record.BlockedDisk, nil, "io-wait", "", "24 ms, longest on the disk", "fsync"},
		{99, nil, "blocked", "unknown", "unseen", "strace"},
		{record.BlockedDisk, counts{"disk_bytes": 4096, "seen_blocked": 1}, "io-wait", "", "4 kB", "fsync"},
		{record.BlockedLock, counts{"disk_bytes": 4096, "seen_blocked": 1}, "blocked", "lock", "", ""},
		{record.BlockedLock, counts{"major_faults": 1}, "blocked", "lock", "", ""},
		{record.BlockedLock, counts{"run_queue_us": 20_000}, "cpu-contention", "", "for a CPU", ""},
		{record.BlockedLock, counts{"seen_stopped": 1}, "stopped", "", "", ""},
	} {
		s := loop{
			change: atSlot50(func(f *record.Frame) { block(f, c.on, 24*ms) }),
			counts: func(s *record.Suspect) counts {
				if s.Index == 50 {
					return c.counts
				}
				return nil
			},
		}.run()
		got := s.Causes[0]
		if got.Cause != c.cause || got.BlockedOn != c.id || s.Diagnosis.Incidents[0].BlockedOn != c.id ||
			!strings.Contains(got.Evidence, c.says) || !strings.Contains(got.Remedy, c.advice) {
			t.Errorf("on %v with %v: %+v", c.on, c.counts, got)
		}
	}
}

func TestAnotherPipelineOnTheGPUIsNamed(t *testing.T) {
	const slots = 2000
	victim := loop{slots: slots, change: func(slot int, f *record.Frame) {
		if slot%5 == 4 {
			waitLonger(f, 21*ms)
		}
	}}
	// other has a frame of 23 ms in every so many slots, which begins so long after the slot does.
	other := func(every int, after time.Duration, change func(*record.Frame)) []record.Batch {
		var all []record.Batch
		for first := 0; first < slots; first += 25 {
			columns := record.NewColumns(us)
			for slot := first + every - 1; slot < first+25; slot += every {
				due := time.Duration(slot+1)*period + after
				f := record.Frame{Series: 2, Index: int64(slot / every), Due: due, Work: 23 * ms, Wait: 23 * ms}
				change(&f)
				columns.Append(&f)
			}
			all = append(all, record.Batch{Frames: columns}, record.Batch{})
		}
		return all
	}
	same := func(*record.Frame) {}
	for _, c := range []struct {
		name, want string
		other      []record.Batch
	}{
		{"it comes first", "gpu-contention 400+0", other(5, -2*ms, same)},
		{"it is there in good frames too", "unexplained 400+0", other(1, -2*ms, same)},
		{"it comes when the frame is already late", "unexplained 400+0", other(5, 10*ms, same)},
		{"it has ended by then", "unexplained 400+0", other(5, -20*ms, same)},
		{"it is mostly on the CPU", "unexplained 400+0", other(5, -2*ms, func(f *record.Frame) { f.Wait = ms })},
	} {
		for _, lag := range []int{-8, 0, 8} { // in batches, of which there are two a second
			own := victim.batches()
			var mixed []record.Batch
			for i := min(lag, 0); i < len(own)+max(lag, 0); i++ {
				if i >= 0 && i < len(own) {
					mixed = append(mixed, own[i])
				}
				if j := i - lag; j >= 0 && j < len(c.other) {
					mixed = append(mixed, c.other[j])
				}
			}
			first := described(record.Series{ID: 2, Name: "python3"})
			s := victim.analyzer(first, mixed, described(record.Series{ID: 2, Name: "segmenter"})).Summary()
			if costs(s) != c.want {
				t.Fatalf("%s, with a lag of %d: %s", c.name, lag, costs(s))
			}
			worst := s.Diagnosis.Incidents[0]
			named := s.Causes[0].OtherSeries == "segmenter" && strings.Contains(s.Causes[0].Evidence, "segmenter") &&
				worst.OtherSeries == "segmenter" && strings.Contains(worst.Evidence, "segmenter")
			if named != (worst.Cause == "gpu-contention") {
				t.Errorf("%s, with a lag of %d: %+v", c.name, lag, s.Causes)
			}
		}
	}
}

func TestAStallIsNotBlamedForFramesThatAreTooLongThemselves(t *testing.T) {
	for _, c := range []struct {
		name                  string
		normal, stall, budget time.Duration
		depth                 int
	}{
		{"over the period, after a short stall", 46 * ms, 20 * ms, 60 * ms, 0},
		{"over the period, after a long one", 41 * ms, 300 * ms, 60 * ms, 0},
		{"over the budget", 39 * ms, 140 * ms, 25 * ms, 0},
		{"over the period, with only missing frames", 50 * ms, 100 * ms, time.Second, 5},
	} {
		s := loop{
			budget: c.budget,
			depth:  c.depth,
			change: func(slot int, f *record.Frame) {
				waitLonger(f, c.normal-f.Work)
				if slot == 7 || slot == 2 && c.stall < c.normal {
					f.Work += c.stall
				}
			},
			counts: func(s *record.Suspect) counts {
				return counts{"run_queue_us": (s.Work - c.normal).Microseconds()}
			},
		}.run()
		if top := s.Causes[0]; top.Cause != "over-budget" || top.Total() < s.Misses+s.Missing-2 {
			t.Errorf("%s: %s", c.name, costs(s))
		}
	}
	for good, want := range map[int]string{30: "over-budget 120+0", 60: "unexplained 90+0"} {
		s := loop{change: func(slot int, f *record.Frame) {
			if slot >= good {
				waitLonger(f, 22*ms)
			}
		}}.run()
		if costs(s) != want || slices.Contains(s.Diagnosis.RuledOut, "over-budget") {
			t.Errorf("after %d good frames: %+v", good, s.Diagnosis.Causes)
		}
	}
}

// randomLoop has a normal frame that may be too long, and a few stalls of any stage and size.
func randomLoop(f forger) loop {
	upTo := func(most time.Duration) time.Duration { return time.Duration(f.Int64N(int64(most/us))) * us }
	lengthen := []func(*record.Frame, time.Duration){
		waitLonger,
		func(f *record.Frame, by time.Duration) { f.Work += by },
		func(f *record.Frame, by time.Duration) { block(f, record.BlockedLock, by) },
		func(f *record.Frame, by time.Duration) {
			f.Work += by
			f.Alloc += by
		},
		func(f *record.Frame, by time.Duration) { f.Wake += by },
	}
	usual := pick(f, lengthen[:4]...)
	usualBy := pick(f, 0, upTo(45*ms))
	stalls := pick(f, lengthen...)
	also := pick(f, lengthen...)
	most := pick(f, 10*ms, 40*ms, 300*ms)
	every := pick(f, 10, 75)
	l := loop{budget: pick(f, 25*ms, 60*ms), depth: pick(f, 0, -1, 3), counts: pick(f, calm, calm, nil)}
	l.absent = func(int) bool { return f.IntN(100) == 0 }
	l.change = func(_ int, frame *record.Frame) {
		usual(frame, usualBy)
		if f.IntN(every) == 0 {
			stalls(frame, upTo(most))
			also(frame, upTo(most))
		}
	}
	return l
}

// contradicted returns the causes that a reader of an incident's table would not believe to be ruled out.
func contradicted(i causes.Incident, budget time.Duration) (list []string) {
	byStage := map[string]string{
		"wake": "late-input", "host": "host-code", "blocked": "blocked", "alloc": "hidden-sync",
	}
	var took, normal float64
	for _, stage := range i.Stages {
		took += stage.US
		normal += stage.NormalUS
	}
	for _, stage := range i.Stages {
		if stage.Name == i.Grew || stage.US-stage.NormalUS > took/8 {
			list = append(list, byStage[stage.Name])
		}
	}
	if !i.Idle && normal > record.Microseconds(min(budget, period)) {
		list = append(list, "over-budget")
	}
	return append(list, i.Cause)
}

func TestNothingIsRuledOutThatATableContradicts(t *testing.T) {
	ruledOut := map[string]int{}
	for seed := range uint64(400) {
		l := randomLoop(forger{rand.New(rand.NewPCG(seed, 1))})
		s := l.run()
		var misses, missing int64
		for _, c := range s.Causes {
			misses += c.Misses
			missing += c.Missing
		}
		if misses != s.Misses || missing != s.Missing {
			t.Errorf("seed %d: %s, of %d+%d", seed, costs(s), s.Misses, s.Missing)
		}
		for _, cause := range s.Diagnosis.RuledOut {
			ruledOut[cause]++
			for _, i := range s.Diagnosis.Incidents {
				if slices.Contains(contradicted(i, l.budget), cause) {
					t.Fatalf("seed %d: %s is ruled out above %+v", seed, cause, i)
				}
			}
		}
	}
	for _, cause := range []string{"late-input", "host-code", "blocked", "hidden-sync", "over-budget"} {
		if ruledOut[cause] < 20 {
			t.Errorf("%s was ruled out only %d times", cause, ruledOut[cause])
		}
	}
}

func TestAnIncidentsTableAddsUpWithItsTimeInTheQueue(t *testing.T) {
	s := loop{change: func(slot int, f *record.Frame) {
		switch slot {
		case 50:
			waitLonger(f, 42*ms) // It ends 10 ms into the next slot.
		case 51:
			block(f, record.BlockedLock, 50*ms)
		}
	}}.run()
	worst := s.Diagnosis.Incidents[0]
	var staged float64
	for _, stage := range worst.Stages {
		staged += stage.US
	}
	if worst.LatencyUS != 68_000 || worst.QueuedUS != 10_000 || staged != 58_000 {
		t.Errorf("%+v", worst)
	}
}

func TestACauseIsNotRuledOutWhereAnIncidentLacksItsEvidence(t *testing.T) {
	l := loop{counts: calm, change: func(slot int, f *record.Frame) {
		if slot == 10 || slot == 140 {
			waitLonger(f, 30*ms)
		}
	}}
	batches := l.batches()
	for want, kept := range map[string]int{"ruled out": len(batches), "not seen": len(batches) - 1} {
		if d := l.analyzer(batches[:kept]).Summary().Diagnosis; listing(d, "stopped") != want {
			t.Errorf("want %s, got %+v", want, d)
		}
	}
}

func TestGoodFramesThatDidNotBlockCountForTheNormal(t *testing.T) {
	for oneIn, want := range map[int]string{1: "against a normal 390 us", 149: "against a normal 0 us"} {
		s := loop{counts: calm, change: func(slot int, f *record.Frame) {
			if slot == 100 {
				block(f, record.BlockedLock, 30*ms)
			} else if slot%oneIn == 0 {
				block(f, record.BlockedLock, 390*us)
			}
		}}.run()
		if got := s.Causes[0].Evidence; !strings.Contains(got, want) {
			t.Errorf("with one good frame in %d blocked: %s", oneIn, got)
		}
	}
}

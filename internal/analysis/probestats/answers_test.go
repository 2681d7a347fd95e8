package probestats

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"jetlag/internal/record"
)

const us = time.Microsecond

type measured struct {
	record.Case
	sample func(i int) record.Frame
}

// takes is a case whose samples all launch in so many µs, and are done in so many.
func takes(c record.Case, submit, work time.Duration) measured {
	return measured{
		c,
		func(int) record.Frame { return record.Frame{Submit: submit * us, Work: work * us, CPU: work * us} },
	}
}

func summarize(section string, samples int, cases ...measured) *Summary {
	return analyze(section, samples, cases...).Summary()
}

func analyze(section string, samples int, cases ...measured) *Analyzer {
	var a Analyzer
	manifest := &record.Manifest{Probe: new(record.Probe)}
	for number, c := range cases {
		c.Section = section
		manifest.Probe.Cases = append(manifest.Probe.Cases, c.Case)
		columns := record.NewColumns(100)
		for i := range samples {
			f := c.sample(i)
			f.Case = number + 1
			f.Index = int64(i)
			f.Split = true
			columns.Append(&f)
		}
		a.Add(&record.Batch{Seq: uint64(number), Frames: columns})
	}
	a.Add(&record.Batch{Seq: uint64(len(cases)), Manifest: manifest, End: new(record.End)})
	return &a
}

func says(t *testing.T, s *Summary, answer, advice string) {
	t.Helper()
	if got := s.Sections[0].Answer; !strings.Contains(got, answer) {
		t.Errorf("the answer %q lacks %q", got, answer)
	}
	if got := strings.Join(s.Advice, " "); !strings.Contains(got, advice) || advice == "" && got != "" {
		t.Errorf("the advice is %q, want %q", got, advice)
	}
}

func TestStampedSamplesGiveOnlyTheDevicesFigures(t *testing.T) {
	s := summarize(record.SectionEmpty, 100, measured{sample: func(i int) record.Frame {
		if i%4 > 0 {
			return record.Frame{
				Flags:   record.Stamped,
				Work:    90 * us,
				CPU:     90 * us,
				Device:  7 * us,
				CopyIn:  -1,
				Kernels: -1,
				CopyOut: -1,
				Running: -1,
			}
		}
		return record.Frame{Submit: 4 * us, Work: 10 * us, CPU: 12 * us}
	}})
	c := s.Sections[0].Cases[0]
	if _, split := c.Latency["kernels"]; split || c.P99(record.Work) != 10 || c.P50(record.Wait) != 6 || c.CPU != 12 ||
		c.P50(record.Device) != 7 {
		t.Errorf("got %+v", c)
	}
}

func TestASecondSummaryHasTheSameIntervals(t *testing.T) {
	// Each fifth of the samples has every time from 1 to 100 us once.
	sawtooth := func(i int) record.Frame { return record.Frame{Work: time.Duration(i%100+1) * us} }
	a := analyze(record.SectionStrategy, 500, measured{record.Case{Strategy: new(record.Strategy)}, sawtooth})
	for call := range 2 {
		if got := a.Summary().Sections[0].Cases[0].P99Interval; got == nil || *got != (Range{From: 99, To: 99}) {
			t.Errorf("call %d: got %v", call+1, got)
		}
	}
}

func TestWaitingAdviceFollowsTheFigures(t *testing.T) {
	way := func(sched string) record.Case {
		return record.Case{Strategy: &record.Strategy{Wait: "stream", Sched: sched}}
	}
	says(t, summarize(record.SectionEmpty, 5, takes(way("spin"), 4, 10), takes(way("block"), 4, 90)),
		"4 us to launch and 6 us to wait", "ScheduleSpin")
	thrifty := measured{way("block"), func(int) record.Frame { return record.Frame{Work: 310 * us, CPU: 40 * us} }}
	says(t, summarize(record.SectionEmpty, 5, takes(way("spin"), 4, 300), thrifty), "300 us", "ScheduleBlockingSync")
}

func TestIdling(t *testing.T) {
	long := record.Case{Name: "after 600 ms", GapUS: 6e5}
	says(t, summarize(record.SectionIdle, 5, takes(record.Case{}, 5, 20), takes(long, 25, 900)),
		"call goes from 5 us to 25 us, and the wait from 15 us to 875 us.", "900 us after 600 ms")
	// A slower launch call can leave less to wait for.
	says(t, summarize(record.SectionIdle, 5, takes(record.Case{}, 5, 20), takes(long, 40, 52)),
		"call goes from 5 us to 40 us, and the wait from 15 us to 12 us.", "52 us after 600 ms")
	says(t, summarize(record.SectionIdle, 5, takes(record.Case{}, 5, 20), takes(long, 5, 21)), "Little", "")
}

func TestACopyBlocksBehindAKernelOrByItself(t *testing.T) {
	var cases []measured
	for _, c := range []struct {
		group, memory string
		alone, behind time.Duration
	}{
		{"out, pageable", "pageable", 6, 2010},
		{"b", "pageable", 80, 80},
		{"c", "pageable", 6, 6},
		{"out, pinned", "pinned", 4, 4},
	} {
		described := record.Case{
			Group:    c.group,
			Role:     record.RoleCopy,
			Bytes:    1 << 20,
			Strategy: &record.Strategy{Memory: c.memory},
		}
		cases = append(cases, takes(described, c.alone, 100))
		described.Role = record.RoleBehind
		described.HoldUS = 2000
		cases = append(cases, takes(described, c.behind, 2100))
	}
	cases = append(cases, takes(record.Case{Role: record.RolePin, Bytes: 1 << 20}, 700, 900))
	says(t, summarize(record.SectionCopy, 5, cases...),
		"2 of 3 copies with pageable memory, and in 0 of 1", "pinning 1 MB takes 700 us")
}

func TestOverlapIsJudgedByTheShorterPiece(t *testing.T) {
	for two, want := range map[time.Duration]string{420: "Yes", 480: "No"} {
		says(t, summarize(record.SectionOverlap, 5,
			takes(record.Case{Role: record.RoleAlone}, 5, 400),
			takes(record.Case{Group: "g", Role: record.RoleAlone}, 5, 100),
			takes(record.Case{Group: "g", Role: record.RoleOneStream}, 5, 500),
			takes(record.Case{Group: "g", Role: record.RoleTwoStreams}, 5, two),
		), want, "")
	}
}

func TestOnlyTheSameJobCanReverse(t *testing.T) {
	few := takes(record.Case{Group: "g", Name: "few"}, 5, 200)
	says(t, summarize(record.SectionLaunch, 5, few, takes(record.Case{Group: "g", Name: "many"}, 20, 30)),
		"few is enqueued sooner than many", "cudaStreamSynchronize")
	otherJob := takes(record.Case{Group: "other"}, 20, 30)
	slower := takes(record.Case{Group: "g"}, 20, 300)
	says(t, summarize(record.SectionLaunch, 5, few, otherJob, slower), "No ranking", "")
}

func TestBatching(t *testing.T) {
	one := record.Case{Events: 10_000, WindowUS: 1000}
	five := record.Case{Events: 50_000, WindowUS: 5000}
	s := summarize(record.SectionBatch, 5, takes(one, 5, 800), takes(five, 5, 1000))
	says(t, s, "Yes. Work takes 80.0%", "")
	if c := s.Sections[0].Cases[1]; *c.WorkPerEvent != 20 || *c.OldestEvent != 6000 || c.OverheadPerEvent != nil {
		t.Errorf("got %+v", c)
	}
	says(t, summarize(record.SectionBatch, 5, takes(one, 5, 50), takes(five, 5, 80)), "Only to save CPU", "")
	says(t, summarize(record.SectionBatch, 5, takes(one, 5, 100), takes(five, 5, 490)), "No,", "")
}

func TestProbesOfOneMachineAgreeOnTheBest(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	noisy := func(name string, median, tail float64) measured {
		return measured{record.Case{Name: name}, func(int) record.Frame {
			value := median * math.Exp(0.1*random.NormFloat64())
			if random.Float64() < tail {
				value += 200 * random.Float64()
			}
			return record.Frame{Work: time.Duration(value * 1000)}
		}}
	}
	for range 100 {
		best := summarize(record.SectionStrategy, 550,
			noisy("slow", 400, 0.004),
			noisy("twin", 20, 0.004),
			noisy("other twin", 20, 0.004),
			noisy("quick but spiky", 10, 0.3),
		).Best
		top := append(best.TiedWith, best.Name) //nolint:gocritic // a new list is meant
		if !slices.Contains(top, "twin") || !slices.Contains(top, "other twin") || slices.Contains(top, "slow") {
			t.Fatalf("got %+v", best)
		}
	}
	best := summarize(record.SectionStrategy, 550, noisy("quick but spiky", 10, 0.3), noisy("steady", 20, 0)).Best
	if best.Name != "steady" || len(best.TiedWith) > 0 {
		t.Errorf("got %+v", best)
	}
}

func TestFewSamplesNameNoSoleWinner(t *testing.T) {
	s := summarize(record.SectionStrategy, 15,
		takes(record.Case{Name: "slow"}, 5, 90),
		takes(record.Case{Name: "fast"}, 5, 20),
	)
	says(t, s, "too few samples", "")
	if s.Best.Name != "fast" || len(s.Best.TiedWith) != 1 || s.Sections[0].Cases[0].P99Interval != nil {
		t.Errorf("got %+v", s.Best)
	}
}

func TestOneOutlierDoesNotMakeABadTailTheBest(t *testing.T) {
	tailed := func(name string, usual, tail time.Duration, count int) measured {
		return measured{record.Case{Name: name}, func(i int) record.Frame {
			if i%(550/count) == 0 {
				return record.Frame{Work: tail * us}
			}
			return record.Frame{Work: usual * us}
		}}
	}
	best := summarize(record.SectionStrategy, 550, tailed("spiky", 10, 400, 50), tailed("steady", 20, 5000, 1)).Best
	if best.Name != "steady" {
		t.Errorf("got %+v", best)
	}
}

func TestAnUnfinishedRoundGivesNoVerdict(t *testing.T) {
	var a Analyzer
	columns := record.NewColumns(1)
	columns.Append(&record.Frame{Case: 1, Work: us})
	cases := []record.Case{{Section: record.SectionStrategy}, {Section: record.SectionStrategy}}
	a.Add(&record.Batch{Manifest: &record.Manifest{Probe: &record.Probe{Cases: cases}}, Frames: columns})
	if s := a.Summary(); s.Best != nil || s.Sections[0].Answer != "" || len(s.Sections[0].Cases) != 1 {
		t.Errorf("got %+v", s)
	}
}

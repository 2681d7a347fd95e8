package analysis

import (
	"testing"
	"time"

	"jetlag/internal/record"
	"jetlag/internal/record/recordtest"
)

func summaryOfStack(stack recordtest.Stack) *Summary {
	var a Analyzer
	for _, b := range stack.Batches() {
		a.Add(b)
	}
	return a.Summary()
}

// every makes a fault that strikes one hop at each hundredth message.
func every(hop int, extra record.Passage) func(message, at int) record.Passage {
	return func(message, at int) record.Passage {
		if at == hop && message%100 == 50 {
			return extra
		}
		return record.Passage{}
	}
}

func TestAChainHasItsOwnFigures(t *testing.T) {
	s := summaryOfStack(recordtest.Stack{
		Extra: every(recordtest.Planner, record.Passage{Host: 55 * time.Millisecond}),
		Drops: func(message, hop int) bool { return hop == recordtest.Controller && message%250 == 249 },
	})
	c := s.Chains[0]
	if c.Frames != 498 || c.Misses != 5 || c.Missing != 2 || !c.Complete {
		t.Errorf("%d messages, %d misses, %d missing, problems %q", c.Frames, c.Misses, c.Missing, c.Problems)
	}
	if s.Frames != 4*500-2 || s.Misses != 0 || s.Missing != 0 {
		t.Errorf("the run counts %d frames, %d misses and %d missing", s.Frames, s.Misses, s.Missing)
	}
	if c.Latency["end_to_end"].Max != 85_000 || c.Latency["age"].P50 != 12_000 || len(c.Latency) != 2 {
		t.Errorf("latency %+v", c.Latency)
	}
	detector := c.Hops[0].Latency
	if detector["queue"].P50 != 1000 || detector["host"].P50 != 3000 || detector["gpu"].P50 != 15_000 {
		t.Errorf("the detector took %+v", detector)
	}
	if last := c.Hops[2]; last.Lost != 2 || !last.Assumed || last.Series != "/controller" {
		t.Errorf("the last hop is %+v", last)
	}
	if c.Typical.EndToEndUS != 32_000 || c.Slowest.Frame != 50 || c.Slowest.Legs[1].HostUS != 61_000 {
		t.Errorf("typical %+v, slowest %+v", c.Typical, c.Slowest)
	}
	c.judge(0.1, nil)
	if c.Verdict != Fail {
		t.Errorf("7 in 500 against 0.1%%: %s, since %s", c.Verdict, c.Gate.Reason)
	}
}

func TestARunsTimesAreThoseOfOneNamedSeries(t *testing.T) {
	s := summaryOfStack(recordtest.Stack{})
	whole := s.Latency["end_to_end"]
	if s.LatencyOf != "/detector" || whole.Count != 500 || whole.P50 != 18_000 || len(s.Histogram) != 1 {
		t.Errorf("the slowest is %q, with %+v and %+v", s.LatencyOf, whole, s.Histogram)
	}

	var a Analyzer
	budgets := map[string]float64{"/detector": 25_000, "/planner": 7000}
	for _, b := range (recordtest.Stack{}).Batches() {
		if b.Series != nil {
			b.Series.BudgetUS = budgets[b.Series.Name]
		}
		a.Add(b)
	}
	if s := a.Summary(); s.LatencyOf != "/planner" || s.Latency["end_to_end"].Max != 6000 {
		t.Errorf("the nearest to its budget is %q, with %+v", s.LatencyOf, s.Latency)
	}
}

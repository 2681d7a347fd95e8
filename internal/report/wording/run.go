package wording

import (
	"jetlag/internal/analysis"
	"jetlag/internal/record"
	"jetlag/internal/report/block"
	"jetlag/internal/sys/termtext"
)

// Run is the whole report of a run or a watched program: the answer first, then its grounds.
// With detail, it adds the histogram, the worst frames and the sensors.
func Run(n termtext.Notation, s *analysis.Summary, detail bool) []block.Block {
	l := list(RunAnswer(n, s))
	l.add(nextStep(s.Doubts)...)
	l.add(topCauses(s.Causes)...)
	l.add(lumps(n, s)...)
	l.addApart(Notes(s)...)
	watched := s.Kind == record.WatchRun
	if watched || s.Manifest != nil {
		l.add(block.Gap{})
	}
	l.add(RunSetup(n, s)...)
	if watched {
		l.add(chainsReport(n, s, detail)...)
		l.add(allSeriesReport(n, s, detail)...)
	} else if len(s.Latency) > 0 {
		l.addApart(Stages(s)...)
		if detail {
			l.addApart(histogram(n, s.Histogram))
			l.addApart(worstFrames(n, s.Worst))
		}
	}
	if detail {
		l.addApart(Sensors(s.Conditions)...)
	}
	return l
}

func budgetName(n termtext.Notation, m *record.Manifest) string {
	if m == nil || m.Budgets() != nil {
		return "budget"
	}
	return n.ExactSpan(m.BudgetUS) + " budget"
}

// RunSetup says what ran, on what and in which state.
func RunSetup(n termtext.Notation, s *analysis.Summary) []block.Block {
	var l list
	if s.Manifest != nil {
		l.add(manifest(n, s.Manifest)...)
	}
	l.add(began(s)...)
	l.add(conditions(s.Conditions)...)
	if s.Kind == record.WatchRun {
		l.add(program(n, s)...)
	} else {
		l.add(counts(n, s)...)
	}
	return l
}

func counts(n termtext.Notation, s *analysis.Summary) []block.Block {
	var l list
	if s.Manifest == nil || s.Manifest.VerifyEvery > 0 {
		l.field("results", "%s; %s checked against the CPU, %s wrong",
			counted(s.Events, "event"), counted(s.Checked, "frame"), termtext.Count(s.Wrong))
	}
	l.add(streamCounts(n, s)...)
	if s.Unserved > 0 {
		l.field("not run", "%s never ran; they are misses, and are not in the percentiles",
			counted(s.Unserved, "frame"))
	}
	if s.Starved > 0 {
		l.field("starved", "%s", starvedText(s))
	}
	if s.ExcessEvents > 0 {
		l.field("excess", "%s did not fit into their frames, and were left out", counted(s.ExcessEvents, "event"))
	}
	if w := s.Warmup; w != nil {
		whole := w.Latency[record.EndToEnd.String()]
		l.field("warm-up", "%s, not counted; end_to_end p50 %s, max %s",
			counted(w.Frames, "frame"), n.Span(whole.P50), n.Span(whole.Max))
	}
	if device, ok := s.Latency[record.Device.String()]; ok {
		l.field("gpu times", "taken on %s; %s", counted(device.Count, "frame"), stampCost(n, s.StampCost))
	}
	if c := s.Cost; c != nil {
		l.field("cpu use", "the loop %.0f%% of a core; input, checks and recording %.0f%%", c.LoopCPU, c.ObserverCPU)
	}
	return l
}

func stampCost(n termtext.Notation, us *float64) string {
	switch {
	case us == nil:
		return "too few frames to tell what the timing costs"
	case *us <= 0: // It is a median of differences, which jitter can turn negative.
		return "the cost of the timing is too small to show in these frames"
	}
	return "the timing adds " + n.Span(*us) + " to such a frame's work"
}

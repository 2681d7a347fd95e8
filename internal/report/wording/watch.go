package wording

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"jetlag/internal/analysis"
	"jetlag/internal/record"
	"jetlag/internal/report/block"
	"jetlag/internal/sys/termtext"
)

// program says what a watched program did as a whole.
func program(n termtext.Notation, s *analysis.Summary) []block.Block {
	var l list
	var calls []string
	for _, kind := range slices.Sorted(maps.Keys(s.Calls)) {
		calls = append(calls, termtext.Count(s.Calls[kind])+" "+strings.ReplaceAll(kind, "_", " "))
	}
	if len(calls) > 0 {
		l.field("calls", "%s", strings.Join(calls, ", "))
	}
	if w := s.Warmup; w != nil {
		hint := markIf(setsStartUpApart(s.Manifest), "; --warmup 0 counts them")
		l.field(warmupName(s.Manifest), "%s%s", describeWarmup(n, w, "frame"), hint)
	}
	if p := s.Program; p != nil {
		l.field("program", "%s; recording took %.1f%% of a core", ending(p), p.ObserverCPU)
	}
	return l
}

func setsStartUpApart(m *record.Manifest) bool {
	return m != nil && m.Watch != nil && m.Watch.StartUpApart
}

// warmupName is what the frames before the run proper are called.
func warmupName(m *record.Manifest) string {
	if setsStartUpApart(m) {
		return "start-up"
	}
	return "warm-up"
}

func describeWarmup(n termtext.Notation, w *analysis.Warmup, noun string) string {
	slowest := w.Latency[record.EndToEnd.String()].Max
	return fmt.Sprintf("%s, not counted; the slowest took %s", counted(w.Frames, noun), n.Span(slowest))
}

func ending(p *record.Program) string {
	switch {
	case p.ExitCode != nil:
		return fmt.Sprint("exited with code ", *p.ExitCode)
	case p.Signal != "":
		return "was ended by " + p.Signal
	}
	return "was still running"
}

// allSeriesReport has all that there is to say of a few series. Of many, or of those beside a chain, it has a row
// each, and the rest only for those that missed most.
func allSeriesReport(n termtext.Notation, s *analysis.Summary, detail bool) []block.Block {
	const few, mostFindings = 4, 5
	var l list
	if len(s.Series) <= 1 || len(s.Series) <= few && len(s.MainChains()) == 0 {
		for _, series := range s.Series {
			l.addApart(seriesReport(n, s, series, detail)...)
		}
		return l
	}
	t := overview{title: "pipeline"}
	byName := func(x, y *analysis.Series) int { return cmp.Compare(x.Name, y.Name) }
	for _, series := range slices.SortedStableFunc(slices.Values(s.Series), byName) {
		t.add(series.Name, series.Summary, series.Rhythm, series.BudgetUS, series.Missing)
	}
	l.addApart(t.table())
	l.paragraph("Give --pipeline NAME for the stages and the notes of any one.")
	missed := mostMissed(s.Series, few)
	for _, series := range missed {
		l.addApart(seriesReport(n, s, series, detail)...)
	}
	others := slices.DeleteFunc(slices.Clone(s.Findings), func(f analysis.Finding) bool {
		return slices.ContainsFunc(missed, func(shown *analysis.Series) bool { return shown.ID == f.SeriesID })
	})
	kernels := ShortenKernels(kernelsNear(others)...)
	for _, f := range others[:min(len(others), mostFindings)] {
		l.addApart(block.Field{Label: "pipeline", Text: f.Series})
		l.add(Finding(n, kernels, f.Finding)...)
	}
	if more := len(others) - mostFindings; more > 0 {
		l.paragraph("The JSON report lists %s.", counted(int64(more), "more finding"))
	}
	return l
}

// mostMissed returns up to so many of the judged series that have misses or missing frames, the worst first.
func mostMissed(all []*analysis.Series, most int) []*analysis.Series {
	share := func(s *analysis.Series) float64 { return percent(s.Misses+s.Missing, max(s.Frames+s.Missing, 1)) }
	isClean := func(s *analysis.Series) bool { return s.NotJudged || share(s) == 0 }
	missed := slices.DeleteFunc(slices.Clone(all), isClean)
	slices.SortStableFunc(missed, func(x, y *analysis.Series) int { return cmp.Compare(share(y), share(x)) })
	return missed[:min(len(missed), most)]
}

// seriesReport is all that a run's report says of one of its series.
func seriesReport(n termtext.Notation, s *analysis.Summary, series *analysis.Series, detail bool) []block.Block {
	kernels := KernelNamesOf(s, series)
	l := list(SeriesFacts(n, kernels, s.Manifest, series, len(s.Series) > 1))
	if device, ok := series.Latency[record.Device.String()]; ok {
		l.field("gpu times", "taken on %s, which the timing makes slower; "+
			"each call's time includes its launch, so device overstates tiny kernels", counted(device.Count, "frame"))
	}
	l.addApart(Stages(series.Summary)...)
	for _, f := range s.FindingsOf(series) {
		l.addApart(Finding(n, kernels, f.Finding)...)
	}
	if detail && len(series.Worst) > 0 {
		l.addApart(histogram(n, series.Histogram))
		l.add(Examples(n, kernels, series.Examples)...)
	}
	return l
}

// SeriesName tells a series from the others of a program.
func SeriesName(s *analysis.Series) string {
	return fmt.Sprintf("%s (process %d, thread %d)", s.Name, s.PID, s.TID)
}

// SeriesFacts describes a series, without its times. The counts of a program's only series are in the answer already.
func SeriesFacts(
	n termtext.Notation, kernels KernelNames, m *record.Manifest, s *analysis.Series, withCounts bool,
) []block.Block {
	var l list
	l.field("pipeline", "%s", SeriesName(s))
	l.field("framing", "%s", kernels.inCut(s.Cut))
	if rhythm := describeRhythm(n, s.Rhythm, hasDetectedPeriod(m, s)); rhythm != "" {
		l.field("rate", "%s", rhythm)
	}
	if withCounts {
		count := termtext.Count
		l.field("frames", "%s, of which %s missed; %s took too long, %s began late, %s missing",
			count(s.Frames), count(s.Misses), count(s.Slow), count(s.Late), count(s.Missing))
		if s.Warmup != nil {
			l.field(warmupName(m), "%s", describeWarmup(n, s.Warmup, "frame"))
		}
	}
	if s.Unserved > 0 {
		l.field("HUNG", "its last frame never ended; it is a miss, and is not in the percentiles")
	}
	for _, note := range s.Notes {
		l.field("note", "%s", note)
	}
	return l
}

// hasDetectedPeriod reports whether a series' period is neither that of --period nor that of the budgets file.
func hasDetectedPeriod(m *record.Manifest, s *analysis.Series) bool {
	_, own := m.CutOf(s.Name, s.Owner)
	differs := func(givenUS float64) bool { return math.Abs(s.PeriodUS-givenUS) >= 1 } // A series' is in whole µs.
	return m != nil && differs(m.PeriodUS) && differs(own)
}

func describeRhythm(n termtext.Notation, r analysis.Rhythm, isDetected bool) string {
	var rate, gap, period string
	if r.RateHz > 0 {
		rate = Rate(r.RateHz)
	}
	if r.LongestGapUS > 0 {
		gap = "longest gap " + n.Span(r.LongestGapUS)
	}
	switch {
	case r.OnDemand:
		period = "no steady rate"
	case r.PeriodUS > 0 && isDetected:
		period = "detected period " + n.Span(r.PeriodUS)
	case r.PeriodUS > 0:
		period = "period " + n.ExactSpan(r.PeriodUS)
	}
	return joinKnown(rate, gap, period)
}

// Finding gives a fault, its cost and the change to make.
func Finding(n termtext.Notation, kernels KernelNames, f record.Finding) []block.Block {
	var l list
	l.field("finding", "%s", describeFinding(n, kernels, f))
	l.field("", "That is %s.", f.CostMeans)
	l.field("remedy", "%s", f.Change)
	return l
}

func describeFinding(n termtext.Notation, kernels KernelNames, f record.Finding) string {
	where := f.Call
	if f.Kernel != "" {
		where += ", near kernel " + kernels.of(f.Kernel)
	}
	return fmt.Sprintf("%s (%s): %s a frame, in %.0f%% of frames.", f.Title, where, n.Span(f.CostUS), f.FramesPercent)
}

// Examples lists the calls of the slowest frame, and of a typical one. JSON has more of the slowest, with all calls.
func Examples(n termtext.Notation, kernels KernelNames, examples []record.Example) []block.Block {
	var l list
	for i, e := range examples {
		if i == 0 || e.Typical {
			l.addApart(example(n, kernels, e)...)
		}
	}
	return l
}

func example(n termtext.Notation, kernels KernelNames, e record.Example) []block.Block {
	const mostCalls = 16
	which := "the slowest"
	if e.Typical {
		which = "a typical"
	}
	title := fmt.Sprintf("%s frame, number %d at %.3f s: %s", which, e.Frame, e.StartUS/1e6, n.Span(e.WorkUS))
	l := list{block.Line(title)}

	unit := termtext.TableUnit(e.WorkUS, e.WorkUS)
	t := block.Table{Head: []string{"call (" + n.Symbol(unit) + ")", "host before", "took", "device"}}
	for _, i := range longestCalls(e.Calls, mostCalls) {
		c := e.Calls[i]
		device := ""
		if c.DeviceUS != nil {
			device = unit.Number(*c.DeviceUS)
		}
		t.Add(callName(kernels, c), unit.Number(gapBefore(e.Calls, i)), unit.Number(c.TookUS), device)
	}
	if len(t.Rows) > 0 {
		l.add(block.Details{t})
	}
	if more := int64(len(e.Calls)-len(t.Rows)) + e.Omitted; more > 0 {
		l.line("  and %s", counted(more, "other call"))
	}
	return l
}

func callName(kernels KernelNames, c record.Call) string {
	if isLaunch(c) {
		return c.API + " " + kernels.of(c.Name)
	}
	return fmt.Sprintf("%.46s", c.API+" "+c.Name+markIf(c.Bytes > 0, termtext.Count(c.Bytes)+" B"))
}

func gapBefore(calls []record.Call, i int) float64 {
	if i == 0 {
		return calls[0].AtUS
	}
	return max(calls[i].AtUS-calls[i-1].AtUS-calls[i-1].TookUS, 0)
}

// longestCalls returns, in order, the indices of the calls that took longest with the host code before them.
func longestCalls(calls []record.Call, most int) []int {
	indices := make([]int, len(calls))
	for i := range indices {
		indices[i] = i
	}
	cost := func(i int) float64 { return gapBefore(calls, i) + calls[i].TookUS }
	slices.SortStableFunc(indices, func(a, b int) int { return cmp.Compare(cost(b), cost(a)) })
	indices = indices[:min(len(indices), most)]
	slices.Sort(indices)
	return indices
}

// Package textreport shows runs and recordings as text, JSON and CSV. It computes nothing of its own.
package textreport

import (
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"jetlag/internal/analysis"
	"jetlag/internal/record"
	"jetlag/internal/sys/termtext"
)

// Text writes a summary for a terminal of 80 columns, in ASCII: the answer first, then its grounds.
// With detail, it adds the histogram and the worst frames.
func Text(w io.Writer, s *analysis.Summary, detail bool) error {
	var p page
	if s.Watched != nil {
		writeWatched(&p, s, detail)
		return p.writeTo(w)
	}
	writeAnswer(&p, s)
	if s.Manifest != nil {
		p.blank()
		writeManifest(&p, s.Manifest)
	}
	writeConditions(&p, s.Conditions)
	writeCounts(&p, s)
	if len(s.Latency) > 0 {
		writeLatency(&p, s)
		if detail {
			writeHistogram(&p, s.Histogram)
			writeWorst(&p, s.Worst)
		}
	}
	if detail {
		writeTelemetry(&p, s.Telemetry)
	}
	return p.writeTo(w)
}

func writeAnswer(p *page, s *analysis.Summary) {
	writeVerdict(p, s)
	writeCauses(p, s.Causes)
	writeNotes(p, s.Notes)
}

func writeVerdict(p *page, s *analysis.Summary) {
	writeIntegrity(p, s.Integrity)
	switch budget := "The " + budgetName(s.Manifest); {
	case s.AsRecorded != nil:
		writeAsRecorded(p, s)
	case s.TelemetryOnly():
		writeTelemetryOnly(p, s.Conditions)
	case s.Frames == 0:
		p.paragraph("No frames were recorded.")
	case s.Manifest != nil && s.Manifest.BudgetUS == 0:
		p.paragraph("%s. There is no budget to miss: give --budget.", counted(s.Frames, "frame"))
	case s.Misses > 0:
		p.paragraph("%s was missed in %s of %s (%.3g%%), at most %s in a row.",
			budget, termtext.Count(s.Misses), counted(s.Frames, "frame"), 100*float64(s.Misses)/float64(s.Frames), termtext.Count(s.LongestMissRun))
	case !s.Complete:
		p.paragraph("%s held in the %s on record.", budget, counted(s.Frames, "frame"))
	default:
		p.paragraph("%s held: no miss in %s.", budget, counted(s.Frames, "frame"))
	}
	if s.Watched != nil && s.Late+s.Missing > 0 {
		p.paragraph("%s slow and %s late; %s had no frame.", counted(s.Slow, "frame"), termtext.Count(s.Late), counted(s.Missing, "period"))
	}
	if s.Gate != nil {
		p.paragraph("%s: %s.", strings.ToUpper(string(s.Verdict)), s.Gate.Reason)
	}
}

func budgetName(m *record.Manifest) string {
	if m == nil {
		return "budget"
	}
	return termtext.Span(m.BudgetUS) + " budget"
}

// writeIntegrity comes first, because it qualifies all that follows.
func writeIntegrity(p *page, i analysis.Integrity) {
	switch {
	case i.FirstWrong != nil:
		p.paragraph("WRONG RESULTS: %s, the first being frame %d.", counted(i.Wrong, "frame"), *i.FirstWrong)
	case i.Wrong > 0:
		p.paragraph("WRONG RESULTS: %s.", counted(i.Wrong, "frame"))
	}
	for _, problem := range i.Problems {
		p.paragraph("INCOMPLETE: %s.", problem)
	}
	if i.Interrupted {
		p.paragraph("The run was interrupted before its planned end.")
	}
}

func writeManifest(p *page, m *record.Manifest) {
	if m.Board != nil {
		p.field("board", "%s", boardName(m.Board))
	}
	if m.Profile != nil {
		p.field("profile", "%s", m.Profile.Name)
	}
	if g := m.GPU; g != nil {
		p.field("gpu", "%s, capability %s, CUDA %s", g.Name, g.Capability, g.CUDA)
	}
	p.field("host", "%s", joinKnown(m.Host.Name, m.Host.CPU, m.Host.Arch, m.Host.Kernel))
	if m.Watch != nil {
		p.field("command", "%s", m.Input.Name)
	} else if m.Work != "" || m.Kind() != record.AgentRun {
		writeLoop(p, m)
	}
	if len(m.Labels) > 0 {
		var labels []string
		for _, key := range slices.Sorted(maps.Keys(m.Labels)) {
			labels = append(labels, key+"="+m.Labels[key])
		}
		p.field("labels", "%s", joinKnown(labels...))
	}
	for _, note := range m.Notes {
		p.field("note", "%s", note)
	}
}

func writeLoop(p *page, m *record.Manifest) {
	p.field("input", "%s (%s, %dx%d)", m.Input.Name, m.Input.Format, m.Input.Width, m.Input.Height)
	if s := m.Strategy; s != nil {
		p.field("work", "%s on %s: %s", m.Work, m.Backend, strings.ReplaceAll(s.Flags(), " --", ", ")[len("--"):])
	} else {
		p.field("work", "%s on %s", m.Work, m.Backend)
	}

	loop := []string{"back to back"}
	if m.PeriodUS > 0 {
		loop = []string{"every " + termtext.Span(m.PeriodUS), "pace " + m.Pace}
	}
	if m.MarginUS > 0 {
		loop = append(loop, "margin "+termtext.Span(m.MarginUS))
	}
	if m.Granted.Priority > 0 {
		loop = append(loop, fmt.Sprintf("real-time priority %d", m.Granted.Priority))
	} else {
		loop = append(loop, "normal priority")
	}
	if m.Granted.CPU != nil {
		loop = append(loop, fmt.Sprintf("cpu %d", *m.Granted.CPU))
	}
	if m.Granted.LockMemory {
		loop = append(loop, "memory locked")
	}
	p.field("loop", "%s", joinKnown(loop...))
}

func writeCounts(p *page, s *analysis.Summary) {
	if s.Manifest == nil || s.Manifest.VerifyEvery > 0 {
		p.field("results", "%s; %s checked against the CPU, %s wrong", counted(s.Events, "event"), counted(s.Checked, "frame"), termtext.Count(s.Wrong))
	}
	if s.Unserved > 0 {
		p.field("unserved", "%s never ran; they are misses, and are not in the percentiles", counted(s.Unserved, "frame"))
	}
	if s.Starved > 0 {
		p.field("starved", "%s waited for jetlag to decode their events, which adds to wake and may have caused misses",
			counted(s.Starved, "frame"))
	}
	if s.ExcessEvents > 0 {
		p.field("excess", "%s did not fit into their frames, and were left out", counted(s.ExcessEvents, "event"))
	}
	if w := s.Warmup; w != nil {
		all := w.Latency[record.EndToEnd.String()]
		p.field("warm-up", "%s, not counted; end_to_end p50 %s, max %s", counted(w.Frames, "frame"), termtext.Span(all.P50), termtext.Span(all.Max))
	}
	if device, ok := s.Latency[record.Device.String()]; ok {
		p.field("stamps", "on %s; %s", counted(device.Count, "frame"), stampCost(s.StampCost))
	}
	if c := s.Cost; c != nil {
		p.field("cpu use", "the loop %.0f%% of a core; input, checks and recording %.0f%%", c.LoopCPU, c.ObserverCPU)
	}
}

// depth indents each figure under the one that it is part of.
var depth = [record.FigureCount]int{
	record.Wake: 1, record.Work: 1, record.Stage: 2, record.Submit: 2, record.Wait: 2,
	record.HostCode: 2, record.Launch: 2, record.Copy: 2, record.Alloc: 2,
	record.CopyIn: 1, record.Kernels: 1, record.Running: 2, record.CopyOut: 1,
}

func writeLatency(p *page, s *analysis.Summary) {
	p.blank()
	p.line("%-14s %11s %11s %11s %11s %12s", "microseconds", "p50", "p99", "p99.9", "max", "frames")
	for figure := range record.FigureCount {
		if l, ok := s.Latency[figure.String()]; ok {
			name := strings.Repeat("  ", depth[figure]) + figure.String()
			p.line("%-14s %11.1f %11.1f %11.1f %11.1f %12s", name, l.P50, l.P99, l.P999, l.Max, termtext.Count(l.Count))
		}
	}
}

func writeHistogram(p *page, bins []analysis.Bin) {
	const width = 44
	var most int64
	for _, bin := range bins {
		most = max(most, bin.Frames)
	}
	p.blank()
	p.line("%-18s %12s  %s", "end_to_end", "frames", "(log scale)")
	for _, bin := range bins {
		// On a linear scale the tail, which is what matters, would not show.
		bar := int(math.Ceil(width * math.Log1p(float64(bin.Frames)) / math.Log1p(float64(most))))
		p.line("%7s to %7s %12s  %s", termtext.Span(bin.From), termtext.Span(bin.To), termtext.Count(bin.Frames), strings.Repeat("#", min(bar, width)))
	}
}

func writeWorst(p *page, worst []analysis.WorstFrame) {
	p.blank()
	p.line("%-11s %9s %7s %11s %10s %10s", "worst frame", "due (s)", "events", "end_to_end", "wake", "work")
	for _, f := range worst {
		of := func(figure record.Figure) float64 { return f.Latency[figure.String()] }
		p.line("%11d %9.3f %7d %11.1f %10.1f %10.1f  %s",
			f.Frame, f.Due, f.Events, of(record.EndToEnd), of(record.Wake), of(record.Work), strings.Join(f.Labels, " "))
	}
}

func stampCost(us *float64) string {
	switch {
	case us == nil:
		return "too few frames with and without them to tell their cost"
	case *us <= 0: // a median of differences, which jitter can turn negative
		return "their cost is too small to show in these frames"
	}
	return fmt.Sprintf("they add %.1f us to such a frame's work", *us)
}

package textreport

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"jetlag/internal/analysis"
	"jetlag/internal/record"
	"jetlag/internal/sys/termtext"
)

func writeWatched(p *page, s *analysis.Summary, detail bool) {
	writeAnswer(p, s)
	p.blank()
	if s.Manifest != nil {
		writeManifest(p, s.Manifest)
	}
	writeConditions(p, s.Conditions)
	writeProgram(p, s)
	for _, pipeline := range s.Series {
		p.blank()
		writePipeline(p, pipeline, len(s.Series) > 1)
		for _, f := range s.Findings {
			if f.Series == pipeline.Name {
				writeFinding(p, f.Finding)
			}
		}
		if detail && len(pipeline.Worst) > 0 {
			writeHistogram(p, pipeline.Histogram)
			writeExamples(p, pipeline.Examples)
		}
	}
	if detail {
		writeTelemetry(p, s.Telemetry)
	}
}

func writeProgram(p *page, s *analysis.Summary) {
	var calls []string
	for _, kind := range slices.Sorted(maps.Keys(s.Calls)) {
		calls = append(calls, termtext.Count(s.Calls[kind])+" "+strings.ReplaceAll(kind, "_", " "))
	}
	if len(calls) > 0 {
		p.field("calls", "%s", joinKnown(calls...))
	}
	if w := s.Warmup; w != nil {
		p.field("warm-up", "%s, not counted", counted(w.Frames, "frame"))
	}
	if e := s.Program; e != nil {
		ending := "was still running"
		if e.ExitCode != nil {
			ending = fmt.Sprint("exited with code ", *e.ExitCode)
		} else if e.Signal != "" {
			ending = "was ended by " + e.Signal
		}
		p.field("program", "%s; recording took %.1f%% of a core", ending, e.ObserverCPU)
	}
}

func writePipeline(p *page, pipeline *analysis.Series, oneOfSeveral bool) {
	p.field("pipeline", "%s (process %d, thread %d)", pipeline.Name, pipeline.PID, pipeline.TID)
	p.field("cut", "%s", pipeline.Cut)
	if oneOfSeveral {
		p.field("frames", "%s, of which %s missed; %s slow, %s late, %s missing",
			termtext.Count(pipeline.Frames), termtext.Count(pipeline.Misses), termtext.Count(pipeline.Slow), termtext.Count(pipeline.Late), termtext.Count(pipeline.Missing))
	}
	if pipeline.Unserved > 0 {
		p.field("HUNG", "its last frame never ended; it is a miss, and is not in the percentiles")
	}
	for _, note := range pipeline.Notes {
		p.field("note", "%s", note)
	}
	if device, ok := pipeline.Latency[record.Device.String()]; ok {
		p.field("stamps", "on %s, which they make slower; each call's span includes its launch, so device overstates tiny kernels", counted(device.Count, "frame"))
	}
	if len(pipeline.Latency) > 0 {
		writeLatency(p, pipeline.Summary)
	}
}

func writeFinding(p *page, f record.Finding) {
	where := f.Call
	if f.Kernel != "" {
		where += ", near kernel " + f.Kernel
	}
	p.blank()
	p.field("finding", "%s (%s): %.1f us a frame, in %.0f%% of frames.", f.Title, where, f.CostUS, f.FramesPercent)
	p.field("", "That is %s.", f.CostMeans)
	p.field("change", "%s", f.Change)
}

// writeExamples shows the slowest frame beside a typical one. JSON has more of the slowest, and all their calls.
func writeExamples(p *page, examples []record.Example) {
	const mostCalls = 16
	for i, e := range examples {
		if i > 0 && !e.Typical {
			continue
		}
		p.blank()
		p.line("%s frame, number %d at %.3f s: %.1f us", either(e.Typical, "a typical", "the slowest"), e.Frame, e.StartUS/1e6, e.WorkUS)
		rows := [][]string{{"call", "host before", "took", "device"}}
		for _, j := range longest(e.Calls, mostCalls) {
			c := e.Calls[j]
			device := ""
			if c.DeviceUS != nil {
				device = fmt.Sprintf("%.1f", *c.DeviceUS)
			}
			name := c.API + " " + c.Name
			if c.Bytes > 0 {
				name += termtext.Count(c.Bytes) + " B"
			}
			rows = append(rows, []string{fmt.Sprintf("%.46s", name), fmt.Sprintf("%.1f", gapBefore(e.Calls, j)), fmt.Sprintf("%.1f", c.TookUS), device})
		}
		if len(rows) > 1 {
			p.table("  ", rows)
		}
		if more := int64(len(e.Calls)+1-len(rows)) + e.Omitted; more > 0 {
			p.line("  and %s", counted(more, "other call"))
		}
	}
}

func gapBefore(calls []record.Call, i int) float64 {
	if i == 0 {
		return calls[0].AtUS
	}
	return max(calls[i].AtUS-calls[i-1].AtUS-calls[i-1].TookUS, 0)
}

// longest returns, in order, the places of the calls that took longest with the host code before them.
func longest(calls []record.Call, most int) []int {
	places := make([]int, len(calls))
	for i := range places {
		places[i] = i
	}
	cost := func(i int) float64 { return gapBefore(calls, i) + calls[i].TookUS }
	slices.SortStableFunc(places, func(a, b int) int { return cmp.Compare(cost(b), cost(a)) })
	places = places[:min(len(places), most)]
	slices.Sort(places)
	return places
}

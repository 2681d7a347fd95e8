package wording

import (
	"fmt"
	"slices"
	"strings"

	"jetlag/internal/analysis"
	"jetlag/internal/record"
	"jetlag/internal/report/block"
	"jetlag/internal/sys/termtext"
)

var depths = [record.FigureCount]int{
	record.Wake: 1, record.Work: 1, record.Stage: 2, record.Submit: 2, record.Wait: 2,
	record.HostCode: 2, record.Launch: 2, record.Copy: 2, record.Alloc: 2, record.Blocked: 2, record.SyncCost: 3,
	record.CopyIn: 1, record.Kernels: 1, record.Running: 2, record.CopyOut: 1,
}

// meanings are short enough to stand beside a row of figures.
var meanings = [record.FigureCount]string{
	record.EndToEnd: "due until done",
	record.Wake:     "delay to start",
	record.Work:     "start until done",
	record.Stage:    "filling buffers",
	record.Submit:   "enqueueing",
	record.HostCode: "your own code",
	record.Blocked:  "waits, not GPU",
	record.Launch:   "launch calls",
	record.Copy:     "copy calls",
	record.Alloc:    "alloc and free",
	record.Wait:     "waiting for GPU",
	record.SyncCost: "after GPU's end",
	record.Device:   "span on the GPU",
	record.CopyIn:   "upload",
	record.Kernels:  "with launch gaps",
	record.Running:  "without gaps",
	record.CopyOut:  "download",
	record.Overhead: "launch and sync",
	record.InputAge: "event to arrival",
}

// Depth is how many figures this one is part of.
func Depth(f record.Figure) int { return depths[f] }

// emptyCUDARows names the stages that a watched program spends in CUDA, if it spent no time in any of them.
func emptyCUDARows(isZero func(stage string) bool) (stages []string) {
	for _, figure := range []record.Figure{record.Launch, record.Copy, record.Alloc, record.Wait} {
		if !isZero(figure.String()) {
			return nil
		}
		stages = append(stages, figure.String())
	}
	return stages
}

// Stages is a table of the figures that were measured, or nothing.
func Stages(s *analysis.Summary) []block.Block {
	var longest float64
	for _, l := range s.Latency {
		longest = max(longest, l.Max)
	}
	unit := termtext.TableUnit(s.Latency[record.EndToEnd.String()].P50, longest)
	t := block.StageTable{Head: []string{unit.String(), "p50", "p99", "p99.9", "max", "frames", ""}}
	empty := emptyCUDARows(func(stage string) bool {
		l, ok := s.Latency[stage]
		return ok && l.Max == 0
	})
	for figure := range record.FigureCount {
		l, ok := s.Latency[figure.String()]
		if !ok || slices.Contains(empty, figure.String()) {
			continue
		}
		t.Rows = append(t.Rows, block.Row{
			Cells: []string{
				figure.String(), unit.Number(l.P50), unit.Number(l.P99), unit.Number(l.P999), unit.Number(l.Max),
				termtext.Count(l.Count), meanings[figure],
			},
			Depth:  Depth(figure),
			Spread: &block.Spread{P50: l.P50, P99: l.P99},
		})
	}
	if len(t.Rows) == 0 {
		return nil
	}
	return list{t}
}

func histogram(n termtext.Notation, bins []analysis.Bin) block.Histogram {
	h := block.Histogram{Figure: record.EndToEnd.String()}
	for _, bin := range bins {
		h.Bins = append(h.Bins, block.Bin{From: n.Span(bin.From), To: n.Span(bin.To), Frames: bin.Frames})
	}
	return h
}

func worstFrames(n termtext.Notation, worst []analysis.WorstFrame) block.WorstTable {
	var longest float64
	for _, f := range worst {
		longest = max(longest, f.Latency[record.EndToEnd.String()])
	}
	unit := termtext.TableUnit(longest, longest)
	whole := "end_to_end (" + n.Symbol(unit) + ")"
	t := block.Table{Head: []string{"worst frame", "due (s)", "events", whole, "wake", "work", ""}}
	for _, f := range worst {
		of := func(figure record.Figure) string { return unit.Number(f.Latency[figure.String()]) }
		t.Add(fmt.Sprint(f.Frame), fmt.Sprintf("%.3f", f.Due), fmt.Sprint(f.Events),
			of(record.EndToEnd), of(record.Wake), of(record.Work), strings.Join(f.Labels, " "))
	}
	return block.WorstTable(t)
}

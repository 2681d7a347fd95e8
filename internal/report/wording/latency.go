package wording

import (
	"fmt"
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

// Depth is how many figures this one is part of.
func Depth(f record.Figure) int { return depths[f] }

// Stages is a table of the figures that were measured, or nothing.
func Stages(s *analysis.Summary) []block.Block {
	t := block.StageTable{Head: []string{"microseconds", "p50", "p99", "p99.9", "max", "frames"}}
	for figure := range record.FigureCount {
		l, ok := s.Latency[figure.String()]
		if !ok {
			continue
		}
		t.Rows = append(t.Rows, block.Row{
			Cells: []string{
				figure.String(), tenths(l.P50), tenths(l.P99), tenths(l.P999), tenths(l.Max), termtext.Count(l.Count),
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

func worstFrames(worst []analysis.WorstFrame) block.WorstTable {
	t := block.Table{Head: []string{"worst frame", "due (s)", "events", "end_to_end", "wake", "work", ""}}
	for _, f := range worst {
		of := func(figure record.Figure) string { return tenths(f.Latency[figure.String()]) }
		t.Add(fmt.Sprint(f.Frame), fmt.Sprintf("%.3f", f.Due), fmt.Sprint(f.Events),
			of(record.EndToEnd), of(record.Wake), of(record.Work), strings.Join(f.Labels, " "))
	}
	return block.WorstTable(t)
}

package textreport

import (
	"fmt"
	"io"
	"maps"
	"slices"

	"jetlag/internal/analysis/compare"
	"jetlag/internal/record"
	"jetlag/internal/report/block"
)

// benchKeys name the job. benchstat makes a table for each set of key lines, so all that a user may
// vary on purpose, such as the strategy, the clocks or the machine, goes into comments instead.
var benchKeys = []string{"input.sha256", "period_us", "work"}

// Bench writes a run in the Go benchmark format, with a line for each figure.
// benchstat takes its lines as independent, which parts of one run are not.
func Bench(w io.Writer, run *compare.Run) error {
	var lines []block.Block
	settings := run.Settings()
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		line := fmt.Sprintf("%s: %v", key, settings[key])
		if !slices.Contains(benchKeys, key) {
			line = "# " + line
		}
		lines = append(lines, block.Line(line))
	}
	for figure := range record.FigureCount {
		l, measured := run.Summary.Latency[figure.String()]
		if !measured {
			continue
		}
		line := fmt.Sprintf("BenchmarkFrame/stage=%s %d %.0f p50-ns", figure, l.Count, 1000*l.P50)
		if l.Count >= 100 { // With fewer frames, p99 would be the maximum.
			line += fmt.Sprintf(" %.0f p99-ns", 1000*l.P99)
		}
		lines = append(lines, block.Line(line))
	}
	return Render(w, lines...)
}

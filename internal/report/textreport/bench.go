package textreport

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"jetlag/internal/analysis/compare"
	"jetlag/internal/record"
	"jetlag/internal/report/block"
)

// benchKeys name the job. benchstat makes a table for each set of key lines, so all that a user may
// vary on purpose, such as the strategy, the clocks or the machine, goes into comments instead.
var benchKeys = []string{"input.sha256", "period_us", "work"}

// Bench writes a run in the Go benchmark format, with a line for each block of each figure.
func Bench(w io.Writer, run *compare.Run) error {
	var lines []block.Block
	settings := compare.Settings(run.Summary.Manifest)
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		line := strings.ReplaceAll(fmt.Sprintf("%s: %v", key, settings[key]), "\n", " ")
		if !slices.Contains(benchKeys, key) {
			line = "# " + line
		}
		lines = append(lines, block.Line(line))
	}
	for figure := range record.FigureCount {
		blocks := run.Blocks(figure)
		// With fewer frames, p99 would be the maximum.
		hasTail := !slices.ContainsFunc(blocks, func(b compare.Block) bool { return b.Frames < 100 })
		for _, b := range blocks {
			line := fmt.Sprintf("BenchmarkFrame/stage=%s %d %d p50-ns", figure, b.Frames, b.P50.Nanoseconds())
			if hasTail {
				line += fmt.Sprintf(" %d p99-ns", b.P99.Nanoseconds())
			}
			lines = append(lines, block.Line(line))
		}
	}
	return Render(w, lines...)
}

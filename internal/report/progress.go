package report

import (
	"fmt"

	"jetlag/internal/analysis"
	"jetlag/internal/record"
)

// Progress returns one line on a run that is still going.
func Progress(s *analysis.Summary) string {
	latency, ok := s.Latency[record.EndToEnd.String()]
	if !ok {
		return "warming up"
	}
	line := counted(s.Frames, "frame")
	if s.Manifest != nil && s.Manifest.PlannedFrames > 0 {
		line += fmt.Sprintf(" (%d%%)", 100*s.Frames/s.Manifest.PlannedFrames)
	}
	return line + fmt.Sprintf("  %s missed  p50 %.0f  p99 %.0f  max %.0f us", count(s.Misses), latency.P50, latency.P99, latency.Max)
}

package report

import (
	"fmt"

	"jetlag/internal/analysis"
	"jetlag/internal/answers"
	"jetlag/internal/record"
)

// Progress returns one line on a run that is still going.
func Progress(s *analysis.Summary) string {
	latency, ok := s.Latency[record.EndToEnd.String()]
	if !ok {
		return "warming up"
	}
	if m := s.Manifest; m != nil && m.VerifyEvery > 0 && s.Frames == m.PlannedFrames && s.Checked < s.Frames/int64(m.VerifyEvery) {
		return fmt.Sprintf("checking results: %s of %s", count(s.Checked), count(s.Frames/int64(m.VerifyEvery)))
	}
	line := counted(s.Frames, "frame")
	if s.Manifest != nil && s.Manifest.PlannedFrames > 0 {
		line += fmt.Sprintf(" (%d%%)", 100*s.Frames/s.Manifest.PlannedFrames)
	}
	return line + fmt.Sprintf("  %s missed  p50 %.0f  p99 %.0f  max %.0f us", count(s.Misses), latency.P50, latency.P99, latency.Max)
}

// ProbeProgress returns one line on a probe that is still going.
func ProbeProgress(a *answers.Analyzer) string { return fmt.Sprintf("probing: %.0f%%", 100*a.Done()) }

package wording

import (
	"fmt"
	"slices"

	"jetlag/internal/analysis"
	"jetlag/internal/analysis/probestats"
	"jetlag/internal/record"
	"jetlag/internal/sys/termtext"
)

// Progress returns one line, for a terminal, on a run that is still going.
func Progress(s *analysis.Summary) string {
	if phase := Phase(s); phase != "" {
		return phase
	}
	if all := s.Subjects(); s.HasSeveral() && len(all) > 0 {
		return progressOfWorst(all[0]) + markIf(len(s.Doubts) > 0, "  IN DOUBT")
	}
	latency := s.Latency[record.EndToEnd.String()]
	trouble := markIf(s.MissingFrames() > 0, "  "+termtext.Count(s.MissingFrames())+" missing") +
		markIf(len(s.Doubts) > 0, "  IN DOUBT")
	return fmt.Sprintf("%s  %s missed%s  p50 %s  p99 %s  max %s", FramesSoFar(s), termtext.Count(s.Misses), trouble,
		termtext.Span(latency.P50), termtext.Span(latency.P99), termtext.Span(latency.Max))
}

func progressOfWorst(s analysis.Subject) string {
	latency := s.Latency[record.EndToEnd.String()]
	missing := markIf(s.Missing() > 0, "  "+termtext.Count(s.Missing())+" missing")
	return fmt.Sprintf("%s  %s of %s missed%s  p50 %s  p99 %s", s.Name, termtext.Count(s.Misses),
		termtext.Count(s.Frames), missing, termtext.Span(latency.P50), termtext.Span(latency.P99))
}

// Rate gives a frequency to four digits.
func Rate(hertz float64) string { return plain(significant(hertz)) + " Hz" }

// ChainsAndPipelines counts both, and leaves out the kind of which there is none.
func ChainsAndPipelines(chains, pipelines int64) string {
	return joinKnown(
		markIf(chains > 0, counted(chains, "chain")),
		markIf(pipelines > 0, counted(pipelines, "pipeline")))
}

// Phase says what a run is doing before its first frame and after its last, and is empty in between.
func Phase(s *analysis.Summary) string {
	hasBegun := func(own analysis.Subject) bool {
		_, timed := own.Latency[record.EndToEnd.String()]
		return timed
	}
	if !slices.ContainsFunc(s.Subjects(), hasBegun) {
		if s.Kind == record.WatchRun && s.Warmup == nil {
			return "waiting for the program's first frames"
		}
		return "warming up"
	}
	m := s.Manifest
	if m == nil || m.VerifyEvery <= 0 || s.Frames != m.PlannedFrames {
		return ""
	}
	if toCheck := s.Frames / int64(m.VerifyEvery); s.Checked < toCheck {
		return fmt.Sprintf("checking results: %s of %s", termtext.Count(s.Checked), termtext.Count(toCheck))
	}
	return ""
}

// FramesSoFar counts the frames, also as a share of those planned.
func FramesSoFar(s *analysis.Summary) string {
	if s.Manifest != nil && s.Manifest.PlannedFrames > 0 {
		return fmt.Sprintf("%s (%d%%)", counted(s.Frames, "frame"), 100*s.Frames/s.Manifest.PlannedFrames)
	}
	return counted(s.Frames, "frame")
}

// ProbeProgress returns one line on a probe that is still going.
func ProbeProgress(a *probestats.Analyzer) string {
	return fmt.Sprintf("probing: %.0f%%", 100*a.Done())
}

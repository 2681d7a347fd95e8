package wording

import (
	"fmt"
	"math"

	"jetlag/internal/analysis"
	"jetlag/internal/record"
	"jetlag/internal/report/block"
	"jetlag/internal/sys/termtext"
)

const lumpRemedy = "Have the driver hand its events over once a period, and flush each write. " +
	"On a Prophesee camera, lower mipi_frame_period, and write from the HAL, since the SDK's recorder buffers 1 MiB."

// lumpFinding says that a live source gathers its events for longer than a period, if it does.
func lumpFinding(n termtext.Notation, s *analysis.Summary) (finding Step, found bool) {
	if s.Live == nil || s.Live.LumpUS == 0 {
		return Step{}, false
	}
	because := fmt.Sprintf("The source delivers its events in chunks of about %s. Some are that old before the "+
		"loop has them, and one frame does the work of several.", n.Span(twoDigits(s.Live.LumpUS)))
	return Step{Text: lumpRemedy, Because: because}, true
}

func twoDigits(value float64) float64 {
	unit := math.Pow(10, math.Floor(math.Log10(value))-1)
	return math.Round(value/unit) * unit
}

// lumps gives the finding in a report that has no [Step]s.
func lumps(n termtext.Notation, s *analysis.Summary) []block.Block {
	var l list
	if finding, found := lumpFinding(n, s); found {
		l.paragraph("%s %s", finding.Because, finding.Text)
	}
	return l
}

// streamCounts says how a stream was taken, and what became of the results that were passed on.
func streamCounts(n termtext.Notation, s *analysis.Summary) []block.Block {
	var l list
	switch {
	case s.Live != nil:
		silence := "every frame had events"
		if s.Live.LongestSilenceUS > 0 {
			silence = "frames went without events for up to " + n.Span(s.Live.LongestSilenceUS)
		}
		l.field("source", "live; %s. input_age comes on top of end_to_end, "+
			"and so does any fixed delay in the sensor and its link, which jetlag cannot see", silence)
	case s.Manifest != nil && s.Manifest.Input.Stream && s.Frames > 0:
		l.field("source", "a recording, paced by its own times, so there is no input_age")
	}
	if s.ResultsLost > 0 {
		l.field("results", "those of %s were lost, since their reader was slow or gone",
			counted(s.ResultsLost, "frame"))
	}
	return l
}

// starvedText says what the starved frames waited for.
func starvedText(s *analysis.Summary) string {
	frames := counted(s.Starved, "frame")
	if s.Live != nil {
		return frames + " got events that jetlag itself had held up, which may have caused misses"
	}
	return frames + " waited for jetlag to decode their events, which adds to wake and may have caused misses"
}

// CostOfAll sums what the causes are charged with. Of a live source, that includes frames that lacked their events.
func CostOfAll(s *analysis.Summary) (misses, missing int64) {
	if s.Kind == record.WatchRun || s.Live == nil {
		return s.Misses, s.MissingFrames()
	}
	for _, c := range s.Causes {
		missing += c.Missing
	}
	return s.Misses, missing
}

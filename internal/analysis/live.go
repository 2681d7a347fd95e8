package analysis

import (
	"fmt"
	"time"

	"jetlag/internal/record"
	"jetlag/internal/sys/stats"
	"jetlag/internal/sys/termtext"
)

// LiveInput says how the events of a live source arrived. Their age is among the run's figures, as input_age.
type LiveInput struct {
	Frames int64 `json:"frames"`      // those that held what had arrived in their period
	Late   int64 `json:"late_frames"` // those of them whose events came after a stall
	// LongestSilenceUS is the longest stretch of frames with no event.
	LongestSilenceUS float64 `json:"longest_silence_us"`
	// LumpUS is how long the source gathers events before it delivers them, if that is longer than the period.
	LumpUS float64 `json:"lump_us,omitempty"`
}

// arrivals follows the frames of a live source.
type arrivals struct {
	frames, late, excess int64
	oldest               time.Duration
	heldUp               bool // the oldest events had waited within jetlag

	silence        record.Silence
	longestSilence time.Duration

	lumps stats.Histogram // of the aged frames
}

func (a *arrivals) add(f *record.Frame) {
	a.silence.Take(f)
	if !f.Has(record.Live) {
		return
	}
	a.frames++
	a.excess += f.Excess
	a.longestSilence = max(a.longestSilence, a.silence.Length())
	if f.Has(record.LateInput) {
		a.late++
	}
	if !f.Has(record.Aged) {
		return
	}
	if f.InputAge > a.oldest {
		a.oldest = f.InputAge
		a.heldUp = f.Has(record.Starved)
	}
	a.lumps.Add(max(f.InputLump, 0))
}

// lump returns the length of the source's lumps, or zero if it has none. One alone may be a stall.
func (a *arrivals) lump(period, unit time.Duration) time.Duration {
	if a.lumps.Count() < 2 {
		return 0
	}
	if length := a.lumps.Percentile(stats.P50, unit); record.IsLump(length, period) {
		return length
	}
	return 0
}

func (a *arrivals) doubts(period time.Duration) (doubts []record.Doubt) {
	span := func(d time.Duration) string {
		return termtext.Span(record.Microseconds(d.Round(time.Millisecond)))
	}
	if a.excess > 0 {
		doubts = append(doubts, record.Doubt{
			ID:   record.DoubtLostEvents,
			Text: fmt.Sprintf("the source was too fast, and %s of its events were left out", termtext.Count(a.excess)),
			Next: "Turn on the camera's rate control, or use a shorter --period or a faster strategy.",
		})
	}
	if a.late > 0 && a.heldUp {
		doubts = append(doubts, record.Doubt{
			ID:   record.DoubtLateInput,
			Text: "jetlag fell behind the source, and events reached the loop up to " + span(a.oldest) + " late",
			Next: "Free a core for jetlag's decoding, or turn on the camera's rate control.",
		})
	} else if a.late > 0 {
		doubts = append(doubts, record.Doubt{
			ID:   record.DoubtLateInput,
			Text: "the source stalled, and its events came up to " + span(a.oldest) + " late",
			Next: "Look at what writes the stream: its buffering, the camera's link, and whether it and jetlag " +
				"get a CPU. jetlag why says when it stalled.",
		})
	}
	if a.silence.IsLong(period) {
		doubts = append(doubts, record.Doubt{
			ID:   record.DoubtSilentInput,
			Text: "no event came in the last " + span(a.silence.Length()) + ", so the source may have stopped",
			Next: "See whether the camera and its driver still run. If the scene was still, record one that moves.",
		})
	}
	return doubts
}

func (a *Analyzer) period() time.Duration {
	if a.Manifest == nil {
		return 0
	}
	return time.Duration(a.Manifest.PeriodUS * 1000)
}

// addLiveInput adds what only a plain run of a stream has.
func (a *Analyzer) addLiveInput(s *Summary) {
	if doubts := a.doubts(a.End, s.Frames > 0); len(doubts) > 0 {
		s.Doubts = doubts
	}
	r := a.series[0]
	if r == nil || r.arrivals.frames == 0 {
		return
	}
	s.Live = &LiveInput{
		Frames:           r.arrivals.frames,
		Late:             r.arrivals.late,
		LongestSilenceUS: record.Microseconds(r.arrivals.longestSilence),
		LumpUS:           record.Microseconds(r.arrivals.lump(a.period(), a.unit)),
	}
}

package analysis

import (
	"cmp"
	"slices"
	"time"

	"jetlag/internal/record"
)

const worstCount = 5

// worstFrames keeps the slowest frames, slowest first. A backlog gives only its slowest frame,
// or else one stall would fill the list.
type worstFrames struct {
	kept []record.Frame
	// current is the slowest of the latest backlog. It is held only if it is slow enough to be kept.
	current record.Frame
	holds   bool
}

func (w *worstFrames) add(f *record.Frame, follows bool, previous *trace) {
	queued := follows && previous.flags&record.Miss != 0 && previous.end > f.Due+f.Wake/2
	if w.holds && !queued {
		w.kept = withFrame(w.kept, &w.current)
		w.holds = false
	}
	if latency, ok := w.threshold(); ok && f.Latency() <= latency {
		return
	}
	if !w.holds || f.Latency() > w.current.Latency() {
		w.current = *f
		w.holds = true
	}
}

// threshold returns the latency up to which the next frame changes nothing, if there is one.
func (w *worstFrames) threshold() (latency time.Duration, ok bool) {
	if w.holds || len(w.kept) < worstCount {
		return 0, false
	}
	return w.kept[worstCount-1].Latency(), true
}

// withFrame puts a frame in its place among the slowest, if it has one.
func withFrame(kept []record.Frame, f *record.Frame) []record.Frame {
	at := len(kept)
	for at > 0 && kept[at-1].Latency() < f.Latency() {
		at--
	}
	if at == worstCount {
		return kept
	}
	return slices.Insert(kept[:min(len(kept), worstCount-1)], at, *f)
}

// list describes the frames, which are of this series.
func (w *worstFrames) list(of *record.Series) []WorstFrame {
	frames := w.kept
	if w.holds {
		frames = withFrame(slices.Clone(frames), &w.current)
	}
	var list []WorstFrame
	for _, f := range frames {
		list = append(list, describeFrame(&f, of))
	}
	return list
}

func describeFrame(f *record.Frame, of *record.Series) WorstFrame {
	worst := WorstFrame{
		Frame:    f.Index,
		Due:      f.Due.Seconds(),
		Events:   f.Events,
		Series:   of.Name,
		SeriesID: of.ID,
		Latency:  map[string]float64{},
	}
	for figure, value := range f.Figures() {
		if value >= 0 {
			worst.Latency[record.Figure(figure).String()] = record.Microseconds(value)
		}
	}
	for _, flag := range record.AllFlags {
		if f.Has(flag) {
			worst.Labels = append(worst.Labels, flag.String())
		}
	}
	if f.BlockedOn != record.NotBlocked {
		worst.BlockedOn = f.BlockedOn.String()
	}
	return worst
}

// slowestOf sorts the worst frames of several series, and keeps the slowest.
func slowestOf(frames []WorstFrame) []WorstFrame {
	endToEnd := record.EndToEnd.String()
	slices.SortStableFunc(frames, func(a, b WorstFrame) int {
		return cmp.Compare(b.Latency[endToEnd], a.Latency[endToEnd])
	})
	return frames[:min(len(frames), worstCount)]
}

package analysis

import (
	"cmp"
	"slices"

	"jetlag/internal/record"
)

const worstCount = 5

// worstFrames keeps the slowest frames, slowest first. A backlog gives only its slowest frame,
// or else one stall would fill the list.
type worstFrames struct {
	kept    []record.Frame
	current record.Frame // the slowest of the latest backlog
	begun   bool         // whether there has been a frame
}

func (w *worstFrames) add(f *record.Frame, follows bool, previous *record.Frame) {
	queued := follows && previous.Has(record.Miss) && previous.End() > f.Due+f.Wake/2
	if w.begun && !queued {
		w.kept = withFrame(w.kept, &w.current)
	}
	if !queued || f.Latency() > w.current.Latency() {
		w.current = *f
		w.begun = true
	}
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
	if !w.begun {
		return nil
	}
	var list []WorstFrame
	for _, f := range withFrame(slices.Clone(w.kept), &w.current) {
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

package analysis

import (
	"slices"

	"jetlag/internal/record"
)

const worstCount = 5

// worstFrames keeps the slowest frames, slowest first. A backlog gives only its slowest frame,
// or else one stall would fill the list.
type worstFrames struct {
	kept    []record.Frame
	current record.Frame // the slowest of the latest backlog
	any     bool
}

func (w *worstFrames) add(f *record.Frame, follows bool, previous *record.Frame) {
	queued := follows && previous.Has(record.Miss) && previous.End() > f.Due+f.Wake/2
	if w.any && !queued {
		w.kept = withFrame(w.kept, &w.current)
	}
	if !queued || f.Latency() > w.current.Latency() {
		w.current = *f
		w.any = true
	}
}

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

func (w *worstFrames) list() (list []WorstFrame) {
	if !w.any {
		return nil
	}
	for _, f := range withFrame(slices.Clone(w.kept), &w.current) {
		worst := WorstFrame{Frame: f.Index, Due: f.Due.Seconds(), Events: f.Events, Latency: map[string]float64{}}
		for figure, value := range f.Figures() {
			if value >= 0 {
				worst.Latency[record.Figure(figure).String()] = record.Microseconds(value)
			}
		}
		for _, label := range record.AllFlags {
			if f.Has(label) {
				worst.Labels = append(worst.Labels, label.String())
			}
		}
		list = append(list, worst)
	}
	return list
}

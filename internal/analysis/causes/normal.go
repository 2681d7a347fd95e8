package causes

import (
	"cmp"
	"slices"
	"time"

	"jetlag/internal/record"
)

// A shape is a frame as far as the diagnosis goes. A stage that it does not have is negative.
type shape struct {
	stages         [len(record.Stages)]time.Duration
	own, gap, size time.Duration // size is in events, or bytes; it has this type to share the medians' code
	implicit       time.Duration // 1 if the frame waited for the GPU by the way, else 0
}

func shapeOf(s *record.Suspect) shape {
	h := shape{own: s.Own(), gap: s.Gap, size: time.Duration(s.Events + s.Bytes)}
	figures := s.Figures()
	figures[record.Wake] = s.Due + s.Wake - s.From
	if figures[record.Wait] >= 0 {
		figures[record.Work] = -1
	}
	for i, stage := range record.Stages {
		h.stages[i] = figures[stage]
	}
	if s.Has(record.ImplicitSync) {
		h.implicit = 1
	}
	return h
}

// A thinned sample keeps every nth value of a run of any length.
type thinned[T any] struct {
	kept         []T
	seen, stride int64
}

const mostKept = 512

// wants counts a value, and reports whether to pass it to keep.
func (t *thinned[T]) wants() bool {
	t.seen++
	return t.seen&t.stride == 0
}

func (t *thinned[T]) keep(value T) {
	t.kept = append(t.kept, value)
	if len(t.kept) < mostKept {
		return
	}
	for i := range mostKept / 2 {
		t.kept[i] = t.kept[2*i+1]
	}
	t.kept = t.kept[:mostKept/2]
	t.stride = 2*t.stride + 1
}

func median[T any, V time.Duration | float64](all []T, of func(*T) V) V {
	values := make([]V, 0, len(all))
	for i := range all {
		if value := of(&all[i]); value >= 0 {
			values = append(values, value)
		}
	}
	slices.Sort(values)
	if len(values) == 0 {
		return -1
	}
	return values[len(values)/2]
}

// normal is what a series' frames, and the machine around them, are usually like.
type normal struct {
	shape
	large                    shape              // the own time and the size of the largest tenth of all frames
	rates                    map[string]float64 // of each counter around good frames, per µs
	clock, volts, interrupts float64            // negative if unknown
}

// A backdrop is what was around one good frame.
type backdrop struct {
	evidence *record.Evidence
	board    board
}

func normalOf(frames, all []shape, around []backdrop) *normal {
	n := &normal{rates: map[string]float64{}}
	for i := range record.Stages {
		n.stages[i] = median(frames, func(h *shape) time.Duration { return h.stages[i] })
	}
	n.own, n.gap = median(frames, func(h *shape) time.Duration { return h.own }), median(frames, func(h *shape) time.Duration { return h.gap })
	n.size = median(frames, func(h *shape) time.Duration { return h.size })
	bySize := slices.Clone(all)
	slices.SortStableFunc(bySize, func(a, b shape) int { return cmp.Compare(a.size, b.size) })
	large := bySize[len(all)*9/10:]
	n.large.own, n.large.size = median(large, func(h *shape) time.Duration { return h.own }), median(large, func(h *shape) time.Duration { return h.size })
	n.implicit = median(frames, func(h *shape) time.Duration { return h.implicit })
	n.clock, n.volts = median(around, func(b *backdrop) float64 { return b.board.clock }), median(around, func(b *backdrop) float64 { return b.board.volts })
	n.interrupts = median(around, func(b *backdrop) float64 {
		if b.evidence == nil {
			return -1
		}
		return float64(b.evidence.Counts[record.CountInterrupts])
	})
	for _, key := range []string{
		record.CountRunQueue, record.CountMinorFaults, record.CountThrottled, record.CountIOPressure, record.CountPreemptions, record.CountDiskBytes,
	} {
		n.rates[key] = max(median(around, func(b *backdrop) float64 {
			if b.evidence == nil {
				return -1
			}
			return float64(b.evidence.Counts[key]) / float64(max(b.evidence.Counts[record.CountSpan], 1))
		}), 0)
	}
	// Under a steady hog a thread also waits between frames. That is no part of a normal one, and must not excuse a stall.
	n.rates[record.CountRunQueue] = min(n.rates[record.CountRunQueue], float64(n.own)/float64(max(n.own+n.gap, 1)))
	return n
}

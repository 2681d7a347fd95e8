package causes

import (
	"slices"
	"time"

	"jetlag/internal/record"
	"jetlag/internal/sys/stats"
)

// A shape is a frame as far as the diagnosis goes.
type shape struct {
	stages       [len(record.Stages)]time.Duration // One that the frame does not have is negative.
	own          time.Duration                     // the latency, less the wait for earlier frames
	gap          time.Duration                     // how long its series had been idle; negative for the first frame
	size         int64                             // of the input, in events or in bytes
	implicitSync bool                              // whether a call with another purpose waited for the GPU
	overlaps     bool                              // whether an earlier frame was still under way when it began
}

func shapeOf(s *record.Suspect) shape {
	h := shape{own: s.Own(), gap: s.Gap, size: s.Events + s.Bytes, implicitSync: s.Has(record.ImplicitSync)}
	h.overlaps = s.Overlaps
	figures := s.Figures()
	figures[record.Wake] = s.Due + s.Wake - s.From
	if figures[record.Wait] >= 0 {
		figures[record.Work] = record.NotMeasured // Its parts stand for it.
	}
	for i, stage := range record.Stages {
		h.stages[i] = figures[stage]
	}
	return h
}

// spentIn returns the time in the stage with this index, which is negative only if it is not known.
// A frame whose work was split into stages, and that has none for blocking, was blocked for no time.
func (h *shape) spentIn(stage int) time.Duration {
	if record.Stages[stage] == record.Blocked && h.stages[slices.Index(record.Stages[:], record.HostCode)] >= 0 {
		return max(h.stages[stage], 0)
	}
	return h.stages[stage]
}

// surroundings are the state of the thread and the machine around one frame.
type surroundings struct {
	evidence *record.Evidence
	board    board
	rivals   rivals
	// counts has the evidence's count for each of ratedCounts, once the frame is in a sample. The normal is found again
	// and again, and would spend most of its time in the evidence's map.
	counts *[len(ratedCounts)]int64
}

// ratedCounts are all that [normal.rate] can be asked for.
var ratedCounts = [...]string{
	record.CountSpan, record.CountCPU, record.CountRunQueue, record.CountSleeps, record.CountPreemptions,
	record.CountMinorFaults, record.CountMajorFaults, record.CountDiskBytes, record.CountThrottled,
	record.CountCPUPressure, record.CountMemoryPressure, record.CountIOPressure, record.CountInterrupts,
}

func (s surroundings) withCounts() surroundings {
	if s.evidence != nil {
		s.counts = new([len(ratedCounts)]int64)
		for i, key := range ratedCounts {
			s.counts[i] = s.evidence.Counts[key]
		}
	}
	return s
}

// normal is what a series' frames, and the machine around them, are usually like. A negative value is not known.
type normal struct {
	shape
	large      shape // of the tenth of all frames that had the most input
	board      normalBoard
	interrupts float64
	// median is the length of the middle frame of all, good or not. Three in four are at least as long as quartile.
	median, quartile time.Duration
	// period is what the frames are held to, and limit the most that each can take. Either is zero if there is none.
	period, limit time.Duration
	budget        time.Duration
	sleeps        bool // whether its own timed sleep paces the series, and no input

	aroundGood []surroundings
	rates      map[string]float64 // the results of rate so far
	freeOf     map[int]bool       // the results of isMostlyFreeOf so far
}

func normalOf(typical, all []shape, aroundGood []surroundings) *normal {
	n := &normal{
		shape:      medianShape(typical),
		large:      medianShape(largestTenth(all)),
		aroundGood: aroundGood,
		rates:      map[string]float64{},
		freeOf:     map[int]bool{},
	}
	if len(all) > 0 {
		lengths := make([]time.Duration, len(all))
		for i := range all {
			lengths[i] = all[i].own
		}
		n.median = stats.Select(slices.Clone(lengths), len(all)/2)
		n.quartile = stats.Select(lengths, len(all)/4)
	}
	n.interrupts = n.medianOfCounts(record.CountInterrupts, func(count, _ int64) float64 { return float64(count) })
	// Beside a busy neighbour a thread also waits for a CPU between frames. That must not excuse a stall,
	// so no more waiting is normal than fits within the frames.
	shareInFrames := float64(n.own) / float64(max(n.own+n.gap, 1))
	n.rates[record.CountRunQueue] = min(n.rate(record.CountRunQueue), shareInFrames)
	return n
}

// largestTenth returns the frames that had the most input. Of equal ones, it takes the latest.
func largestTenth(all []shape) []shape {
	if len(all) == 0 {
		return nil
	}
	sizes := make([]int64, len(all))
	for i := range all {
		sizes[i] = all[i].size
	}
	first := len(all) * 9 / 10
	least := stats.Select(sizes, first)
	largest := make([]shape, 0, len(all)-first)
	for i := range all {
		if all[i].size > least {
			largest = append(largest, all[i])
		}
	}
	for i := len(all) - 1; len(largest) < len(all)-first; i-- {
		if all[i].size == least {
			largest = append(largest, all[i])
		}
	}
	return largest
}

// rate returns how far the named counter rises in a µs around good frames, or zero if that is not known.
func (n *normal) rate(counter string) float64 {
	if rate, known := n.rates[counter]; known {
		return rate
	}
	rate := n.medianOfCounts(counter, func(count, span int64) float64 { return float64(count) / float64(max(span, 1)) })
	n.rates[counter] = max(rate, 0)
	return n.rates[counter]
}

// medianOfCounts is like medianOf, over the good frames that have evidence.
func (n *normal) medianOfCounts(key string, value func(count, span int64) float64) float64 {
	count := slices.Index(ratedCounts[:], key)
	span := slices.Index(ratedCounts[:], record.CountSpan)
	return medianOf(n.aroundGood, func(s *surroundings) float64 {
		if s.counts == nil {
			return unknown
		}
		return value(s.counts[count], s.counts[span])
	})
}

// medianShape takes the median of each part by itself.
func medianShape(frames []shape) shape {
	median := shape{
		own:  medianOf(frames, func(h *shape) time.Duration { return h.own }),
		gap:  medianOf(frames, func(h *shape) time.Duration { return h.gap }),
		size: medianOf(frames, func(h *shape) int64 { return h.size }),
	}
	for i := range record.Stages {
		median.stages[i] = medianOf(frames, func(h *shape) time.Duration { return h.spentIn(i) })
	}
	median.implicitSync = mostly(frames, func(h *shape) bool { return h.implicitSync })
	median.overlaps = mostly(frames, func(h *shape) bool { return h.overlaps })
	return median
}

// mostly reports whether something holds of at least half of the frames.
func mostly(frames []shape, holds func(*shape) bool) bool {
	count := 0
	for i := range frames {
		if holds(&frames[i]) {
			count++
		}
	}
	return count > 0 && 2*count >= len(frames)
}

// unknown stands for a value that was not measured. Any negative value means the same.
const unknown = -1

// medianOf returns the median of the values that are known, or unknown if none is.
func medianOf[T any, V ~int64 | ~float64](all []T, value func(*T) V) V {
	known := make([]V, 0, len(all))
	for i := range all {
		if v := value(&all[i]); v >= 0 {
			known = append(known, v)
		}
	}
	if len(known) == 0 {
		return unknown
	}
	return stats.Select(known, len(known)/2)
}

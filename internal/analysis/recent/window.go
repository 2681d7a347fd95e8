package recent

import (
	"cmp"
	"slices"
	"time"

	"jetlag/internal/sys/stats"
)

const (
	// SlotLength is the step by which the windows move.
	SlotLength = 5 * time.Second
	// Span is how far back anything is counted.
	Span = 5 * time.Minute

	spanSlots   = int64(Span / SlotLength)
	minuteSlots = int64(time.Minute / SlotLength)

	// A slot keeps the slowest quarter of its frames, within these bounds. A minute's p99 is among those.
	fewestKept, mostKept = 64, 4096
)

// A window has the last minutes of one pipeline or chain. Its times count from the run's origin.
type window struct {
	slots [spanSlots]slot // a ring
	// latencies is a ring too, for the last minute.
	latencies [minuteSlots]latencies
}

type slot struct {
	number int64
	Counts
	firstEnd, slowest time.Duration
}

// latencies are those of one slot's frames.
type latencies struct {
	number, count int64
	kept          []alike
}

// alike stands for so many frames, of which none took longer.
type alike struct {
	us     float32
	frames uint32
}

func slotOf(at time.Duration) int64 { return int64(max(at, 0) / SlotLength) }

// slotAt returns nil for a time whose place a later one has taken.
func (w *window) slotAt(number int64) *slot {
	s := &w.slots[number%spanSlots]
	if s.number < number {
		*s = slot{number: number}
	}
	if s.number != number {
		return nil
	}
	return s
}

// counted returns what a slot has, which is nothing if it is not kept.
func (w *window) counted(number int64) slot {
	if number < 0 || w.slots[number%spanSlots].number != number {
		return slot{}
	}
	return w.slots[number%spanSlots]
}

// add takes frames in any order, since those with misses are sent first.
func (w *window) add(end, latency time.Duration, missed bool) {
	number := slotOf(end)
	s := w.slotAt(number)
	if s == nil {
		return
	}
	if s.Frames == 0 || end < s.firstEnd {
		s.firstEnd = end
	}
	s.Frames++
	s.slowest = max(s.slowest, latency)
	if missed {
		s.Misses++
	}

	l := &w.latencies[number%minuteSlots]
	if l.number < number {
		*l = latencies{number: number}
		w.latencies[(number-1)%minuteSlots].thin()
	}
	if l.number == number {
		l.add(latency)
	}
}

func (l *latencies) add(latency time.Duration) {
	l.count++
	l.kept = append(l.kept, alike{us: float32(float64(latency) / 1e3), frames: 1})
	if len(l.kept) >= 2*mostKept {
		l.thin()
	}
}

func slowestFirst(x, y alike) int { return cmp.Compare(y.us, x.us) }

// thin lets the slowest of the quick frames stand for them all, so that no percentile can come out too low.
func (l *latencies) thin() {
	keep := int(min(max(l.count/4, fewestKept), mostKept))
	if len(l.kept) <= keep+1 {
		return
	}
	slices.SortFunc(l.kept, slowestFirst)
	for _, quick := range l.kept[keep+1:] {
		l.kept[keep].frames += quick.frames
	}
	l.kept = slices.Clone(l.kept[:keep+1])
}

// addMissing lays so many periods to the slots in which they went by. The last of them began a period before until.
// With no period, they all go to the slot of until.
func (w *window) addMissing(periods int64, period, until time.Duration) {
	oldest := max(slotOf(until)-spanSlots+1, 0)
	for number := slotOf(until); periods > 0 && number >= oldest; number-- {
		here := periods
		if period > 0 && number > 0 {
			here = min(periods, int64((until-time.Duration(number)*SlotLength)/period))
		}
		if s := w.slotAt(number); s != nil {
			s.Missing += here
		}
		periods -= here
		until -= time.Duration(here) * period
	}
}

func (w *window) withdrawMissing() {
	for i := range w.slots {
		w.slots[i].Missing = 0
	}
}

// sum counts so many slots, up to that of a moment.
func (w *window) sum(slots int64, now time.Duration) (sum Counts) {
	for i := range slots {
		sum = sum.plus(w.counted(slotOf(now) - i).Counts)
	}
	return sum
}

// p99 is that of the last minute, by nearest rank. It is nil if that has no frame.
func (w *window) p99(now time.Duration) *float64 {
	var all []alike
	var count int64
	for _, l := range w.latencies {
		if age := slotOf(now) - l.number; age >= 0 && age < minuteSlots {
			all = append(all, l.kept...)
			count += l.count
		}
	}
	slices.SortFunc(all, slowestFirst)
	slower := count - stats.Rank(count, stats.P99)
	for _, a := range all {
		if slower -= int64(a.frames); slower < 0 {
			return new(rounded(float64(a.us)))
		}
	}
	return nil
}

// rate is that of the frames which ended in the last 5 to 10 s, or of more if those are few. It is nil with one frame.
func (w *window) rate(lastEnd time.Duration) *float64 {
	const fewestSlots, enoughFrames = 2, 10
	var frames int64
	firstEnd := lastEnd
	for i := int64(0); i < minuteSlots && (i < fewestSlots || frames < enoughFrames); i++ {
		if s := w.counted(slotOf(lastEnd) - i); s.Frames > 0 {
			frames += s.Frames
			firstEnd = s.firstEnd
		}
	}
	if frames < 2 || lastEnd <= firstEnd {
		return nil
	}
	return new(rounded(float64(frames-1) / (lastEnd - firstEnd).Seconds()))
}

// history leaves out the slots before the first that has anything.
func (w *window) history(budget, now time.Duration) string {
	const levels = 8
	full := budget
	if full <= 0 {
		for i := range spanSlots {
			full = max(full, w.counted(slotOf(now)-i).slowest, 1)
		}
	}
	var steps []Step
	for i := spanSlots - 1; i >= 0; i-- {
		switch s := w.counted(slotOf(now) - i); {
		case s.Misses > 0:
			steps = append(steps, WithMiss)
		case s.Missing > 0:
			steps = append(steps, WithMissing)
		case s.Frames > 0:
			steps = append(steps, '0'+Step(min(levels*float64(s.slowest)/float64(full), levels-1)))
		case len(steps) > 0:
			steps = append(steps, NoFrame)
		}
	}
	return string(steps)
}

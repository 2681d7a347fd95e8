package evidence

import (
	"sort"
	"time"

	"jetlag/internal/record"
	"jetlag/internal/sys/mono"
)

// A thread holds the last seconds of one thread's counters.
type thread struct {
	pid      int
	files    *threadFiles // nil once it has gone
	now      counters
	readings []reading
}

// A reading has two times, since what stalls the thread may stall the reader halfway too.
type reading struct {
	from, to time.Duration
	counters
}

func (t *thread) read(began time.Duration, buffer []byte, last bool) {
	if t.files == nil {
		return
	}
	alive := t.files.read(&t.now, buffer)
	if alive {
		old := 0
		for old < len(t.readings)-1 && began-t.readings[old+1].to > historyLength {
			old++
		}
		t.readings = append(t.readings[old:], reading{from: began, to: mono.Now(), counters: t.now})
	}
	if !alive || last {
		t.files.close()
		t.files = nil
	}
}

// hasExpired reports whether the thread has gone, and no frame can still need its readings.
func (t *thread) hasExpired(now time.Duration) bool {
	return t.files == nil && (len(t.readings) == 0 || now-t.readings[len(t.readings)-1].to > historyLength)
}

// hasSettled reports whether the readings around a moment are final: the next one has been taken,
// and no stop can still be put before it.
func (t *thread) hasSettled(at time.Duration) bool {
	n := len(t.readings)
	return t.files == nil || n >= latestGaps && t.readings[n-latestGaps].from >= at
}

// evidence returns how far the counters rose around a frame. It needs a reading wholly after the frame,
// and one before that.
func (t *thread) evidence(r request) (record.Evidence, bool) {
	first := max(sort.Search(len(t.readings), func(i int) bool { return t.readings[i].to > r.from })-1, 0)
	last := sort.Search(len(t.readings), func(i int) bool { return t.readings[i].from >= r.to })
	if last == len(t.readings) || first >= last {
		return record.Evidence{}, false
	}
	before := &t.readings[first]
	after := &t.readings[last]
	e := record.Evidence{Series: r.series, Frame: r.frame, Idle: r.idle, Counts: map[string]int64{}}
	e.Counts[record.CountSpan] = (after.to - before.from).Microseconds()
	for i, key := range counterKeys {
		if before.counters[i] >= 0 && after.counters[i] >= before.counters[i] {
			e.Counts[key] = after.counters[i] - before.counters[i]
		}
	}
	return e, true
}

package evidence

import (
	"sort"
	"time"

	"jetlag/internal/record"
	"jetlag/internal/sys/mono"
)

// A thread is the last seconds of one's counters.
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
		for old < len(t.readings)-1 && began-t.readings[old+1].to > memory {
			old++
		}
		t.readings = append(t.readings[old:], reading{began, mono.Now(), t.now})
	}
	if !alive || last {
		t.files.close()
		t.files = nil
	}
}

// hasSettled reports whether the readings around a moment are final: the next one is in, and no stop can still be put before it.
func (t *thread) hasSettled(at time.Duration) bool {
	n := len(t.readings)
	return t.files == nil || n >= latestGaps && t.readings[n-latestGaps].from >= at
}

// evidence needs a reading wholly after the frame, and one before that.
func (t *thread) evidence(w wish) (record.Evidence, bool) {
	first := max(sort.Search(len(t.readings), func(i int) bool { return t.readings[i].to > w.from })-1, 0)
	last := sort.Search(len(t.readings), func(i int) bool { return t.readings[i].from >= w.to })
	if last == len(t.readings) || first >= last {
		return record.Evidence{}, false
	}
	before := &t.readings[first]
	after := &t.readings[last]
	e := record.Evidence{Series: w.pipeline, Frame: w.frame, Counts: map[string]int64{record.CountSpan: (after.to - before.from).Microseconds()}}
	for i, key := range counterKeys {
		if before.counters[i] >= 0 && after.counters[i] >= before.counters[i] {
			e.Counts[key] = after.counters[i] - before.counters[i]
		}
	}
	return e, true
}

package watch

import (
	"cmp"
	"fmt"
	"time"

	"jetlag/internal/measure/watch/cut"
	"jetlag/internal/record"
)

// A program may take this long to shut down after leaving a frame, and the cutter to let a frame out.
const leeway = 2 * time.Second

// addStall notes a series that had come to a halt by the time that it, or the recording, ended.
func (s *series) addStall(d *record.Series, o Options, end time.Duration, alive bool) {
	open := s.source.OpenSince
	d.Hung = o.budget() > 0 && open >= 0 && end-open > o.budget()+leeway
	silent := end - s.lastStart
	if alive && s.onPeriod && !s.source.Shared && silent > o.budget()+3*o.Period {
		d.MissingAtEnd = int64((silent - o.budget()) / o.Period)
	}
}

// A rhythm is when a series' frames have begun, in a recording or between two.
type rhythm struct {
	first, last, interval time.Duration
	frames                int64
}

func (r rhythm) with(start time.Duration) rhythm {
	if r.frames > 0 {
		r.interval += (start - r.last - r.interval) / time.Duration(min(r.frames, 16))
	}
	r.first = cmp.Or(r.first, start)
	r.last = start
	r.frames++
	return r
}

// hasCeased reports whether a series was last heard of too long before an end, with no other having begun since.
func (w *Watcher) hasCeased(source *cut.Pipeline, heard, end time.Duration) bool {
	own := w.rhythms[source.ID]
	for _, other := range w.rhythms {
		if other.first > own.last {
			return false
		}
	}
	return own.frames > 0 && !source.Shared && end-heard > w.budget()+3*own.interval+leeway
}

// noteEarlyEnds tells of series whose frames ceased, as when a node crashes beneath its launcher.
// If the program runs on, the periods of one that died are missing too.
func (r *recording) noteEarlyEnds() {
	w := r.watcher
	for _, s := range r.inOrder() {
		s.ceased = s.lastStart > 0 && w.hasCeased(s.source, s.lastStart, r.to)
		if !s.ceased {
			continue
		}
		silent := (r.to - s.lastStart).Round(time.Second)
		note := fmt.Sprintf("%s made no frame in the last %v", s.source.Name, silent)
		r.manifest.Notes = append(r.manifest.Notes, note)
		if s.onPeriod && !w.source.Ended() {
			delete(w.gone, s.source.ID)
		}
	}
}

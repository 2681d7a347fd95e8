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

// addStall notes a pipeline that had come to a halt by the time that it, or the recording, ended.
func (p *pipeline) addStall(d *record.Series, o Options, end time.Duration, alive bool) {
	open := p.source.OpenSince
	d.Hung = o.budget() > 0 && open >= 0 && end-open > o.budget()+leeway
	if silent := end - p.lastStart; alive && p.onPeriod && !p.source.Shared && silent > o.budget()+3*o.Period {
		d.MissingAtEnd = int64((silent - o.budget()) / o.Period)
	}
}

// A pulse is when a pipeline's frames have begun, in a recording or between two.
type pulse struct {
	first, last, interval time.Duration
	frames                int64
}

func (p pulse) with(start time.Duration) pulse {
	if p.frames > 0 {
		p.interval += (start - p.last - p.interval) / time.Duration(min(p.frames, 16))
	}
	return pulse{cmp.Or(p.first, start), start, p.interval, p.frames + 1}
}

// hasCeased reports whether a pipeline was last heard of too long before an end, with no other having begun since.
func (w *Watcher) hasCeased(source *cut.Pipeline, heard, end time.Duration) bool {
	own := w.pulses[source.ID]
	for _, other := range w.pulses {
		if other.first > own.last {
			return false
		}
	}
	return own.frames > 0 && !source.Shared && end-heard > w.budget()+3*own.interval+leeway
}

// noteEarlyEnds tells of pipelines whose frames ceased, as when a node crashes beneath its launcher.
// If the program runs on, the periods of one that died are missing too.
func (r *recording) noteEarlyEnds() {
	for _, p := range r.inOrder() {
		p.ceased = p.lastStart > 0 && r.hasCeased(p.source, p.lastStart, r.to)
		if !p.ceased {
			continue
		}
		r.manifest.Notes = append(r.manifest.Notes, fmt.Sprintf("%s made no frame in the last %v", p.source.Name, (r.to-p.lastStart).Round(time.Second)))
		if p.onPeriod && !r.Program.Ended() {
			delete(r.gone, p.source.ID)
		}
	}
}

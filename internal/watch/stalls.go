package watch

import (
	"fmt"
	"slices"
	"time"

	"jetlag/internal/record"
)

// A program may take this long to shut down after leaving a frame, and the cutter to let a frame out.
const leeway = 2 * time.Second

// addStall notes a pipeline that had come to a halt by the time that it, or the recording, ended.
func (p *pipeline) addStall(d *record.Pipeline, o Options, end time.Duration, alive bool) {
	open := p.source.OpenSince
	d.Hung = o.budget() > 0 && open >= 0 && end-open > o.budget()+leeway
	if silent := end - p.lastStart; alive && p.onPeriod && !p.source.Shared && silent > o.budget()+3*o.Period {
		d.MissingAtEnd = int64((silent - o.budget()) / o.Period)
	}
}

// noteEarlyEnds tells of pipelines whose frames ceased, as when a node crashes beneath its launcher.
// If the program runs on, and no other pipeline has begun since, the periods of one that died are missing too.
func (r *recording) noteEarlyEnds() {
	all := r.inOrder()
	for _, p := range all {
		silent := r.to - p.lastStart
		succeeded := slices.ContainsFunc(all, func(other *pipeline) bool { return other.from-r.Warmup > p.lastStart })
		if p.lastStart == 0 || succeeded || p.source.Shared || silent <= r.budget()+3*p.interval+leeway {
			continue
		}
		r.manifest.Notes = append(r.manifest.Notes, fmt.Sprintf("%s made no frame in the last %v", p.source.Name, silent.Round(time.Second)))
		if p.ceased = true; p.onPeriod && !r.Program.Ended() {
			delete(r.gone, p.source.ID)
		}
	}
}

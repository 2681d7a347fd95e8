package watch

import (
	"fmt"
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/record"
	"jetlag/internal/sys/termtext"
)

// An unattended recording is read while it goes on, and may end with a power cut. So it tells at once what another
// tells at its end: that a series or a chain has hung or fallen silent, and the program's doubts. The latest word
// counts, so one that is withdrawn does no harm. Any other recording tells at once only of what has had frames and
// falls silent, so that a hub's counters rise meanwhile.

const (
	// settling is how long processes may take to come, and their first frames to be cut.
	settling = 20 * time.Second
	// silenceEvery is how often the count of what has gone missing is written.
	silenceEvery = 5 * time.Second
)

// noteGap says for how long a process had been at work with no recorder. Going over from one to the next is no gap.
func (r *recording) noteGap(c *calls.Call) {
	const shortest = 2 * time.Second
	p := c.Thread.Process
	if c.Kind == calls.ProcessExit {
		delete(r.toldGaps, p)
	}
	if c.Kind != calls.Birth || p.Unrecorded < shortest || r.toldGaps[p] || !r.watcher.Unattended {
		return
	}
	r.toldGaps[p] = true
	r.out.Note(fmt.Sprintf("%s (pid %d) had been running unrecorded for %v",
		termtext.Line(p.Name), p.PID, p.Unrecorded.Round(time.Second)))
}

// describeSilences writes the descriptions of what is silent now, or has been until now.
func (r *recording) describeSilences(now time.Duration) {
	w := r.watcher
	if w.Unattended {
		w.cutter.FindStuck(now)
		w.cutter.FindCrashes(now)
	}
	isDue := now >= r.silencesAt
	if isDue {
		r.silencesAt = now + silenceEvery
	}
	for _, source := range w.cutter.Pipelines() {
		if known := r.series[source.ID]; !w.Unattended && (known == nil || known.measured == 0) {
			continue
		}
		s := r.seriesOf(source)
		ceased, _ := source.Silence(now)
		state := silence{ceased: ceased}
		if w.Unattended {
			state.hung = s.hasHung(now)
			state.doubts = len(w.seriesDoubts(s))
		}
		if state != s.silence || ceased && isDue && !source.HasEnded() {
			s.silence = state
			r.describe(s, now)
		}
	}
	for _, source := range w.follower.Chains() {
		if known := r.chains[source.ID]; !w.Unattended && (known == nil || known.measured == 0) {
			continue
		}
		t := r.trackOf(source)
		isSilent := source.Ending(now, false).Missing > 0 && now-t.arrivedAt > silenceEvery
		d := r.describeChain(t)
		if isSilent != t.isSilent || isSilent && isDue || len(d.Doubts) != len(t.described.Doubts) {
			t.isSilent = isSilent
			t.described = d
			if isSilent {
				r.addEnding(&d, source, now)
			}
			r.out.Write(record.Batch{Kind: record.KindChain, Chain: &d})
		}
	}
}

// silence is what a series' last description said of it.
type silence struct {
	ceased, hung bool
	doubts       int
}

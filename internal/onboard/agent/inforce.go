package agent

import (
	"context"
	"sync/atomic"
	"time"

	"jetlag/internal/measure/recorder"
	"jetlag/internal/record"
	"jetlag/internal/sys/mono"
	"jetlag/profiles"
)

// surveyEvery is how soon the agent notices clocks that something other than jetlag has changed.
const surveyEvery = time.Minute

// A profileWatch knows the clock profile in force. A run has one profile, so the agent begins new runs when it changes.
// It reads the board in the background, since a stuck driver must not hold up recording.
type profileWatch struct {
	latest atomic.Pointer[record.Profile]
}

// watchProfile waits briefly for its first answer.
func watchProfile(ctx context.Context, board profiles.Controller) *profileWatch {
	w := new(profileWatch)
	known := make(chan struct{})
	go func() {
		revision := board.Revision()
		w.latest.Store(recorder.InForce(board))
		close(known)
		for surveyed := mono.Now(); mono.Sleep(ctx, time.Second); {
			if now := board.Revision(); now != revision || mono.Now()-surveyed >= surveyEvery {
				revision = now
				surveyed = mono.Now()
				w.latest.Store(recorder.InForce(board))
			}
		}
	}()
	select {
	case <-known:
	case <-time.After(time.Second):
	}
	return w
}

// inForce returns nil if no profile is.
func (w *profileWatch) inForce() *record.Profile { return w.latest.Load() }

// hasLeft reports whether another profile is in force than the one that a run began with.
func (w *profileWatch) hasLeft(began *record.Profile) bool {
	return nameOf(w.inForce()) != nameOf(began)
}

// onLeaving calls act once another profile is in force, unless the context ends first.
func (w *profileWatch) onLeaving(ctx context.Context, began *record.Profile, act func()) {
	for mono.Sleep(ctx, lookEvery) {
		if w.hasLeft(began) {
			act()
			return
		}
	}
}

func nameOf(p *record.Profile) string {
	if p == nil {
		return ""
	}
	return p.Name
}

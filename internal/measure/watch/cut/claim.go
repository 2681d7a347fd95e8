package cut

import (
	"slices"
	"time"
)

// This file follows loops that keep frames in flight, though their waits for one frame also cover the earlier ones.

// claim notes a wait that came only for work whose end had been shown before.
func (e *event) claim() {
	if e.reached == nil || len(e.proof.works) > 0 {
		return
	}
	w := e.reached.lastReal
	if w != nil && w.claim == nil && w.proofs[byCover] != nil {
		w.claim = e.proof
		e.claims = true
	}
}

// isOvertakenBy reports whether a wait covered the turn's work only on its way to later work.
func (t *turn) isOvertakenBy(cover *proof) bool {
	isLater := func(w *work) bool { return w.queuedAt > t.End }
	return cover != nil && slices.ContainsFunc(cover.works, isLater)
}

func (t *turn) isOvertaken() bool {
	return slices.ContainsFunc(t.works, func(w *work) bool { return t.isOvertakenBy(w.proofs[byCover]) })
}

// takingOf returns the wait with which the program came back for a turn's result after its end was shown, or else what
// showed that. So many later turns have begun. Until it is known, the program may yet come, or be using the result.
func (t *turn) takingOf(shown *proof, later int, now time.Duration) (taking *proof, known bool) {
	if !t.isOvertaken() {
		return shown, true
	}
	taking = shown
	for _, w := range t.works {
		if w.claim != nil && w.claim.end > taking.end {
			taking = w.claim
		}
	}
	known = later >= manyTurns/2
	if taking != shown {
		known = taking.usedAt > 0
	}
	return taking, known || now-taking.end > slowLearning
}

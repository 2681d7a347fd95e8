package cut

// A headStart shows in a loop that went on from its first frames without waiting for them, and has since waited for all
// its work in each turn. Such waits cannot tell whether it uses the newest result, or is still as far behind.
type headStart struct {
	inputs  int // since it had loaded
	submits int // of the early turn that it went on from, or zero
	// mayLoad says that this turn took no input and fetched nothing, so only its work can show that it was a frame.
	mayLoad bool
	streak  int // of the turns since, which it waited for
}

// isKept takes the proof that ended a turn's work, and reports whether the loop may have kept a head start for long.
func (h *headStart) isKept(t *turn, last *proof) bool {
	if t.Damaged || t.pattern.rule.isMarked() {
		return false
	}
	if t.hadInput && !t.StartUp {
		h.inputs++
	}
	var wentOn bool
	switch isAwaited := last.isWait && last.thread == t.thread && last.end <= t.End; {
	case !isAwaited:
		h.mayLoad = !t.hadInput && !t.downloads
		wentOn = t.isOvertaken() && (!h.mayLoad || t.openers > 0)
	case t.uploadsAhead > 0 && !t.pattern.input.exists():
		// With neither an input nor a wait between them, its first frames make one turn.
		h.mayLoad = false
		wentOn = true
	default:
		h.streak++
		// A first input that had less work, as in optical flow, had no result to wait for.
		wasFrame := h.submits == t.submits || h.submits > t.submits && !h.mayLoad
		return h.submits > 0 && wasFrame && h.streak > manyTurns
	}
	h.streak = 0
	h.submits = 0
	// More frames than a loop keeps in flight are a warm-up.
	if wentOn && h.inputs <= deepestPipelining && t.uploadsAhead < deepestPipelining {
		h.submits = t.submits
	}
	return false
}

package cut

import (
	"cmp"
	"slices"
	"time"
)

// This file bounds the time that an input has spent in a queue between two pipelines. Taking from a queue makes no call
// unless it is empty, so all that is known is that the input came after the pipeline last had to wait.

// noteQueue takes the pipeline's next turn, once its input has been traced.
func (p *Pipeline) noteQueue(t *turn) {
	if t.StartUp || !t.pattern.rule.IsAuto() {
		return
	}
	isFed := (t.pattern.origin != 0 || p.pollsAnother) && p.Upstream.Pipeline != nil
	mayHaveQueued := isFed && !t.waited
	if !isFed && t.pattern.runsFlatOut() && !p.serves {
		feeder := p.findFeeder(t)
		p.Upstream.Pipeline = cmp.Or(feeder, p.Upstream.Pipeline)
		// What a feeder has queued outlasts it.
		mayHaveQueued = feeder != nil || p.Upstream.Pipeline != nil && t.awaited == nil
	}
	switch {
	case mayHaveQueued && p.emptyAt > 0:
		t.queued = t.Start - p.emptyAt
	case t.waited:
		p.emptyAt = t.Start - t.underWay
	default:
		p.emptyAt = max(t.Start, t.awaitedAt)
	}
}

// runsFlatOut reports whether the loop waits for nothing, or only for what follows from its own results or requests.
func (p *pattern) runsFlatOut() bool {
	return !p.input.exists() && !p.spins || p.circles && p.period == 0 || p.mayAwaitService
}

// findFeeder returns a pipeline that could be keeping this one from ever waiting, or nil. That has other work, is
// about as fast or faster, and was not awaited in the turn.
func (p *Pipeline) findFeeder(t *turn) *Pipeline {
	own := t.pattern
	isOwnOpener := func(signature uint64) bool { return slices.Contains(own.openers, signature) }
	for _, other := range p.process.threads {
		theirs := other.pattern
		if theirs == nil || theirs.waitsOnly || other == t.awaited || slices.ContainsFunc(theirs.openers, isOwnOpener) {
			continue
		}
		keepsUp := theirs.interval > 0 && theirs.interval <= own.interval*3/2
		isAtWork := t.Start-other.submittedAt < time.Second
		if feeder := other.worksFor(); keepsUp && isAtWork && feeder != nil && feeder != p {
			return feeder
		}
	}
	return nil
}

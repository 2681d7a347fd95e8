package cut

import (
	"time"

	"jetlag/internal/measure/watch/calls"
)

// Asking tells of a pipeline whose input is the reply to its own request, and follows no clock that can be seen. It may
// be fetching work, and idle until there is some. Or it may be held up by a service that each frame needs. Its calls
// look the same.
type Asking struct {
	// Overruns counts the frames that held the budget, but not from when they began to wait for the reply.
	Overruns int64
	// Slowest is the longest that a frame took from then.
	Slowest time.Duration
}

// awaitedReply returns how long the thread waited for a reply, among the events up to its input, or zero.
func (t *thread) awaitedReply(from, input int) time.Duration {
	for i := from; i <= input; i++ {
		if e := &t.events[i]; e.Has(calls.Reply) && t.pattern.input.matches(e) {
			return max(t.events[input].End-e.Start, 1)
		}
	}
	return 0
}

// noteServing looks for a server. Its requests also follow what it wrote, but the first one came unasked.
func (p *Pipeline) noteServing(t *turn) {
	p.serves = p.serves || t.pattern.input.reply && t.hadInput && t.forReply == 0
}

func (p *Pipeline) countAsking(t *turn) {
	if !t.pattern.input.reply || !t.hadInput || !t.pattern.rule.IsAuto() {
		return
	}
	hasClock := p.schedule.given() > 0 || p.Period > 0 && !t.pattern.mayAwaitService
	if p.serves || hasClock || t.StartUp || t.Start < p.cutter.latenessFrom {
		return
	}
	p.Asking.Slowest = max(p.Asking.Slowest, t.forReply+t.Length())
	if t.Length() <= p.Budget && t.forReply+t.Length() > p.Budget {
		p.Asking.Overruns++
	}
}

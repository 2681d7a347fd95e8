package cut

import (
	"cmp"
	"slices"
	"time"
)

// Upstream tells of a pipeline that gets its input from another of its process, in a way that does not make the two
// one: through a pool, not frame for frame, or from a queue that it polls or that is never empty. Its user may mean the
// budget for both together.
type Upstream struct {
	Pipeline *Pipeline // or nil
	// Overruns counts the frames that held the budget, but not from when the first of these pipelines took the input.
	Overruns int64
	// Queued counts those that may not have, since their input was there at once, and its age is unknown.
	Queued int64
	// Slowest is the longest that a frame may have taken from then.
	Slowest time.Duration
}

// An arrival is the start of one of a thread's turns, and the thread from which its input came, or zero.
type arrival struct {
	at     time.Duration
	origin int
	search search
	atOnce bool // it did not wait for its input, nor for another stage
	hold   hold // once the turn has ended
}

func (t *thread) noteArrival(a arrival) {
	const kept = 512
	if len(t.arrivals) == 2*kept {
		t.arrivals = slices.Delete(t.arrivals, 0, kept)
	}
	t.arrivals = append(t.arrivals[:t.arrivalsBefore(a.at)], a)
}

// noteHold takes the thread's latest turn. One that has waited for no result may hand on the work that it has queued.
func (t *thread) noteHold(ended *turn) {
	if len(t.arrivals) == 0 {
		return
	}
	h := ended.holds[0]
	if h.thread == nil {
		h = hold{t, max(ended.queuedAt, ended.Start), ended.End}
	}
	t.arrivals[len(t.arrivals)-1].hold = h
}

func (t *thread) arrivalsBefore(at time.Duration) int {
	byTime := func(a arrival, at time.Duration) int { return cmp.Compare(a.at, at) }
	n, _ := slices.BinarySearchFunc(t.arrivals, at, byTime)
	return n
}

// arrivalBehind returns the start of the turn whose result woke another thread at a time. If the thread did not have to
// wait, it had begun the next by then.
func (t *thread) arrivalBehind(wake time.Duration) (a arrival, found bool) {
	n := t.arrivalsBefore(wake)
	if n == 0 {
		return a, false
	}
	a = t.arrivals[n-1]
	if n > 1 && a.atOnce && wake-a.at < (a.at-t.arrivals[n-2].at)/2 {
		a = t.arrivals[n-2]
	}
	return a, true
}

// traceInputs finds how long the inputs of the latest turns had been under way in other pipelines.
func (p *process) traceInputs() {
	// A later stage may be traced first, and needs the habits of those before it.
	for pipeline, turn := range p.untraced {
		pipeline.noteSearch(turn.search)
	}
	for pipeline, turn := range p.untraced {
		turn.traced = true
		turn.underWay = pipeline.trace(turn)
		pipeline.noteQueue(turn)
	}
}

func (p *process) untraced(yield func(*Pipeline, *turn) bool) {
	for _, pipeline := range p.cutter.pipelines {
		if pipeline.process != p {
			continue
		}
		for _, turn := range pipeline.pending {
			if !turn.traced && !yield(pipeline, turn) {
				return
			}
		}
	}
}

func (p *Pipeline) trace(t *turn) (underWay time.Duration) {
	const mostStages = 8
	first := arrival{at: t.Start, origin: t.origin, search: t.search}
	var nearest *Pipeline
	for range mostStages {
		given := p.withOrigin(first)
		source := p.process.workerBehind(given.origin)
		// What comes round from the pipeline itself is a free buffer, and no input.
		if source == nil || source.worksFor() == p {
			break
		}
		// A stage that took longer than the budget has missed it on its own account.
		before, found := source.arrivalBehind(given.at)
		if !found || given.at-before.at > cmp.Or(p.Budget, time.Second) {
			break
		}
		first = before
		nearest = cmp.Or(nearest, source.worksFor())
	}
	if nearest == nil {
		return 0
	}
	p.Upstream.Pipeline = nearest
	return t.Start - first.at
}

// countOverrun leaves out a pipeline whose user has said what its frames are, or has given it a budget of its own.
func (p *Pipeline) countOverrun(t *turn) {
	if t.StartUp || t.underWay+t.queued == 0 || !t.pattern.rule.IsAuto() || t.Start < p.cutter.latenessFrom {
		return
	}
	latency := t.Late + t.Length()
	whole := max(latency+t.underWay, t.queued+t.Length())
	p.Upstream.Slowest = max(p.Upstream.Slowest, whole)
	switch {
	case p.Entry != nil || latency > p.Budget || whole <= p.Budget:
	case latency+t.underWay > p.Budget:
		p.Upstream.Overruns++
	default:
		p.Upstream.Queued++
	}
}

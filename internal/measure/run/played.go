package run

import (
	"context"
	"sync/atomic"
	"time"

	"jetlag/internal/measure/run/worker"
	"jetlag/pipeline"
)

// played is the supply of an input that can be played twice: ahead of the loop to feed it, as far as the worker's
// queue allows, and behind it to check its results.
type played struct {
	input            Input
	plan             worker.Plan
	verifier         *verifier
	worker           *worker.Process
	toFeed, toVerify source

	fed      atomic.Int64
	verified atomic.Int64 // frames that the reference has taken in
}

func newPlayed(input Input, plan worker.Plan, v *verifier) (p *played, err error) {
	p = &played{input: input, plan: plan, verifier: v}
	if plan.Pipeline.Work == pipeline.Empty {
		p.verified.Store(endless) // there is nothing to check, so feeding need not wait
	}
	if p.toFeed, err = input.play(plan.Frames); err != nil {
		return nil, err
	}
	if p.toVerify, err = input.play(plan.Frames); err != nil {
		_ = p.toFeed.Close() // It was not even read.
		return nil, err
	}
	return p, nil
}

func (p *played) attach(w *worker.Process) { p.worker = w }

func (p *played) feed(ctx context.Context) error {
	for ; p.fed.Load() < p.plan.Frames && ctx.Err() == nil; p.fed.Add(1) {
		in, err := p.toFeed.Next()
		if err != nil {
			return err
		}
		for ctx.Err() == nil && (p.isFarAhead() || !p.worker.Feed(in)) {
			// Come back while most of the queue is still there.
			queued := time.Duration(p.worker.Queued()) * p.plan.Pipeline.Period
			time.Sleep(min(max(queued/8, 200*time.Microsecond), tick))
		}
	}
	return nil
}

// isFarAhead reports whether the verifier must catch up first.
func (p *played) isFarAhead() bool { return p.fed.Load()-p.verified.Load() >= maxLag }

func (p *played) hasInput(served int64) bool { return p.fed.Load() > served }

func (p *played) take(sample *worker.Sample, check bool) {
	if check {
		p.verifier.claims <- claim{frame: sample.Frame.Index, digest: sample.Digest} // never full: see isFarAhead
	}
}

func (p *played) verify(ctx context.Context, reference *pipeline.Reference) error {
	for c := range p.verifier.claims {
		for p.verified.Load() <= c.frame && ctx.Err() == nil {
			in, err := p.toVerify.Next()
			if err != nil {
				return err
			}
			if p.verified.Add(1) <= c.frame {
				reference.Skip(in)
			} else {
				p.verifier.count(c.frame, reference.Digest(in) == c.digest)
			}
		}
	}
	return nil
}

func (p *played) notes() []string { return nil }

func (p *played) conclude(ending worker.Ending) conclusion {
	return conclusion{doubts: p.input.doubtsAfter(ending.Served)}
}

func (p *played) close() {
	// They were only read.
	_ = p.toFeed.Close()
	_ = p.toVerify.Close()
}

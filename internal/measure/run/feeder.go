package run

import (
	"context"
	"sync/atomic"
	"time"

	"jetlag/internal/measure/run/worker"
	"jetlag/pipeline"
)

// A feeder decodes ahead of the loop, as far as the worker's queue allows.
type feeder struct {
	worker   *worker.Process
	verifier *verifier
	period   time.Duration
	fed      atomic.Int64
}

// run feeds so many frames, unless the context ends first.
func (f *feeder) run(ctx context.Context, source pipeline.Source, frames int64) error {
	for ; f.fed.Load() < frames && ctx.Err() == nil; f.fed.Add(1) {
		in, err := source.Next()
		if err != nil {
			return err
		}
		for ctx.Err() == nil && (f.isFarAhead() || !f.worker.Feed(in)) {
			// Come back while most of the queue is still there.
			queued := time.Duration(f.worker.Queued()) * f.period
			time.Sleep(min(max(queued/8, 200*time.Microsecond), tick))
		}
	}
	return nil
}

// isFarAhead reports whether the verifier must catch up first.
func (f *feeder) isFarAhead() bool { return f.fed.Load()-f.verifier.position.Load() >= maxLag }

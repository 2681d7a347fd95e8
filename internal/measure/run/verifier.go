package run

import (
	"context"
	"sync"
	"sync/atomic"

	"jetlag/internal/record"
	"jetlag/pipeline"
)

// defaultVerifyEvery is prime, so that it does not keep step with the input.
const defaultVerifyEvery = 17

// maxLag is how many frames the verifier may fall behind before the input is held back.
const maxLag = 1 << 16

type claim struct {
	frame  int64
	digest uint32
}

// A verifier plays the input a second time, through the CPU reference, and compares digests.
// It follows the loop instead of leading it, so that a slow CPU does not delay a fast GPU's input.
type verifier struct {
	claims   chan claim
	position atomic.Int64 // frames that the reference has taken in

	mu    sync.Mutex
	tally record.Tally
}

func newVerifier() *verifier { return &verifier{claims: make(chan claim, maxLag)} }

// run checks claims, which come in order, until their channel is closed or the context ends.
func (v *verifier) run(ctx context.Context, source pipeline.Source, reference *pipeline.Reference) error {
	for c := range v.claims {
		for v.position.Load() <= c.frame && ctx.Err() == nil {
			in, err := source.Next()
			if err != nil {
				return err
			}
			if v.position.Add(1) <= c.frame {
				reference.Skip(in)
			} else {
				v.count(c.frame, reference.Digest(in) == c.digest)
			}
		}
	}
	return nil
}

func (v *verifier) count(frame int64, right bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.tally.Checked++
	if !right {
		v.tally.Wrong++
		if v.tally.FirstWrong == nil {
			v.tally.FirstWrong = new(frame)
		}
	}
}

func (v *verifier) counts() record.Tally {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.tally
}

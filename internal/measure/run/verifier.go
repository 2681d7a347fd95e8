package run

import (
	"sync"

	"jetlag/internal/record"
)

// defaultVerifyEvery is prime, so that it does not keep step with the input.
const defaultVerifyEvery = 17

// maxLag is how many frames the verifier may fall behind before the input is held back.
const maxLag = 1 << 16

// A claim is what the loop says of a frame.
type claim struct {
	frame  int64
	digest uint32

	// A stream has a claim for each frame, since only the loop knows which pieces it took.
	check, isLive        bool
	firstPiece, endPiece int64
}

// A verifier has the loop's digests compared with those that the CPU reference makes of the same input.
// That follows the loop instead of leading it, so that a slow CPU does not delay a fast GPU's input.
type verifier struct {
	claims chan claim

	mu    sync.Mutex
	tally record.Tally
}

func newVerifier() *verifier { return &verifier{claims: make(chan claim, maxLag)} }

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

package worker

import (
	"errors"
	"slices"
	"time"

	"jetlag/internal/sys/shm/ring"
	"jetlag/pipeline"
)

// Result is a frame's list of flow vectors.
type Result struct {
	Frame int64
	Start int64         // in µs since the first event
	Due   time.Duration // on the monotonic clock
	Flow  []pipeline.Vector
}

// resultHeader announces a result, whose vectors are already in their ring.
type resultHeader struct {
	frame, start int64
	due          time.Duration
	count        int
}

// The results' rings let a reader fall 4,096 frames behind, or 1,024 of the longest lists.
const (
	resultCapacity = 1 << 12
	vectorCapacity = 1 << 18
)

// resultRings are nil unless the plan asks for results.
type resultRings struct {
	results *ring.Ring[resultHeader]
	vectors *ring.Ring[pipeline.Vector]
}

func createResultRings() (r resultRings, err error) {
	if r.results, err = ring.Create[resultHeader](resultCapacity); err != nil {
		return resultRings{}, err
	}
	if r.vectors, err = ring.Create[pipeline.Vector](vectorCapacity); err != nil {
		return resultRings{}, errors.Join(err, r.results.Detach())
	}
	return r, nil
}

func (r resultRings) detach() error {
	if r.results == nil {
		return nil
	}
	return errors.Join(r.results.Detach(), r.vectors.Detach())
}

// offerResult passes a frame's list on. One that does not fit leaves a gap in the indices.
func (r resultRings) offerResult(f *pipeline.Frame) {
	if r.results != nil && r.results.Room() > 0 && r.vectors.Write(f.Flow...) {
		r.results.Write(resultHeader{frame: f.Index, start: f.Start, due: f.Host.Due, count: len(f.Flow)})
	}
}

// NextResult fills in the next result, and reports whether there was one. It reuses the memory of the list.
func (p *Process) NextResult(r *Result) bool {
	var next [1]resultHeader
	if len(p.results.Read(next[:])) == 0 {
		return false
	}
	h := next[0]
	list := slices.Grow(r.Flow[:0], h.count)[:h.count]
	*r = Result{Frame: h.frame, Start: h.start, Due: h.due, Flow: p.vectors.Read(list)}
	return true
}

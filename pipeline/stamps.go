package pipeline

import (
	"cmp"
	"time"

	"jetlag/cudaops"
)

// marks are the timed events of a frame. One that is nil is not recorded.
type marks struct{ start, copiedIn, computed, end *cudaops.Event }

// stamps measures a frame on the GPU. Its marks are recorded anew in each frame,
// because the driver's times coarsen with distance.
type stamps struct {
	marks marks
	split bool // whether the copies and the kernels are timed apart
}

func (s *stamps) create(context *cudaops.Context, strategy Strategy) (err error) {
	// After the first failure, create makes nothing more and leaves that error in err.
	create := func(wanted bool) (event *cudaops.Event) {
		if wanted && err == nil {
			event, err = context.NewTimedEvent()
		}
		return event
	}
	s.marks = marks{
		start:    create(true),
		copiedIn: create(s.split && strategy.copiesIn()),
		computed: create(s.split && strategy.copiesOut()),
		end:      create(true),
	}
	return err
}

func (s *stamps) read(times *DeviceTimes) error {
	m := s.marks
	err := m.end.Synchronize() // A flag reaches the host before the stream has ended.
	// A span is -1 if it was not marked, or after the first failure, which is left in err.
	between := func(from, to *cudaops.Event) (span time.Duration) {
		if from == nil || to == nil || err != nil {
			return -1
		}
		span, err = to.Since(from)
		return span
	}
	times.Span = between(m.start, m.end)
	times.CopyIn = between(m.start, m.copiedIn)
	times.CopyOut = between(m.computed, m.end)
	times.Kernels = -1
	if s.split {
		times.Kernels = between(cmp.Or(m.copiedIn, m.start), cmp.Or(m.computed, m.end))
	}
	return err
}

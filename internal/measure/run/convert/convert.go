// Package convert puts the pipeline's values into the run file's terms.
// It keeps package record free of the pipeline, and so of the driver.
package convert

import (
	"jetlag/internal/record"
	"jetlag/pipeline"
)

// Frame returns a finished frame as a sample. Its due time stays on the monotonic clock.
func Frame(f *pipeline.Frame) record.Frame {
	h := f.Host
	d := f.Device
	s := record.Frame{
		Index:  f.Index,
		Warmup: f.Warmup,
		Events: int64(f.Events),
		Excess: int64(f.Excess),

		Due:  h.Due,
		Wake: h.Start - h.Due,
		Work: h.Done - h.Start,

		Device:  d.Span,
		CopyIn:  d.CopyIn,
		Kernels: d.Kernels,
		CopyOut: d.CopyOut,
		Running: d.Running,
	}
	if h.Staged != 0 {
		s.Split = true
		s.Stage = h.Staged - h.Start
		s.Submit = h.Submitted - h.Staged
	}
	if f.Stamped {
		s.Flags = record.Stamped
	}
	return s
}

// Strategy returns a strategy as a manifest holds it.
func Strategy(s pipeline.Strategy) *record.Strategy {
	described := &record.Strategy{
		Memory: string(s.Memory),
		Submit: string(s.Submit),
		Wait:   string(s.Wait),
		Sched:  string(s.Sched),
	}
	if s.Streams > 1 {
		described.Streams = s.Streams
	}
	return described
}

package runner

import (
	"time"

	"jetlag/internal/record"
)

// A recorder gathers frames into batches.
type recorder struct {
	*record.Stream
	columns *record.Columns
}

func newRecorder(unit time.Duration, sink func(*record.Batch) error) *recorder {
	return &recorder{record.NewStream(sink), record.NewColumns(unit)}
}

func (r *recorder) add(f *record.Frame) {
	if !r.columns.Takes(f) {
		r.flush()
	}
	r.columns.Append(f)
}

func (r *recorder) flush() {
	if r.columns.Len() > 0 {
		r.Send(record.Batch{Kind: record.KindFrames, Frames: r.columns})
		r.columns.Reset()
	}
}

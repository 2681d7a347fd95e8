package run

import (
	"time"

	"jetlag/internal/measure/evidence"
	"jetlag/internal/record"
)

// A recorder gathers frames into batches.
type recorder struct {
	*record.Stream
	columns  *record.Columns
	evidence *evidence.Collector
	tid      int // of the loop
}

func newRecorder(unit time.Duration, collector *evidence.Collector, sink func(*record.Batch) error) *recorder {
	return &recorder{Stream: record.NewStream(sink), columns: record.NewColumns(unit), evidence: collector}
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
		r.evidence.Note(r.columns, r.tid)
		r.columns.Reset()
	}
}

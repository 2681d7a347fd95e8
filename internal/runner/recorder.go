package runner

import (
	"crypto/rand"
	"encoding/hex"
	"time"

	"jetlag/internal/record"
)

// A recorder gathers frames into numbered batches. After its sink has failed, it sends nothing more.
type recorder struct {
	sink    func(*record.Batch) error
	err     error
	run     string
	seq     uint64
	columns *record.Columns
}

func newRecorder(unit time.Duration, sink func(*record.Batch) error) *recorder {
	var id [8]byte
	_, _ = rand.Read(id[:]) // it never fails
	return &recorder{sink: sink, run: hex.EncodeToString(id[:]), columns: record.NewColumns(unit)}
}

func (r *recorder) send(b record.Batch) {
	if r.err == nil {
		b.Version, b.Run, b.Seq = record.Version, r.run, r.seq
		r.seq++
		r.err = r.sink(&b)
	}
}

func (r *recorder) add(f *record.Frame) {
	if !r.columns.Takes(f) {
		r.flush()
	}
	r.columns.Append(f)
}

func (r *recorder) flush() {
	if r.columns.Len() > 0 {
		r.send(record.Batch{Kind: record.KindFrames, Frames: r.columns})
		r.columns.Reset()
	}
}

package recorder

import "jetlag/internal/record"

// A Track gathers the frames of one series into batches.
type Track struct {
	recorder  *Recorder
	columns   *record.Columns
	tids      []int // of each frame in the columns
	introduce func()
}

// NewTrack starts a series. If introduce is not nil, it is called once, just before the first frames are written.
func (r *Recorder) NewTrack(introduce func()) *Track {
	return &Track{recorder: r, columns: record.NewColumns(r.options.Resolution), introduce: introduce}
}

// Add takes a frame whose due time is on the monotonic clock, and moves that to the run's origin.
// The evidence on the frame will be that of the thread.
func (t *Track) Add(f *record.Frame, tid int) {
	f.Due -= t.recorder.origin
	if !t.columns.Takes(f) {
		t.Flush()
	}
	t.columns.Append(f)
	t.tids = append(t.tids, tid)
}

// Flush writes the frames that have been added, if there are any.
func (t *Track) Flush() {
	if t.columns.Len() == 0 {
		return
	}
	if t.introduce != nil {
		t.introduce()
		t.introduce = nil
	}
	t.recorder.Write(record.Batch{Kind: record.KindFrames, Frames: t.columns})
	t.recorder.evidence.Note(t.columns, t.tids)
	t.columns.Reset()
	t.tids = t.tids[:0]
}

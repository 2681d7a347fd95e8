package record

import "time"

//msgp:ignore Suspect Role Backlog

// A Suspect is a frame whose evidence matters: one that misses are charged to, or one of a sample of good frames.
type Suspect struct {
	Frame
	// From is when it could have begun: when it was due, or when the frame before it ended.
	From time.Duration
	// Gap is how long the series had been idle by then. It is negative for its first frame.
	Gap time.Duration
}

// Own returns the frame's latency, less its wait for the frames before it.
func (s *Suspect) Own() time.Duration { return s.End() - s.From }

// Role is what a frame is to the diagnosis.
type Role int

// The roles.
const (
	Ordinary Role = iota
	Sampled       // a good frame, which stands for the others
	Opens         // the first miss that is charged to [Backlog.Culprit]
	Follows       // a later one
)

// sampleEvery keeps the good frames' evidence to a fraction of a byte a frame at 1 kHz.
const sampleEvery = 500 * time.Millisecond

// Backlog follows one series of frames, and charges each miss to the stall that began it.
// The recorder and the reader both use it, so they agree on which frames need evidence. The zero value is ready.
type Backlog struct {
	// Culprit is the latest frame that did not queue, or that took longer itself than it had queued.
	Culprit Suspect

	charged    bool
	nextIndex  int64
	end        time.Duration // of the latest frame
	nextSample time.Duration // when a good frame is next sampled
}

// End returns when the latest frame ended.
func (b *Backlog) End() time.Duration { return b.end }

// Charged reports whether a miss has been charged to the culprit.
func (b *Backlog) Charged() bool { return b.charged }

// Take returns the next frame's role.
func (b *Backlog) Take(f *Frame) Role {
	from := f.Due
	gap := NotMeasured
	end := f.End()
	if f.Index > 0 {
		gap = 0 // not known after lost frames
	}
	if f.Index == b.nextIndex && f.Index > 0 {
		from = min(max(f.Due, b.end), f.Due+f.Wake)
		gap = max(f.Due-b.end, 0)
	}
	b.nextIndex = f.Index + 1
	b.end = end
	queued := from - f.Due
	if end-from >= queued {
		b.Culprit = Suspect{Frame: *f, From: from, Gap: gap}
		b.charged = false
	}
	switch {
	case f.Has(Miss) && b.charged:
		return Follows
	case f.Has(Miss):
		b.charged = true
		return Opens
	case queued == 0 && f.Due >= b.nextSample && f.Index > 0:
		b.nextSample = f.Due + sampleEvery
		return Sampled
	}
	return Ordinary
}

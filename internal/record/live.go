package record

import "time"

// The ids of the doubts about a live source.
const (
	DoubtLateInput   = "late-input"   // it stalled, and then delivered old events
	DoubtSilentInput = "silent-input" // nothing came from it for the last part of the run
	DoubtLostEvents  = "lost-events"  // it had more events than the loop could take
)

// DoubtMisreadInput is about a recording or a stream, much of which could not be decoded.
const DoubtMisreadInput = "misread-input"

// StallAge returns the age beyond which a live source has stalled. That is well above the few milliseconds for which
// drivers gather events, and for which a busy host holds them up.
func StallAge(period time.Duration) time.Duration { return period + 20*time.Millisecond }

// IsLump reports whether a source that gathers events for so long gives one frame the work of several.
func IsLump(length, period time.Duration) bool { return period > 0 && length >= period*3/2 }

// A Silence follows how long the frames of a live source have had no events. The zero value is ready.
type Silence struct {
	heard, latest time.Duration // when the last frame with events was due, and the last of all
	next          int64
}

//msgp:ignore Silence

// Take takes the next frame.
func (s *Silence) Take(f *Frame) {
	if f.Events > 0 || !f.Has(Live) || s.next == 0 {
		s.heard = f.Due
	}
	s.latest = f.Due
	s.next = f.Index + 1
}

// From returns when it began.
func (s *Silence) From() time.Duration { return s.heard }

// NextFrame returns the index of the frame that could end it.
func (s *Silence) NextFrame() int64 { return s.next }

// Length returns how long it has lasted so far.
func (s *Silence) Length() time.Duration { return s.latest - s.heard }

// IsLong reports whether it has lasted so long that the source may have stopped. A real sensor has noise even in a
// still scene.
func (s *Silence) IsLong(period time.Duration) bool {
	return s.Length() > 2*period+250*time.Millisecond
}

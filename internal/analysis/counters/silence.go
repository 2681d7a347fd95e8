package counters

// A Silence lets the periods after the last frame of one pipeline or chain count as they go by, and only once.
// Its descriptions tell of them so far, and its next frame brings them all again. The description which says that
// the silence is over may come before that frame. The zero value is ready.
type Silence struct {
	counted int64
	since   uint64 // the batch that first told of it
}

// Told is what is known of a pipeline or a chain, once a batch of it has come.
type Told struct {
	// Brought is the missing periods of the frames that have come since the last time, and FramesSeq its latest batch
	// of frames.
	Brought   int64
	FramesSeq uint64
	// AtEnd is the periods after the last frame as its latest description has them, and Seq that description's batch.
	AtEnd int64
	Seq   uint64
}

// News returns the missing periods that have not been counted yet.
func (s *Silence) News(t Told) (missing int64) {
	missing = t.Brought
	if t.FramesSeq > s.since {
		missing = max(t.Brought-s.counted, 0)
		*s = Silence{}
	}
	if t.Seq < t.FramesSeq || t.AtEnd <= s.counted {
		return missing
	}
	if s.counted == 0 {
		s.since = t.Seq
	}
	missing += t.AtEnd - s.counted
	s.counted = t.AtEnd
	return missing
}

// IsOver reports whether nothing has been counted ahead of the frames.
func (s *Silence) IsOver() bool { return s.counted == 0 }

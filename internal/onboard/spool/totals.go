package spool

import "jetlag/internal/record"

// Totals count the frames, misses and missing periods of every run that a spool has ever stored.
type Totals struct {
	Frames  int64 `json:"frames"`
	Misses  int64 `json:"misses"`
	Missing int64 `json:"missing"`
}

// headerTotals are those that each envelope's header has. The missing periods are in the spool's [state].
type headerTotals struct{ Frames, Misses int64 }

func (t Totals) inHeader() headerTotals { return headerTotals{Frames: t.Frames, Misses: t.Misses} }

func totalsOf(s *record.Standing) Totals {
	return Totals{Frames: s.Frames, Misses: s.Misses, Missing: s.Missing}
}

func (t Totals) plus(u Totals) Totals {
	return Totals{Frames: t.Frames + u.Frames, Misses: t.Misses + u.Misses, Missing: t.Missing + u.Missing}
}

func (t Totals) minus(u Totals) Totals {
	return Totals{Frames: t.Frames - u.Frames, Misses: t.Misses - u.Misses, Missing: t.Missing - u.Missing}
}

// atLeast returns the larger of each count.
func (t Totals) atLeast(u Totals) Totals {
	return Totals{Frames: max(t.Frames, u.Frames), Misses: max(t.Misses, u.Misses), Missing: max(t.Missing, u.Missing)}
}

// count returns how far a run is counted once this batch is stored, and what the batch adds to the totals.
// Standings are cumulative, so one that comes late or twice adds nothing.
func (s *Spool) count(h *header, standing *record.Standing) (counted, more Totals) {
	if standing == nil || !h.hasStanding() {
		return counted, more
	}
	const implausible = 1 << 40 // 35 years at 1 kHz
	periods := max(standing.Frames, standing.Missing)
	if periods <= 0 || periods > implausible || standing.Misses > implausible {
		return counted, more
	}
	before, known := s.counted[h.Run]
	if !known {
		const mostRemembered = 256
		if len(s.counted) >= mostRemembered {
			clear(s.counted)
		}
		before = s.storedStanding(h.Run)
		s.counted[h.Run] = before
	}
	counted = before.atLeast(totalsOf(standing))
	return counted, counted.minus(before)
}

// storedStanding returns what was counted of a run before the agent began.
func (s *Spool) storedStanding(run runID) (most Totals) {
	look := func(o *openSegment) error {
		share, ok := o.find(run)
		if !ok {
			return nil
		}
		if b := unpackAt(&scanner{file: o.file}, &s.unpacker, share.Standing); b.Standing != nil {
			most = most.atLeast(totalsOf(b.Standing))
		}
		return nil
	}
	for _, segment := range s.segments {
		_ = s.readSegment(segment, look) // a segment that cannot be read adds nothing
	}
	return most
}

// readSegment is like [segment.read], but for the segment being written it uses the index in memory.
func (s *Spool) readSegment(segment *segment, use func(*openSegment) error) error {
	if s.file != nil && segment == s.active() {
		return use(&openSegment{index: s.index, file: s.file})
	}
	return segment.read(use)
}

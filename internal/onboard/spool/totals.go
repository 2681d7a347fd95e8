package spool

import "jetlag/internal/record"

// count returns how far a run is counted once this batch is stored, and what the batch adds to the totals.
// Standings are cumulative, so one that comes late or twice adds nothing.
func (s *Spool) count(h *header, standing *record.Standing) (counted, more Totals) {
	const implausible = 1 << 40 // 35 years at 1 kHz
	if standing == nil || h.Kind != kindTally && h.Kind != kindEnd ||
		standing.Frames <= 0 || standing.Frames > implausible || standing.Misses > implausible {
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
	counted = Totals{max(before.Frames, standing.Frames), max(before.Misses, standing.Misses)}
	return counted, Totals{counted.Frames - before.Frames, counted.Misses - before.Misses}
}

// storedStanding returns what was counted of a run before the agent began.
func (s *Spool) storedStanding(run runID) (most Totals) {
	look := func(o *opened) error {
		if share, ok := o.find(run); ok {
			if standing := unpackAt(&scanner{file: o.file}, &s.unpacker, share.Standing).Standing; standing != nil {
				most = Totals{max(most.Frames, standing.Frames), max(most.Misses, standing.Misses)}
			}
		}
		return nil
	}
	for _, segment := range s.segments {
		_ = s.readSegment(segment, look) // one that cannot be read has none
	}
	return most
}

// readSegment spares the last segment a scan.
func (s *Spool) readSegment(segment *segment, use func(*opened) error) error {
	if s.file != nil && segment == s.active() {
		return use(&opened{index: s.index, file: s.file})
	}
	return segment.read(use)
}

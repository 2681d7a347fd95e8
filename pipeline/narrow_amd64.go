package pipeline

// pack writes events in the narrow format, and reports whether they all fit it.
// It may write up to three more, which are zero.
func (f narrowFormat) pack(to []byte, events []Event) bool {
	const narrowSize = 4
	stampShift := f.xBits + f.yBits
	whole := len(events) &^ 3
	var seen uint64
	if whole > 0 {
		seen = packFours(&to[:whole*narrowSize][0], &events[0], whole/4, f.xBits, stampShift)
	}
	if whole < len(events) {
		var rest [4]Event
		copy(rest[:], events[whole:])
		seen |= packFours(&to[whole*narrowSize:][:len(rest)*narrowSize][0], &rest[0], 1, f.xBits, stampShift)
	}
	x := uint16(seen)
	y := uint16(seen >> 16)
	stamp := uint32(seen >> 32)
	return x>>f.xBits == 0 && y>>f.yBits == 0 && stamp>>(32-stampShift) == 0
}

// packFours packs groups of four events, and returns the OR of all their bits.
//
//go:noescape
func packFours(to *byte, from *Event, groups int, yShift, stampShift uint32) uint64

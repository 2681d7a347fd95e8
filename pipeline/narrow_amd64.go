package pipeline

import "golang.org/x/sys/cpu"

// pack writes events in the narrow format, and reports whether they all fit it.
// It may write up to seven more, which are zero. Without AVX2 it declines.
func (f narrowFormat) pack(to []byte, events []Event) bool {
	if !cpu.X86.HasAVX2 {
		return false
	}
	const narrowSize = 4
	stampShift := f.xBits + f.yBits
	whole := len(events) &^ 7
	var seen uint64
	if whole > 0 {
		seen = packEights(&to[:whole*narrowSize][0], &events[0], whole/8, f.xBits, stampShift)
	}
	if whole < len(events) {
		var rest [8]Event
		copy(rest[:], events[whole:])
		seen |= packEights(&to[whole*narrowSize:][:len(rest)*narrowSize][0], &rest[0], 1, f.xBits, stampShift)
	}
	x := uint16(seen)
	y := uint16(seen >> 16)
	stamp := uint32(seen >> 32)
	return x>>f.xBits == 0 && y>>f.yBits == 0 && stamp>>(32-stampShift) == 0
}

// packEights packs groups of eight events, and returns the OR of all their bits.
//
//go:noescape
func packEights(to *byte, from *Event, groups int, yShift, stampShift uint32) uint64

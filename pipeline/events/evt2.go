package events

import (
	"encoding/binary"
	"math/bits"
)

// The word types of EVT2 and EVT2.1 that matter here.
const (
	evt2Off      = 0x0
	evt2On       = 0x1
	evt2TimeHigh = 0x8
)

// evt2 decodes Prophesee's EVT2: 32-bit words that each hold an event or the time's upper bits.
type evt2 struct {
	high  counter
	base  int64 // the time's upper bits, in place
	timed bool  // base is known
}

func newEVT2() *evt2 { return &evt2{high: counter{bits: 28}} }

func (d *evt2) decode(words []byte, out []Event) ([]Event, error) {
	for ; len(words) >= 4; words = words[4:] {
		word := binary.LittleEndian.Uint32(words)
		if d.isEvent(word) {
			out = append(out, d.event(word))
		} else {
			d.track(word)
		}
	}
	return out, nil
}

func (d *evt2) isEvent(word uint32) bool {
	return d.timed && (word>>28 == evt2Off || word>>28 == evt2On)
}

func (d *evt2) event(word uint32) Event {
	return Event{
		T:  d.base | int64(word>>22&0x3f),
		X:  uint16(word >> 11 & 0x7ff),
		Y:  uint16(word & 0x7ff),
		On: word>>28 == evt2On,
	}
}

func (d *evt2) track(word uint32) {
	if word>>28 == evt2TimeHigh {
		d.base = d.high.extend(word&0x0fffffff) << 6
		d.timed = true
	}
}

// evt21 decodes EVT2.1: each EVT2 word comes with a mask of 32 pixels along its row.
type evt21 struct {
	evt2
	swapped bool
}

func newEVT21(swapped bool) *evt21 { return &evt21{*newEVT2(), swapped} }

func (d *evt21) decode(words []byte, out []Event) ([]Event, error) {
	for ; len(words) >= 8; words = words[8:] {
		mask := binary.LittleEndian.Uint32(words)
		word := binary.LittleEndian.Uint32(words[4:])
		if d.swapped {
			mask, word = word, mask
		}
		if d.isEvent(word) {
			out = appendRow(out, d.event(word), mask)
		} else {
			d.track(word)
		}
	}
	return out, nil
}

// appendRow appends, for each bit i set in mask, a copy of first that lies i pixels further along.
func appendRow(out []Event, first Event, mask uint32) []Event {
	for ; mask != 0; mask &= mask - 1 {
		x := first.X + uint16(bits.TrailingZeros32(mask))
		out = append(out, Event{T: first.T, X: x, Y: first.Y, On: first.On})
	}
	return out
}

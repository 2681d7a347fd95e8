package events

import (
	"encoding/binary"
	"math/bits"
)

// The word types of EVT2 and EVT2.1.
const (
	evt2Off      = 0x0
	evt2On       = 0x1
	evt2TimeHigh = 0x8
	evt2Trigger  = 0xa
	// This type and those above it hold IMU samples and monitoring data.
	evt2FirstOther = 0xd
)

// evt2 decodes Prophesee's EVT2: 32-bit words that each hold an event or the time's upper bits.
type evt2 struct {
	high    counter
	base    int64 // the time's upper bits, in place
	timed   bool  // base is known
	skipped *Skipped
}

func newEVT2(skipped *Skipped) *evt2 { return &evt2{high: counter{bits: 28}, skipped: skipped} }

func (d *evt2) decode(words []byte, out []Event) ([]Event, error) {
	for ; len(words) >= 4; words = words[4:] {
		word := binary.LittleEndian.Uint32(words)
		if d.isEvent(word) {
			out = append(out, d.event(word))
		} else {
			d.track(word, 1)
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

// track takes a word that gives no event. If it is one all the same, mask has a bit for each of its pixels.
func (d *evt2) track(word, mask uint32) {
	switch kind := word >> 28; {
	case kind == evt2TimeHigh:
		d.base = d.high.extend(word&0x0fffffff) << 6
		d.timed = true
	case kind == evt2Off || kind == evt2On:
		d.skipped.Unplaced += int64(bits.OnesCount32(mask))
	case kind == evt2Trigger:
		d.skipped.Triggers++
	case kind >= evt2FirstOther:
		d.skipped.Other++
	default:
		d.skipped.Unknown++
	}
}

// evt21 decodes EVT2.1: each EVT2 word comes with a mask of 32 pixels along its row.
type evt21 struct {
	evt2
	swapped bool
}

func newEVT21(skipped *Skipped, swapped bool) *evt21 { return &evt21{*newEVT2(skipped), swapped} }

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
			d.track(word, mask)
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

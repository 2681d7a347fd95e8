package events

import (
	"encoding/binary"
	"math/bits"
)

// The word types of EVT3.
const (
	evt3Row        = 0x0
	evt3Single     = 0x2
	evt3VectorBase = 0x3
	evt3Vector12   = 0x4
	evt3Vector8    = 0x5
	evt3TimeLow    = 0x6
	evt3TimeHigh   = 0x8
	evt3Trigger    = 0xa

	// These hold IMU samples and monitoring data.
	evt3Continued4  = 0x7
	evt3IMU         = 0xd
	evt3Monitoring  = 0xe
	evt3Continued12 = 0xf
)

// evt3 decodes Prophesee's EVT3: 16-bit words that each change one part of a running state.
// A recording starts in mid-stream, so events are dropped until the state they rely on is known.
type evt3 struct {
	high    counter
	t       int64
	y       uint16
	vectorX uint16
	on      bool // of vectors

	timed, hasRow, hasVectorBase bool

	skipped *Skipped
}

func newEVT3(skipped *Skipped) *evt3 { return &evt3{high: counter{bits: 12}, skipped: skipped} }

func (d *evt3) decode(words []byte, out []Event) ([]Event, error) {
	const (
		lowBits    = 0xfff
		coordinate = 0x7ff
		polarity   = 0x800
	)
	for ; len(words) >= 2; words = words[2:] {
		word := binary.LittleEndian.Uint16(words)
		switch word >> 12 {
		case evt3Row:
			d.y = word & coordinate
			d.hasRow = true
		case evt3Single:
			if d.timed && d.hasRow {
				out = append(out, Event{T: d.t, X: word & coordinate, Y: d.y, On: word&polarity != 0})
			} else {
				d.skipped.Unplaced++
			}
		case evt3VectorBase:
			d.vectorX = word & coordinate
			d.on = word&polarity != 0
			d.hasVectorBase = true
		case evt3Vector12:
			out = d.vector(out, word, 12)
		case evt3Vector8:
			out = d.vector(out, word, 8)
		case evt3TimeLow:
			d.t = d.t&^lowBits | int64(word&lowBits)
		case evt3TimeHigh:
			// The camera repeats this word. A repeat keeps the low bits, as in the vendor's SDK.
			base := d.high.extend(uint32(word&lowBits)) << 12
			if !d.timed || base != d.t&^lowBits {
				d.t = base
				d.timed = true
			}
		case evt3Trigger:
			d.skipped.Triggers++
		case evt3Continued4, evt3IMU, evt3Monitoring, evt3Continued12:
			d.skipped.Other++
		default:
			d.skipped.Unknown++
		}
	}
	return out, nil
}

func (d *evt3) vector(out []Event, word, length uint16) []Event {
	mask := uint32(word) & (1<<length - 1)
	if d.timed && d.hasRow && d.hasVectorBase {
		out = appendRow(out, Event{T: d.t, X: d.vectorX, Y: d.y, On: d.on}, mask)
	} else {
		d.skipped.Unplaced += int64(bits.OnesCount32(mask))
	}
	// In a damaged file the base could otherwise overflow back into the sensor.
	d.vectorX = min(d.vectorX+length, MaxSide)
	return out
}

package events

import "encoding/binary"

// The word types of EVT3 that matter here. The others hold triggers and monitoring data.
const (
	evt3Row        = 0x0
	evt3Single     = 0x2
	evt3VectorBase = 0x3
	evt3Vector12   = 0x4
	evt3Vector8    = 0x5
	evt3TimeLow    = 0x6
	evt3TimeHigh   = 0x8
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
}

func newEVT3() *evt3 { return &evt3{high: counter{bits: 12}} }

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
		}
	}
	return out, nil
}

func (d *evt3) vector(out []Event, word, length uint16) []Event {
	if d.timed && d.hasRow && d.hasVectorBase {
		out = appendRow(out, Event{T: d.t, X: d.vectorX, Y: d.y, On: d.on}, uint32(word)&(1<<length-1))
	}
	// In a damaged file the base could otherwise overflow back into the sensor.
	d.vectorX = min(d.vectorX+length, MaxSide)
	return out
}

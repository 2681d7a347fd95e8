package events

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"strconv"
)

// isNumber reports whether values of the type can be read.
func (t npyType) isNumber() bool {
	switch t.kind {
	case 'b', 'i', 'u', 'm', 'M':
		return slices.Contains([]int{1, 2, 4, 8}, t.size)
	case 'f':
		return t.size == 4 || t.size == 8
	}
	return false
}

func (t npyType) isFloat() bool { return t.kind == 'f' }

// stored returns the bits of the value at the start of data.
func (t npyType) stored(data []byte) uint64 {
	var value uint64
	switch t.size {
	case 1:
		return uint64(data[0])
	case 2:
		value = uint64(binary.LittleEndian.Uint16(data))
	case 4:
		value = uint64(binary.LittleEndian.Uint32(data))
	default:
		value = binary.LittleEndian.Uint64(data)
	}
	if t.bigEndian {
		return bits.ReverseBytes64(value) >> (64 - 8*t.size)
	}
	return value
}

func (t npyType) float(data []byte) float64 {
	if t.size == 4 {
		return float64(math.Float32frombits(uint32(t.stored(data))))
	}
	return math.Float64frombits(t.stored(data))
}

// integer fails for a fraction, and for a value that 64 bits with a sign cannot hold.
func (t npyType) integer(data []byte) (int64, bool) {
	switch t.kind {
	case 'f':
		value := t.float(data)
		return int64(value), value == math.Trunc(value) && math.Abs(value) < 1<<63
	case 'b', 'u':
		value := int64(t.stored(data))
		return value, value >= 0
	}
	spare := 64 - 8*t.size
	return int64(t.stored(data)<<spare) >> spare, true
}

// time rounds a value to microseconds. It fails from maxTime on, and for what is not a number.
func (t npyType) time(data []byte, unit timeUnit) (int64, bool) {
	if value, ok := t.integer(data); ok {
		return number{digits: uint64(max(value, -value)), negative: value < 0}.scaled(int(unit))
	}
	if !t.isFloat() {
		return 0, false
	}
	value := t.float(data)
	scale := math.Pow10(int(unit))
	fits := math.Abs(value*scale) < maxTime // false for NaN
	if unit == nanoseconds {
		return int64(math.Round(value / 1000)), fits
	}
	// Scaling the fraction by itself keeps the last microsecond of a Unix time.
	whole, fraction := math.Modf(value)
	return int64(whole)*int64(scale) + int64(math.Round(fraction*scale)), fits
}

// text spells a value, for messages and for the rules that arrays share with text files.
func (t npyType) text(data []byte) []byte {
	value, ok := t.integer(data)
	switch {
	case ok:
		return strconv.AppendInt(nil, value, 10)
	case t.isFloat():
		return strconv.AppendFloat(nil, t.float(data), 'g', -1, 64)
	}
	return strconv.AppendUint(nil, t.stored(data), 10)
}

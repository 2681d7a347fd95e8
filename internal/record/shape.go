package record

import "github.com/tinylib/msgp/msgp"

//msgp:ignore shape

const (
	deepest = 32
	// mostParts is four times what the examples of a series can have.
	// One byte makes an empty map, which may decode to a hundred bytes.
	mostParts = 1 << 17
)

// A shape counts the parts of a batch: all its keys and values that are not plain numbers.
type shape struct{ parts int }

// decodesCheaply reports whether decoding will take little memory, which a batch's size alone does not ensure.
func decodesCheaply(plain []byte) bool {
	_, ok := new(shape).skip(plain, 1, deepest)
	return ok
}

// skipCheaply passes over one value, unless its shape would make that costly.
func skipCheaply(b []byte) ([]byte, error) {
	rest, ok := new(shape).skip(b, 1, deepest)
	if !ok {
		return nil, errShape
	}
	return rest, nil
}

// skip passes over some values, which may nest to a depth.
func (s *shape) skip(rest []byte, values uint64, depth int) (_ []byte, ok bool) {
	for ; values > 0; values-- {
		if len(rest) == 0 {
			return nil, false
		}
		if size := int(numberSizes[rest[0]]); size > 0 && size <= len(rest) {
			rest = rest[size:]
			continue
		}
		var count uint32
		var err error
		each := uint64(1)
		switch msgp.NextType(rest) {
		case msgp.ArrayType:
			count, rest, err = msgp.ReadArrayHeaderBytes(rest)
		case msgp.MapType:
			count, rest, err = msgp.ReadMapHeaderBytes(rest)
			each = 2
		default:
			rest, err = msgp.Skip(rest)
		}
		s.parts++
		if err != nil || s.parts > mostParts || depth == 0 {
			return nil, false
		}
		rest, ok = s.skip(rest, each*uint64(count), depth-1)
		if !ok {
			return nil, false
		}
	}
	return rest, true
}

// numberSizes gives a number's size by its first byte.
// Nearly all of a run is numbers, and the library is slow to skip them.
var numberSizes = func() (sizes [256]uint8) {
	for first := range sizes {
		if first < 0x80 || first >= 0xe0 {
			sizes[first] = 1
		}
	}
	copy(sizes[0xca:], []uint8{5, 9, 2, 3, 5, 9, 2, 3, 5, 9}) // floats, unsigned and signed
	return sizes
}()

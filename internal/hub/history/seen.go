package history

import (
	"bytes"
	"slices"
)

// A page has so many sequence numbers, in 64 blocks. That is about half a day of a few pipelines.
const (
	blockSize = 4096
	pageSize  = 64 * blockSize
)

// Seen is a set of a page's sequence numbers, counted from its start.
type Seen struct {
	Count uint32 `json:"count"`
	First uint32 `json:"first"`
	Last  uint32 `json:"last"`
	// Whole has a bit for each block that is complete. Partly has a bit for each number of the other blocks.
	Whole  uint64            `json:"whole,omitempty,string"`
	Partly map[uint32][]byte `json:"partly,omitempty"`
}

var wholeBlock = bytes.Repeat([]byte{0xff}, blockSize/8)

// add reports whether the number is new.
func (s *Seen) add(number uint32) bool {
	block := number / blockSize
	place := int(number % blockSize / 8)
	bit := byte(1) << (number % 8)
	bits := s.Partly[block]
	if s.Whole&(1<<block) != 0 || place < len(bits) && bits[place]&bit != 0 {
		return false
	}
	if place >= len(bits) {
		bits = append(slices.Clip(bits), make([]byte, place+1-len(bits))...)
	}
	bits[place] |= bit
	if s.Partly == nil {
		s.Partly = map[uint32][]byte{}
	}
	s.Partly[block] = bits
	if bytes.Equal(bits, wholeBlock) {
		s.Whole |= 1 << block
		delete(s.Partly, block)
	}
	if s.Count == 0 || number < s.First {
		s.First = number
	}
	s.Last = max(s.Last, number)
	s.Count++
	return true
}

// share returns how much of the range from its first number to its last it has.
func (s *Seen) share() float64 { return float64(s.Count) / (float64(s.Last-s.First) + 1) }

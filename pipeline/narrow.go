package pipeline

import "math/bits"

// A narrowFormat holds an event in 32 bits: x, then y, then as much of the stamp as fits.
// Over PCIe the GPU reads freshly written memory slowly, so half the bytes save a fifth of a frame's time.
type narrowFormat struct{ xBits, yBits uint32 }

func newNarrowFormat(width, height uint32) narrowFormat {
	return narrowFormat{xBits: uint32(bits.Len32(width - 1)), yBits: uint32(bits.Len32(height - 1))}
}

package pipeline

import (
	"math/bits"

	"golang.org/x/sys/cpu"
)

// gather does what gatherPortably does, eight neighbours at a time where the CPU can.
func (m *moments) gather(patch []uint64, stride int) {
	if !cpu.X86.HasAVX2 {
		m.gatherPortably(patch, stride)
		return
	}
	_ = patch[(side-1)*stride+side-1] // The assembly checks no bounds.
	gatherAVX2(m, &patch[0], stride, &octets)
}

//go:noescape
func gatherAVX2(m *moments, patch *uint64, stride int, octets *[3]octet)

// An octet describes the eight neighbours that gatherAVX2 has in its lanes at once.
type octet struct {
	dx, dy [8]int32
	// counts has the moments from n to xy for each set of recent neighbours. A bit of the index is a lane.
	counts [256][8]int8
}

var octets = [3]octet{
	{dx: [8]int32{-2, -1, -2, -1, 0, 1, 0, 1}, dy: [8]int32{-2, -2, -1, -1, -2, -2, -1, -1}},
	{dx: [8]int32{-2, -1, -2, -1, 0, 1, 0, 1}, dy: [8]int32{1, 1, 2, 2, 1, 1, 2, 2}},
	{dx: [8]int32{-2, -1, 2, 2, 1, 2, 2, 2}, dy: [8]int32{0, 0, -2, -1, 0, 0, 1, 2}},
}

func init() {
	for i := range octets {
		o := &octets[i]
		for set := 1; set < len(o.counts); set++ {
			// A set has the counts of a smaller one, and those of one more lane.
			lane := bits.TrailingZeros(uint(set))
			dx := int8(o.dx[lane])
			dy := int8(o.dy[lane])
			for k, count := range [...]int8{1, dx, dy, dx * dx, dy * dy, dx * dy} {
				o.counts[set][k] = o.counts[set&^(1<<lane)][k] + count
			}
		}
	}
}

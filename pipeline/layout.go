package pipeline

import (
	"structs"
	"unsafe"

	"jetlag/cudaops"
)

// This file mirrors internal/sys/kernels/cuda/layout.h, which explains the fields.

const (
	tilesPerSide      = 16
	maxTiles          = tilesPerSide * tilesPerSide
	maxResidentBlocks = 64
	scratchSize       = 128 + maxTiles*128 + maxResidentBlocks*(128+32)

	bellTimed  = 1 << 24
	bellQuit   = 1 << 25
	bellNarrow = 1 << 26
)

type header struct {
	_                   structs.HostLayout
	origin              uint64
	count, frame, timed uint32
	_                   uint32
}

type job struct {
	_                                 structs.HostLayout
	header                            header
	width, height, stride             uint32
	tileShift, tileColumns, tileCount uint32
	xBits, yBits                      uint32
	withFlow, polled                  uint32
	chunk, firstBlock, blocks         uint32
	blocksPerBell, lease              uint32
	launch                            uint32
	storedHeader, events, kept        cudaops.Pointer
	surface, scratch, result          cudaops.Pointer
	bells, receipts                   cudaops.Pointer
}

type result struct {
	_                        structs.HostLayout
	digest, outside, vectors uint32
	surfaceTicks, flowTicks  uint32
	done                     uint32
	_                        [2]uint32
	list                     [maxTiles]Vector
}

// A quad is three words and their seal: a checksum that shows that all three are of the same frame.
type quad [4]uint32

func (q *quad) seal(frame uint32) uint32 { return mix(mix(mix(mix(frame)^q[0])^q[1]) ^ q[2]) }

type bell struct {
	_       structs.HostLayout
	message quad
	_       [28]uint32
}

type receipt struct {
	_              structs.HostLayout
	message, times quad
}

// resultSize is the size of a result that is cut after so many vectors.
func resultSize(vectors int) int {
	return int(unsafe.Offsetof(result{}.list)) + vectors*int(unsafe.Sizeof(Vector{}))
}

const eventSize = int(unsafe.Sizeof(Event{}))

func eventBytes(list []Event) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(list))), len(list)*eventSize)
}

// chunkFor spreads events over blocks, in whole cache lines.
func chunkFor(count, blocks int) int { return ceilDiv(count, 8*blocks) * 8 }

func ceilDiv(a, b int) int { return (a + b - 1) / b }

func boolWord(set bool) uint32 {
	if set {
		return 1
	}
	return 0
}

package pipeline

import (
	_ "embed"
	"structs"
	"unsafe"

	"jetlag/cudaops"
)

// This file mirrors the structures of kernels/kernels.cu.

//go:embed kernels/kernels64.ptx
var ptx64 string

//go:embed kernels/kernels32.ptx
var ptx32 string

func ptx() string {
	if unsafe.Sizeof(cudaops.Pointer(0)) == 4 {
		return ptx32
	}
	return ptx64
}

const (
	threadsPerBlock = 256
	tilesPerSide    = 16
	maxTiles        = tilesPerSide * tilesPerSide
	scratchSize     = 4*4 + maxTiles*3*4
)

type job struct {
	_                                 structs.HostLayout
	origin                            uint64
	count, frame                      uint32
	timed                             uint32
	width, height                     uint32
	tileShift, tileColumns, tileCount uint32
	events, surface, scratch, result  cudaops.Pointer
}

type result struct {
	_                        structs.HostLayout
	digest, outside, vectors uint32
	surfaceTicks, flowTicks  uint32
	_                        [3]uint32
	list                     [maxTiles]Vector
}

// resultSize is the size of a result that is cut after so many vectors.
func resultSize(vectors int) int {
	return int(unsafe.Offsetof(result{}.list)) + vectors*int(unsafe.Sizeof(Vector{}))
}

const eventSize = int(unsafe.Sizeof(Event{}))

func eventBytes(list []Event) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(list))), len(list)*eventSize)
}

// view lays a T over memory that is shared with the GPU.
func view[T any](memory []byte) *T {
	var value *T
	return (*T)(unsafe.Pointer(&memory[:unsafe.Sizeof(*value)][0]))
}

package preload

import (
	"math"
	"sync/atomic"
	"unsafe"
)

// These mirror c/shared.h, which explains them.
const (
	ringCount = 128
	capacity  = 1 << 14
	nameSlots = 2048
	textPart  = 52
	kindText  = 255
	preempted = 1 << 62
	// sampleUntilShift turns nanoseconds into the unit of directory.sampleUntil.
	sampleUntilShift = 30
)

type record struct {
	start, end, bytes int64
	object            uint64
	cpu, cpuBefore    int64
	deviceMS          float32
	dropped           uint32
	kind, flags       uint8
	held, api, name   uint16
}

func (r *record) text() []byte { return unsafe.Slice((*byte)(unsafe.Pointer(r)), textPart) }

type ring struct {
	token                   uint64
	_                       [120]byte
	written, ready, dropped atomic.Uint32
	_                       [116]byte
	read                    atomic.Uint32
	_                       [124]byte
	identity
	records [capacity]record
}

type identity struct {
	pid, tid   int32
	threadName [16]byte
	command    [3688]byte
}

type directory struct {
	token                      uint64
	stopped, sampleUntil       atomic.Uint32
	segments                   [ringCount]int32
	claimed                    [ringCount]atomic.Uint32
	ringlessCalls, nvtxYielded atomic.Uint32
	unwatched                  [64]byte
}

// wrappingCounter follows a counter of 32 bits in shared memory, which wraps.
type wrappingCounter struct{ seen uint32 }

// advance returns how far the counter has moved. A step backwards, which only damage can cause, counts as none.
func (w *wrappingCounter) advance(counter uint32) int64 {
	step := counter - w.seen
	if step > math.MaxInt32 {
		return 0
	}
	w.seen = counter
	return int64(step)
}

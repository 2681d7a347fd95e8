package preload

import (
	"math"
	"sync/atomic"
	"unsafe"
)

// These mirror c/shared.h, which explains them.
const (
	magic         = 0x0a2167616c74656a
	layoutVersion = 8

	mostProcesses = 512
	mostRings     = 256
	capacity      = 1 << 14
	nameSlots     = 2048
	textPart      = 52
	mostFunctions = 384
	mostEntities  = 4096
	mostSpells    = 4096

	kindEndpoint = 252
	kindLoss     = 253
	kindContext  = 254
	kindText     = 255
	faulted      = 1 << 14
	preempted    = 1 << 15

	fateEnded    = 1 << 16
	fateReplaced = 1 << 17
	fateLeft     = 1 << 18

	spellUnused = 0
	spellBusy   = 1
	spellHeld   = 2
	spellPaused = 3
	spellEnded  = 4
	spellFramed = 5
	spellPhases = 8

	noFile          = 0
	kindProcessFile = 1
	kindRingFile    = 2

	rosUnknown   = 1
	rosUntraced  = 2
	rosTooMany   = 4
	rosNested    = 8
	rosSuspended = 16

	// sampleUntilShift turns nanoseconds into the unit of control.sampleUntil.
	sampleUntilShift = 30
)

type header struct {
	magic      uint64
	version, _ uint32
}

type record struct {
	start, end, amount               int64
	object, stream                   uint64
	cpu, cpuBefore, deviceMS         float32
	kind, on, flags, held, api, name uint16
}

func (r *record) text() []byte { return unsafe.Slice((*byte)(unsafe.Pointer(r)), textPart) }

func (r *record) keySpan() float32 { return r.deviceMS }

type ring struct {
	_                                header
	_                                [112]byte
	written, ready, dropped, writing atomic.Uint32
	_                                [112]byte
	read                             atomic.Uint32
	_                                [124]byte
	waitNumber                       atomic.Uint32
	_                                uint32
	waitContext                      uint64
	wait                             record
	_                                [3632]byte
	records                          [capacity]record
}

type troubles struct {
	nvtxYielded, ros uint32
	unwatched        [64]byte
	rosDistribution  [28]byte
}

type spell struct {
	state                       atomic.Uint32
	thread, giver               int32
	site, aside, flags          uint32
	givenAt, start, end, chores int64
}

type processFile struct {
	header               header
	pid                  int32
	life                 uint32
	cuda, fate           atomic.Uint32
	joinedAt, unrecorded int64
	lostCalls            atomic.Uint32
	troubles             troubles
	identity
	functions   [mostFunctions][48]byte
	spellsTaken [mostSpells / 32]atomic.Uint32
	spells      [mostSpells]spell
}

type identity struct {
	command         [4064]byte
	folder, program [1024]byte
}

type life struct {
	pid                atomic.Int32
	pidNamespace, fate atomic.Uint32
}

type family struct {
	header    header
	lostCalls atomic.Uint32
	_         uint32
	lives     [mostProcesses]life
}

type control struct {
	header                       header
	id                           uint64
	stopped, stamps, sampleUntil atomic.Uint32
	_                            uint32
}

type handover struct {
	header  header
	process uint64
	kind, _ uint32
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

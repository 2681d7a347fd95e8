package stream

import (
	"bytes"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"jetlag/internal/sys/mono"
)

const (
	// readSize lets a driver's whole lump arrive in one read. It is the largest pipe that any user may have.
	readSize = 1 << 20
	// mostReads in a period keep a writer of single events from filling the loop's ring with pieces.
	mostReads = 1024
	// So much may wait for the decoder, which is about 40 ms of a saturated sensor.
	waitingBytes = 4 << 20
	waitingReads = 4096
)

// An intake reads a pipe, and does nothing else. The time that decoding takes is then no part of the next bytes' age.
type intake struct {
	file  *os.File
	pause time.Duration // the least between two reads
	reads chan reading

	closed  atomic.Bool
	waiting atomic.Int64 // bytes
	// emptySince is when the read that is under way found the pipe empty, and idleSince when the decoder ran out.
	// Each is zero otherwise.
	emptySince, idleSince atomic.Int64
}

// A reading is what one read gave.
type reading struct {
	data    []byte
	err     error
	arrival time.Duration
	// emptySince is zero unless the pipe was found empty, since a busy host may hold up any read.
	emptySince time.Duration
	// heldBack says that the intake stopped just before it, for lack of room.
	heldBack bool
}

func startIntake(file *os.File, window time.Duration) *intake {
	in := &intake{file: file, pause: window / mostReads, reads: make(chan reading, waitingReads)}
	// Fd makes reads block in the kernel, which wakes them sooner than Go's poller does.
	go in.run([]unix.PollFd{{Fd: int32(file.Fd()), Events: unix.POLLIN}})
	return in
}

func (in *intake) run(pipe []unix.PollFd) {
	defer close(in.reads)
	buffer := make([]byte, readSize)
	for r := (reading{}); r.err == nil; {
		mono.SleepUntil(r.arrival + in.pause)
		r = reading{heldBack: in.awaitRoom()}
		if in.closed.Load() {
			return
		}
		if ready, _ := unix.Poll(pipe, 0); ready == 0 {
			r.emptySince = mono.Now()
			in.emptySince.Store(int64(r.emptySince))
		}
		var n int
		n, r.err = in.file.Read(buffer)
		r.arrival = mono.Now()
		in.emptySince.Store(0)
		r.data = bytes.Clone(buffer[:n])
		in.waiting.Add(int64(n))
		in.reads <- r
	}
}

// awaitRoom holds the writer back, and reports whether it has had to.
func (in *intake) awaitRoom() (waited bool) {
	for (in.waiting.Load() >= waitingBytes || len(in.reads) == waitingReads) && !in.closed.Load() {
		waited = true
		time.Sleep(time.Millisecond)
	}
	return waited
}

// next returns the next reading, and for how long there was nothing to decode or to read before it.
func (in *intake) next() (_ reading, waited time.Duration) {
	idleSince := mono.Now()
	in.idleSince.Store(int64(idleSince))
	r, ok := <-in.reads
	in.idleSince.Store(0)
	if !ok {
		return reading{err: os.ErrClosed, arrival: mono.Now()}, 0
	}
	in.waiting.Add(-int64(len(r.data)))
	return r, bothSince(r.emptySince, idleSince, r.arrival)
}

// waitingAt returns for how long there has been nothing to decode or to read.
func (in *intake) waitingAt(now time.Duration) time.Duration {
	return bothSince(time.Duration(in.emptySince.Load()), time.Duration(in.idleSince.Load()), now)
}

func bothSince(first, second, now time.Duration) time.Duration {
	if first == 0 || second == 0 {
		return 0
	}
	return max(now-max(first, second), 0)
}

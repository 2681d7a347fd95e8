package kernels

import (
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"jetlag/cudaops"
	"jetlag/internal/sys/mono"
)

// Before Xavier, a Jetson's pinned memory is uncached, is not coherent with the GPU, and does not
// support atomic read-modify-write. So each shared word has one writer, the host uses only loads
// and stores, and Fence orders them for the whole system, where Go's atomics cover only the CPUs.

// Load reads a word that the GPU writes. It compiles to a plain load on every board.
func Load(word *uint32) uint32 { return atomic.LoadUint32(word) }

// Poller waits for the GPU to write to mapped memory.
type Poller struct {
	// Yield offers the core to other threads between polls.
	Yield bool
}

// Until polls until done reports true, or the deadline passes. What the GPU wrote before can then be read.
func (p Poller) Until(deadline time.Duration, done func() bool) bool {
	for polls := 1; !done(); polls++ {
		if p.Yield {
			_, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0)
		}
		if (p.Yield || polls%1024 == 0) && mono.Now() > deadline {
			return false
		}
	}
	Fence()
	return true
}

// flagTimeout is how long a flag is polled before the driver is asked, since a faulted kernel sets none.
const flagTimeout = 100 * time.Millisecond

// Flag waits until work on the stream has set a word to a value.
func (p Poller) Flag(stream *cudaops.Stream, word *uint32, value uint32) error {
	isSet := func() bool { return Load(word) == value }
	if p.Until(mono.Now()+flagTimeout, isSet) {
		return nil
	}
	if err := stream.Synchronize(); err != nil {
		return err
	}
	if isSet() {
		return nil
	}
	return errors.New("a kernel ended without its flag reaching the host: wait for the stream instead")
}

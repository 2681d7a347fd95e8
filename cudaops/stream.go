package cudaops

import "fmt"

// Stream is a queue of work that the GPU does in order. Its calls return once the work is
// enqueued, so their duration is not the GPU's.
type Stream struct {
	context *Context
	handle  uintptr
}

// NewStream creates a stream that does not wait for the default stream.
func (c *Context) NewStream() (*Stream, error) {
	const nonBlockingFlag = 1
	handle, err := c.create(cuStreamCreate, cuStreamDestroy, nonBlockingFlag)
	if err != nil {
		return nil, err
	}
	return &Stream{c, handle}, nil
}

// CopyIn enqueues a copy of src to the start of dst. Pinned memory is read later, so leave it
// unchanged until the stream has passed the copy. Other memory is read before the call returns.
func (s *Stream) CopyIn(dst Buffer, src []byte) error {
	if len(src) == 0 || len(src) > dst.size {
		return checkCopy(cuMemcpyHtoDAsync, len(src), dst)
	}
	c := s.context.caller
	return c.call(cuMemcpyHtoDAsync, uintptr(dst.pointer), keepForCall(c, src), uintptr(len(src)), s.handle)
}

// CopyOut enqueues a copy that fills dst from the start of src.
// Unless dst is pinned, the call blocks until the copy is done.
func (s *Stream) CopyOut(dst []byte, src Buffer) error {
	if len(dst) == 0 || len(dst) > src.size {
		return checkCopy(cuMemcpyDtoHAsync, len(dst), src)
	}
	c := s.context.caller
	return c.call(cuMemcpyDtoHAsync, keepForCall(c, dst), uintptr(src.pointer), uintptr(len(dst)), s.handle)
}

// checkCopy answers for a copy that does not reach the driver. An empty one succeeds, and one that is too large fails.
func checkCopy(s symbol, size int, b Buffer) error {
	if size > b.size {
		return fmt.Errorf("%s: %d bytes do not fit a buffer of %d", symbolNames[s], size, b.size)
	}
	return nil
}

// Zero enqueues the clearing of a buffer.
func (s *Stream) Zero(b Buffer) error {
	return s.context.call(cuMemsetD8Async, uintptr(b.pointer), 0, uintptr(b.size), s.handle)
}

// Launch enqueues a kernel on a one-dimensional grid, with the values that its parameters have now.
func (s *Stream) Launch(k *Kernel, blocks, threads int) error {
	c := s.context.caller
	return c.call(cuLaunchKernel, k.handle, uintptr(blocks), 1, 1, uintptr(threads), 1, 1,
		0, s.handle, keepForCall(c, k.parameters), 0)
}

// Record enqueues an event, which completes when the stream reaches it. A nil event is skipped.
func (s *Stream) Record(e *Event) error {
	if e == nil {
		return nil
	}
	return s.context.call(cuEventRecord, e.handle, s.handle)
}

// Await holds the stream's later work back until the event's latest record completes.
// The host does not wait.
func (s *Stream) Await(e *Event) error {
	return s.context.call(cuStreamWaitEvent, s.handle, e.handle, 0)
}

// Synchronize waits for all work in the stream.
func (s *Stream) Synchronize() error { return s.context.call(cuStreamSynchronize, s.handle) }

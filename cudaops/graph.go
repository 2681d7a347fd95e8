package cudaops

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"
)

// Graph is captured work, which one call enqueues again: the same addresses, sizes and parameters.
type Graph struct{ handle uintptr }

// Capture turns what enqueue puts on the stream into a graph, without running it. Other streams
// take part if they await an event of this one, and it then awaits one of theirs.
// Before CUDA 10.1 the error matches [errors.ErrUnsupported].
func (s *Stream) Capture(enqueue func() error) (*Graph, error) {
	c := s.context
	if slices.Contains(c.addresses[cuStreamBeginCapture:], 0) {
		return nil, fmt.Errorf("%w: graphs need the driver of CUDA 10.1 or later", errors.ErrUnsupported)
	}
	const threadLocalMode = 1
	if err := c.call(cuStreamBeginCapture, s.handle, threadLocalMode); err != nil {
		return nil, err
	}
	// The capture must end even if enqueue fails.
	enqueueErr := enqueue()
	endErr := c.call(cuStreamEndCapture, s.handle, uintptr(unsafe.Pointer(&c.out)))
	if enqueueErr != nil {
		return nil, enqueueErr
	}
	if endErr != nil {
		return nil, endErr
	}

	// The template is destroyed whether or not a graph could be made of it.
	template := uintptr(c.out)
	handle, instantiateErr := c.create(cuGraphInstantiate, cuGraphExecDestroy, template, 0, 0, 0)
	destroyErr := c.call(cuGraphDestroy, template)
	if instantiateErr != nil {
		return nil, instantiateErr
	}
	if destroyErr != nil {
		return nil, destroyErr
	}
	return &Graph{handle}, nil
}

// LaunchGraph enqueues a graph.
func (s *Stream) LaunchGraph(g *Graph) error {
	return s.context.call(cuGraphLaunch, g.handle, s.handle)
}

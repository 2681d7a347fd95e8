package cudaops

import (
	"errors"
	"fmt"
	"unsafe"
)

// Pointer is an address on the GPU (CUdeviceptr). It has the width of a host pointer,
// so it can stand in a kernel's parameters on 32-bit boards too.
type Pointer uintptr

// Buffer is a range of memory that the GPU can address.
type Buffer struct {
	pointer Pointer
	size    int
}

// Pointer returns the buffer's address, to pass to a kernel.
func (b Buffer) Pointer() Pointer { return b.pointer }

// From returns the rest of the buffer from a byte offset. Like slicing, it panics out of range.
func (b Buffer) From(offset int) Buffer {
	if offset < 0 || offset > b.size {
		panic(fmt.Sprintf("cudaops: offset %d is outside a buffer of %d bytes", offset, b.size))
	}
	return Buffer{b.pointer + Pointer(offset), b.size - offset}
}

// Alloc allocates device memory, uninitialized.
func (c *Context) Alloc(size int) (Buffer, error) {
	pointer, err := c.create(cuMemAlloc, cuMemFree, uintptr(size))
	if err != nil {
		return Buffer{}, err
	}
	return Buffer{Pointer(pointer), size}, nil
}

// AllocPinned allocates page-locked host memory, which the GPU can copy without the CPU's help.
// The slice must not be used after [Context.Close].
//
// On Jetsons before Xavier the CPU does not cache this memory, and atomic read-modify-write
// operations on it are unsupported.
func (c *Context) AllocPinned(size int) ([]byte, error) { return c.allocHost(size, 0) }

// AllocMapped is like [Context.AllocPinned], and also returns the memory as kernels see it.
func (c *Context) AllocMapped(size int) ([]byte, Buffer, error) {
	if !c.device.CanMapHost {
		return nil, Buffer{}, fmt.Errorf("%w: %s cannot map host memory", errors.ErrUnsupported, c.device.Name)
	}
	const deviceMapFlag = 2
	host, err := c.allocHost(size, deviceMapFlag)
	if err != nil {
		return nil, Buffer{}, err
	}
	pointer, err := c.get(cuMemHostGetDevicePointer, keepForCall(c.caller, host), 0)
	if err != nil {
		return nil, Buffer{}, err
	}
	return host, Buffer{Pointer(pointer), size}, nil
}

func (c *Context) allocHost(size int, flags uintptr) ([]byte, error) {
	address, err := c.create(cuMemHostAlloc, cuMemFreeHost, uintptr(size), flags)
	if err != nil {
		return nil, err
	}
	// The memory is the driver's, so the collector's rules for addresses do not apply.
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&address)), size), nil
}

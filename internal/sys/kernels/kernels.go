// Package kernels holds jetlag's GPU code, and the host's side of what all its kernels share:
// their timer, and memory that both sides poll.
package kernels

import (
	_ "embed"
	"unsafe"

	"jetlag/cudaops"
)

// Threads is the size of a block, for every kernel that uses more than one thread.
const Threads = 256

//go:embed cuda/kernels64.ptx
var ptx64 string

//go:embed cuda/kernels32.ptx
var ptx32 string

// PTX returns the kernels for this machine's width of pointer.
func PTX() string {
	if unsafe.Sizeof(cudaops.Pointer(0)) == 4 {
		return ptx32
	}
	return ptx64
}

// Find returns a kernel, bound to the variable that holds its one parameter.
func Find(context *cudaops.Context, name string, parameter any) (*cudaops.Kernel, error) {
	module, err := context.LoadModule(PTX())
	if err != nil {
		return nil, err
	}
	return module.Kernel(name, parameter)
}

// View lays a T over memory that is shared with the GPU.
func View[T any](memory []byte) *T {
	var value *T
	return (*T)(unsafe.Pointer(&memory[:unsafe.Sizeof(*value)][0]))
}

package cudaops

import (
	"unsafe"

	"github.com/ebitengine/purego"
)

// A symbol is one entry point of the driver.
type symbol int

const (
	cuInit symbol = iota
	cuDriverGetVersion
	cuDeviceGet
	cuDeviceGetName
	cuDeviceGetAttribute
	cuCtxCreate
	cuCtxDestroy
	cuCtxSetCurrent
	cuCtxSynchronize
	cuMemAlloc
	cuMemFree
	cuMemHostAlloc
	cuMemFreeHost
	cuMemHostGetDevicePointer
	cuMemcpyHtoDAsync
	cuMemcpyDtoHAsync
	cuMemsetD8Async
	cuStreamCreate
	cuStreamDestroy
	cuStreamSynchronize
	cuStreamWaitEvent
	cuEventCreate
	cuEventDestroy
	cuEventRecord
	cuEventSynchronize
	cuEventElapsedTime
	cuModuleLoadDataEx
	cuModuleGetFunction
	cuLaunchKernel

	// From here on the symbols are optional: graphs came with CUDA 10.1.
	cuStreamBeginCapture
	cuStreamEndCapture
	cuGraphInstantiate
	cuGraphLaunch
	cuGraphDestroy
	cuGraphExecDestroy
	symbolCount
)

// symbolNames holds the exact exported names. Where a name has a suffix, the plain one
// resolves too, but to an older ABI.
var symbolNames = [symbolCount]string{
	cuInit:                    "cuInit",
	cuDriverGetVersion:        "cuDriverGetVersion",
	cuDeviceGet:               "cuDeviceGet",
	cuDeviceGetName:           "cuDeviceGetName",
	cuDeviceGetAttribute:      "cuDeviceGetAttribute",
	cuCtxCreate:               "cuCtxCreate_v2",
	cuCtxDestroy:              "cuCtxDestroy_v2",
	cuCtxSetCurrent:           "cuCtxSetCurrent",
	cuCtxSynchronize:          "cuCtxSynchronize",
	cuMemAlloc:                "cuMemAlloc_v2",
	cuMemFree:                 "cuMemFree_v2",
	cuMemHostAlloc:            "cuMemHostAlloc",
	cuMemFreeHost:             "cuMemFreeHost",
	cuMemHostGetDevicePointer: "cuMemHostGetDevicePointer_v2",
	cuMemcpyHtoDAsync:         "cuMemcpyHtoDAsync_v2",
	cuMemcpyDtoHAsync:         "cuMemcpyDtoHAsync_v2",
	cuMemsetD8Async:           "cuMemsetD8Async",
	cuStreamCreate:            "cuStreamCreate",
	cuStreamDestroy:           "cuStreamDestroy_v2",
	cuStreamWaitEvent:         "cuStreamWaitEvent",
	cuStreamSynchronize:       "cuStreamSynchronize",
	cuEventCreate:             "cuEventCreate",
	cuEventDestroy:            "cuEventDestroy_v2",
	cuEventRecord:             "cuEventRecord",
	cuEventSynchronize:        "cuEventSynchronize",
	cuEventElapsedTime:        "cuEventElapsedTime",
	cuModuleLoadDataEx:        "cuModuleLoadDataEx",
	cuModuleGetFunction:       "cuModuleGetFunction",
	cuLaunchKernel:            "cuLaunchKernel",
	cuStreamBeginCapture:      "cuStreamBeginCapture_v2",
	cuStreamEndCapture:        "cuStreamEndCapture",
	cuGraphInstantiate:        "cuGraphInstantiate",
	cuGraphLaunch:             "cuGraphLaunch",
	cuGraphDestroy:            "cuGraphDestroy",
	cuGraphExecDestroy:        "cuGraphExecDestroy",
}

// A caller makes driver calls for one goroutine. It lives on the heap, which does not move,
// so the driver may be given the addresses of its fields.
type caller struct {
	addresses *[symbolCount]uintptr
	args      [11]uintptr    // reused, because purego would allocate a fresh list for every call
	out       uint64         // where a call leaves its result
	kept      unsafe.Pointer // the Go memory that the current call uses
}

func (c *caller) call(s symbol, args ...uintptr) error {
	n := copy(c.args[:], args)
	status, _, _ := purego.SyscallN(c.addresses[s], c.args[:n]...)
	c.kept = nil
	if code := Code(int32(status)); code != 0 {
		return &Error{Call: symbolNames[s], Code: code}
	}
	return nil
}

// get makes a call whose first parameter receives a result of at most a pointer's size.
// Narrower results land in the low bytes: every CUDA platform is little-endian.
func (c *caller) get(s symbol, args ...uintptr) (uintptr, error) {
	c.out = 0
	all := [5]uintptr{uintptr(unsafe.Pointer(&c.out))}
	n := 1 + copy(all[1:], args)
	err := c.call(s, all[:n]...)
	return uintptr(c.out), err
}

// keepForCall returns the address of s, which stays valid until the next call returns.
// Storing the pointer keeps the memory alive, and makes the compiler keep it off the stack.
func keepForCall[T any](c *caller, s []T) uintptr {
	c.kept = unsafe.Pointer(unsafe.SliceData(s))
	return uintptr(c.kept)
}

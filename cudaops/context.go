package cudaops

import (
	"runtime"

	"golang.org/x/sys/unix"
)

// WaitPolicy is what a thread does while it waits for the GPU. There is no automatic policy,
// because on Tegra the driver's choice depends on the release and the power profile.
type WaitPolicy uintptr

// The values are the driver's CU_CTX_SCHED flags.
const (
	Spin  WaitPolicy = 1 // poll, and keep the core
	Yield WaitPolicy = 2 // poll, and offer the core to other threads
	Block WaitPolicy = 4 // sleep until an interrupt
)

// mapHostFlag is CU_CTX_MAP_HOST, which drivers before CUDA 11 need for mapped memory.
const mapHostFlag = 8

// Device describes a GPU.
type Device struct {
	Name            string
	Capability      Version
	Multiprocessors int
	Integrated      bool // it shares the host's memory, as on a Jetson
	Watchdog        bool // the driver ends kernels that run for seconds
	CanMapHost      bool // kernels can use host memory in place
}

// Context is a CUDA context, current on the thread of the goroutine that created it.
type Context struct {
	*caller
	handle uintptr
	policy WaitPolicy
	device Device
}

// NewContext creates a context on the GPU with the given number, counted from 0.
// It locks the calling goroutine to its thread until [Context.Close].
func (d *Driver) NewContext(ordinal int, policy WaitPolicy) (*Context, error) {
	if policy != Spin && policy != Yield && policy != Block {
		return nil, &Error{Call: symbolNames[cuCtxCreate], Code: invalidValue}
	}
	c := &Context{caller: d.newCaller(), policy: policy}
	device, err := c.get(cuDeviceGet, uintptr(ordinal))
	if err != nil {
		return nil, err
	}
	if c.device, err = c.describe(device); err != nil {
		return nil, err
	}
	flags := uintptr(policy)
	if c.device.CanMapHost {
		flags |= mapHostFlag
	}
	runtime.LockOSThread()
	if c.handle, err = c.get(cuCtxCreate, flags, device); err != nil {
		runtime.UnlockOSThread()
		return nil, err
	}
	return c, nil
}

func (c *caller) describe(device uintptr) (Device, error) {
	name := make([]byte, 256)
	err := c.call(cuDeviceGetName, lend(c, name), uintptr(len(name)), device)
	attribute := func(number uintptr) int {
		var value uintptr
		if err == nil {
			value, err = c.get(cuDeviceGetAttribute, number, device)
		}
		return int(value)
	}
	described := Device{
		Name:            unix.ByteSliceToString(name),
		Capability:      Version{Major: attribute(75), Minor: attribute(76)},
		Multiprocessors: attribute(16),
		Watchdog:        attribute(17) != 0,
		Integrated:      attribute(18) != 0,
		CanMapHost:      attribute(19) != 0,
	}
	return described, err
}

// Device describes the context's GPU.
func (c *Context) Device() Device { return c.device }

// Synchronize waits for all work in the context (cuCtxSynchronize).
func (c *Context) Synchronize() error { return c.call(cuCtxSynchronize) }

// Close destroys the context with its memory, streams, events and modules.
func (c *Context) Close() error {
	if c.handle == 0 {
		return nil
	}
	defer runtime.UnlockOSThread()
	handle := c.handle
	c.handle = 0
	return c.call(cuCtxDestroy, handle)
}

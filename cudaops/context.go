package cudaops

import (
	"runtime"
	"slices"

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
	ClockMHz        int  // the rated clock, not the present one
	CacheBytes      int  // L2
	Integrated      bool // it shares the host's memory, as on a Jetson
	Watchdog        bool // the driver ends kernels that run for seconds
	CanMapHost      bool // kernels can use host memory in place
}

// Context is a CUDA context, current on the thread of the goroutine that created it.
type Context struct {
	*core
	scoped bool
	closed bool
	owned  []object // what was made through a scope, oldest first
}

// core is the state that a context shares with its scopes.
type core struct {
	*caller
	handle  uintptr
	policy  WaitPolicy
	device  Device
	modules map[string]*Module
}

// An object is a handle, with the call that releases it.
type object struct {
	release symbol
	handle  uintptr
}

// NewContext creates a context on the GPU with the given number, counted from 0.
// It locks the calling goroutine to its thread until [Context.Close].
func (d *Driver) NewContext(ordinal int, policy WaitPolicy) (*Context, error) {
	if policy != Spin && policy != Yield && policy != Block {
		return nil, &Error{Call: symbolNames[cuCtxCreate], Code: invalidValue}
	}
	c := &Context{core: &core{caller: d.newCaller(), policy: policy, modules: map[string]*Module{}}}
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

// These are values of CUdevice_attribute.
const (
	attributeClockKHz        = 13
	attributeMultiprocessors = 16
	attributeKernelTimeout   = 17
	attributeIntegrated      = 18
	attributeCanMapHost      = 19
	attributeL2Bytes         = 38
	attributeCapabilityMajor = 75
	attributeCapabilityMinor = 76
)

func (c *caller) describe(device uintptr) (Device, error) {
	name := make([]byte, 256)
	err := c.call(cuDeviceGetName, keepForCall(c, name), uintptr(len(name)), device)
	// After the first failure, attribute asks nothing more and leaves that error in err.
	attribute := func(number uintptr) int {
		var value uintptr
		if err == nil {
			value, err = c.get(cuDeviceGetAttribute, number, device)
		}
		return int(value)
	}
	described := Device{
		Name: unix.ByteSliceToString(name),
		Capability: Version{
			Major: attribute(attributeCapabilityMajor),
			Minor: attribute(attributeCapabilityMinor),
		},
		Multiprocessors: attribute(attributeMultiprocessors),
		ClockMHz:        attribute(attributeClockKHz) / 1000,
		CacheBytes:      attribute(attributeL2Bytes),
		Watchdog:        attribute(attributeKernelTimeout) != 0,
		Integrated:      attribute(attributeIntegrated) != 0,
		CanMapHost:      attribute(attributeCanMapHost) != 0,
	}
	return described, err
}

// Device describes the context's GPU.
func (c *Context) Device() Device { return c.device }

// Synchronize waits for all work in the context (cuCtxSynchronize).
func (c *Context) Synchronize() error { return c.call(cuCtxSynchronize) }

// Policy returns how the context waits.
func (c *Context) Policy() WaitPolicy { return c.policy }

// Scope makes the context current, and returns a view of it for objects of a shorter life:
// closing the view releases only what was made through it, other than modules.
// A goroutine that has several contexts switches between them this way.
func (c *Context) Scope() (*Context, error) {
	if c.closed {
		return nil, &Error{Call: symbolNames[cuCtxSetCurrent], Code: contextIsDestroyed}
	}
	return &Context{core: c.core, scoped: true}, c.call(cuCtxSetCurrent, c.handle)
}

// create makes a call that returns a new handle.
func (c *Context) create(s, release symbol, args ...uintptr) (uintptr, error) {
	handle, err := c.get(s, args...)
	if err == nil && c.scoped {
		c.owned = append(c.owned, object{release, handle})
	}
	return handle, err
}

// Close destroys the context with its memory, streams, events, graphs and modules.
// On a scope, it waits for the context's work and releases the scope's objects.
func (c *Context) Close() error {
	if c.closed {
		return nil
	}
	c.closed = true
	if !c.scoped {
		defer runtime.UnlockOSThread()
		return c.call(cuCtxDestroy, c.handle)
	}
	return c.releaseScope()
}

// releaseScope makes every call even after a failure, so that no object is leaked. It returns the first error.
func (c *Context) releaseScope() error {
	var first error
	keepFirst := func(err error) {
		if first == nil {
			first = err
		}
	}
	keepFirst(c.call(cuCtxSetCurrent, c.handle))
	keepFirst(c.Synchronize())
	for _, o := range slices.Backward(c.owned) {
		keepFirst(c.call(o.release, o.handle))
	}
	return first
}

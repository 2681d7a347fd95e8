package cudaops

import (
	"errors"
	"fmt"
	"reflect"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Module is a set of compiled kernels.
type Module struct {
	context *Context
	handle  uintptr
}

// Kernel is a function of a module, bound to the variables that hold its parameters.
type Kernel struct {
	handle     uintptr
	parameters []unsafe.Pointer
}

// LoadModule has the driver compile PTX for the context's GPU.
// If that fails, the [*Error] holds the compiler's log. A context compiles each text only once.
func (c *Context) LoadModule(ptx string) (*Module, error) {
	if module, ok := c.modules[ptx]; ok {
		return module, nil
	}
	const errorLogBuffer, errorLogBufferSize = 5, 6 // CUjit_option
	// One value holds all that the call needs, so that all of it stays alive and in place.
	request := make([]struct {
		image   *byte
		options [2]int32
		values  [2]uintptr
		log     [8192]byte
	}, 1)
	keepForCall(c.caller, request)
	r := &request[0]
	var err error
	if r.image, err = unix.BytePtrFromString(ptx); err != nil {
		return nil, errors.New("the module is not PTX text: it holds a NUL byte")
	}
	r.options = [2]int32{errorLogBuffer, errorLogBufferSize}
	r.values = [2]uintptr{uintptr(unsafe.Pointer(&r.log)), uintptr(len(r.log))}

	handle, err := c.get(cuModuleLoadDataEx, uintptr(unsafe.Pointer(r.image)), uintptr(len(r.options)),
		uintptr(unsafe.Pointer(&r.options)), uintptr(unsafe.Pointer(&r.values)))
	if failure, ok := errors.AsType[*Error](err); ok {
		failure.Log = unix.ByteSliceToString(r.log[:])
		return nil, failure
	}
	c.modules[ptx] = &Module{c, handle}
	return c.modules[ptx], nil
}

// Kernel finds a kernel by name. Give it one pointer for each of the kernel's parameters,
// to a variable with that parameter's layout; every launch reads them anew.
func (m *Module) Kernel(name string, parameters ...any) (*Kernel, error) {
	k := new(Kernel)
	for i, parameter := range parameters {
		value := reflect.ValueOf(parameter)
		if value.Kind() != reflect.Pointer || value.IsNil() {
			return nil, fmt.Errorf("kernel %s: parameter %d is a %T; pass a pointer to a variable",
				name, i+1, parameter)
		}
		k.parameters = append(k.parameters, value.UnsafePointer())
	}
	c := m.context.caller
	var err error
	k.handle, err = c.get(cuModuleGetFunction, m.handle, keepForCall(c, []byte(name+"\x00")))
	if err != nil {
		return nil, fmt.Errorf("kernel %s: %w", name, err)
	}
	return k, nil
}

package cudaops

import (
	"errors"
	"fmt"
	"strings"
)

// Code is a CUresult.
type Code int32

const (
	invalidValue       Code = 1
	contextIsDestroyed Code = 709
	notSupported       Code = 801
)

// String returns the driver's name for the code.
func (c Code) String() string {
	if known, ok := codes[c]; ok {
		return "CUDA_ERROR_" + known.name
	}
	return "CUDA error"
}

// Error is a failed driver call.
type Error struct {
	Call string // the exported symbol
	Code Code
	Log  string // what the PTX compiler printed, if it ran
}

// Error names the call, the code and the likely fix.
func (e *Error) Error() string {
	text := fmt.Sprintf("%s: %s (%d)", e.Call, e.Code, int32(e.Code))
	if fix := codes[e.Code].fix; fix != "" {
		text += ": " + fix
	}
	if log := strings.TrimSpace(e.Log); log != "" {
		text += "\nPTX compiler log:\n" + log
	}
	return text
}

// Is makes the driver's "not supported" match [errors.ErrUnsupported].
func (e *Error) Is(target error) bool {
	return e.Code == notSupported && target == errors.ErrUnsupported
}

const (
	fixContainer = "in a container, start it with --runtime nvidia (Jetson) or --gpus all"
	fixFault     = "a kernel faulted and the context is lost; restart the process, and see dmesg for Xid or nvgpu lines"
	fixMismatch  = "libcuda.so.1 and the kernel's driver are of different versions; reboot after an upgrade, " +
		"and take any CUDA compat folder off LD_LIBRARY_PATH"
)

// codes stands in for cuGetErrorName, which fails in the toolkit's stub library.
var codes = map[Code]struct{ name, fix string }{
	1: {"INVALID_VALUE", ""},
	2: {"OUT_OF_MEMORY", "free memory on the GPU; a Jetson's GPU shares the system's memory"},
	3: {"NOT_INITIALIZED", ""},
	4: {"DEINITIALIZED", ""},
	34: {"STUB_LIBRARY", "this libcuda.so.1 is the toolkit's link-time stub; " +
		"take its stubs folder off LD_LIBRARY_PATH"},
	46: {"DEVICE_UNAVAILABLE", "the GPU is in exclusive mode and busy; stop the process that holds it"},
	100: {"NO_DEVICE", "the driver sees no GPU; check CUDA_VISIBLE_DEVICES and that the user is in the video group; " +
		fixContainer},
	101: {"INVALID_DEVICE", "there is no GPU of that number; check CUDA_VISIBLE_DEVICES"},
	200: {"INVALID_IMAGE", ""},
	201: {"INVALID_CONTEXT", "use a context only from the goroutine that created it"},
	209: {"NO_BINARY_FOR_GPU", "the module holds no code that this GPU can run"},
	214: {"ECC_UNCORRECTABLE", "the GPU's memory failed; reboot"},
	218: {"INVALID_PTX", "the driver could not compile the kernels"},
	221: {"JIT_COMPILER_NOT_FOUND", "install libnvidia-ptxjitcompiler.so.1, which is part of the driver; " +
		fixContainer},
	222: {"UNSUPPORTED_PTX_VERSION", "the PTX is newer than the driver; upgrade the driver"},
	223: {"JIT_COMPILATION_DISABLED", "unset CUDA_DISABLE_PTX_JIT"},
	304: {"OPERATING_SYSTEM", "a system call failed in the driver; check access to the GPU's files in /dev; " +
		fixContainer},
	400: {"INVALID_HANDLE", ""},
	500: {"NOT_FOUND", ""},
	600: {"NOT_READY", "the GPU has not got that far; synchronize first"},
	700: {"ILLEGAL_ADDRESS", fixFault},
	701: {"LAUNCH_OUT_OF_RESOURCES", "launch fewer threads per block"},
	702: {"LAUNCH_TIMEOUT", "the GPU's watchdog ended a kernel; restart the process, and see dmesg"},
	709: {"CONTEXT_IS_DESTROYED", ""},
	714: {"HARDWARE_STACK_ERROR", fixFault},
	715: {"ILLEGAL_INSTRUCTION", fixFault},
	716: {"MISALIGNED_ADDRESS", fixFault},
	717: {"INVALID_ADDRESS_SPACE", fixFault},
	718: {"INVALID_PC", fixFault},
	719: {"LAUNCH_FAILED", fixFault},
	800: {"NOT_PERMITTED", ""},
	801: {"NOT_SUPPORTED", "this GPU or driver lacks the feature; " +
		"if cuInit says so on a Jetson, add the user to the video and render groups"},
	802: {"SYSTEM_NOT_READY", "start the driver's services, such as nvidia-fabricmanager"},
	803: {"SYSTEM_DRIVER_MISMATCH", fixMismatch},
	804: {"COMPAT_NOT_SUPPORTED_ON_DEVICE", fixMismatch},
	900: {"STREAM_CAPTURE_UNSUPPORTED", "only enqueue work while a graph is captured"},
	901: {"STREAM_CAPTURE_INVALIDATED", ""},
	904: {"STREAM_CAPTURE_UNJOINED", "have the capturing stream wait for every stream that it forked"},
	999: {"UNKNOWN", "see dmesg, and check that the user is in the video group; " + fixContainer},
}

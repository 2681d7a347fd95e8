package cudaops

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/ebitengine/purego"
)

// ErrNoDriver means that the machine has no NVIDIA driver at all.
// A driver that is present but fails gives another error.
var ErrNoDriver = errors.New("no NVIDIA driver is installed (libcuda.so.1 was not found)")

// libraries are tried in order. The paths are for boards whose loader cache lacks the driver.
var libraries = []string{
	"libcuda.so.1",
	"/usr/lib/aarch64-linux-gnu/nvidia/libcuda.so.1",
	"/usr/lib/aarch64-linux-gnu/tegra/libcuda.so.1",
	"/usr/lib/arm-linux-gnueabihf/tegra/libcuda.so.1.1",
	"/usr/lib/arm-linux-gnueabihf/tegra/libcuda.so",
}

// jetPack72Libraries returns where JetPack 7.2 keeps the library for the kernel's driver. It may have both an Orin's,
// for nvgpu, and a Thor's.
func jetPack72Libraries(hasNvgpu bool) []string {
	dir := "/opt/nvidia/l4t-gpu-libs/openrm/"
	if hasNvgpu {
		dir = "/opt/nvidia/l4t-gpu-libs/nvgpu/"
	}
	return []string{dir + "libcuda.so.1", dir + "libcuda.so.1.1"}
}

// kernelDrivers show a GPU driver in the kernel, also from inside a container.
var kernelDrivers = []string{"/sys/module/nvidia", "/sys/module/nvgpu", "/dev/nvidiactl", "/dev/nvhost-gpu"}

// Driver is a loaded and initialized libcuda. Any goroutine may use it.
type Driver struct {
	addresses [symbolCount]uintptr
	version   Version
}

// Version is a CUDA release, or a GPU's compute capability.
type Version struct{ Major, Minor int }

func (v Version) String() string { return fmt.Sprintf("%d.%d", v.Major, v.Minor) }

// Load loads and initializes the driver library at path, or the system's if path is empty.
func Load(path string) (*Driver, error) {
	// dlerror's message belongs to the thread that called dlopen.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	var library uintptr
	var err error
	if path == "" {
		_, noNvgpu := os.Stat("/sys/module/nvgpu")
		library, err = find(slices.Concat(libraries, jetPack72Libraries(noNvgpu == nil)), kernelDrivers)
	} else {
		library, err = open(path)
	}
	if err != nil {
		return nil, err
	}
	d := new(Driver)
	for s, name := range symbolNames {
		d.addresses[s], err = purego.Dlsym(library, name)
		required := symbol(s) < cuStreamBeginCapture
		if err != nil && required {
			return nil, fmt.Errorf("libcuda lacks %s: install the driver of CUDA 6.5 or later", name)
		}
	}
	c := d.newCaller()
	if err := c.call(cuInit, 0); err != nil {
		return nil, err
	}
	version, err := c.get(cuDriverGetVersion)
	if err != nil {
		return nil, err
	}
	d.version = Version{Major: int(version / 1000), Minor: int(version % 1000 / 10)}
	return d, nil
}

// Version returns the newest CUDA release that the driver supports.
func (d *Driver) Version() Version { return d.version }

func (d *Driver) newCaller() *caller { return &caller{addresses: &d.addresses} }

func open(path string) (uintptr, error) {
	library, err := purego.Dlopen(path, purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return 0, fmt.Errorf("cannot load the NVIDIA driver: %w; reinstall it, or run ldconfig", err)
	}
	return library, nil
}

func find(libraries, kernelDrivers []string) (uintptr, error) {
	for _, name := range libraries {
		// The loader names the file that it missed. If that is another file, the driver is there but broken.
		library, err := open(name)
		if err == nil || !strings.Contains(err.Error(), name+": cannot open shared object file: No such file") {
			return library, err
		}
	}
	for _, path := range kernelDrivers {
		if _, err := os.Stat(path); err == nil {
			return 0, fmt.Errorf("the kernel has an NVIDIA driver (%s), but libcuda.so.1 was not found: "+
				"install the driver's libraries; %s", path, fixContainer)
		}
	}
	return 0, ErrNoDriver
}

package evidence

import (
	"fmt"
	"os"
	"slices"
	"strings"
)

// gpuDevices begin the names of a discrete GPU's device files, and of each generation of Jetson's.
var gpuDevices = []string{"/dev/nvidia", "/dev/nvhost-gpu", "/dev/nvhost-ctrl-gpu", "/dev/nvgpu/"}

// openFiles is what was last seen of a process's descriptors.
type openFiles struct {
	numbers []string
	hasGPU  bool // It is false for another user's process, unless this one is root.
}

// update follows the links only if the numbers have changed, as they do when CUDA starts or ends. That takes long.
func (before openFiles) update(pid int) openFiles {
	const mostFiles = 256
	dir, err := os.Open(fmt.Sprintf("/proc/%d/fd", pid))
	if err != nil {
		return openFiles{}
	}
	defer dir.Close()
	numbers, _ := dir.Readdirnames(mostFiles)
	if slices.Equal(numbers, before.numbers) {
		return before
	}
	isGPU := func(number string) bool {
		target, _ := os.Readlink(dir.Name() + "/" + number)
		return slices.ContainsFunc(gpuDevices, func(device string) bool { return strings.HasPrefix(target, device) })
	}
	return openFiles{numbers: numbers, hasGPU: slices.ContainsFunc(numbers, isGPU)}
}

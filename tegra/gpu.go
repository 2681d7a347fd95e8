package tegra

import (
	"regexp"
	"slices"
)

const thorGPU = "gpu-gpc-0"

var gpuDevice = regexp.MustCompile(`\.(gpu|gp10b|gv11b|ga10b)$|^` + thorGPU + `$`)

// gpuDevfreq returns the GPU's name among the devfreq devices, or "".
func (b *Board) gpuDevfreq() string {
	devices := b.list(devfreqDir)
	if i := slices.IndexFunc(devices, gpuDevice.MatchString); i >= 0 {
		return devices[i]
	}
	return ""
}

func (b *Board) gpuOverride() *Knob { return b.overrideClock("gpu", GPUClock, "gbus") }

func (b *Board) gpuClock() *Knob {
	if k := b.gpuOverride(); k != nil {
		return k
	}
	if device := b.gpuDevfreq(); device != "" {
		return b.devfreqClock("gpu", GPUClock, device)
	}
	return nil
}

// videoClock has no sensor of its own, since the video engines' clocks are read on every board that has them.
func (b *Board) videoClock() *Knob {
	k := b.devfreqClock("video", VideoClock, "gpu-nvd-0")
	if k != nil {
		k.sensors = nil
	}
	return k
}

// gpuFile returns the path of one of the GPU driver's own files, or "".
func (b *Board) gpuFile(name string) string {
	files := []string{
		"/sys/devices/gpu.0/" + name,
		"/sys/devices/platform/gpu.0/" + name,
		"/sys/devices/platform/17000000.gpu/" + name,
		"/sys/devices/platform/bus@0/17000000.gpu/" + name,
		"/sys/devices/platform/host1x/gk20a.0/" + name,
	}
	if device := b.gpuDevfreq(); device != "" {
		files = slices.Insert(files, 0, devfreqDir+"/"+device+"/device/"+name)
	}
	return b.first(files...)
}

// hasJointRail reports whether the GPU shares the CPU's rail, as on an Orin Nano, an Orin NX and a Xavier NX.
// Its driver then refuses to gate it.
func (b *Board) hasJointRail() bool {
	const property = "/chosen/nvidia,tegra-joint_xpu_rail"
	return b.first("/proc/device-tree"+property, "/sys/firmware/devicetree/base"+property) != ""
}

func (b *Board) railGating(id Identity) *Knob {
	if file := b.gpuFile("railgate_enable"); file != "" {
		k := b.newSwitch("gpu.railgate", RailGating, file, "1", "0")
		if b.hasJointRail() {
			k.Choices = []string{Off}
		}
		return k
	}
	// On any other machine, this PCI address is some other device.
	const thorPower = "/sys/bus/pci/devices/0000:01:00.0/power/control"
	if (id.Family == thor || b.gpuDevfreq() == thorGPU) && b.has(thorPower) {
		return b.newSwitch("gpu.railgate", RailGating, thorPower, "auto", "on")
	}
	return nil
}

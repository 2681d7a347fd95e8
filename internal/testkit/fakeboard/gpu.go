package fakeboard

import (
	"slices"
	"syscall"
)

func (k *kernel) gpuClock() int64 {
	var hz int64
	switch s := k.scalers[k.gpu.dir]; {
	case k.gpu.dir == "":
		return 0
	case s != nil:
		hz = k.scalerClock(s)
	case k.overridden(k.gpu.dir): // heeds no thermal cap
		hz = k.overrideRate(k.gpu)
	case k.scalingOff():
		hz = k.gpu.steps.ceiling(k.gpuThrottle)
	default:
		hz = k.gpu.steps[0]
	}
	if k.gpuStuck > 0 {
		return min(hz, k.gpuStuck)
	}
	return hz
}

func (k *kernel) scalingOff() bool { return k.anyHolds("enable_3d_scaling", "0") }

// jointRail marks a module whose GPU shares the CPU's rail.
const jointRail = "/sys/firmware/devicetree/base/chosen/nvidia,tegra-joint_xpu_rail"

// gatingOff tells whether a GPU that could be gated is kept on.
func (k *kernel) gatingOff() bool {
	return !k.has(jointRail) && (k.anyHolds("railgate_enable", "0") || k.anyHolds("control", "on"))
}

// storeGating does as nvgpu: the same value again does nothing, and any other powers the GPU up.
func (k *kernel) storeGating(file string, on bool) error {
	switch {
	case bit(on) == k.number(file):
		return nil
	case k.has(jointRail):
		return syscall.EINVAL
	}
	k.gpuCold = false
	k.put(file, bit(on))
	return nil
}

// storePowerControl handles runtime power management, whose "on" powers the GPU up.
func (k *kernel) storePowerControl(file, word string) error {
	if word == "on" {
		k.gpuCold = false
	}
	return k.storeChoice(file, word, "on auto")
}

// ColdGPU makes the GPU one that has not powered up in this boot, as when nvpmodel.service has failed.
// Its devfreq folder is absent until something powers it up.
func (b *Board) ColdGPU() { b.control(func(k *kernel) { k.gpuCold = true }) }

func (k *kernel) anyHolds(name, word string) bool {
	return slices.ContainsFunc(k.named[name], func(file string) bool { return k.word(file) == word })
}

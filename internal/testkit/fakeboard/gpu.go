package fakeboard

import "slices"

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

func (k *kernel) gatingOff() bool {
	return k.anyHolds("railgate_enable", "0") || k.anyHolds("control", "on")
}

func (k *kernel) anyHolds(name, word string) bool {
	return slices.ContainsFunc(k.named[name], func(file string) bool { return k.word(file) == word })
}

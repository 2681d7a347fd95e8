package tegra

import (
	"errors"
	"time"
)

// WakeSwitches returns the knobs that [Board.WakeGPU] may turn off. That is rail gating, and "gpu.power", which is
// not among the [Board.Knobs] since it serves only for this.
func (b *Board) WakeSwitches() []*Knob {
	switches := []*Knob{b.railGating(b.Identity())}
	if file := b.gpuFile("power/control"); file != "" && b.gpuDevfreq() != thorGPU {
		switches = append(switches, b.newSwitch("gpu.power", GPUPower, file, "auto", "on"))
	}
	return present(switches)
}

// WakeGPU powers the GPU up for the first time in a boot, so that its clock appears among the knobs.
// It leaves some of the [Board.WakeSwitches] off, and the caller puts them back. The clock then stays.
//
// Like jetson_clocks, it turns rail gating off. That does nothing to a GPU that cannot be gated, so it next forbids
// the driver to suspend the GPU, as nvpmodel does.
func (b *Board) WakeGPU() error {
	for _, k := range b.WakeSwitches() {
		control := k.control.(choice)
		if err := b.files.Write(control.file, control.off); err != nil {
			return err
		}
		for pause := time.Millisecond; pause <= longestPause; pause *= 2 {
			if b.gpuClock() != nil {
				return nil
			}
			time.Sleep(pause)
		}
	}
	return errors.New("the GPU did not power up when it was woken: see dmesg for nvgpu lines")
}

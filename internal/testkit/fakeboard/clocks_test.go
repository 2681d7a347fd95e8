package fakeboard_test

import (
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestOverrideCountsReferences(t *testing.T) {
	b := boot(t, "tk1")
	before := b.State()
	b.write(gbus+"rate", "400000000")
	b.reads(gbus+"rate", "72000000")
	b.write(gbus+"state", "1", "1")
	b.reads(gbus+"state", "1")
	equal(t, "the count", b.State()[gbus+"state"], "2")
	b.write(gbus+"state", "0")
	b.reads(gbus+"rate", "468000000")
	b.write(gbus+"state", "0")
	b.reads(gbus+"state", "0")
	equal(t, "the change", cmp.Diff(before, b.State()), "")
	b.wantFaults(0)
	b.write(gbus+"state", "0")
	b.wantFaults(1)
}

func TestOverrideClampsAndIgnoresThrottling(t *testing.T) {
	b := boot(t, "tk1")
	b.reads("/sys/kernel/debug/clock/gbus/possible_rates",
		"72000 108000 180000 252000 324000 396000 468000 540000 612000 648000 684000 708000 756000 804000 852000 (kHz)")
	b.Throttle(252e6, 0)
	b.write(gbus+"rate", "2000000000")
	b.write(gbus+"state", "1")
	equal(t, "the clock", b.GPUClock(), 852e6)
}

func TestOldDevfreqRefusesCrossedLimits(t *testing.T) {
	b := boot(t, "nano-jp4")
	b.write(nanoGPU+"max_freq", "307200000")
	b.refuses(nanoGPU+"min_freq", "384000000", syscall.EINVAL)
	b.write(nanoGPU+"min_freq", "307200000")
	b.refuses(nanoGPU+"max_freq", "230400000", syscall.EINVAL)
	b.reads(nanoGPU+"cur_freq", "307200000")
	b.write(nanoGPU+"max_freq", "2000000000")
	b.write(nanoGPU+"min_freq", "1")
	b.reads(nanoGPU+"max_freq", "921600000")
	b.reads(nanoGPU+"min_freq", "76800000")
	b.wantFaults(0)
}

func TestNewDevfreqLetsMaxWin(t *testing.T) {
	b := boot(t, "orin-nano-jp6")
	b.write(orinGPU+"min_freq", "918000000")
	b.reads(orinGPU+"min_freq", "612000000")
	equal(t, "the clock", b.GPUClock(), 612e6)
	b.wantFaults(0)
	b.write(orinGPU+"max_freq", "0")
	b.reads(orinGPU+"max_freq", "1020000000")
	equal(t, "the clock", b.GPUClock(), 918e6)
	b.wantFaults(1) // above the power mode
}

func TestOffTableLimitRoundsUpPastMax(t *testing.T) {
	b := boot(t, "tx2-jp4")
	b.write(tx2GPU+"max_freq", "900000000")
	b.write(tx2GPU+"min_freq", "900000000")
	b.reads(tx2GPU+"max_freq", "900000000")
	b.reads(tx2GPU+"cur_freq", "930750000")
	b.wantFaults(2)
}

func TestThrottlingShowsInLimitsButIsNoSetting(t *testing.T) {
	b := boot(t, "orin-nano-jp7")
	b.JetsonClocks()
	before := b.State()
	b.Throttle(510e6, 960e6)
	b.reads(orinGPU+"min_freq", "510000000")
	b.reads(orinGPU+"max_freq", "510000000")
	b.reads(cpu0+"scaling_max_freq", "960000")
	b.reads(cpu0+"scaling_cur_freq", "1728000")
	b.reads(cpu0+"cpuinfo_cur_freq", "960000")
	b.reads(thermal+"cooling_device2/cur_state", "5")
	equal(t, "the change", cmp.Diff(before, b.State()), "")
	b.Throttle(0, 0)
	b.reads(orinGPU+"cur_freq", "1020000000")
	b.reads(thermal+"cooling_device2/cur_state", "0")

	old := boot(t, "nano-jp4")
	old.JetsonClocks()
	old.Throttle(400e6, 0)
	old.reads(nanoGPU+"max_freq", "921600000")
	old.reads(nanoGPU+"cur_freq", "384000000")
}

func TestStuckGPUShowsOnlyInItsClock(t *testing.T) {
	b := boot(t, "orin-nano-jp6")
	b.StickGPU(408e6)
	b.write(orinGPU+"min_freq", "612000000")
	b.reads(orinGPU+"min_freq", "612000000")
	b.reads(orinGPU+"cur_freq", "408000000")
}

func TestGatingAndScaling(t *testing.T) {
	b := boot(t, "nano-jp4")
	device := nanoGPU + "device/"
	b.refuses(device+"elpg_enable", "0", syscall.EINVAL)
	b.write(device+"railgate_delay", "600")
	b.write(device+"railgate_enable", "0")
	b.write(device+"railgate_delay", "700")
	b.reads(device+"railgate_delay", "600")
	b.write(device+"enable_3d_scaling", "0")
	equal(t, "the clock", b.GPUClock(), 921.6e6)
	b.write(nanoGPU+"governor", "userspace")
	b.readFails(device+"enable_3d_scaling", syscall.ENOENT)
}

func TestCPULimitsApplyLateOnNewKernels(t *testing.T) {
	b := boot(t, "orin-nano-jp6")
	b.write(cpu0+"scaling_min_freq", "1728000")
	b.reads(cpus+"cpu3/cpufreq/scaling_min_freq", "729600", "729600", "1497600")
	b.reads(cpus+"cpu4/cpufreq/scaling_min_freq", "729600")

	old := boot(t, "tk1")
	old.write(cpu0+"scaling_max_freq", "1092000")
	old.reads(cpu0+"scaling_max_freq", "1092000")
	old.refuses(cpu0+"scaling_min_freq", "1224000", syscall.EINVAL)
}

func TestOfflineCores(t *testing.T) {
	b := boot(t, "tx2-jp4")
	b.refuses(cpus+"cpu1/cpufreq/scaling_governor", "performance", syscall.EINVAL)
	b.write(cpus+"cpu2/online", "1")
	b.write(cpus+"cpu1/cpufreq/scaling_governor", "performance")
	b.reads(cpus+"cpu1/cpufreq/affected_cpus", "2")
	b.reads(cpus+"cpu1/cpufreq/scaling_cur_freq", "2035200")

	boot(t, "tk1").readFails(cpus+"cpu3/cpufreq/scaling_governor", syscall.ENOENT)

	recent := boot(t, "orin-nano-jp7")
	recent.SetPowerMode(3)
	recent.readFails(cpus+"cpu4/cpufreq/scaling_governor", syscall.EBUSY)
}

func TestNanoMemoryOverride(t *testing.T) {
	b := boot(t, "nano-jp4")
	b.write(nanoEMC+"clk_state", "1", "1", "0")
	b.write(nanoEMC+"clk_update_rate", "1000000000")
	b.reads(nanoEMC+"clk_rate", "1600000000")
	b.reads(nanoEMC+"clk_update_rate", "1")
	b.write(nanoEMC+"clk_state", "0")
	equal(t, "the clock", b.MemoryClock(), 204e6)
}

func TestMemoryLockComesBeforeItsRate(t *testing.T) {
	b := boot(t, "tx2-jp4")
	before := b.State()
	b.write(bpmpEMC+"rate", "1600000000")
	b.write(bpmpEMC+"mrq_rate_locked", "1")
	b.reads(bpmpEMC+"rate", "204000000")
	b.write(bpmpEMC+"rate", "1600000000")
	equal(t, "the clock", b.MemoryClock(), 1600e6)
	b.wantFaults(0)
	b.write(bpmpEMC+"rate", "1866000000")
	b.wantFaults(1) // above the power mode
	b.write(bpmpEMC+"mrq_rate_locked", "0")
	equal(t, "the change", cmp.Diff(before, b.State()), "")
}

func TestJetPack6LockNeedsTheHalt(t *testing.T) {
	b := boot(t, "orin-nano-jp6")
	b.reads(clockCap, "2133000000")
	b.write(bpmpEMC+"mrq_rate_locked", "1")
	b.write(bpmpEMC+"rate", "665600000")
	b.reads(bpmpEMC+"rate", "665600000")
	equal(t, "the clock", b.MemoryClock(), 204e6)
	b.wantFaults(1)
	b.write(halt, "1")
	b.write(bpmpEMC+"rate", "665600000")
	equal(t, "the clock", b.MemoryClock(), 665.6e6)
	b.reads(clockCap, "665600000")
	b.write(bpmpEMC+"mrq_rate_locked", "0")
	b.reads(clockCap, "2133000000")
}

func TestJetPack7MemoryIsDevfreq(t *testing.T) {
	b := boot(t, "orin-nano-jp7")
	b.reads(bwmgr+"available_frequencies", "204000000 665600000 2133000000 3199000000")
	b.write(bwmgr+"min_freq", "2133000000")
	equal(t, "the clock", b.MemoryClock(), 2133e6)
}

func TestAGPUOnTheCPUsRailCannotBeGated(t *testing.T) {
	const gating = "/sys/devices/platform/gpu.0/railgate_enable"
	for _, name := range []string{"xavier-nx-jp5", "orin-nano-jp6", "orin-nano-jp7"} {
		b := boot(t, name)
		b.reads(gating, "0")
		b.write(gating, "0")
		b.refuses(gating, "1", syscall.EINVAL)
	}
}

func TestAColdGPUHasNoDevfreqUntilItPowersUp(t *testing.T) {
	const device = "/sys/devices/platform/gpu.0/"
	b := boot(t, "orin-nano-jp6")
	b.ColdGPU()
	b.write(device+"railgate_enable", "0")
	b.readFails(orinGPU+"min_freq", syscall.ENOENT)
	b.write(device+"power/control", "on")
	b.reads(orinGPU+"min_freq", "306000000")
}

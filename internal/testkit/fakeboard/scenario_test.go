package fakeboard_test

import (
	"fmt"
	"slices"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"

	"jetlag/internal/testkit/fakeboard"
)

func TestPowerModeSetsCoresAndCaps(t *testing.T) {
	b := boot(t, "tx2-jp4")
	equal(t, "the modes", fmt.Sprint(b.PowerModes()), "[0 1 3]")
	b.SetPowerMode(0)
	b.reads(cpus+"online", "0-5")
	b.reads(tx2GPU+"max_freq", "1300500000")
	b.SetPowerMode(1)
	b.reads(status, "pmode:0001 fmode:fanNull")
	b.reads(cpus+"online", "0,3-5")
	b.reads(tx2GPU+"max_freq", "854250000")
	b.reads("/sys/kernel/nvpmodel_emc_cap/emc_iso_cap", "1331200000")
	b.write(tx2GPU+"max_freq", "854250000")
	b.wantFaults(0)
	b.write(tx2GPU+"max_freq", "930750000")
	b.wantFaults(1)
}

func TestRebootUndoesSettingsAndKeepsThePowerMode(t *testing.T) {
	eachBoard(t, func(t *testing.T, b board, _ string) {
		fresh := b.State()
		id := b.read(bootID)
		b.JetsonClocks()
		if cmp.Equal(fresh, b.State()) {
			t.Error("jetson_clocks changes nothing")
		}
		b.Reboot()
		equal(t, "the change", cmp.Diff(fresh, b.State()), "")
		if b.read(bootID) == id {
			t.Error("the boot id is the same")
		}
		for _, mode := range b.PowerModes() {
			b.SetPowerMode(mode)
			b.Reboot()
			equal(t, "the status", b.read(status)[:10], fmt.Sprintf("pmode:%04d", mode))
		}
	})
}

func TestHooksSeeWritesAndMayUseTheBoard(t *testing.T) {
	b := boot(t, "tk1")
	var clocks []int64
	b.OnChange(func() { clocks = append(clocks, b.GPUClock()) })
	b.OnWrite(func(w fakeboard.Write, _ int) error {
		if w.Text == "0" && b.read(w.Path) == "1" {
			return syscall.EIO
		}
		return nil
	})
	b.write(gbus+"state", "1")
	b.refuses(gbus+"state", "0", syscall.EIO)
	b.StickGPU(180e6)
	equal(t, "the clock at each change", fmt.Sprint(clocks), "[852000000 180000000]")
	want := []fakeboard.Write{{Path: gbus + "state", Text: "1"}, {Path: gbus + "state", Text: "0", Err: syscall.EIO}}
	equal(t, "the difference in writes", cmp.Diff(want, b.Writes()), "")
}

func TestPanickingHookLeavesTheBoardUsable(t *testing.T) {
	b := boot(t, "tk1")
	b.OnWrite(func(fakeboard.Write, int) error { panic("killed") })
	defer func() {
		equal(t, "the panic", recover(), "killed")
		b.reads(gbus+"state", "0")
	}()
	b.write(gbus+"state", "1")
}

func TestDenyIsAUserWithoutRoot(t *testing.T) {
	b := boot(t, "orin-nano-jp6")
	b.Deny()
	b.reads(orinGPU+"min_freq", "306000000")
	b.refuses(orinGPU+"min_freq", "408000000", syscall.EACCES)
	wantError(t, b.Writable(orinGPU+"min_freq"), syscall.EACCES)
	b.readFails(bpmpEMC+"rate", syscall.EACCES)
	b.readFails(bpmpEMC+"absent", syscall.EACCES)
	b.readFails(cpu0+"cpuinfo_cur_freq", syscall.EACCES)
	_, err := b.List("/sys/kernel/debug")
	wantError(t, err, syscall.EACCES)
}

func TestHangBlocksOneFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := boot(t, "tk1")
		release := b.Hang(thermal + "thermal_zone0/temp")
		got := make(chan string, 1)
		go func() {
			text, _ := b.Read("/sys/devices/virtual/thermal/thermal_zone0/temp")
			got <- text
		}()
		synctest.Wait()
		equal(t, "the number of answers", len(got), 0)
		b.SetTemperature(50)
		b.reads(thermal+"thermal_zone1/temp", "50000")
		release()
		equal(t, "the late answer", <-got, "50000\n")
	})
}

func TestSetAndRemoveChangeOneBoard(t *testing.T) {
	b := boot(t, "nano-jp4")
	b.Set(nanoGPU+"cur_freq", "nonsense")
	b.reads(nanoGPU+"cur_freq", "nonsense")
	b.refuses(nanoGPU+"cur_freq", "1", syscall.EACCES)
	b.Set(nanoGPU+"new/knob", "1\n")
	b.write(nanoGPU+"new/knob", "2")
	b.reads("/sys/devices/gpu.0/devfreq/57000000.gpu/new/knob", "2")
	b.Remove("/sys/devices/gpu.0/devfreq")
	b.readFails(nanoGPU+"min_freq", syscall.ENOENT)
	if names, _ := b.List("/sys/devices/gpu.0"); slices.Contains(names, "devfreq") || !slices.Contains(names, "load") {
		t.Errorf("the device holds %q", names)
	}
	boot(t, "nano-jp4").reads(nanoGPU+"cur_freq", "76800000")
}

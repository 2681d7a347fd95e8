package test

import (
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

const (
	persistFile = "/var/lib/jetlag/persist.json"
	enabledUnit = "/etc/systemd/system/multi-user.target.wants/jetlag-clocks.service"
)

// endBoot sends jetlag's detached processes a signal, as a shutdown or a power cut would, and boots the board again.
func (o *owner) endBoot(signal syscall.Signal) {
	o.t.Helper()
	eventually(o.t, "the boot to end", func() bool {
		left := append(o.processesNamed("clock-trial"), o.companions()...)
		for _, pid := range left {
			_ = syscall.Kill(pid, signal)
		}
		return len(left) == 0
	})
	o.Reboot()
}

// startUnit runs the command of the unit that is enabled.
func (o *owner) startUnit() *process {
	o.t.Helper()
	return o.do(regexp.MustCompile(`ExecStart=/usr/bin/jetlag (.*)`).FindStringSubmatch(o.fileHolds(enabledUnit))[1])
}

func TestAPersistedProfileOutlastsCleanBootsOnly(t *testing.T) {
	t.Parallel()
	o := withBoard(newUser(t), "orin-nano-jp7")
	o.do("clocks apply mode:15W --gpu max --persist").exits(0, "now and at each boot")
	if !strings.Contains(o.fileHolds(enabledUnit), "After=nvpmodel.service") {
		t.Error("the unit does not wait for nvpmodel")
	}
	o.endBoot(syscall.SIGTERM)
	o.do("clocks show").exits(0, "NOT APPLIED in this boot: jetlag-clocks.service has not run")
	o.startUnit().exits(0, "Applied mode:15W+gpu=max")
	o.startUnit().exits(0, "in this boot already")

	// Once the trial is over, a power cut is not held against the profile.
	o.set(persistFile, regexp.MustCompile(`(_ns": )\d+`).ReplaceAllString(o.fileHolds(persistFile), "${1}1"))
	eventually(t, "the trial to end", func() bool { return len(o.processesNamed("clock-trial")) == 0 })
	o.endBoot(syscall.SIGKILL)
	o.startUnit().exits(0, "Applied")
	if o.GPUClock() != 1020e6 {
		t.Errorf("the GPU runs at %d", o.GPUClock())
	}

	o.endBoot(syscall.SIGKILL)
	o.startUnit().exits(0, "Not applying", "ended uncleanly")
	o.isAsItBegan()
	o.do("clocks restore").exits(0, "No profile is applied at boot any more")
	o.hasNothingPersisted()
}

func (o *owner) hasNothingPersisted() {
	o.t.Helper()
	for _, path := range []string{persistFile, enabledUnit, "/etc/systemd/system/jetlag-clocks.service"} {
		if _, err := os.Lstat(o.root + path); err == nil {
			o.t.Errorf("%s is left", path)
		}
	}
}

func TestAPersistedOverrideHasItsGuardAfterABoot(t *testing.T) {
	t.Parallel()
	o := withBoard(newUser(t), "tk1")
	o.do("clocks apply gpu-max --persist").exits(0)
	o.endBoot(syscall.SIGTERM)
	o.startUnit().exits(0)
	if o.GPUClock() != 852e6 {
		t.Errorf("the GPU runs at %d", o.GPUClock())
	}
	o.SetTemperature(86)
	o.awaitRelease()
	o.do("clocks restore").exits(0)
	o.awaitRestored()
}

func TestDoctorAcceptsAChosenProfileAndTellsOfAWithheldOne(t *testing.T) {
	t.Parallel()
	o := withPlainBoard(withFakeGPU(t), "orin-nano-jp7")
	o.do("clocks apply --gpu 306MHz").exits(0)
	o.doctor([]int{12, noAgent}, "NOTE 12")
	o.do("clocks apply --gpu 306MHz --persist").exits(0)
	o.doctor([]int{noAgent}, "profile gpu=306MHz")

	o.set("/proc/sys/kernel/random/boot_id", "after a power cut")
	o.set("/sys/class/devfreq/17000000.gpu/max_freq", "1020000000")
	o.doctor([]int{17, noAgent}, "gpu=306MHz is no longer applied")
	o.do("clocks restore").exits(0)
}

// profileOf returns the name of the profile in a command's summary.
func profileOf(p *process) string {
	return decode[struct {
		Manifest struct{ Profile struct{ Name string } }
	}](p).Manifest.Profile.Name
}

func TestRunsNameTheProfileInForce(t *testing.T) {
	t.Parallel()
	o := withPlainBoard(newUser(t), "orin-nano-jp7")
	agent := o.agent("")
	first := o.awaitStatus("a run", func(agentStatus) bool { return true }).Run
	o.do("clocks apply no-idle").exits(0)
	next := o.awaitStatus("the agent's next run", func(s agentStatus) bool { return s.Run != first }).Run
	if got := profileOf(o.start("report --json", o.fetch("agent", next)).exits(0)); got != "no-idle" {
		t.Errorf("the agent's run is under %q", got)
	}
	agent.stop()
	for flags, want := range map[string]string{"": "no-idle", "--profile gpu-max": "no-idle+gpu-max"} {
		if got := profileOf(o.do("run --json --force --out r --frames 3" + lightLoad + flags).exits(0)); got != want {
			t.Errorf("with %q, the run is under %q, want %q", flags, got, want)
		}
	}
	o.do("clocks restore").exits(0)
}

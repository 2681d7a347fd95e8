package test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"jetlag/internal/testkit/fakeboard"
)

const (
	quiet = " --backend cpu --rate 10 --warmup 0 "
	gbus  = "/sys/kernel/debug/clock/override.gbus/"
)

func TestTheTK1sOverride(t *testing.T) {
	t.Parallel()
	o := withBoard(newUser(t), "tk1")
	o.do("clocks apply max").exits(0)
	o.do("clocks apply max").exits(0)
	o.do("clocks show").exits(0, "has applied max", "gpu 852MHz 852MHz")
	eventually(t, "one guard to be left", func() bool { return len(o.guards()) == 1 })
	o.do("clocks restore").exits(0)
	var writes []string
	for _, w := range o.Writes() {
		if file, ok := strings.CutPrefix(w.Path, gbus); ok {
			writes = append(writes, file+"="+strings.TrimSpace(w.Text))
		}
	}
	if want := []string{"rate=852000000", "state=1", "rate=852000000", "state=0"}; !slices.Equal(writes, want) {
		t.Errorf("got %v, want %v", writes, want)
	}
	o.comesBack()
}

func TestAPlainFolderIsABoard(t *testing.T) {
	t.Parallel()
	o := withFolder(newUser(t), map[string]string{
		gbus + "rate": "72000000", gbus + "state": "0", gbus + "../gbus/possible_rates": "72000 108000 804000 852000 (kHz)",
		gbus + "../override.emc/rate": "204000000", gbus + "../override.emc/state": "0",
	})
	o.do("clocks apply max").exits(0, "nothing will release it", "emc is left as it is", "no CPU clock")
	o.do("clocks apply max").exits(0)
	if o.fileHolds(gbus+"rate") != "852000000" || o.fileHolds(gbus+"state") != "1" {
		t.Errorf("rate %s, state %s", o.fileHolds(gbus+"rate"), o.fileHolds(gbus+"state"))
	}
	o.do("clocks restore").exits(0)
	if o.fileHolds(gbus+"state") != "0" || len(must(os.ReadDir(o.root))) != 1 {
		t.Errorf("state %s, with %v", o.fileHolds(gbus+"state"), must(os.ReadDir(o.root)))
	}
}

func TestAPlainNanoWithNoTable(t *testing.T) {
	t.Parallel()
	const emc, hwmon = "/sys/kernel/debug/clk/override.emc/", "/sys/class/hwmon/hwmon0/"
	o := withFolder(newUser(t), map[string]string{
		emc + "clk_state": "0", emc + "clk_update_rate": "0", emc + "clk_rate": "204000000", "/sys/kernel/nvpmodel_emc_cap/emc_iso_cap": "1600000000",
		hwmon + "name": "soctherm_oc", hwmon + "oc1_event_cnt": "123456",
	})
	o.do("clocks show").exits(0, "emc released 204MHz 1600MHz", "123456 count")
	o.do("clocks apply --emc max").exits(0, "runs at 204MHz")
	if o.fileHolds(emc+"clk_update_rate") != "1600000000" {
		t.Errorf("asked for %s", o.fileHolds(emc+"clk_update_rate"))
	}
	o.do("clocks restore").exits(0)
}

func TestTheGuardHoldsNoneOfTheShellsFiles(t *testing.T) {
	t.Parallel()
	o := withBoard(newUser(t), "tk1")
	o.command("sh", append([]string{"-c", `exec "$@" 7>held`, "sh", binary}, o.args("clocks apply gpu-max")...)...).start().exits(0)
	for _, fd := range must(filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", o.guards()[0]))) {
		if file, _ := os.Readlink(fd); file == o.path("held") {
			t.Errorf("%s is the shell's", fd)
		}
	}
	o.do("clocks restore").exits(0)
}

func TestTheGuardOutlivesTheJournal(t *testing.T) {
	t.Parallel()
	o := withBoard(newUser(t), "tk1")
	o.do("clocks apply gpu-max").exits(0)
	_ = os.RemoveAll(o.path("state"))
	o.do("clocks show").exits(0, "cannot tell what it has changed", "is not here")
	o.SetTemperature(85)
	o.awaitRelease()
}

func TestADeadGuardIsNoticed(t *testing.T) {
	t.Parallel()
	o := withBoard(newUser(t), "tk1")
	o.do("clocks apply gpu-max").exits(0)
	if shown := o.do("clocks show").exits(0).stdout.String(); strings.Contains(shown, "UNGUARDED") {
		t.Error(shown)
	}
	_ = syscall.Kill(o.guards()[0], syscall.SIGKILL)
	eventually(t, "the warning", func() bool { return strings.Contains(o.do("clocks show").exits(0).stdout.String(), "UNGUARDED") })
	o.do("clocks restore").exits(0)

	sweep := o.do(endless)
	o.awaitRounds(1)
	first := o.guards()[0]
	_ = syscall.Kill(first, syscall.SIGKILL)
	eventually(t, "a new guard", func() bool { return slices.ContainsFunc(o.guards(), func(pid int) bool { return pid != first }) })
	o.awaitRounds(decode[sweepSummary](o.start("report --json r").exits(0)).Rounds + 2)
	sweep.signalGroup(syscall.SIGKILL)
	_ = sweep.Wait()
	o.comesBack()
}

func TestTheGuardReleasesAHotOverride(t *testing.T) {
	t.Parallel()
	o := withBoard(newUser(t), "tk1")
	o.do("clocks apply gpu-max").exits(0)
	o.SetTemperature(85) // the trip is at 89
	o.awaitRelease()
	o.awaitNoGuard()
	if s := o.do("run --frames 5 --profile no-idle --json --out /dev/null" + quiet).exits(0).summary(); len(s.Throttled) > 0 {
		t.Errorf("a release before the run counts as %v", s.Throttled)
	}
	o.do("clocks show").exits(0, "RELEASED", "85.0 C")
	o.do("clocks apply gpu-max").exits(2, "too hot")
	o.do("clocks restore").exits(0)
	o.isAsItBegan()

	o.SetTemperature(50)
	run := o.do("run --for 1h --json --gpu 852MHz --out r" + quiet)
	o.awaitFrames()
	o.SetTemperature(85)
	o.awaitRelease()
	eventually(t, "the guard to say so", func() bool { return strings.Contains(o.do("clocks show").exits(0).stdout.String(), "RELEASED") })
	run.signalGroup(syscall.SIGINT)
	if s := run.exits(0).summary(); !strings.Contains(fmt.Sprint(s.Throttled), "override was released") || *s.Clocks["gpu"].Reached {
		t.Errorf("%v, %+v", s.Throttled, s.Clocks)
	}
	o.comesBack()
}

func TestAGuardThatCannotGoOnReleases(t *testing.T) {
	t.Parallel()
	o := withBoard(newUser(t), "tk1")
	o.do("clocks apply gpu-max").exits(0)
	_ = syscall.Kill(o.guards()[0], syscall.SIGTERM)
	o.awaitRelease()

	o.do("clocks apply gpu-max").exits(0)
	for zone := range 6 {
		o.Set(fmt.Sprintf("/sys/class/thermal/thermal_zone%d/temp", zone), "-256000\n")
	}
	o.awaitRelease()
	o.do("clocks restore").exits(0)
	o.comesBack()
}

func TestARunRestoresHoweverItEnds(t *testing.T) {
	t.Parallel()
	o := withBoard(newUser(t), "orin-nano-jp6")
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL} {
		run := o.do("run --for 1h --profile max --out r" + quiet)
		o.awaitFrames()
		if o.GPUClock() != 612e6 {
			t.Errorf("the GPU is at %d", o.GPUClock())
		}
		run.signalGroup(signal)
		if signal != syscall.SIGKILL {
			run.exits(0, "profile max", "gpu 612 MHz")
			o.isAsItBegan()
		}
		_ = run.Wait()
		o.comesBack()
		_ = os.Remove(o.path("r"))
	}

	run := o.command(binary, o.args("run --for 1h --profile max --out r"+quiet)...)
	run.Stdout = nil
	run.Stderr = nil
	run.SysProcAttr = nil
	terminal := must(pty.Start(run.Cmd))
	o.awaitFrames()
	o.do("clocks apply min").exits(2, "another jetlag")
	o.start("clocks restore --state-dir other --sysroot", o.root).exits(2, "another jetlag")
	_ = terminal.Close()
	_ = run.Wait()
	o.comesBack()

	o.do("run --profile max --out /nonexistent/r" + quiet).exits(2)
	o.comesBack()
}

func TestTheNextJetlagRestoresIfTheGuardDiedToo(t *testing.T) {
	t.Parallel()
	o := withBoard(newUser(t), "xavier-nx-jp5")
	run := o.do("run --for 1h --profile max --out r" + quiet)
	o.awaitFrames()
	_ = syscall.Kill(o.guards()[0], syscall.SIGKILL)
	run.signalGroup(syscall.SIGKILL)
	_ = run.Wait()
	o.do("clocks show").exits(0, "was killed")
	o.do("run --frames 5 --profile min --out r2"+quiet).exits(0, "restored first")
	o.comesBack()
}

func TestAKillAtEachWriteIsUndone(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"tk1", "orin-nano-jp6"} {
		o := withBoard(newUser(t), name)
		for at, killed := int64(1), true; killed; at++ {
			var writes atomic.Int64
			o.OnWrite(func(_ fakeboard.Write, pid int) error {
				if writes.Add(1) == at {
					return syscall.Kill(pid, syscall.SIGKILL)
				}
				return nil
			})
			apply := o.do("clocks apply --gpu max --emc max --cpu-clock min")
			killed = apply.Wait() != nil
			if !killed {
				o.OnWrite(nil)
				o.do("clocks restore").exits(0)
			}
			o.comesBack()
			if !killed && at < 7 {
				t.Errorf("%s: only %d writes", name, at-1)
			}
		}
	}
}

func TestRestoreOwnsUpToAnOfflineCluster(t *testing.T) {
	t.Parallel()
	o := withBoard(newUser(t), "orin-nano-jp6")
	o.do("clocks apply --cpu-clock max").exits(0)
	o.SetPowerMode(3)
	o.do("clocks restore").exits(0, "cpu4 is offline")
	o.do("clocks restore").exits(0, "cpu4 is offline", "cannot be restored now.")
}

func TestClocksRefusals(t *testing.T) {
	t.Parallel()
	o := withBoard(newUser(t), "orin-nano-jp6")
	o.write("bad.toml", "gpu = 612MHz\n")
	for line, want := range map[string]string{
		"clocks apply":                              "give a profile or a clock",
		"clocks apply fast":                         "choose from current, max",
		"clocks apply bad.toml":                     "bad.toml: line 1",
		"clocks apply --gpu 600MHz":                 "510MHz and 612MHz",
		"clocks apply --gpu 306MHz,612MHz":          "jetlag sweep takes several",
		"clocks aply max":                           "unknown command",
		"run --gpu 1020MHz":                         "power mode 15W caps it",
		"run --telemetry 1ms":                       "at least 10ms",
		"sweep --gpu all --emc 3199":                "emc may run at up to 2133MHz",
		"sweep --profiles max,max":                  "two profiles are named max",
		"sweep --profiles max,":                     "an item is empty",
		"sweep --save bad.toml":                     "bad.toml exists",
		"sweep --period 0":                          "real frame rate",
		"sweep --work empty --backend cpu":          "the CPU has nothing like it",
		"sweep --gpu all --emc all --cpu-clock all": "more than 200",
	} {
		o.do(line).exits(2, want)
	}
	o.start("clocks show --sysroot nowhere").exits(2, "no folder sys")
	o.Deny()
	for _, line := range []string{"clocks apply max", "run --profile gpu-max", "sweep --gpu all"} {
		o.do(line).exits(2, "sudo")
	}
	o.do("clocks show").exits(0, "debugfs needs root")
	o.do("run --profile current --frames 5 --out /dev/null" + quiet).exits(0)
	o.comesBack()
	if len(must(filepath.Glob(o.path("*.jetlag")))) > 0 {
		t.Error("a refused command left a run file")
	}
}

func TestTelemetryIsInTheRunFile(t *testing.T) {
	t.Parallel()
	o := withBoard(newUser(t), "orin-nano-jp6")
	o.SetTemperature(61.5)
	o.Throttle(408e6, 0)
	o.Hang("/sys/class/thermal/thermal_zone0/temp")
	o.do("run --for 2500ms --out r"+quiet).exits(0, "Orin Nano", "power mode 15W", "THROTTLED", "up to 61.5 C")
	s := o.report("r")
	// The power is that of the fake's model at its floors, and zone 0 is the CPU's.
	for name, want := range map[string]float64{"temp.gpu": 61.5, "gpu.clock": 306, "gpu.limit": 408, "power.total": 4.76, "fan.rpm": 1650} {
		if got := s.Telemetry[name]; got.Count == 0 || got.Min != want || got.Max != want {
			t.Errorf("%s: got %+v, want %v", name, got, want)
		}
	}
	for name, known := range map[string]bool{"temp.cpu": false, "temp.cv0": false, "gpu.load": false, "host.memory_available": true, "host.cpu": true} {
		if _, ok := s.Telemetry[name]; ok != known {
			t.Errorf("%s: known is %v", name, ok)
		}
	}
	if o.Disturbances() > 0 || !s.Complete {
		t.Errorf("%d disturbing reads, problems %v", o.Disturbances(), s.Problems)
	}
	if s := o.do("run --frames 50 --telemetry 0 --json --out /dev/null" + quiet).exits(0).summary(); len(s.Telemetry) > 0 {
		t.Errorf("got %v", s.Telemetry)
	}
}

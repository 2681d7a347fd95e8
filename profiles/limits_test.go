package profiles_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"jetlag/internal/testkit/fakeboard"
	"jetlag/profiles"
	"jetlag/tegra"
)

const (
	orinGPU = "/sys/class/devfreq/17000000.gpu/"
	cpus    = "/sys/devices/system/cpu/"
)

func (b *bench) holds(file, want string) {
	b.t.Helper()
	if got := strings.TrimSpace(must(b.Read(file))); got != want {
		b.t.Errorf("%s holds %s, want %s", file, got, want)
	}
}

// byHand writes as the board's owner would.
func (b *bench) byHand(file, text string) {
	b.t.Helper()
	if err := b.Write(file, text); err != nil {
		b.t.Fatal(err)
	}
}

func TestMaxKeepsLimitsThatTheOwnerHasRaised(t *testing.T) {
	t.Parallel()
	for limit, runsAt := range map[string]int64{"918000000": 918e6, "950000000": 1020e6} {
		b := newBench(t, "orin-nano-jp6")
		b.byHand(orinGPU+"max_freq", limit)
		b.byHand(cpus+"cpu0/cpufreq/scaling_max_freq", "1728000")
		b.byHand("/sys/kernel/nvpmodel_clk_cap/emc", "3199000000")
		b.SetTemperature(50) // This lets the CPU's limit take effect.
		b.began = b.State()
		must(b.keep(builtin("min")))
		wantText(t, must(b.keep(builtin("max"))).Notes, "raised its limit")
		if b.GPUClock() != runsAt || b.MemoryClock() != 3199e6 {
			t.Errorf("under a limit of %s, the GPU runs at %d and the memory at %d",
				limit, b.GPUClock(), b.MemoryClock())
		}
		b.holds(orinGPU+"max_freq", limit)
		b.holds(cpus+"cpu0/cpufreq/scaling_min_freq", "1728000")
		must(b.Restore())
		b.isAsItBegan()
	}
}

func TestMaxKeepsALimitThatWasRaisedAfterAProfile(t *testing.T) {
	t.Parallel()
	b := newBench(t, "orin-nano-jp6")
	must(b.keep(builtin("gpu-max")))
	b.byHand(orinGPU+"max_freq", "918000000")
	must(b.keep(builtin("gpu-max")))
	b.holds(orinGPU+"min_freq", "918000000")
}

func TestAColdGPUIsWokenThroughTheJournal(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]int64{"orin-nano-jp6": 612e6, "orin-agx-jp5": 624.75e6} {
		b := newBench(t, name)
		b.ColdGPU()
		wantText(t, must(b.Plan(builtin("gpu-max"))).Notes, "wakes it")
		b.OnWrite(func(w fakeboard.Write, _ int) error {
			journals := must(filepath.Glob(b.StateDir + "/*.json"))
			journal := string(must(os.ReadFile(journals[0])))
			if strings.HasSuffix(w.Path, "control") && !strings.Contains(journal, "gpu.power") {
				t.Errorf("no journal before %v", w)
			}
			return nil
		})
		plan := must(b.keep(builtin("gpu-max")))
		if b.GPUClock() != want || len(plan.Notes) > 0 || len(must(b.Status()).Restore) != 1 {
			t.Errorf("%s: the GPU runs at %d after %+v", name, b.GPUClock(), plan)
		}
		must(b.Restore())
		b.isAsItBegan(name)
	}
}

func TestAGPUThatIsOnlyWokenHasItsSteps(t *testing.T) {
	t.Parallel()
	b := newBench(t, "orin-nano-jp6")
	b.ColdGPU()
	if err := b.WakeGPU(); err != nil {
		t.Fatal(err)
	}
	if steps := must(b.Steps("gpu")); len(steps) != 4 {
		t.Errorf("the GPU has the steps %v", steps)
	}
	b.isAsItBegan()
}

func TestMaxLocksTheMemoryOfAThorThatHasNoDevfreqForIt(t *testing.T) {
	t.Parallel()
	const lock = "/sys/kernel/debug/bpmp/debug/clk/emc/"
	b := newBench(t, "thor-jp7")
	b.Remove("/sys/class/devfreq/bwmgr")
	for file, text := range map[string]string{"mrq_rate_locked": "0", "rate": "665600000", "max_rate": "4266000000"} {
		b.Set(lock+file, text)
	}
	plan := must(b.Plan(builtin("max")))
	memory := plan.Changes[slices.IndexFunc(plan.Changes, func(c profiles.Change) bool { return c.Knob.Name == "emc" })]
	want := []tegra.Write{{Path: lock + "mrq_rate_locked", Text: "1"}, {Path: lock + "rate", Text: "4266000000"}}
	if got := must(memory.Knob.Writes(memory.To)); !slices.Equal(got, want) {
		t.Errorf("max writes %v", got)
	}
}

func TestAKillWhileTheGPUIsWokenIsUndone(t *testing.T) {
	t.Parallel()
	b := newBench(t, "orin-nano-jp6")
	b.ColdGPU()
	b.command(&faulty{Files: b.Files, fault: killAfter, at: 2}, func(c profiles.Controller) {
		must(must(c.Begin()).Apply(builtin("max")))
	})
	b.holds("/sys/devices/platform/gpu.0/power/control", "on")
	must(b.Recover())
	b.isAsItBegan()
}

func TestAGPUThatDoesNotWakeIsAnError(t *testing.T) {
	t.Parallel()
	b := newBench(t, "orin-nano-jp6")
	b.Remove("/sys/class/devfreq/17000000.gpu")
	_, err := b.keep(builtin("gpu-max"))
	wantText(t, err, "did not power up", "run any CUDA program")
	b.isAsItBegan()
}

func TestAModesProfileHasTheLimitsThatNvpmodelSets(t *testing.T) {
	t.Parallel()
	applied := 0
	for _, name := range fakeboard.Names() {
		for _, present := range fakeboard.New(t, name).PowerModes() {
			b := newBench(t, name)
			b.SetPowerMode(present)
			b.began = b.State()
			for _, mode := range b.Controller.Board().PowerModes() {
				plan, err := b.keep(profiles.Profile{Name: "mode", Mode: mode.Name})
				if err != nil {
					wantText(t, err, "may now run at up to")
					continue
				}
				applied++
				want := fakeboard.New(t, name)
				want.SetPowerMode(mode.ID)
				for _, c := range plan.Changes {
					if c.Knob.Name != "gpu" && c.Knob.Name != "cpu0" {
						continue
					}
					for _, file := range c.Knob.Paths() {
						b.holds(file, strings.TrimSpace(must(want.Read(file))))
					}
				}
				if _, err := b.Restore(); err != nil || len(b.Faults()) > 0 {
					t.Errorf("%s in mode %d, as %s: %v, %v", name, present, mode.Name, err, b.Faults())
				}
				b.isAsItBegan(name, present, mode.Name)
			}
		}
	}
	if applied < 40 {
		t.Errorf("only %d modes lay within another", applied)
	}
}

func TestAModesProfileSaysWhatItCannotDo(t *testing.T) {
	t.Parallel()
	b := newBench(t, "orin-nano-jp6")
	b.SetPowerMode(2)
	plan := must(b.keep(parse("power_mode = '7w'\ngpu = '510MHz'")))
	wantText(t, plan.Notes, "also differs in CPU_ONLINE", "emc has no upper limit to set")
	b.holds(cpus+"cpu4/cpufreq/scaling_max_freq", "960000")
	if b.GPUClock() != 510e6 || b.MemoryClock() != 2133e6 || len(b.Faults()) > 0 {
		t.Errorf("GPU %d, memory %d, %v", b.GPUClock(), b.MemoryClock(), b.Faults())
	}
}

func TestAModesProfileLeavesNoEarlierLockOfTheMemory(t *testing.T) {
	t.Parallel()
	b := newBench(t, "orin-nano-jp6")
	b.SetPowerMode(2)
	must(b.keep(parse("power_mode = '15W'")))
	must(b.keep(parse("power_mode = '25W'")))
	if b.MemoryClock() != 3199e6 {
		t.Errorf("the memory runs at %d", b.MemoryClock())
	}
}

func TestAModeIsFoundByNameOrNumber(t *testing.T) {
	root := fakeboard.Plain(t, "orin-nano-jp6")
	for _, name := range []string{"mode:15W", "MODE:15w", "mode:0"} {
		if p := must(profiles.Find(root, name)); p.Name != "mode:15W" || p.IsEmpty() {
			t.Errorf("%s gives %+v", name, p)
		}
	}
	_, err := profiles.Find(root, "mode:")
	wantText(t, err, "unknown power mode", "mode:15W")
}

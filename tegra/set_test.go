package tegra_test

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand"
	"path"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"

	"jetlag/internal/testkit/fakeboard"
	"jetlag/tegra"
)

// A Set that waits for its read-back does so on synctest's simulated clock.

// written returns the writes that an action makes, as "file=text".
func written(fake *fakeboard.Board, action func()) string {
	before := len(fake.Writes())
	action()
	var writes []string
	for _, write := range fake.Writes()[before:] {
		writes = append(writes, path.Base(write.Path)+"="+write.Text)
	}
	return strings.Join(writes, " ")
}

func TestWritesAndTheirOrder(t *testing.T) {
	on := tegra.Setting{Choice: tegra.On}
	off := tegra.Setting{Choice: tegra.Off}
	released := tegra.Setting{}
	type step struct {
		knob string
		to   tegra.Setting
		want string
	}
	for name, steps := range map[string][]step{
		"tk1": {
			{"gpu", released, ""},
			{"gpu", pinned(852e6), "rate=852000000 state=1"},
			{"gpu", pinned(396e6), "rate=396000000"},
			{"gpu", released, "state=0"},
			{"cpu.hotplug", off, "enable=0"},
			{"cpu3.parked", off, "online=1"},
			{"cpu3.parked", off, ""},
		},
		"nano-jp4": {
			{"gpu", pinned(153.6e6), "min_freq=153600000 max_freq=153600000"},
			{"gpu", pinned(921.6e6), "max_freq=921600000 min_freq=921600000"},
			{"gpu", pinned(921.6e6), "min_freq=921600000 max_freq=921600000"},
			{"gpu", tegra.Setting{Max: 76.8e6}, "min_freq=0 max_freq=76800000"},
			{"emc", pinned(1600e6), "clk_state=1 clk_update_rate=1600000000"},
			{"emc", released, "clk_state=0"},
		},
		"orin-nano-jp6": {
			{"emc.manager", off, "bwmgr_halt=1"},
			{"emc", pinned(2133e6), "mrq_rate_locked=1 rate=2133000000"},
			{"gpu.railgate", off, ""},
			{"cpu4", pinned(1344e6), "scaling_min_freq=1344000 scaling_max_freq=1344000"},
			{"cpu4.governor", tegra.Setting{Choice: "performance"}, "scaling_governor=performance"},
			{"cpu3.idle1", off, "disable=1"},
		},
		"orin-agx-jp5": {{"gpu.railgate", off, "railgate_enable=0"}},
		"thor-jp7":     {{"gpu.railgate", off, "control=on"}, {"gpu.railgate", on, "control=auto"}},
	} {
		synctest.Test(t, func(t *testing.T) {
			fake, board := boot(t, name)
			for _, step := range steps {
				k := knob(t, board, step.knob)
				what := fmt.Sprint(name, " ", step.knob, " to ", step.to)
				planned, err := k.Writes(step.to)
				must(t, err)
				var plan []string
				for _, write := range planned {
					equal(t, what+": is among the paths", slices.Contains(k.Paths(), write.Path), true)
					plan = append(plan, path.Base(write.Path)+"="+write.Text)
				}
				equal(t, what+": the plan", strings.Join(plan, " "), step.want)
				equal(t, what, written(fake, func() { must(t, k.Set(step.to)) }), step.want)
			}
			equal(t, "faults", fake.Faults(), nil)
		})
	}
}

// randomSetting stays within the power mode.
func randomSetting(random *rand.Rand, k *tegra.Knob, mode tegra.PowerMode) tegra.Setting {
	if len(k.Choices) > 0 {
		return tegra.Setting{Choice: k.Choices[random.Intn(len(k.Choices))]}
	}
	rates := slices.DeleteFunc(append([]tegra.Hertz{k.Lowest, k.Highest}, k.Steps...), func(rate tegra.Hertz) bool {
		return rate > cmp.Or(mode.Caps[k.Name], k.Highest)
	})
	a := rates[random.Intn(len(rates))]
	b := rates[random.Intn(len(rates))]
	switch {
	case !k.Lock:
		return tegra.Setting{Min: min(a, b), Max: max(a, b)}
	case random.Intn(3) == 0:
		return tegra.Setting{}
	}
	return pinned(a)
}

// settable returns the knobs, with a memory manager halted and left out.
func settable(t *testing.T, board *tegra.Board) []*tegra.Knob {
	knobs, _ := board.Knobs()
	return slices.DeleteFunc(knobs, func(k *tegra.Knob) bool {
		if k.Kind == tegra.MemoryManager {
			must(t, k.Set(tegra.Setting{Choice: tegra.Off}))
		}
		return k.Kind == tegra.MemoryManager
	})
}

func TestASetCutShortAtAnyWriteIsUndone(t *testing.T) {
	onEachBoard(t, func(t *testing.T, name string) {
		synctest.Test(t, func(t *testing.T) {
			fake, board := boot(t, name)
			mode, _ := board.PowerMode()
			random := rand.New(rand.NewSource(1))
			for _, k := range settable(t, board) {
				for range 8 {
					old := setting(t, k)
					before := fake.State()
					to := randomSetting(random, k, mode)
					writes, err := k.Writes(to)
					must(t, err)
					for cut := range len(writes) + 1 {
						left := cut
						fake.OnWrite(func(fakeboard.Write, int) error {
							left--
							if left < 0 {
								return syscall.EIO
							}
							return nil
						})
						err := k.Set(to)
						fake.OnWrite(nil)
						if cut < len(writes) {
							file := path.Base(writes[cut].Path)
							if !errors.Is(err, syscall.EIO) || !strings.Contains(err.Error(), file) {
								t.Errorf("%s: a failed write gives %v", k.Name, err)
							}
						}
						must(t, k.Set(old))
						equal(t, fmt.Sprint(k.Name, " to ", to, ", cut at ", cut), fake.State(), before)
					}
					must(t, k.Set(to))
				}
			}
			equal(t, "faults", fake.Faults(), nil)
		})
	})
}

func TestEveryKnobWorksOnAPlainFolder(t *testing.T) {
	onEachBoard(t, func(t *testing.T, name string) {
		board := tegra.Open(tegra.Dir(fakeboard.Plain(t, name)))
		random := rand.New(rand.NewSource(1))
		for _, k := range settable(t, board) {
			old := setting(t, k)
			must(t, k.Writable())
			must(t, k.Set(randomSetting(random, k, tegra.PowerMode{})))
			must(t, k.Set(old))
			equal(t, k.Name, setting(t, k), old)
		}
	})
}

func TestTheUserspaceGovernorGetsItsSpeedBack(t *testing.T) {
	fake, board := boot(t, "tk1")
	must(t, fake.Write(cpus+"cpu0/cpufreq/scaling_governor", "userspace"))
	must(t, fake.Write(cpus+"cpu0/cpufreq/scaling_setspeed", "1224000"))
	governor := knob(t, board, "cpu0.governor")
	old := setting(t, governor)
	equal(t, "the setting", old.String(), "userspace at 1224MHz")
	must(t, governor.Set(tegra.Setting{Choice: "performance"}))
	must(t, governor.Set(old))
	equal(t, "the clock", readings(board)["cpu0.clock"], 1224)
}

func TestReleaseCountsDownToZeroAndNoFurther(t *testing.T) {
	fake, board := boot(t, "tk1")
	for range 3 {
		must(t, fake.Write(gbus+"state", "1"))
	}
	writes := written(fake, func() { must(t, knob(t, board, "gpu").Set(tegra.Setting{})) })
	equal(t, "writes", writes, "state=0 state=0 state=0")
}

func TestLimitsAreSetBeneathAThermalCap(t *testing.T) {
	for _, name := range []string{"tk1", "nano-jp4", "xavier-nx-jp5", "orin-nano-jp7"} {
		synctest.Test(t, func(t *testing.T) {
			fake, board := boot(t, name)
			for _, k := range []*tegra.Knob{knob(t, board, "gpu"), knob(t, board, "cpu0")} {
				if k.Lock {
					continue
				}
				top := setting(t, k).Max
				below := k.Steps[slices.Index(k.Steps, top)-1]
				must(t, k.Set(pinned(top)))
				equal(t, "throttled while cool", k.Throttled(), false)
				for _, to := range []tegra.Setting{pinned(below), pinned(top), pinned(k.Steps[1])} {
					fake.Throttle(int64(k.Steps[1]), int64(k.Steps[1]))
					equal(t, "throttled while hot", k.Throttled(), true)
					must(t, k.Set(to))
					fake.Throttle(0, 0)
					equal(t, name+" "+k.Name+" once cool", setting(t, k), to)
				}
			}
		})
	}
}

func TestThrottledIsOfOneClock(t *testing.T) {
	fake, board := boot(t, "orin-nano-jp6")
	fake.Throttle(306e6, 0)
	for name, want := range map[string]bool{"gpu": true, "cpu0": false, "emc": false, "gpu.railgate": false} {
		equal(t, name, knob(t, board, name).Throttled(), want)
	}

	fake, board = boot(t, "tk1")
	fake.Throttle(396e6, 0)
	gpu := knob(t, board, "gpu")
	equal(t, "released", gpu.Throttled(), true)
	must(t, gpu.Set(pinned(852e6)))
	equal(t, "overridden", gpu.Throttled(), false)
}

// lostWrites accepts writes to one file, and ignores them.
type lostWrites struct {
	tegra.Files
	name string
}

func (d lostWrites) Write(file, text string) error {
	if path.Base(file) == d.name {
		return nil
	}
	return d.Files.Write(file, text)
}

func TestAWriteThatDoesNotTakeIsAnError(t *testing.T) {
	for _, test := range []struct {
		board, knob, file string
		first, to         tegra.Setting
	}{
		{"tk1", "gpu", "state", tegra.Setting{}, pinned(852e6)},
		{"tk1", "gpu", "state", pinned(852e6), tegra.Setting{}},
		{"orin-nano-jp7", "gpu", "max_freq", pinned(918e6), pinned(1020e6)},
		{"orin-nano-jp7", "gpu", "min_freq", pinned(306e6), pinned(408e6)},
		{"orin-nano-jp7", "cpu0", "scaling_min_freq", pinned(1728e6), tegra.Setting{Max: 1728e6}},
		{
			"orin-agx-jp5",
			"gpu.railgate",
			"railgate_enable",
			tegra.Setting{Choice: tegra.On},
			tegra.Setting{Choice: tegra.Off},
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			fake, board := boot(t, test.board)
			must(t, knob(t, board, test.knob).Set(test.first))
			err := knob(t, tegra.Open(lostWrites{fake, test.file}), test.knob).Set(test.to)
			if err == nil || !strings.Contains(err.Error(), test.file) {
				t.Errorf("%+v gives %v", test, err)
			}
		})
	}
}

func TestRefusedSettingsWriteNothing(t *testing.T) {
	fake, board := boot(t, "orin-nano-jp6")
	for name, settings := range map[string][]tegra.Setting{
		"gpu": {{}, {Min: 612e6, Max: 306e6}, {Min: 306e6}, {Min: -1, Max: 306e6}, {Choice: tegra.On}},
		// The memory clock cannot be pinned while its manager runs.
		"emc":           {{Min: 204e6, Max: 2133e6}, {Max: 2133e6}, {Choice: tegra.Off}, pinned(2133e6)},
		"gpu.railgate":  {{}, {Choice: "1"}, pinned(306e6)},
		"cpu0.governor": {{}, {Choice: "turbo"}},
	} {
		for _, to := range settings {
			if err := knob(t, board, name).Set(to); err == nil || !strings.Contains(err.Error(), name) {
				t.Errorf("%s to %+v gives %v", name, to, err)
			}
		}
	}
	equal(t, "writes", len(fake.Writes()), 0)
}

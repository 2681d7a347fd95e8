package tegra_test

import (
	"errors"
	"io/fs"
	"path"
	"regexp"
	"strings"
	"testing"

	"jetlag/internal/testkit/fakeboard"
	"jetlag/tegra"
)

func boot(t *testing.T, name string) (*fakeboard.Board, *tegra.Board) {
	t.Helper()
	fake := fakeboard.New(t, name)
	return fake, tegra.Open(fake)
}

func onEachBoard(t *testing.T, test func(t *testing.T, name string)) {
	for _, name := range fakeboard.Names() {
		t.Run(name, func(t *testing.T) { test(t, name) })
	}
}

// jetsons has the published facts of each fake Jetson.
var jetsons = map[string]struct {
	family, chip, jetPack string
	lowest, highest       tegra.Hertz // of the GPU
	knobs                 string      // before the cores', in order; * marks a lock, and ! one that ignores heat
	total                 string      // the rails that add up to it
}{
	"tk1":      {"TK1", "tegra124", "", 72e6, 852e6, "gpu*! emc*! cpu.hotplug", ""},
	"tx1-r24":  {"TX1/Nano", "tegra210", "", 76.8e6, 998.4e6, "gpu*! gpu.railgate emc*! cpu.hotplug", "VDD_IN"},
	"nano-jp4": {"TX1/Nano", "tegra210", "4", 76.8e6, 921.6e6, "gpu gpu.railgate emc*!", "POM_5V_IN"},
	"tx2-jp4":  {"TX2", "tegra186", "4", 114.75e6, 1300.5e6, "gpu gpu.railgate emc*", "VDD_IN"},
	"xavier-agx-jp4": {
		"Xavier",
		"tegra194",
		"4",
		114.75e6,
		1377e6,
		"gpu gpu.railgate emc*",
		"GPU CPU SOC CV VDDRQ SYS5V",
	},
	"xavier-nx-jp5": {"Xavier", "tegra194", "5", 114.75e6, 1109.25e6, "gpu gpu.railgate emc*", "VDD_IN"},
	"orin-agx-jp5": {
		"Orin",
		"tegra234",
		"5",
		114.75e6,
		1300.5e6,
		"gpu gpu.railgate emc*",
		"VDD_GPU_SOC VDD_CPU_CV VIN_SYS_5V0",
	},
	"orin-nano-jp6": {"Orin", "tegra234", "6", 306e6, 1020e6, "gpu gpu.railgate emc.manager emc*", "VDD_IN"},
	"orin-nano-jp7": {"Orin", "tegra234", "7", 306e6, 1020e6, "gpu gpu.railgate emc", "VDD_IN"},
	"thor-jp7":      {"Thor", "tegra264", "7", 315e6, 1575e6, "gpu video gpu.railgate emc", "VIN"},
}

// markedName writes a knob as the table of Jetsons does.
func markedName(k *tegra.Knob) string {
	name := k.Name
	if k.Lock {
		name += "*"
	}
	if k.IgnoresHeat {
		name += "!"
	}
	return name
}

func TestEachJetsonIsRecognised(t *testing.T) {
	ofACore := regexp.MustCompile(`^cpu\d`)
	for name, want := range jetsons {
		t.Run(name, func(t *testing.T) {
			fake, board := boot(t, name)
			id := board.Identity()
			equal(t, "identity", []string{id.Family, id.Chip, id.JetPack},
				[]string{want.family, want.chip, want.jetPack})

			knobs, problems := board.Knobs()
			equal(t, "problems", problems, nil)
			var names []string
			for _, k := range knobs {
				if !ofACore.MatchString(k.Name) {
					names = append(names, markedName(k))
				}
			}
			equal(t, "knobs", strings.Join(names, " "), want.knobs)
			equal(t, "the GPU's range", []tegra.Hertz{knobs[0].Lowest, knobs[0].Highest},
				[]tegra.Hertz{want.lowest, want.highest})

			values := readings(board)
			equal(t, "gpu.clock", values["gpu.clock"], float64(fake.GPUClock())/1e6)
			equal(t, "emc.clock", values["emc.clock"], float64(fake.MemoryClock())/1e6)
			var sum float64
			for rail := range strings.FieldsSeq(want.total) {
				sum += values["power."+rail]
			}
			total, known := values["power.total"]
			equal(t, "power.total", total, sum)
			if known != (want.total != "") || known && (total < 1 || total > 50) {
				t.Errorf("the total is %v W, known: %v", total, known)
			}
			for _, name := range []string{
				"temp.pmic-die", "temp.cv0", "power.NC", "throttle.pwm-fan", "throttle.hot-surface-alert",
			} {
				if value, ok := values[name]; ok {
					t.Errorf("%s reads %v", name, value)
				}
			}
		})
	}
}

func TestAPCGetsWhatItHas(t *testing.T) {
	fake, board := boot(t, "pc")
	fake.Set("/sys/bus/pci/devices/0000:01:00.0/power/control", "auto\n")
	fake.Deny()
	equal(t, "identity", board.Identity(), tegra.Identity{})
	knobs, problems := board.Knobs()
	equal(t, "problems", problems, nil)
	equal(t, "the first knob", knobs[0].Name, "cpu0")
	if _, ok := board.PowerMode(); ok {
		t.Error("it has a power mode")
	}
}

func TestOrinSensors(t *testing.T) {
	fake, board := boot(t, "orin-nano-jp6")
	const monitor = "/sys/bus/i2c/drivers/ina3221/1-0040/hwmon/hwmon1/"
	fake.Set(monitor+"in1_input", "4992\n")
	fake.Set(monitor+"curr1_input", "2500\n")
	fake.Set("/sys/class/hwmon/hwmon0/pwm1", "255\n")
	fake.Set("/sys/class/hwmon/hwmon3/oc2_event_cnt", "7\n")
	fake.Set("/sys/devices/platform/gpu.0/load", "635\n")
	fake.SetTemperature(61.5)
	fake.SetPowerMode(2)
	fake.Throttle(408e6, 0)
	values := readings(board)
	for name, want := range map[string]float64{
		"power.total": 12.48, "voltage.in": 4.992, "fan.pwm": 100, "fan.rpm": 1650, "overcurrent.oc2": 7,
		"gpu.load": 63.5, "temp.gpu": 61.5, "temp.tj": 61.5, "power_mode": 2,
		"gpu.limit": 408, "cpu4.limit": 1728, "cpu4.requested": 729.6,
	} {
		equal(t, name, values[name], want)
	}
	if values["throttle.devfreq-17000000.gpu"] == 0 {
		t.Error("the GPU's throttle reads 0")
	}
}

func TestOrinTrips(t *testing.T) {
	for _, name := range []string{"orin-agx-jp5", "orin-nano-jp6", "orin-nano-jp7"} {
		_, board := boot(t, name)
		gpu := board.Zones()[1]
		got := []any{gpu.Name, gpu.Sensor.Name, gpu.Throttle, gpu.Critical}
		equal(t, name, got, []any{"gpu", "temp.gpu", 99.0, 104.5})
	}
}

func TestNoTotalWithoutTheRightRails(t *testing.T) {
	for name, monitor := range map[string]string{
		"thor-jp7":       "/sys/bus/i2c/drivers",
		"xavier-agx-jp4": "/sys/bus/i2c/drivers/ina3221x/1-0041",
	} {
		fake, board := boot(t, name)
		fake.Remove(monitor)
		if total, ok := readings(board)["power.total"]; ok {
			t.Errorf("%s has a total of %v W", name, total)
		}
	}
}

// noMeasuring fails the test on a read of a file that may hang or disturb.
type noMeasuring struct {
	tegra.Files
	t *testing.T
}

func (f noMeasuring) Read(file string) (string, error) {
	name := path.Base(file)
	if name == "temp" || name == "load" || name == "cpuinfo_cur_freq" || strings.HasSuffix(name, "_input") {
		f.t.Errorf("%s was read", file)
	}
	return f.Files.Read(file)
}

func TestLookingDisturbsNothing(t *testing.T) {
	onEachBoard(t, func(t *testing.T, name string) {
		fake := fakeboard.New(t, name)
		board := tegra.Open(noMeasuring{fake, t})
		board.Knobs()
		board.Zones()
		board.PowerMode()
		board.Sensors()

		seen := map[string]bool{}
		for _, sensor := range tegra.Open(fake).Sensors() {
			before := fake.Disturbances()
			_, _ = sensor.Read() // dead ones too
			equal(t, sensor.Name+" disturbs", sensor.Disturbs, fake.Disturbances() > before)
			equal(t, sensor.Name+" is a duplicate", seen[sensor.Name], false)
			seen[sensor.Name] = true
		}
		equal(t, "writes", len(fake.Writes()), 0)
	})
}

func TestProblemsNameTheirFix(t *testing.T) {
	for _, test := range []struct {
		board, removed, want string // with nothing removed, root is denied
	}{
		{"tk1", "", "GPU and memory clocks cannot be seen.*sudo"},
		{"orin-nano-jp6", "", "memory clock cannot be seen.*sudo"},
		{"orin-nano-jp6", "/sys/kernel/debug", "mount -t debugfs"},
		{"orin-nano-jp6", "/sys/class/devfreq/17000000.gpu", "run any CUDA program"},
	} {
		fake, board := boot(t, test.board)
		if test.removed == "" {
			fake.Deny()
		} else {
			fake.Remove(test.removed)
		}
		knobs, problems := board.Knobs()
		if len(problems) != 1 || !regexp.MustCompile(test.want).MatchString(problems[0].Error()) {
			t.Fatalf("%+v: the problems are %v", test, problems)
		}
		for _, err := range []error{problems[0], knobs[0].Writable()} {
			equal(t, test.want+": needs root", errors.Is(err, fs.ErrPermission), test.removed == "")
		}
	}
}

func TestOverridesAreFoundWithoutTheOtherKnobs(t *testing.T) {
	want := map[string][]string{"tk1": {"gpu", "emc"}, "tx1-r24": {"gpu", "emc"}, "nano-jp4": {"emc"}}
	onEachBoard(t, func(t *testing.T, name string) {
		_, board := boot(t, name)
		var names []string
		for _, k := range board.Overrides() {
			names = append(names, k.Name)
		}
		equal(t, "the overrides", names, want[name])
	})
}

func TestCapsAreWhatEachPowerModeSets(t *testing.T) {
	onEachBoard(t, func(t *testing.T, name string) {
		fake, board := boot(t, name)
		for _, id := range fake.PowerModes() {
			fake.SetPowerMode(id)
			mode, ok := board.PowerMode()
			if !ok || mode.ID != id || mode.Name == "" {
				t.Fatalf("mode %d reads as %+v", id, mode)
			}
			knobs, _ := board.Knobs()
			for _, k := range knobs {
				if k.Kind == tegra.GPUClock || k.Kind == tegra.CPUClock {
					limits := tegra.Setting{Min: mode.Floors[k.Name], Max: mode.Caps[k.Name]}
					equal(t, mode.Name+" "+k.Name, limits, setting(t, k))
				}
			}
		}
	})
}

func TestALockedRateIsNotTakenForTheMemorysCap(t *testing.T) {
	fake, board := boot(t, "orin-nano-jp6")
	emc := knob(t, board, "emc")
	limit, _ := emc.Cap()
	equal(t, "the cap while released", limit, 2133e6)

	must(t, knob(t, board, "emc.manager").Set(tegra.Setting{Choice: tegra.Off}))
	must(t, emc.Set(pinned(665.6e6)))
	mode, _ := board.PowerMode()
	equal(t, "the cap from the conf", mode.Caps["emc"], 2133e6)
	fake.Remove("/etc/nvpmodel.conf")
	mode, _ = board.PowerMode()
	equal(t, "the caps with no conf", mode.Caps, nil)

	must(t, emc.Set(tegra.Setting{}))
	mode, _ = board.PowerMode()
	equal(t, "the caps once released", mode.Caps, map[string]tegra.Hertz{"emc": 2133e6})
}

func TestTheConfigurationIsTheOneThatNvpmodelWasGiven(t *testing.T) {
	fake, board := boot(t, "orin-nano-jp7")
	fake.SetPowerMode(0)
	fake.Set("/var/lib/nvpmodel/conf_file_path", "/etc/nvpmodel/robot.conf\n")
	mode, _ := board.PowerMode()
	equal(t, "the name while the file is missing", mode.Label(), "0")

	fake.Set("/etc/nvpmodel/robot.conf", "< POWER_MODEL ID=0 NAME=ROBOT >\nGPU MAX_FREQ 816000000\n")
	mode, _ = board.PowerMode()
	equal(t, "the name", mode.Name, "ROBOT")
	equal(t, "the caps", mode.Caps, map[string]tegra.Hertz{"gpu": 816e6})
}

func TestAThorOnAnotherCarrierHasTheSumOfItsModulesRails(t *testing.T) {
	fake, board := boot(t, "thor-jp7")
	fake.Remove("/sys/bus/i2c/drivers/ina238")
	for _, channel := range []string{"1", "2", "3"} {
		fake.Set("/sys/class/hwmon/hwmon4/curr"+channel+"_input", "1000\n")
	}
	equal(t, "the total of 1 A at 12, 12 and 5 V", readings(board)["power.total"], 29.0)
}

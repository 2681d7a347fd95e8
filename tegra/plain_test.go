package tegra_test

import (
	"os"
	"strings"
	"testing"

	"jetlag/tegra"
)

// These tests use sparse folders of ordinary files, with no kernel behind them.

func TestSparseTK1(t *testing.T) {
	root := folder(t, tree{
		"/proc/device-tree/model":                     "NVIDIA Tegra124 PM375\x00",
		"/sys/kernel/debug/clock/gbus/possible_rates": "72000 396000 852000 (kHz)\n",
		gbus + "rate":  "72000000\n",
		gbus + "state": "0\n",
	})
	board := tegra.Open(tegra.Dir(root))
	equal(t, "family", board.Identity().Family, "TK1")
	knobs, problems := board.Knobs()
	if len(knobs) != 1 || len(problems) != 0 {
		t.Fatalf("%d knobs, and problems %v", len(knobs), problems)
	}
	gpu := knobs[0]
	equal(t, "steps", gpu.Steps, []tegra.Hertz{72e6, 396e6, 852e6})
	must(t, gpu.Writable())
	must(t, gpu.Set(pinned(852e6)))
	equal(t, "pinned", setting(t, gpu), pinned(852e6))
	equal(t, "sensors", readings(board), map[string]float64{"gpu.clock": 852})
	must(t, gpu.Set(tegra.Setting{}))
	state, err := os.ReadFile(root + gbus + "state")
	must(t, err)
	equal(t, "state", string(state), "0\n")
}

func TestCoresWithNoListOfRelativesAreEachACluster(t *testing.T) {
	files := tree{cpus + "cpu3/online": "0\n"}
	for _, core := range []string{"cpu0", "cpu2", "cpu3", "cpu10"} {
		files[cpus+core+"/cpufreq/scaling_min_freq"] = "729600\n"
		files[cpus+core+"/cpufreq/scaling_max_freq"] = "1728000\n"
	}
	knobs, _ := plain(t, files).Knobs()
	var names []string
	for _, k := range knobs {
		names = append(names, k.Name)
		for _, to := range []tegra.Setting{pinned(1728e6), {Max: 729.6e6}} {
			must(t, k.Set(to))
			equal(t, k.Name, setting(t, k), to)
		}
	}
	equal(t, "knobs", names, []string{"cpu0", "cpu2", "cpu10"})
}

func TestAClusterKeepsItsNameWhileItsFirstCoreIsOffline(t *testing.T) {
	board := plain(t, tree{
		cpus + "cpu4/online":                   "0\n",
		cpus + "cpu5/cpufreq/related_cpus":     "4 5\n",
		cpus + "cpu5/cpufreq/scaling_min_freq": "729600\n",
		cpus + "cpu5/cpufreq/scaling_max_freq": "1728000\n",
	})
	equal(t, "limits", setting(t, knob(t, board, "cpu4")), tegra.Setting{Min: 729.6e6, Max: 1728e6})
}

func TestLimitsOfZeroAreNotARelease(t *testing.T) {
	const dir = "/sys/class/devfreq/57000000.gpu/"
	files := tree{dir + "min_freq": "0", dir + "max_freq": "0", dir + "available_frequencies": "921600000 76800000"}
	gpu := knob(t, plain(t, files), "gpu")
	equal(t, "limits", setting(t, gpu), tegra.Setting{Max: 921.6e6})
	if err := gpu.Set(tegra.Setting{}); err == nil {
		t.Error("limits were released")
	}
}

func TestAFileLeftEmptyDoesNotStopAnUndo(t *testing.T) {
	const dir = cpus + "cpu0/cpufreq/"
	files := tree{dir + "scaling_min_freq": "", dir + "scaling_max_freq": "1728000", dir + "scaling_governor": ""}
	board := plain(t, files)
	for name, to := range map[string]tegra.Setting{"cpu0": pinned(729.6e6), "cpu0.governor": {Choice: "schedutil"}} {
		k := knob(t, board, name)
		if _, err := k.Read(); err == nil || !strings.Contains(err.Error(), dir) {
			t.Errorf("reading %s gives %v", name, err)
		}
		must(t, k.Set(to))
	}
}

func TestIdentityFromWhateverIsThere(t *testing.T) {
	for _, test := range []struct {
		path, content string
		want          tegra.Identity
	}{
		{
			"/proc/device-tree/compatible",
			"nvidia,p3767\x00nvidia,tegra234\x00",
			tegra.Identity{Family: "Orin", Chip: "tegra234"},
		},
		{
			"/sys/firmware/devicetree/base/compatible",
			"nvidia,tegra194\x00",
			tegra.Identity{Family: "Xavier", Chip: "tegra194"},
		},
		{"/proc/device-tree/compatible", "nvidia,tegra999\x00", tegra.Identity{Chip: "tegra999"}},
		{
			"/sys/module/tegra_fuse/parameters/tegra_chip_id",
			"33\n",
			tegra.Identity{Family: "TX1/Nano", Chip: "tegra210"},
		},
		{
			"/proc/device-tree/model",
			"Jetson Orin Nano\x00",
			tegra.Identity{Model: "Jetson Orin Nano", Family: "Orin", Chip: "tegra234"},
		},
		{"/proc/device-tree/model", "NanoPi R4S\x00", tegra.Identity{Model: "NanoPi R4S"}},
		{
			"/etc/nv_tegra_release",
			"# R35 (release), REVISION: 1.0, GCID: 1\n",
			tegra.Identity{L4T: "35.1.0", JetPack: "5"},
		},
	} {
		equal(t, test.path, plain(t, tree{test.path: test.content}).Identity(), test.want)
	}
}

func TestWhichTripsThrottle(t *testing.T) {
	const zone = thermal + "thermal_zone0/"
	for name, test := range map[string]struct {
		devices [3]string // bound to the trips at 70, 83 and 99 °C
		want    float64
	}{
		"no bindings":              {want: 83},
		"alerts and fans":          {[3]string{"hot-surface-alert", "pwm-fan", "cpufreq-cpu0"}, 99},
		"voltage and current caps": {[3]string{"gpu_scaling", "cpu_edp", "tegra-heavy"}, 99},
		"a real throttle at 70":    {[3]string{"gpu-balanced", "", ""}, 70},
		"none":                     {[3]string{"pwm-fan", "shutdown_warning", "soc0-throttle-alert"}, 0},
	} {
		files := tree{
			zone + "type":              "GPU-therm",
			zone + "trip_point_3_type": "critical",
			zone + "trip_point_3_temp": "104500",
		}
		for i, degrees := range []string{"70", "83", "99"} {
			n := string(rune('0' + i))
			files[zone+"trip_point_"+n+"_type"] = "passive"
			files[zone+"trip_point_"+n+"_temp"] = degrees + "000"
			if test.devices[i] != "" {
				files[zone+"cdev1"+n+"/type"] = test.devices[i]
				files[zone+"cdev1"+n+"_trip_point"] = n
			}
		}
		got := plain(t, files).Zones()[0]
		equal(t, name, []float64{got.Throttle, got.Critical}, []float64{test.want, 104.5})
	}
}

func TestPowerModeBounds(t *testing.T) {
	const gpu = "/sys/class/devfreq/17000000.gpu/"
	const cpu = cpus + "cpu0/cpufreq/"
	type rates = map[string]tegra.Hertz
	files := tree{
		gpu + "min_freq": "", gpu + "available_frequencies": "306000000 612000000 1020000000",
		cpu + "scaling_min_freq": "", cpu + "cpuinfo_min_freq": "115200", cpu + "cpuinfo_max_freq": "1728000",
		bpmp + "clk/emc/mrq_rate_locked": "0", bpmp + "emc/possible_rates": "204000 2133000 3199000 (kHz)",
		"/etc/nvpmodel.conf": `< PARAM TYPE=CLOCK NAME=CPU_A78_0 >
			MAX_FREQ /sys/devices/system/cpu/cpufreq/policy0/scaling_max_freq
			< POWER_MODEL ID=0 NAME=MAXN >
			CPU_A78_0 MAX_FREQ 9223372036854775807
			GPU MIN_FREQ -1
			GPU MAX_FREQ -1
			EMC MAX_FREQ 0
			< POWER_MODEL ID=8 NAME=15W >
			CPU_A78_0 MIN_FREQ 729600
			CPU_A78_0 MAX_FREQ 1497600
			GPU MIN_FREQ 0
			GPU MAX_FREQ 640000000
			DLA_CORE MAX_FREQ 1`,
	}
	for status, want := range map[string]tegra.PowerMode{
		"pmode:0000": {
			ID:     0,
			Name:   "MAXN",
			Caps:   rates{"cpu0": 1728e6, "gpu": 1020e6, "emc": 3199e6},
			Floors: rates{"gpu": 1020e6},
		},
		"\ufeffpmode:0008 fmode:q\r": {
			ID:     8,
			Name:   "15W",
			Caps:   rates{"cpu0": 1497.6e6, "gpu": 640e6},
			Floors: rates{"cpu0": 729.6e6, "gpu": 306e6},
		},
		"pmode:0010":  {ID: 10},
		"fmode:quiet": {},
	} {
		files["/var/lib/nvpmodel/status"] = status
		got, ok := plain(t, files).PowerMode()
		equal(t, status, got, want)
		equal(t, status+" is known", ok, status != "fmode:quiet")
	}
}

package test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"jetlag/internal/testkit/fakeboard"
)

const gbus = "/sys/kernel/debug/clock/override.gbus/"

func TestEveryBoardThroughTheBinary(t *testing.T) {
	t.Parallel()
	for _, name := range fakeboard.Names() {
		o := withBoard(newUser(t), name)
		shown := decode[struct {
			Knobs []struct{ Name string }
			Files map[string]string
		}](o.do("clocks show --json").exits(0))
		if len(shown.Knobs) == 0 || !strings.Contains(shown.Files["/sys/devices/system/cpu/"], "cpu0") {
			t.Errorf("%s: %+v", name, shown)
		}
		// It measures the clock of each cluster once.
		measured := 0
		for file := range shown.Files {
			measured += strings.Count(file, "cpuinfo_cur_freq")
		}
		o.do("clocks apply max --dry-run").exits(0, "max would write", "scaling_min_freq")
		if len(o.Writes()) > 0 || o.Disturbances() > measured {
			t.Errorf("%s: looking wrote %v, and disturbed %d times", name, o.Writes(), o.Disturbances())
		}
		o.do("clocks apply max").exits(0, "Applied max")
		if maps.Equal(o.began, o.State()) {
			t.Errorf("%s: max changed nothing", name)
		}
		o.do("clocks restore").exits(0, "Restored")
		o.awaitRestored()
	}
}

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
	o.awaitRestored()
}

func TestAPlainFolderIsABoard(t *testing.T) {
	t.Parallel()
	o := withFolder(newUser(t), map[string]string{
		gbus + "rate":                   "72000000",
		gbus + "state":                  "0",
		gbus + "../gbus/possible_rates": "72000 108000 804000 852000 (kHz)",
		gbus + "../override.emc/rate":   "204000000",
		gbus + "../override.emc/state":  "0",
	})
	o.do("clocks apply max").exits(0, "nothing will release it", "emc is left as it is", "no CPU clock")
	o.do("clocks apply max").exits(0)
	if o.fileHolds(gbus+"rate") != "852000000" || o.fileHolds(gbus+"state") != "1" {
		t.Errorf("rate %s, state %s", o.fileHolds(gbus+"rate"), o.fileHolds(gbus+"state"))
	}
	o.do("clocks restore").exits(0)
	isLock := func(entry os.DirEntry) bool { return strings.HasSuffix(entry.Name(), ".lock") }
	left := slices.DeleteFunc(must(os.ReadDir(o.root)), isLock)
	if o.fileHolds(gbus+"state") != "0" || len(left) != 1 {
		t.Errorf("state %s, with %v", o.fileHolds(gbus+"state"), left)
	}
}

func TestAPlainNanoWithNoTable(t *testing.T) {
	t.Parallel()
	const emc = "/sys/kernel/debug/clk/override.emc/"
	const hwmon = "/sys/class/hwmon/hwmon0/"
	o := withFolder(newUser(t), map[string]string{
		emc + "clk_state":                          "0",
		emc + "clk_update_rate":                    "0",
		emc + "clk_rate":                           "204000000",
		"/sys/kernel/nvpmodel_emc_cap/emc_iso_cap": "1600000000",
		hwmon + "name":                             "soctherm_oc",
		hwmon + "oc1_event_cnt":                    "123456",
	})
	o.do("clocks show").exits(0, "emc released 204MHz 1600MHz", "123456 count")
	o.do("clocks apply --emc max").exits(0, "runs at 204MHz")
	if o.fileHolds(emc+"clk_update_rate") != "1600000000" {
		t.Errorf("asked for %s", o.fileHolds(emc+"clk_update_rate"))
	}
	o.do("clocks restore").exits(0)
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
	o.do("run --profile current --frames 5 --out /dev/null" + lightLoad).exits(0)
	o.awaitRestored()
	if len(must(filepath.Glob(o.path("*.jetlag")))) > 0 {
		t.Error("a refused command left a run file")
	}
}

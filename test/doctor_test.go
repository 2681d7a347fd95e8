package test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"jetlag/internal/testkit/fakeboard"
	"jetlag/internal/testkit/testenv"
)

type health struct {
	Findings []struct {
		Code             int
		Level, Text, Fix string
	}
}

// boardCodes leaves out what depends on the machine that runs the test: its disks, memory and date.
func (h health) boardCodes() (codes []int) {
	for _, f := range h.Findings {
		if f.Code/10 != 5 && f.Code != 82 {
			codes = append(codes, f.Code)
		}
	}
	return codes
}

var narrowASCII = regexp.MustCompile(`^([ -~]{0,79}\n)+$`)

// doctor checks the findings, in their order, and the screen. It needs a plain board, since on a busy machine reads
// through FUSE take longer than doctor waits.
func (o *owner) doctor(codes []int, says ...string) {
	o.t.Helper()
	if h := decode[health](o.do("doctor --json").exits(0)); !slices.Equal(h.boardCodes(), codes) {
		o.t.Errorf("want the codes %v: %+v", codes, h.Findings)
	}
	screen := o.do("doctor").exits(0, says...).stdout.String()
	o.t.Log("\n" + screen)
	if !narrowASCII.MatchString(screen) || strings.Count(screen, "\n") > 23 {
		o.t.Error("that is not one screen of ASCII")
	}
}

const (
	orinVolts   = "/sys/class/hwmon/hwmon1/in1_input"
	orinGPUHeat = "/sys/class/thermal/thermal_zone1/temp"
	bootID      = "/proc/sys/kernel/random/boot_id"
	noAgent     = 80
)

func TestDoctorFindsNothingWrongWithAHealthyBoardAndItsBundleBecomesABoard(t *testing.T) {
	t.Parallel()
	for _, name := range fakeboard.Names() {
		o := withPlainBoard(withFakeGPU(t), name)
		o.doctor([]int{noAgent}, "last boot none is on record")
		o.do("doctor --bundle b.json").exits(0, "bundle: b.json")
		o.sameBoard(o.path("b.json"), fakeboard.FromBundle(t, o.path("b.json")))
		o.do("doctor --bundle b.json").exits(2, "give --bundle a new file")
	}
}

func TestDoctorPutsTheWorstFirst(t *testing.T) {
	t.Parallel()
	o := withPlainBoard(withFakeGPU(t), "orin-nano-jp6")
	o.doctor([]int{noAgent}, "Orin Nano", "JetPack 6, L4T 36.4.3, power mode 15W", "gpu 306 MHz", "54.0 C at most",
		"throttles at 99 C", "5.00 V")
	o.set("/sys/class/devfreq/17000000.gpu/max_freq", "408000000")
	o.set(orinGPUHeat, "95000")
	o.doctor([]int{22, 14, noAgent}, "The gpu is limited to 408MHz, and the power mode allows 612MHz")

	o.do("clocks apply no-idle").exits(0)
	o.set(orinVolts, "4600")
	o.set("/sys/class/hwmon/hwmon3/oc1_event_cnt", "12")
	o.set("/sys/class/hwmon/hwmon0/pwm1", "255")
	o.set("/sys/class/hwmon/hwmon2/rpm", "0")
	o.set("/proc/device-tree/model", strings.Repeat("Orin \x1b[2J°\n", 20))
	o.set("/sys/class/thermal/cooling_device2/cur_state", "3")
	o.doctor([]int{30, 21, 31, 23, 12, noAgent}, "code 30-21-31-23-12",
		"FAIL 30 The supply is at only 4.60 V. Check the cable", "no-idle is still applied")
	o.do("clocks restore").exits(0)
}

func TestDoctorOutlivesASickDriverAndAStuckBoard(t *testing.T) {
	t.Parallel()
	withPlainBoard(withFakeGPU(t, "crash.cuInit=1"), "tk1").doctor([]int{60, noAgent}, "it crashed while it started")
	withPlainBoard(withFakeGPU(t, "fail.cuInit=1", "code=100"), "tk1").doctor([]int{60, noAgent}, "video group")

	o := withBoard(withFakeGPU(t, "hang.cuInit=1"), "orin-nano-jp6")
	release := o.Hang("/sys/class/devfreq/17000000.gpu/max_freq")
	// A process cannot end while this process holds one of its reads.
	out := must(os.Create(o.path("screen")))
	defer out.Close()
	p := o.command(binary, o.args("doctor")...)
	p.Stdout = out
	p.start()
	eventually(t, "the screen", func() bool { return must(out.Stat()).Size() > 0 })
	release()
	p.exits(0).leavesNoWorker()
	screen := string(must(os.ReadFile(out.Name())))
	if !strings.Contains(screen, "code 90-62") || !strings.Contains(screen, "clocks    unknown") {
		t.Error(screen)
	}
}

func TestDoctorWithoutRoot(t *testing.T) {
	t.Parallel()
	o := withPlainBoard(newUser(t), "orin-nano-jp6")
	if os.Geteuid() != 0 {
		testenv.Missing(t, "becoming another user needs root")
	}
	o.runs("chmod", "a+rx", filepath.Dir(binary), filepath.Dir(o.dir), o.dir, o.root)
	o.runs("chmod", "700", o.root+"/sys/kernel/debug")
	p := o.command(binary, o.args("doctor")...)
	p.SysProcAttr.Credential = &syscall.Credential{Uid: 65534, Gid: 65534}
	p.start().exits(0, "gpu 306 MHz, cpu", "5.00 V", "NOTE 83 Some clocks cannot be seen", "sudo")
}

// awaitReading waits until the agent's spool has a value.
func (o *owner) awaitReading(sensor string, holds func(readings) bool) {
	o.t.Helper()
	run := o.awaitStatus("the agent", func(agentStatus) bool { return true }).Run
	eventually(o.t, sensor, func() bool {
		r := o.report(o.fetch("agent", run)).Telemetry[sensor]
		return r.Count > 0 && holds(r)
	})
}

// A technician finds a robot that has just rebooted, and has only its console.
func TestHowTheLastBootEndedIsOnTheScreenAndInADump(t *testing.T) {
	t.Parallel()
	o := withPlainBoard(withFakeGPU(t), "orin-nano-jp6")
	agent := o.agent("board = 'robot-7'")
	o.start("send --to agent", testdata("h100-1khz.jetlag")).exits(0)
	o.awaitReading("voltage.in", func(r readings) bool { return r.Max == 5 })
	o.set(orinVolts, "4600")
	o.awaitReading("voltage.in", func(r readings) bool { return r.Min == 4.6 })
	agent.kill()
	o.set(orinVolts, "5000")
	o.set(bootID, "boot-2")
	agent = o.agent("board = 'robot-7'")
	o.awaitNote("boot 1 ended with no orderly stop")
	o.doctor([]int{41, 70}, "robot-7, boot 2: code 41", "The supply fell to 4.60 V",
		"logging", "jetlag why --boot -1", "jetlag dump --boot -1 --max 20k",
		"jetlag receive putty.log", "jetlag why putty.log",
		"before boot 1 ended uncleanly. Check the cable", "volts", "4.60")

	o.do("why --boot -1").exits(0)
	o.start("doctor code 41-70").exits(0, "code 41 The supply's voltage fell", "jetlag dump --boot -1")

	o.write("putty.log", o.do("dump --boot -1 --max 20k").exits(0, "It is from robot-7.").stdout.String())
	why := o.start("why putty.log").exits(0, "== robot-7, run 0f8a420b", "arrived as it was sent", "late-wake",
		"the board's sensors", "volts", "4.60").stdout.String()
	if strings.Contains(why, "INCOMPLETE") {
		t.Error(why)
	}
	o.start("report putty.log --max-miss 50").exits(3, "an excerpt never passes")
	o.do(shortRun+"--out own").exits(0, "host robot-7,")
	var lowest []float64
	received := o.start("receive putty.log --out in").exits(0, "Open first", "jetlag why in/excerpt-robot-7-")
	for path := range strings.Lines(received.stdout.String()) {
		lowest = append(lowest, o.report(strings.Fields(path)[1]).Telemetry["voltage.in"].Min)
	}
	if !slices.Contains(lowest, 4.6) {
		t.Errorf("the dump has the volts %v", lowest)
	}

	// The kernel shuts down in order at a critical trip.
	o.set(orinGPUHeat, "104000")
	o.awaitReading("temp.gpu", func(r readings) bool { return r.Max == 104 })
	agent.stop()
	o.set(orinGPUHeat, "50000")
	o.set(bootID, "boot-3")
	o.doctor([]int{43, noAgent}, "at 104.0 C; the board shuts down at 104.5 C", "2 stopped its agent in order")

	agent = o.agent("")
	o.awaitReading("temp.gpu", func(readings) bool { return true })
	agent.kill()
	o.set(bootID, "boot-4")
	o.doctor([]int{40, noAgent}, "no warning in its last readings")
}

// sameBoard checks that a folder has the knobs and the readings of a bundle.
func (u *user) sameBoard(bundle, root string) {
	u.t.Helper()
	type inventory struct {
		Board, Knobs any
		Sensors      []map[string]any
		PowerMode    string `json:"power_mode"`
	}
	found := decode[inventory](u.start("clocks show --json --state-dir none --sysroot", root).exits(0))
	saved := decodeFile[struct{ Inventory inventory }](u.t, bundle).Inventory
	// The jetlag that made the bundle may have known fewer sensors.
	found.Sensors = slices.DeleteFunc(found.Sensors, func(sensor map[string]any) bool {
		isSame := func(old map[string]any) bool { return old["name"] == sensor["name"] }
		return !slices.ContainsFunc(saved.Sensors, isSame)
	})
	if diff := cmp.Diff(saved, found); diff != "" {
		u.t.Errorf("%s:\n%s", bundle, diff)
	}
}

// A bundle from a real board becomes a test by being put into this folder.
func TestSavedBundlesAreStillReadAsTheirBoardsWere(t *testing.T) {
	t.Parallel()
	bundles := must(filepath.Glob(testdata("bundles/*.json")))
	for _, bundle := range bundles {
		newUser(t).sameBoard(bundle, fakeboard.FromBundle(t, bundle))
	}
	if len(bundles) == 0 {
		t.Error("there is no bundle")
	}
}

func TestDoctorAndClocksShowFindAClockThatFallsShort(t *testing.T) {
	t.Parallel()
	const policy, gpu = "/sys/devices/system/cpu/cpu0/cpufreq/", "/sys/class/devfreq/17000000.gpu/"
	o := withPlainBoard(withFakeGPU(t), "orin-nano-jp6")
	o.set(policy+"scaling_min_freq", "1497600")
	o.set(policy+"scaling_cur_freq", "1497600")
	o.set(policy+"cpuinfo_cur_freq", "374000")
	o.set(gpu+"device/railgate_enable", "0")
	o.set(gpu+"min_freq", "612000000")
	o.set("/sys/class/hwmon/hwmon3/oc3_event_cnt", "90000")
	o.doctor([]int{15, 16, 32, noAgent}, "cpu 374 MHz", "The GPU runs at 306 MHz")
	o.do("clocks show").exits(0, "The cores of cpu0 run at 374 MHz", "374MHz", "The GPU runs at 306 MHz")

	// The performance governor asks for the upper limit, whatever the lower one is.
	o = withPlainBoard(withFakeGPU(t), "orin-nano-jp6")
	o.set(policy+"cpuinfo_cur_freq", "729600")
	o.doctor([]int{noAgent})
	o.set(policy+"scaling_governor", "performance")
	o.doctor([]int{15, noAgent}, "run at 730 MHz")

	// This one has the Super modes, and the steps of a plain Orin Nano.
	o = withPlainBoard(withFakeGPU(t), "orin-nano-jp6")
	o.set(gpu+"available_frequencies", "306000000 408000000 510000000 612000000 624750000")
	o.doctor([]int{noAgent})
	for _, mode := range []string{"pmode:0001", "pmode:0002"} {
		o.set("/var/lib/nvpmodel/status", mode)
		o.do("clocks show").exits(0, "steps end at 624.75MHz", "918MHz")
	}
}

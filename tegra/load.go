package tegra

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"jetlag/internal/sys/sensorname"
)

// readIf returns a view of the board whose files are read only while check finds no reason against it.
func (b *Board) readIf(check func() error) *Board {
	return &Board{files: b.files, read: func(path string) (string, error) {
		if err := check(); err != nil {
			return "", err
		}
		return b.read(path)
	}}
}

var (
	errMayGate    = errors.New("reading the GPU's load would put off its rail gating")
	errPoweredOff = errors.New("the engine is powered off")
)

// gpuLoad disturbs the board while rail gating is on, since each read restarts the timer that leads to it.
// Some modules cannot gate at all.
func (b *Board) gpuLoad() []Sensor {
	file := b.gpuFile("load")
	if file == "" {
		return nil
	}
	gating := b.gpuFile("railgate_enable")
	isHarmless := func() error {
		if gating == "" || b.read.optional(gating) != "0" {
			return errMayGate
		}
		return nil
	}
	load := b.newSensor(sensorname.GPULoad, "%", file, 10)
	load.Disturbs = isHarmless() != nil
	load.quiet = b.readIf(isHarmless)
	return []Sensor{load}
}

// activityMonitors count the memory's busy cycles, each in its own span of time.
var activityMonitors = []struct {
	file    string
	seconds float64
}{
	{debugfs + "/cactmon/mc_all", 1e-3},
	// This one's span is not published. An owner who streamed known amounts past it found this.
	{debugfs + "/bpmp/debug/actmon/mc_all_avg_activity", 13.3e-3},
	{"/sys/kernel/actmon_avg_activity/mc_all", 1e-3},
}

// memorySensors returns the memory's load and, where its knob has none, its limit.
func (b *Board) memorySensors() (sensors []Sensor) {
	k := b.memoryClock()
	if k == nil {
		return nil
	}
	if limit := b.memoryLimit(k); k.Lock && limit > 0 {
		sensors = append(sensors, Sensor{
			Name: sensorname.MemoryLimit, Unit: "MHz", board: b,
			value: func(reader) (float64, error) { return float64(limit) / float64(megahertz), nil },
		})
	}
	for _, monitor := range activityMonitors {
		if b.has(monitor.file) {
			return append(sensors, b.memoryLoad(k.sensors[0], monitor.file, monitor.seconds))
		}
	}
	return sensors
}

// memoryLimit returns the highest rate that the power mode allows, or 0 if that is not known.
func (b *Board) memoryLimit(k *Knob) Hertz {
	mode, _ := b.PowerMode()
	limit, _ := k.Cap()
	if limit = cmp.Or(mode.Caps[k.Name], limit); limit > 0 || b.has("/sys/kernel/nvpmodel_clk_cap/emc") {
		return limit // That file hides the cap while the clock is locked.
	}
	return k.Highest
}

func (b *Board) memoryLoad(clock Sensor, file string, seconds float64) Sensor {
	percent := func(read reader) (float64, error) {
		busy, err := read.number(file)
		if err != nil {
			return 0, err
		}
		mhz, err := clock.value(read)
		if err != nil {
			return 0, err
		}
		// The count is an average, so it lags behind a clock that has just fallen.
		load := 100 * float64(busy) / (mhz * 1e6 * seconds)
		if load < 0 || load > 150 {
			return 0, fmt.Errorf("%s holds %d, which is no load of a clock of %g MHz", file, busy, mhz)
		}
		return min(load, 100), nil
	}
	files := append([]string{file}, clock.files...)
	return Sensor{Name: sensorname.MemoryLoad, Unit: "%", board: b, files: files, value: percent}
}

var (
	// Thor's decoders are on the GPU's second clock.
	engineDevice = regexp.MustCompile(`(?:\.|^gpu-)(vic|nvenc\d?|nvdec\d?|nvjpg\d?|ofa|nvd)(?:-0)?$`)
	// engineClocks has the names that an engine's clock has in debugfs, on one board or another.
	engineClocks = []struct {
		engine string
		clocks []string
	}{
		{"vic", []string{"vic", "vic03"}},
		{"nvenc", []string{"nvenc", "msenc"}},
		{"nvdec", []string{"nvdec"}},
		{"dla0", []string{"dla0_core"}},
		{"dla1", []string{"dla1_core"}},
		{"pva0", []string{"pva0_vps", "pva0_vps0"}},
		{"pva1", []string{"pva1_vps0"}},
	}
)

// engineSensors returns the clocks of the engines for video and inference. One that is powered off has no value.
func (b *Board) engineSensors() (sensors []Sensor) {
	var found []string
	add := func(engine, rateFile, stateFile, off string) {
		whileOn := b.readIf(func() error {
			if b.read.optional(stateFile) == off {
				return errPoweredOff
			}
			return nil
		})
		found = append(found, engine)
		sensors = append(sensors, whileOn.clockSensor(sensorname.EnginePrefix+engine, rateFile, hertz))
	}
	for _, device := range b.list(devfreqDir) {
		if match := engineDevice.FindStringSubmatch(device); match != nil {
			dir := devfreqDir + "/" + device
			add(match[1], dir+"/cur_freq", dir+"/device/power/runtime_status", "suspended")
		}
	}
	clocks := b.list(debugfs + "/clk")
	for _, e := range engineClocks {
		i := slices.IndexFunc(e.clocks, func(name string) bool { return slices.Contains(clocks, name) })
		if i >= 0 && !slices.Contains(found, e.engine) {
			dir := debugfs + "/clk/" + e.clocks[i]
			add(e.engine, dir+"/clk_rate", dir+"/clk_enable_count", "0")
		}
	}
	return sensors
}

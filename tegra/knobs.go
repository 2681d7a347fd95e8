package tegra

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"jetlag/internal/sys/sensorname"
)

const (
	debugfs    = "/sys/kernel/debug"
	devfreqDir = "/sys/class/devfreq"
)

// Knobs finds the knobs anew, in the order in which to apply them; undo them in reverse.
//
// The problems say what a Jetson probably has but does not show, each with its fix. One that
// needs root matches [fs.ErrPermission].
func (b *Board) Knobs() (knobs []*Knob, problems []error) {
	id := b.Identity()
	gpu := b.gpuClock()
	memory := b.memoryClock()
	knobs = []*Knob{gpu, b.videoClock(), b.railGating(id), b.memoryManager(memory), memory}
	knobs = append(knobs, b.hotplug()...)
	for _, cluster := range b.clusters() {
		knobs = append(knobs, b.cpuClock(cluster), b.governor(cluster))
	}
	knobs = append(present(knobs), b.idleStates()...)

	if id.Chip == "" && id.L4T == "" {
		return knobs, nil
	}
	hidden := "the memory clock"
	if gpu == nil && id.Family == tk1 {
		hidden = "the GPU and memory clocks"
	} else if gpu == nil {
		problems = append(problems, fmt.Errorf("the GPU clock is not in %s, "+
			"where it appears when the GPU first powers up; check nvpmodel.service, or run any CUDA program once",
			devfreqDir))
	}
	if memory == nil {
		if err := b.debugfsProblem(); err != nil {
			problems = append(problems, fmt.Errorf("%s cannot be seen: %w", hidden, err))
		}
	}
	return knobs, problems
}

// Overrides finds only the knobs that ignore the thermal caps. On a board with none, it asks no driver anything.
func (b *Board) Overrides() []*Knob {
	return present([]*Knob{b.gpuOverride(), b.memoryOverride()})
}

func (b *Board) debugfsProblem() error {
	names, err := b.files.List(debugfs)
	switch {
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("%w; debugfs needs root, so use sudo", err)
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return err
	case len(names) == 0:
		return fmt.Errorf("debugfs is not mounted; run: sudo mount -t debugfs none %s", debugfs)
	}
	return nil
}

// clocks returns the knobs that are clocks.
func (b *Board) clocks() []*Knob {
	clocks := []*Knob{b.gpuClock(), b.memoryClock()}
	for _, cluster := range b.clusters() {
		clocks = append(clocks, b.cpuClock(cluster))
	}
	return present(clocks)
}

func present(knobs []*Knob) []*Knob {
	return slices.DeleteFunc(knobs, func(k *Knob) bool { return k == nil })
}

// readRange takes the range from the table of steps, or else from the two other files.
func (k *Knob) readRange(unit Hertz, tableFile, lowestFile, highestFile string) {
	read := k.board.read
	k.Steps = parseSteps(read.optional(tableFile), unit)
	if len(k.Steps) > 0 {
		k.Lowest = k.Steps[0]
		k.Highest = k.Steps[len(k.Steps)-1]
	} else if highestFile != "" {
		k.Lowest, _ = read.hertz(lowestFile, unit)
		k.Highest, _ = read.hertz(highestFile, unit)
	}
}

// devfreqClock returns nil if the device is absent.
func (b *Board) devfreqClock(name string, kind Kind, device string) *Knob {
	dir := devfreqDir + "/" + device
	if !b.has(dir + "/min_freq") {
		return nil
	}
	control := limits{minFile: dir + "/min_freq", maxFile: dir + "/max_freq", unit: hertz}
	k := &Knob{Name: name, Kind: kind, board: b, control: control}
	k.readRange(hertz, dir+"/available_frequencies", "", "")
	k.sensors = []Sensor{b.clockSensor(name+sensorname.ClockSuffix, dir+"/cur_freq", hertz)}
	if kind == GPUClock || kind == MemoryClock {
		k.sensors = append(k.sensors, b.clockSensor(name+sensorname.LimitSuffix, dir+"/max_freq", hertz))
	}
	return k
}

// lockedClock returns nil if the lock is absent.
func (b *Board) lockedClock(name string, kind Kind, l lock) *Knob {
	if !b.has(l.stateFile) {
		return nil
	}
	return &Knob{
		Name:    name,
		Kind:    kind,
		Lock:    true,
		board:   b,
		control: l,
		sensors: []Sensor{b.clockSensor(name+sensorname.ClockSuffix, l.rateFile, hertz)},
	}
}

// overrideClock returns a bus of Linux 3.10, on a TK1 or an early TX1, or nil.
func (b *Board) overrideClock(name string, kind Kind, bus string) *Knob {
	override := debugfs + "/clock/override." + bus
	busDir := debugfs + "/clock/" + bus
	k := b.lockedClock(name, kind, lock{
		stateFile:   override + "/state",
		requestFile: override + "/rate",
		rateFile:    override + "/rate",
		rateFirst:   true,
	})
	if k == nil {
		return nil
	}
	k.IgnoresHeat = true
	k.readRange(hertz, busDir+"/possible_rates", busDir+"/min", busDir+"/max")
	if b.has(busDir + "/rate") {
		k.sensors = []Sensor{b.clockSensor(name+sensorname.ClockSuffix, busDir+"/rate", hertz)}
	}
	return k
}

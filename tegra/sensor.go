package tegra

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"jetlag/internal/sys/sensorname"
)

// Sensor is one figure that can be read. It comes from [Board.Sensors] or [Board.Zones].
type Sensor struct {
	Name, Unit string
	Disturbs   bool // reading it changes the board's timing, so leave it alone during a measurement

	board *Board
	quiet *Board // through which a read fails, should it disturb at that moment; nil if that never changes
	files []string
	value func(read reader) (float64, error) // reads only those files
}

// Read returns the present value. An unknown one is an error, never 0. It waits for as long as
// the kernel does; a [Sampler] does not.
func (s Sensor) Read() (float64, error) {
	if s.board == nil {
		return 0, errors.New("the sensor belongs to no board")
	}
	return s.value(s.board.read)
}

// Quiet returns the sensor in a form that disturbs nothing, if it has one. That has no value for as long as reading it
// would disturb, which for the GPU's load is while rail gating is on.
func (s Sensor) Quiet() (Sensor, bool) {
	if s.quiet != nil {
		s.board = s.quiet
		s.Disturbs = false
	}
	return s, !s.Disturbs
}

// SensorStamp returns a text that changes when [Board.Sensors] may find others. It costs far less than that does.
// The GPU's clock appears when it first powers up, and the drivers of the monitors may be loaded late.
func (b *Board) SensorStamp() string {
	stamp := []string{b.read.optional(statusFile), b.read.optional(cpuDir + "/online")}
	for _, dir := range []string{
		devfreqDir, thermalDir, "/sys/class/hwmon", "/sys/bus/iio/devices", cpuDir + "/cpufreq", debugfs,
	} {
		stamp = append(stamp, b.list(dir)...)
	}
	return strings.Join(stamp, " ")
}

// Sensors finds the sensors anew. Their names are unique.
func (b *Board) Sensors() []Sensor {
	var sensors []Sensor
	for _, clock := range b.clocks() {
		sensors = append(sensors, clock.sensors...)
	}
	for _, zone := range b.Zones() {
		sensors = append(sensors, zone.Sensor)
	}
	for _, t := range b.throttles() {
		sensors = append(sensors, b.newSensor(sensorname.ThrottlePrefix+t.name, "state", t.stateFile, 1))
	}
	sensors = slices.Concat(sensors, b.gpuLoad(), b.memorySensors(), b.engineSensors(),
		b.powerSensors(), b.hwmonSensors(), []Sensor{b.powerModeSensor()})
	sensors = slices.DeleteFunc(sensors, func(s Sensor) bool {
		return slices.ContainsFunc(s.files, func(file string) bool { return !b.has(file) })
	})
	names := uniqueNames{}
	for i := range sensors {
		sensors[i].Name = names.claim(sensors[i].Name)
	}
	return sensors
}

// newSensor makes a sensor of a file that holds a number, with perUnit of them to the unit.
func (b *Board) newSensor(name, unit, file string, perUnit float64) Sensor {
	value := func(read reader) (float64, error) {
		number, err := read.number(file)
		return float64(number) / perUnit, err
	}
	return Sensor{Name: name, Unit: unit, board: b, files: []string{file}, value: value}
}

func (b *Board) clockSensor(name, file string, unit Hertz) Sensor {
	return b.newSensor(name, "MHz", file, float64(megahertz/unit)).knownAbove(0)
}

// knownAbove makes an error of the values with which a driver says that it does not know.
func (s Sensor) knownAbove(bound float64) Sensor {
	unchecked := s.value
	s.value = func(read reader) (float64, error) {
		value, err := unchecked(read)
		if err == nil && value <= bound {
			return 0, fmt.Errorf("%s has no reading: it shows %g %s", s.files[0], value, s.Unit)
		}
		return value, err
	}
	return s
}

// hwmonSensors returns the fan and the over-current counters, of which some will not exist.
func (b *Board) hwmonSensors() []Sensor {
	const pwmPerPercent = 2.55
	sensors := []Sensor{b.newSensor(sensorname.FanDrive, "%", "/sys/devices/pwm-fan/target_pwm", pwmPerPercent)}
	for _, device := range b.numbered("/sys/class/hwmon", "hwmon", "") {
		switch b.read.optional(device.path + "/name") {
		case "pwmfan":
			sensors = append(sensors, b.newSensor(sensorname.FanDrive, "%", device.path+"/pwm1", pwmPerPercent))
		case "pwm_tach":
			sensors = append(sensors, b.newSensor(sensorname.FanSpeed, "rpm", device.path+"/rpm", 1))
		case "soctherm_oc":
			for _, counter := range b.numbered(device.path, "oc", "_event_cnt") {
				name := fmt.Sprint(sensorname.OverCurrentPrefix, "oc", counter.number)
				sensors = append(sensors, b.newSensor(name, "count", counter.path, 1))
			}
		}
	}
	return sensors
}

// uniqueNames holds the names that are taken.
type uniqueNames map[string]bool

// claim returns name, or if that is taken, name-2, name-3 and so on.
func (taken uniqueNames) claim(name string) string {
	unique := name
	for n := 2; taken[unique]; n++ {
		unique = fmt.Sprintf("%s-%d", name, n)
	}
	taken[unique] = true
	return unique
}

package tegra

import (
	"fmt"
	"slices"
	"strings"

	"jetlag/internal/sys/sensorname"
)

// totals lists, for each kind of board, the rails that add up to its power with none counted twice.
// The first of each is fed straight from the module's input.
var totals = [][]string{
	{"POM_5V_IN"}, // Nano
	{"VDD_IN"},    // TX1, TX2, Xavier NX, Orin NX and Orin Nano
	{"VIN"},       // Thor
	{"VDD_GPU_SOC", "VDD_CPU_CV", "VIN_SYS_5V0"},  // AGX Orin
	{"VDD_GPU", "VDD_CPU_SOC_MSS", "VIN_SYS_5V0"}, // Thor, on a carrier that has no monitor of its own
	{"GPU", "CPU", "SOC", "CV", "VDDRQ", "SYS5V"}, // AGX Xavier
}

// rail is one channel of a power monitor.
type rail struct {
	name         string
	power, volts Sensor
}

func (b *Board) powerSensors() []Sensor {
	rails := slices.DeleteFunc(b.rails(), func(r rail) bool { return r.name == "" || r.name == "NC" })
	var sensors []Sensor
	if parts := partsOfTotal(rails); parts != nil {
		sensors = append(sensors, b.totalPower(parts), parts[0].volts)
	}
	for _, r := range rails {
		sensors = append(sensors, r.power)
	}
	return sensors
}

func partsOfTotal(rails []rail) []rail {
	for _, names := range totals {
		var parts []rail
		for _, name := range names {
			if i := slices.IndexFunc(rails, func(r rail) bool { return r.name == name }); i >= 0 {
				parts = append(parts, rails[i])
			}
		}
		if len(parts) == len(names) {
			return parts
		}
	}
	return nil
}

func (b *Board) totalPower(parts []rail) Sensor {
	total := Sensor{Name: sensorname.TotalPower, Unit: "W", board: b, value: func(read reader) (float64, error) {
		var sum float64
		for _, part := range parts {
			watts, err := part.power.value(read)
			if err != nil {
				return 0, err
			}
			sum += watts
		}
		return sum, nil
	}}
	for _, part := range parts {
		total.files = append(total.files, part.power.files...)
	}
	return total
}

func (b *Board) rails() []rail {
	var rails []rail
	for _, dir := range b.monitors("ina3221x", "", "iio") { // up to JetPack 4
		for channel := range 3 {
			name := b.read.optional(fmt.Sprintf("%s/rail_name_%d", dir, channel))
			powerFile := fmt.Sprintf("%s/in_power%d_input", dir, channel)
			voltageFile := fmt.Sprintf("%s/in_voltage%d_input", dir, channel)
			power := b.newSensor(sensorname.PowerPrefix+name, "W", powerFile, 1e3)
			rails = append(rails, rail{name: name, power: power, volts: b.voltage(voltageFile)})
		}
	}
	for _, dir := range b.monitors("ina3221", "/hwmon", "hwmon") {
		for channel := 1; channel <= 3; channel++ {
			name := b.read.optional(fmt.Sprintf("%s/in%d_label", dir, channel))
			voltageFile := fmt.Sprintf("%s/in%d_input", dir, channel)
			currentFile := fmt.Sprintf("%s/curr%d_input", dir, channel)
			power := b.powerOf(name, voltageFile, currentFile)
			rails = append(rails, rail{name: name, power: power, volts: b.voltage(voltageFile)})
		}
	}
	for _, dir := range b.monitors("ina238", "/hwmon", "hwmon") {
		if strings.Contains(dir, "-0044/") { // Thor's input, which has no label
			const name = "VIN"
			power := b.newSensor(sensorname.PowerPrefix+name, "W", dir+"/power1_input", 1e6)
			rails = append(rails, rail{name: name, power: power, volts: b.voltage(dir + "/in1_input")})
		}
	}
	return rails
}

// monitors returns the folders DRIVER/DEVICE/subfolder/prefix* of an I2C driver.
func (b *Board) monitors(driver, subfolder, prefix string) []string {
	driver = "/sys/bus/i2c/drivers/" + driver
	var dirs []string
	for _, device := range b.list(driver) {
		parent := driver + "/" + device + subfolder
		for _, name := range b.list(parent) {
			if strings.HasPrefix(name, prefix) {
				dirs = append(dirs, parent+"/"+name)
			}
		}
	}
	return dirs
}

func (b *Board) voltage(file string) Sensor {
	return b.newSensor(sensorname.SupplyVoltage, "V", file, 1e3)
}

func (b *Board) powerOf(rail, voltageFile, currentFile string) Sensor {
	watts := func(read reader) (float64, error) {
		millivolts, err := read.number(voltageFile)
		if err != nil {
			return 0, err
		}
		milliamps, err := read.number(currentFile)
		if err != nil {
			return 0, err
		}
		return float64(millivolts) * float64(milliamps) / 1e6, nil
	}
	files := []string{voltageFile, currentFile}
	return Sensor{Name: sensorname.PowerPrefix + rail, Unit: "W", board: b, files: files, value: watts}
}

package fakeboard_test

import (
	"strings"
	"syscall"
	"testing"
)

func TestDeadZonesStayDead(t *testing.T) {
	const cv0 = thermal + "thermal_zone2/temp"
	hot := func(name string) board {
		b := boot(t, name)
		b.SetTemperature(91.5)
		b.reads(thermal+"thermal_zone1/temp", "91500")
		return b
	}
	hot("orin-agx-jp5").reads(cv0, "-256000")
	hot("orin-nano-jp6").readFails(cv0, syscall.EAGAIN)
	hot("orin-nano-jp7").readFails(cv0, syscall.ENODATA)
	hot("nano-jp4").reads(thermal+"thermal_zone4/temp", "100000") // the PMIC
}

// milliwatts adds up the named rails, each read in its own driver's way.
func (b board) milliwatts(names string) int64 {
	const drivers = "/sys/bus/i2c/drivers/"
	rails := map[string]int64{}
	for _, label := range b.glob(drivers + "ina3221x/*/iio:device*/rail_name_?") {
		rails[b.read(label)] = b.number(strings.Replace(label, "rail_name_", "in_power", 1) + "_input")
	}
	for _, label := range b.glob(drivers + "ina3221/*/hwmon/*/in[1-3]_label") {
		volts := strings.Replace(label, "_label", "_input", 1)
		cut := len(volts) - len("in1_input")
		rails[b.read(label)] = b.number(volts) * b.number(volts[:cut]+"curr"+volts[cut+2:]) / 1000
	}
	for _, microwatts := range b.glob(drivers + "ina238/2-0044/hwmon/*/power1_input") {
		rails["VIN"] = b.number(microwatts) / 1000
	}
	var sum int64
	for name := range strings.FieldsSeq(names) {
		if rails[name] == 0 {
			b.t.Errorf("no rail %s among %v", name, rails)
		}
		sum += rails[name]
	}
	return sum
}

func TestTotalPowerFollowsTheModel(t *testing.T) {
	for name, want := range map[string]struct {
		rails string
		idle  int64 // mW, worked out from the model's description
	}{
		"tx1-r24":        {"VDD_IN", 2714},
		"nano-jp4":       {"POM_5V_IN", 2760},
		"tx2-jp4":        {"VDD_IN", 2951},
		"xavier-agx-jp4": {"GPU CPU SOC CV VDDRQ SYS5V", 4216},
		"xavier-nx-jp5":  {"VDD_IN", 3924},
		"orin-agx-jp5":   {"VDD_GPU_SOC VDD_CPU_CV VIN_SYS_5V0", 4067},
		"orin-nano-jp6":  {"VDD_IN", 4761},
		"orin-nano-jp7":  {"VDD_IN", 4761},
		"thor-jp7":       {"VIN", 6238},
	} {
		t.Run(name, func(t *testing.T) {
			b := boot(t, name)
			last := b.milliwatts(want.rails)
			if last < want.idle-25 || last > want.idle+25 { // currents are whole mA
				t.Errorf("idle power is %d mW, want %d", last, want.idle)
			}
			disableIdle := func() { b.write(cpus+"cpu0/cpuidle/state1/disable", "1") }
			for i, raise := range []func(){disableIdle, b.JetsonClocks} {
				raise()
				now := b.milliwatts(want.rails)
				if now <= last {
					t.Errorf("change %d takes power from %d to %d mW", i, last, now)
				}
				last = now
			}
		})
	}
}

func TestDisturbingReadsAreCounted(t *testing.T) {
	b := boot(t, "orin-nano-jp6")
	for _, file := range []string{
		orinGPU + "cur_freq", orinGPU + "device/load", cpu0 + "scaling_cur_freq", cpu0 + "cpuinfo_cur_freq",
	} {
		b.read(file)
	}
	equal(t, "the count, on a board that cannot gate", b.Disturbances(), 1)

	b = boot(t, "orin-agx-jp5")
	b.read("/sys/class/devfreq/17000000.ga10b/device/load")
	equal(t, "the count, on one that can", b.Disturbances(), 1)
}

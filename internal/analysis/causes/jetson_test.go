package causes_test

import (
	"strings"
	"testing"

	"jetlag/internal/record"
)

type sensors = map[string]float64

// busyOrin counts 25 OC3 events a second, on a battery that loses a quarter of its voltage in 20 s.
func busyOrin(sensor string, at int64, value float64) float64 {
	switch sensor {
	case "overcurrent.oc3":
		return value + float64(at/40)
	case "voltage.in":
		return value * (1 - float64(at)/80_000)
	}
	return value
}

func TestASignThatGoodFramesShareIsNoCause(t *testing.T) {
	from := func(first int64, name string, change float64) func(string, int64, float64) float64 {
		return func(sensor string, at int64, value float64) float64 {
			if sensor == name && at >= first {
				value += change
			}
			return busyOrin(sensor, at, value)
		}
	}
	const stall = 18_500
	for _, c := range []struct {
		name, want string
		course     func(string, int64, float64) float64
	}{
		{"nothing else", "unexplained", busyOrin},
		{"one OC1 event", "over-current", from(stall, "overcurrent.oc1", 1)},
		{"a burst of OC3", "over-current", from(stall, "overcurrent.oc3", 50)},
		{"a few more OC3", "unexplained", from(stall, "overcurrent.oc3", 4)},
		{"a sag", "under-voltage", from(stall, "voltage.in", -2)},
		{"a change of supply some seconds before", "unexplained", from(stall-4000, "voltage.in", -3)},
		{"a low GPU clock", "gpu-clock", from(stall, "gpu.clock", -600)},
		{"a low memory clock", "memory-clock", from(stall, "emc.clock", -1066)},
		{"a memory clock that was always low", "unexplained", from(0, "emc.clock", -1066)},
		{"a memory hog", "memory-bandwidth", from(stall, "emc.load", 29)},
		{"a hog that was always there", "unexplained", from(0, "emc.load", 70)},
		{"a hog that came some seconds before", "unexplained", from(stall-4000, "emc.load", 29)},
		{"cooling throughout", "thermal", from(0, "throttle.gpu", 1)},
		{"an OC3 that began some seconds before", "unexplained", func(sensor string, at int64, value float64) float64 {
			return busyOrin(sensor, max(at-stall+4000, 0), value)
		}},
	} {
		s := scenario{frames: 20_000, always: true, course: c.course, change: func(f *record.Frame) {
			if f.Index == stall {
				longWait(f)
			}
		}}.run()
		if len(s.Causes) != 1 || s.Causes[0].Cause != c.want {
			t.Errorf("%s: want %s, got %+v", c.name, c.want, s.Causes)
		}
	}
}

func TestWhereAllFramesAreSlowOnlyAnAbsoluteFaultCounts(t *testing.T) {
	for _, c := range []struct {
		want    string
		sensors sensors
	}{
		{"over-budget", nil},
		{"over-budget", sensors{"emc.load": 40}},
		{"over-budget", sensors{"emc.clock": 2133}}, // Half as fast again would not be enough.
		{"memory-clock", sensors{"emc.clock": 665.6}},
		{"memory-bandwidth", sensors{"emc.load": 85}},
		{"gpu-clock", sensors{"gpu.clock": 300}},
		{"over-budget", sensors{"gpu.clock": 600}},
		{"under-voltage", sensors{"voltage.in": 4.5}},
	} {
		s := scenario{budget: 500, always: true, sensors: c.sensors, course: busyOrin, change: func(f *record.Frame) {
			f.Work = 900 * us
		}}.run()
		if len(s.Causes) != 1 || s.Causes[0].Cause != c.want || len(s.Throttled) > 0 {
			t.Errorf("%v: want %s, got %+v, throttled %v", c.sensors, c.want, s.Causes, s.Throttled)
		}
		if listing(s.Diagnosis, "over-current") != "" {
			t.Errorf("%v: with no good frame, a steady rise is %s", c.sensors, listing(s.Diagnosis, "over-current"))
		}
	}
}

func TestTheGovernorIsBlamedOnlyForABudgetThatItCannotHold(t *testing.T) {
	for budget, blamed := range map[float64]bool{500: true, 800: false} {
		s := scenario{budget: budget, always: true, sensors: sensors{"gpu.clock": 300}, change: func(f *record.Frame) {
			f.Work = 900 * us
		}}.run()
		if c := s.Causes[0]; c.Cause != "gpu-clock" || strings.Contains(c.Remedy, "governor") != blamed {
			t.Errorf("with a budget of %g µs in 1,000: %+v", budget, c)
		}
	}
}

func TestALongOverCurrentThatOnlyMissesShareIsACause(t *testing.T) {
	const first, last = 5000, 25_000
	s := scenario{
		frames: 30_000, budget: 500, always: true,
		change: func(f *record.Frame) {
			if f.Index >= first && f.Index < last {
				f.Work = 900 * us
			}
		},
		course: func(sensor string, at int64, value float64) float64 {
			return busyOrin(sensor, min(max(at, first), last), value)
		},
	}.run()
	if len(s.Causes) != 1 || s.Causes[0].Cause != "over-current" || len(s.Throttled) != 1 {
		t.Errorf("%+v, throttled %v", s.Causes, s.Throttled)
	}
}

// No Jetson's kernel times pressure stalls, and that of JetPack 6 counts no bytes either. The stall is of 10 ms.
func TestADiskStallOnAJetsonsKernel(t *testing.T) {
	const jetPack5, jetPack6 = "io_pressure_us", "io_pressure_us disk_bytes"
	blockedOn := func(kind record.BlockKind) func(*record.Frame) {
		return func(f *record.Frame) { block(f, kind, 10*ms) }
	}
	asleep := counts{"cpu_us": 2000, "sleeps": 21}
	for _, c := range []struct {
		name, lacks  string
		change       func(*record.Frame)
		counts       counts
		want, listed string
	}{
		{"a call on a file", jetPack6, blockedOn(record.BlockedDisk), asleep, "io-wait", ""},
		{"an unseen wait", jetPack6, blockedOn(record.BlockedUnknown), asleep, "blocked", ""},
		{"an unseen wait that a reading caught", jetPack6, blockedOn(record.BlockedUnknown),
			counts{"seen_blocked": 1}, "io-wait", ""},
		{"an unseen wait that moved bytes", jetPack5, blockedOn(record.BlockedUnknown),
			counts{"disk_bytes": 4096}, "io-wait", ""},
		{"a lock", jetPack6, blockedOn(record.BlockedLock), asleep, "blocked", "ruled out"},
		{"time off the CPU", jetPack6, longHost, asleep, "unexplained", ""},
		{"time on the CPU", jetPack6, longHost, counts{"cpu_us": 12_000}, "host-code", "ruled out"},
		{"time on the CPU, with a log line", jetPack5, longHost,
			counts{"cpu_us": 12_000, "disk_bytes": 4096}, "host-code", "ruled out"},
	} {
		d := scenario{
			watched: true, change: c.change, lacks: c.lacks, counts: c.counts,
			usual: counts{"cpu_us": 2000, "sleeps": 20},
		}.run().Diagnosis
		if d.Causes[0].Cause != c.want || listing(d, "io-wait") != c.listed {
			t.Errorf("%s: %+v, and io-wait is %q", c.name, d.Causes, listing(d, "io-wait"))
		}
	}
}

package test

import (
	"testing"
)

func TestTelemetryIsInTheRunFile(t *testing.T) {
	t.Parallel()
	o := withBoard(newUser(t), "orin-nano-jp6")
	o.SetTemperature(61.5)
	o.Throttle(408e6, 0)
	o.Hang("/sys/class/thermal/thermal_zone0/temp")
	o.do("run --for 2500ms --out r"+lightLoad).exits(0, "Orin Nano", "power mode 15W", "THROTTLED", "up to 61.5 C")
	s := o.report("r")
	// The power is that of the fake's model at its floors, and zone 0 is the CPU's.
	for name, want := range map[string]float64{
		"temp.gpu":    61.5,
		"gpu.clock":   306,
		"gpu.limit":   408,
		"power.total": 4.76,
		"fan.rpm":     1650,
	} {
		if got := s.Telemetry[name]; got.Count == 0 || got.Min != want || got.Max != want {
			t.Errorf("%s: got %+v, want %v", name, got, want)
		}
	}
	for name, known := range map[string]bool{
		"temp.cpu":              false,
		"temp.cv0":              false,
		"gpu.load":              true,
		"emc.load":              true,
		"cpu0.clock":            false,
		"host.memory_available": true,
		"host.cpu":              true,
	} {
		if _, ok := s.Telemetry[name]; ok != known {
			t.Errorf("%s: known is %v", name, ok)
		}
	}
	if o.Disturbances() > 0 || !s.Complete {
		t.Errorf("%d disturbing reads, problems %v", o.Disturbances(), s.Problems)
	}
	s = o.do("run --frames 50 --telemetry 0 --json --out /dev/null" + lightLoad).exits(0).summary()
	if len(s.Telemetry) > 0 {
		t.Errorf("got %v", s.Telemetry)
	}
}

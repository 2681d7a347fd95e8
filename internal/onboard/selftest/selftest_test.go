package selftest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"jetlag/internal/testkit/fakeboard"
	"jetlag/profiles"
	"jetlag/tegra"
)

func TestTextCountsEachAreaAndGroupsByReason(t *testing.T) {
	checks := []Check{NoKnobs, {Area: "sensor", Name: "fan.rpm", Result: Passed, Detail: "10 rpm"}}
	for _, name := range []string{"a", "b", "c", "d"} {
		checks = append(checks, Check{Area: "strategy", Name: name, Result: Skipped, Detail: "no graphs"})
	}
	for _, name := range []string{"e", "f"} {
		checks = append(checks, Check{Area: "strategy", Name: name, Result: Failed, Detail: "wrong"})
	}
	var out strings.Builder
	if err := Text(&out, checks); err != nil {
		t.Fatal(err)
	}
	const want = "passed skipped failed strategy 0 4 2 sensor 1 0 0 knob 0 1 0 " +
		"FAILED e, f: wrong " +
		"skipped every knob: sudo jetlag selftest --knobs applies and restores each " +
		"skipped a, and 3 more: no graphs"
	if got := strings.Join(strings.Fields(out.String()), " "); got != want {
		t.Error(got)
	}
	if n := Failures(checks); n != 2 {
		t.Errorf("%d failures", n)
	}
}

func TestAReadingMustSuitItsUnit(t *testing.T) {
	values := map[string]float64{"fine": 54, "millidegrees": 54_000, "dead supply": 0, "count": 1e9}
	for _, c := range []struct {
		name, unit string
		want       Result
	}{
		{"fine", "C", Passed},
		{"millidegrees", "C", Failed},
		{"dead supply", "V", Failed},
		{"count", "", Passed},
		{"powered off", "C", Skipped},
	} {
		if got := checkSensor(c.name, c.unit, values); got.Result != c.want {
			t.Errorf("%+v, want %s", got, c.want)
		}
	}
}

func TestAMachineWithoutSensorsIsSkipped(t *testing.T) {
	if got := Sensors(tegra.Open(tegra.Dir(t.TempDir()))); len(got) != 1 || got[0].Result != Skipped {
		t.Errorf("%+v", got)
	}
}

func TestAKnobThatDidNotComeBackIsNamed(t *testing.T) {
	root := fakeboard.Plain(t, "orin-nano-jp6")
	board := tegra.Open(tegra.Dir(root))
	before := settings(board)
	if err := changedSince(before, board); err != nil {
		t.Fatal(err)
	}
	governor := filepath.Join(root, "sys/devices/system/cpu/cpu0/cpufreq/scaling_governor")
	if err := os.WriteFile(governor, []byte("powersave\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := changedSince(before, board); !strings.Contains(fmt.Sprint(err), "and is powersave") {
		t.Error(err)
	}
}

func TestNoTrialBeginsAfterAnInterrupt(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	checks, err := Knobs(ctx, profiles.Controller{Root: t.TempDir(), StateDir: t.TempDir()})
	if len(checks) > 0 || !strings.Contains(fmt.Sprint(err), "interrupted") {
		t.Error(checks, err)
	}
}

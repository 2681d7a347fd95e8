package test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// awaitRelease waits until a TK1's GPU is back at its lowest clock.
func (o *owner) awaitRelease() {
	o.t.Helper()
	eventually(o.t, "the override's release", func() bool { return o.GPUClock() == 72_000_000 })
}

func TestTheGuardHoldsNoneOfTheShellsFiles(t *testing.T) {
	t.Parallel()
	o := withBoard(newUser(t), "tk1")
	holding := []string{"-c", `exec "$@" 7>held`, "sh", binary}
	o.command("sh", append(holding, o.args("clocks apply gpu-max")...)...).start().exits(0)
	for _, fd := range must(filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", o.guards()[0]))) {
		if file, _ := os.Readlink(fd); file == o.path("held") {
			t.Errorf("%s is the shell's", fd)
		}
	}
	o.do("clocks restore").exits(0)
}

func TestTheGuardOutlivesTheJournal(t *testing.T) {
	t.Parallel()
	o := withBoard(newUser(t), "tk1")
	o.do("clocks apply gpu-max").exits(0)
	_ = os.RemoveAll(o.path("state"))
	o.do("clocks show").exits(0, "cannot tell what it has changed", "is not here")
	o.SetTemperature(85)
	o.awaitRelease()
}

func TestTheGuardReleasesAHotOverride(t *testing.T) {
	t.Parallel()
	o := withBoard(newUser(t), "tk1")
	o.do("clocks apply gpu-max").exits(0)
	o.SetTemperature(85) // the trip is at 89
	o.awaitRelease()
	o.awaitNoGuard()
	s := o.do("run --frames 5 --profile no-idle --json --out /dev/null" + lightLoad).exits(0).summary()
	if len(s.Throttled) > 0 {
		t.Errorf("a release before the run counts as %v", s.Throttled)
	}
	o.do("clocks show").exits(0, "RELEASED", "85.0 C")
	o.do("clocks apply gpu-max").exits(2, "too hot")
	o.do("clocks restore").exits(0)
	o.isAsItBegan()

	o.SetTemperature(50)
	run := o.do("run --for 1h --json --gpu 852MHz --out r" + lightLoad)
	o.awaitFrames()
	o.SetTemperature(85)
	o.awaitRelease()
	eventually(t, "the guard to say so", func() bool {
		return strings.Contains(o.do("clocks show").exits(0).stdout.String(), "RELEASED")
	})
	run.signalGroup(syscall.SIGINT)
	s = run.exits(0).summary()
	if !strings.Contains(fmt.Sprint(s.Throttled), "override was released") || *s.Clocks["gpu"].Reached {
		t.Errorf("%v, %+v", s.Throttled, s.Clocks)
	}
	o.awaitRestored()
}

func TestAGuardThatCannotGoOnReleases(t *testing.T) {
	t.Parallel()
	o := withBoard(newUser(t), "tk1")
	o.do("clocks apply gpu-max").exits(0)
	_ = syscall.Kill(o.guards()[0], syscall.SIGTERM)
	o.awaitRelease()

	o.do("clocks apply gpu-max").exits(0)
	for zone := range 6 {
		o.Set(fmt.Sprintf("/sys/class/thermal/thermal_zone%d/temp", zone), "-256000\n")
	}
	o.awaitRelease()
	o.do("clocks restore").exits(0)
	o.awaitRestored()
}

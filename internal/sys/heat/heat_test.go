package heat_test

import (
	"errors"
	"strings"
	"testing"

	"jetlag/internal/sys/heat"
	"jetlag/internal/testkit/fakeboard"
	"jetlag/tegra"
)

func TestAZoneWithOnlyAShutdownTripIsNotGivenAHigherThrottleTrip(t *testing.T) {
	const zone = "/sys/class/thermal/thermal_zone4/"
	board := fakeboard.New(t, "tk1") // its other zones throttle at 89
	board.Set(zone+"trip_point_0_type", "critical\n")
	board.Set(zone+"trip_point_0_temp", "80000\n")
	board.Set(zone+"temp", "76000\n")
	err := heat.BeforeThrottle(tegra.Open(board)).Check()
	if !errors.Is(err, heat.ErrHot) || !strings.Contains(err.Error(), "is taken to be 80 C") {
		t.Errorf("got %v", err)
	}
}

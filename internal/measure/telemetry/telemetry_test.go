package telemetry

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"testing"
	"time"

	"jetlag/internal/record"
	"jetlag/internal/testkit/fakeboard"
	"jetlag/tegra"
)

func TestASensorThatDisturbsIsReadOnlyAfterTheFramesAndOnlyIfItsClockWasSet(t *testing.T) {
	all := []tegra.Sensor{
		{Name: "gpu.clock"},
		{Name: "cpu0.clock", Disturbs: true},
		{Name: "cpu4.clock", Disturbs: true},
	}
	during, after := choose(all, &record.Profile{Requests: []record.Request{{Clock: "cpu4"}}})
	if len(during) != 1 || during[0].Name != "gpu.clock" || len(after) != 1 || after[0].Name != "cpu4.clock" {
		t.Errorf("during the frames %v, and after them %v", during, after)
	}
}

func TestAServersManyCoresAreCutShort(t *testing.T) {
	var all []tegra.Sensor
	for core := range 100 {
		all = append(all, tegra.Sensor{Name: fmt.Sprintf("cpu%d.limit", core)})
	}
	all = append(all, tegra.Sensor{Name: "temp.gpu"})
	if during, _ := choose(all, nil); len(during) != 17 || during[16].Name != "temp.gpu" {
		t.Errorf("it reads %d sensors", len(during))
	}
}

func TestReadingsCountFromTheOriginAndAreTakenOnce(t *testing.T) {
	s := New(Options{}, time.Hour)
	s.add(time.Hour+time.Millisecond, "b", "W", 1.23456)
	s.add(time.Hour, "a", "C", 50)
	want := []record.Readings{
		{Name: "a", Unit: "C", AtUS: []int64{0}, Values: []float64{50}},
		{Name: "b", Unit: "W", AtUS: []int64{1000}, Values: []float64{1.235}},
	}
	if got := s.Take(); !reflect.DeepEqual(got, want) || s.Take() != nil {
		t.Errorf("got %+v", got)
	}
}

func TestSensorsThatAppearLateAreFound(t *testing.T) {
	const devfreq = "/sys/class/devfreq/17000000.gpu"
	board := fakeboard.New(t, "orin-nano-jp6")
	board.Remove(devfreq)
	board.Remove("/sys/class/hwmon/hwmon3")
	s := New(Options{Board: tegra.Open(board), Interval: 50 * time.Millisecond}, 0)
	s.Start(os.Getpid())
	defer s.Stop()
	board.Set(devfreq+"/cur_freq", "306000000\n")
	board.Set(devfreq+"/min_freq", "306000000\n")
	board.Set("/sys/class/hwmon/hwmon9/oc3_event_cnt", "0\n")
	board.Set("/sys/class/hwmon/hwmon9/name", "soctherm_oc\n")
	missing := []string{"gpu.clock", "overcurrent.oc3"}
	for deadline := time.Now().Add(time.Minute); len(missing) > 0; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never read:", missing)
		}
		for _, sensor := range s.Take() {
			missing = slices.DeleteFunc(missing, func(name string) bool { return name == sensor.Name })
		}
	}
}

func TestTheGPUsLoadIsReadOnlyWhileItCannotGate(t *testing.T) {
	const gating = "/sys/class/devfreq/17000000.ga10b/device/railgate_enable"
	board := fakeboard.New(t, "orin-agx-jp5")
	s := New(Options{Board: tegra.Open(board), Interval: time.Second}, 0)
	for _, enabled := range []string{"1", "0", "1"} {
		if err := board.Write(gating, enabled); err != nil {
			t.Fatal(err)
		}
		s.found.Load().during(time.Minute)
		read := slices.ContainsFunc(s.Take(), func(r record.Readings) bool { return r.Name == "gpu.load" })
		if read != (enabled == "0") || board.Disturbances() > 0 {
			t.Errorf("with gating at %s: read is %v, with %d disturbances", enabled, read, board.Disturbances())
		}
	}
}

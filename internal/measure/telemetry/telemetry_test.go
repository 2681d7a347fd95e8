package telemetry

import (
	"fmt"
	"reflect"
	"testing"
	"time"

	"jetlag/internal/record"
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

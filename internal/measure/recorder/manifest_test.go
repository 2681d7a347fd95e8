package recorder

import (
	"testing"

	"github.com/shirou/gopsutil/v3/cpu"

	"jetlag/profiles"
	"jetlag/tegra"
)

func TestALimitBetweenTwoStepsAsksForTheHigher(t *testing.T) {
	gpu := &tegra.Knob{Name: "gpu", Steps: []tegra.Hertz{306e6, 918e6, 1020e6}}
	r := Request(profiles.Change{Knob: gpu, To: tegra.Setting{Min: 950e6, Max: 950e6}})
	if !r.Admits(1020) || r.Admits(918) {
		t.Errorf("the request is %+v", r)
	}
}

func TestACoreThatGopsutilDoesNotKnowHasAName(t *testing.T) {
	for part, want := range map[string]string{"0xd83": "Neoverse-V3AE", "0xfff": "ARM 0xfff"} {
		if got := cpuName(cpu.InfoStat{VendorID: "ARM", Model: part, ModelName: "Undefined"}); got != want {
			t.Errorf("part %s is %q, want %q", part, got, want)
		}
	}
}

package clockgrid

import (
	"slices"
	"strings"
	"testing"

	"jetlag/profiles"
	"jetlag/tegra"
)

func TestEachProfileIsCrossedWithEachClock(t *testing.T) {
	grid := Grid{Profiles: []string{"current", "max"}, GPU: []string{"612MHz", "852MHz"}}
	all, err := grid.Expand(profiles.Controller{Root: t.TempDir()})
	var names []string
	for _, p := range all {
		names = append(names, p.Name)
	}
	want := []string{"current+gpu=612MHz", "current+gpu=852MHz", "max+gpu=612MHz", "max+gpu=852MHz"}
	if err != nil || !slices.Equal(names, want) {
		t.Errorf("got %v, %v", names, err)
	}
}

func TestABadGridIsRefusedByName(t *testing.T) {
	many := slices.Repeat([]string{"612MHz"}, 15)
	for want, grid := range map[string]Grid{
		"--emc: ":                    {EMC: []string{"fast"}},
		"two profiles are named max": {Profiles: []string{"max", "max"}},
		"more than 200 profiles":     {GPU: many, EMC: many},
	} {
		_, err := grid.Expand(profiles.Controller{Root: t.TempDir()})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAFewStepsSpanTheWholeRange(t *testing.T) {
	steps := []tegra.Hertz{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10}
	if got := spread(steps, 6); !slices.Equal(got, []tegra.Hertz{0, 2, 4, 6, 8, 10}) {
		t.Errorf("got %v", got)
	}
	if got := spread(steps[:2], 6); !slices.Equal(got, steps[:2]) {
		t.Errorf("of two steps, got %v", got)
	}
}

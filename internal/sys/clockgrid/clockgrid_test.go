package clockgrid

import (
	"slices"
	"strings"
	"testing"

	"jetlag/profiles"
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

func TestOnlyAnEmptyGridOrAllMemoryStepsAskForASearch(t *testing.T) {
	for _, c := range []struct {
		grid     Grid
		isSearch bool
	}{
		{Grid{}, true},
		{Grid{EMC: []string{"all"}}, true},
		{Grid{EMC: []string{"2133"}}, false},
		{Grid{GPU: []string{"all"}, EMC: []string{"all"}}, false},
		{Grid{Profiles: []string{"mode:15W"}}, false},
	} {
		if got, _ := c.grid.AsksForSearch(); got != c.isSearch {
			t.Errorf("%+v: %v", c.grid, got)
		}
	}
}

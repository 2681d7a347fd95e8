package inventory

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"jetlag/profiles"
	"jetlag/tegra"
)

const (
	gpuDir  = "/sys/class/devfreq/17000000.gpu/"
	zoneDir = "/sys/class/thermal/thermal_zone0/"
)

// smallBoard returns the controller of a folder with one clock, one thermal zone and one sensor that disturbs.
func smallBoard(t *testing.T) profiles.Controller {
	t.Helper()
	root := t.TempDir()
	for path, content := range map[string]string{
		"/proc/sys/kernel/osrelease":     "5.15.148-tegra\n",
		gpuDir + "available_frequencies": "306000000 612000000\n",
		gpuDir + "min_freq":              "306000000\n",
		gpuDir + "max_freq":              "612000000\n",
		gpuDir + "cur_freq":              "306000000\n",
		gpuDir + "device/load":           "635\n",
		zoneDir + "type":                 "gpu-thermal\n",
		zoneDir + "temp":                 "61500\n",
		zoneDir + "trip_point_0_type":    "passive\n",
		zoneDir + "trip_point_0_temp":    "99000\n",
		zoneDir + "trip_point_1_type":    "critical\n",
		zoneDir + "trip_point_1_temp":    "104500\n",
	} {
		write(t, root+path, content)
	}
	return profiles.Controller{Root: root, StateDir: filepath.Join(root, "state")}
}

func write(t *testing.T, path, content string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(t, os.WriteFile(path, []byte(content), 0o644))
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestTakeDescribesKnobsAndSensors(t *testing.T) {
	inv := Take(smallBoard(t), "1.2.3")
	equal(t, "version", inv.Version, "1.2.3")
	equal(t, "kernel", inv.Kernel, "5.15.148-tegra")
	equal(t, "changes", inv.Changed, nil)
	equal(t, "knobs", inv.Knobs, []Knob{{
		Name:    "gpu",
		Kind:    tegra.GPUClock,
		Setting: &tegra.Setting{Min: 306e6, Max: 612e6},
		Steps:   []tegra.Hertz{306e6, 612e6},
		Lowest:  306e6,
		Highest: 612e6,
		Paths:   []string{gpuDir + "min_freq", gpuDir + "max_freq"},
	}})
	equal(t, "sensors", inv.Sensors, []Sensor{
		{Name: "gpu.clock", Unit: "MHz", Value: new(306.0)},
		{Name: "gpu.limit", Unit: "MHz", Value: new(612.0)},
		{Name: "temp.gpu", Unit: "C", Value: new(61.5), Throttle: 99, Critical: 104.5},
		{Name: "gpu.load", Unit: "%", Disturbs: true},
	})
	if celsius, ok := inv.Value("temp.gpu"); celsius != 61.5 || !ok {
		t.Errorf("the temperature is %v, known: %v", celsius, ok)
	}
	if load, ok := inv.Value("gpu.load"); ok {
		t.Errorf("the load, which was not read, is %v", load)
	}
}

func TestFilesShowWhatWasRead(t *testing.T) {
	c := smallBoard(t)
	write(t, c.Root+gpuDir+"min_freq", "<unknown>\n")
	inv := Take(c, "")
	if knob := inv.Knobs[0]; knob.Setting != nil || !strings.Contains(knob.Error, "min_freq") {
		t.Errorf("a knob that cannot be read is %+v", knob)
	}
	equal(t, "the bad file", inv.Files[gpuDir+"min_freq"], "<unknown>\n")
	equal(t, "a folder", inv.Files["/sys/class/devfreq/"], "17000000.gpu")
	if got := inv.Files["/etc/nv_tegra_release"]; !strings.HasSuffix(got, "no such file or directory)") {
		t.Errorf("a missing file shows as %q", got)
	}
	if got, ok := inv.Files[gpuDir+"device/load"]; ok {
		t.Errorf("a file that disturbs the board was read: %q", got)
	}
}

func TestChangesComeFromTheJournal(t *testing.T) {
	c := smallBoard(t)
	c.Files = tegra.Dir(c.Root) // With this, the session starts no guard.
	session, err := c.Begin()
	check(t, err)
	_, err = session.Apply(profiles.Profile{Name: "fast", GPU: profiles.Pin(profiles.Highest)})
	check(t, err)
	check(t, session.Keep())
	check(t, session.Close())
	journals, err := filepath.Glob(c.StateDir + "/*.json")
	check(t, err)

	equal(t, "changes", Take(c, "").Changed, &Changed{
		Profiles:  []string{"fast"},
		Originals: map[string]tegra.Setting{"gpu": {Min: 306e6, Max: 612e6}},
		Journal:   journals[0],
	})

	write(t, journals[0], "{")
	inv := Take(c, "")
	equal(t, "changes with a damaged journal", inv.Changed, &Changed{Unknown: true})
	if len(inv.Problems) != 1 || !strings.Contains(inv.Problems[0], "is damaged") {
		t.Errorf("the problems are %q", inv.Problems)
	}
}

func TestAMachineWithNothingHasEmptyListsInJSON(t *testing.T) {
	text, err := json.Marshal(Take(profiles.Controller{Root: t.TempDir(), StateDir: t.TempDir()}, ""))
	check(t, err)
	if !strings.Contains(string(text), `"knobs":[],"sensors":[]`) {
		t.Errorf("got %s", text)
	}
}

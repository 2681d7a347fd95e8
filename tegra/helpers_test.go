package tegra_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"jetlag/tegra"
)

const (
	cpus    = "/sys/devices/system/cpu/"
	thermal = "/sys/class/thermal/"
	gbus    = "/sys/kernel/debug/clock/override.gbus/"
	bpmp    = "/sys/kernel/debug/bpmp/debug/"
)

// tree is files' contents, by path.
type tree map[string]string

// folder writes the tree as ordinary files, and returns their root.
func folder(t *testing.T, files tree) string {
	t.Helper()
	root := t.TempDir()
	for path, content := range files {
		must(t, os.MkdirAll(filepath.Dir(root+path), 0o755))
		must(t, os.WriteFile(root+path, []byte(content), 0o644))
	}
	return root
}

func plain(t *testing.T, files tree) *tegra.Board {
	t.Helper()
	return tegra.Open(tegra.Dir(folder(t, files)))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.EquateApprox(1e-9, 0)); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func knob(t *testing.T, board *tegra.Board, name string) *tegra.Knob {
	t.Helper()
	knobs, _ := board.Knobs()
	for _, k := range knobs {
		if k.Name == name {
			return k
		}
	}
	t.Fatalf("there is no knob %s", name)
	return nil
}

func setting(t *testing.T, k *tegra.Knob) tegra.Setting {
	t.Helper()
	now, err := k.Read()
	must(t, err)
	return now
}

func pinned(rate tegra.Hertz) tegra.Setting { return tegra.Setting{Min: rate, Max: rate} }

// readings returns the values of the sensors that have one.
func readings(board *tegra.Board) map[string]float64 {
	values := map[string]float64{}
	for _, sensor := range board.Sensors() {
		if value, err := sensor.Read(); err == nil {
			values[sensor.Name] = value
		}
	}
	return values
}

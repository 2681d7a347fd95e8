package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"jetlag/internal/testkit/testenv"
)

// layers is the table in docs/development.md. A package imports only from its own layer, and from those before it.
var layers = []string{
	"mono order bytesize tomlfile files procstat shm ring calls child",
	"cudaops kernels pipeline tegra heat profiles",
	"record",
	"causes analysis answers ranking compare",
	"sample probe worker runner telemetry evidence inventory sweep standin cut findings watch",
	"report page live trace digest",
	"link transport spool boots console",
	"remote agent doctor selftest bundle fleet metrics web hub cli",
	"cmd",
}

func layerOf(path string) int {
	top, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(path, "jetlag/"), "internal/"), "/")
	return slices.IndexFunc(layers, func(names string) bool { return slices.Contains(strings.Fields(names), top) })
}

// linked returns each package of some programs, followed by its imports.
func linked(programs ...string) (packages [][]string) {
	list := exec.Command("go", append([]string{"list", "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`}, programs...)...)
	list.Dir = testenv.Root()
	for line := range strings.Lines(string(must(list.Output()))) {
		packages = append(packages, strings.Fields(line))
	}
	return packages
}

func TestImportsGoOneWayAndNoFakeShips(t *testing.T) {
	t.Parallel()
	for _, p := range linked("./cmd/...") {
		if !strings.HasPrefix(p[0], "jetlag/") {
			continue
		} else if layerOf(p[0]) < 0 || strings.HasSuffix(p[0], "test") && p[0] != "jetlag/internal/onboard/selftest" {
			t.Errorf("%s is shipped, and is in no layer", p[0])
		}
		for _, imported := range p[1:] {
			if strings.HasPrefix(imported, "jetlag/") && layerOf(imported) > layerOf(p[0]) {
				t.Errorf("%s imports %s, of a later layer", p[0], imported)
			}
		}
	}
}

func TestOnlyTheHubLinksTheServerAndThePrometheusClient(t *testing.T) {
	t.Parallel()
	for program, want := range map[string]bool{"./cmd/jetlag": false, "./cmd/jetlag-hub": true} {
		packages := linked(program)
		for _, heavy := range []string{"github.com/nats-io/nats-server", "github.com/prometheus/"} {
			if got := slices.ContainsFunc(packages, func(p []string) bool { return strings.HasPrefix(p[0], heavy) }); got != want {
				t.Errorf("%s links %s: %v", program, heavy, got)
			}
		}
	}
}

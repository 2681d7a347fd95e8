package test

import (
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"

	"jetlag/internal/testkit/testenv"
)

// mayImport is the import rule of docs/development.md. Each group may also import its own packages.
var mayImport = map[string]string{
	"sys":      "",
	"record":   "sys",
	"measure":  "sys record",
	"link":     "sys record",
	"analysis": "sys record",
	"report":   "sys record analysis",
	"onboard":  "sys record measure link analysis report",
	"hub":      "sys record link analysis report",
	"cmd":      "sys record measure link analysis report onboard hub",
}

// groupOf goes by the path alone. The public packages share the lowest layer with sys.
func groupOf(importPath string) string {
	folders := strings.Split(importPath, "/")
	switch folders[1] {
	case "internal":
		return folders[2]
	case "cmd", "scripts", "test":
		return folders[1]
	}
	return "sys"
}

// linked returns each package of some programs, followed by its imports.
func linked(programs ...string) (packages [][]string) {
	args := []string{"list", "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`}
	list := exec.Command("go", append(args, programs...)...)
	list.Dir = testenv.Root()
	for line := range strings.Lines(string(must(list.Output()))) {
		packages = append(packages, strings.Fields(line))
	}
	return packages
}

func TestImportsGoOneWay(t *testing.T) {
	t.Parallel()
	for _, p := range linked("./cmd/...") {
		if !strings.HasPrefix(p[0], "jetlag/") {
			continue
		}
		group := groupOf(p[0])
		allowed, ships := mayImport[group]
		if !ships {
			t.Errorf("%s is shipped, and is in no group that ships", p[0])
		}
		for _, imported := range p[1:] {
			if !strings.HasPrefix(imported, "jetlag/") {
				continue
			}
			if other := groupOf(imported); other != group && !slices.Contains(strings.Fields(allowed), other) {
				t.Errorf("%s imports %s, but %s may import only: %s", p[0], imported, group, allowed)
			}
		}
	}
}

// A package's helpers for tests lie in a folder that is named after it, as recordtest does in record.
func TestNoHelperForTestsShips(t *testing.T) {
	t.Parallel()
	for _, p := range linked("./cmd/...") {
		if strings.HasPrefix(p[0], "jetlag/") && path.Base(p[0]) == path.Base(path.Dir(p[0]))+"test" {
			t.Errorf("%s is shipped", p[0])
		}
	}
}

func TestInternalHoldsOnlyTheGroups(t *testing.T) {
	t.Parallel()
	for _, entry := range must(os.ReadDir(path.Join(testenv.Root(), "internal"))) {
		if _, ships := mayImport[entry.Name()]; !ships && entry.Name() != "testkit" {
			t.Errorf("internal/%s is none of the groups: put it into one", entry.Name())
		}
	}
}

func TestOnlyTheHubLinksTheServerAndThePrometheusClient(t *testing.T) {
	t.Parallel()
	for program, want := range map[string]bool{"./cmd/jetlag": false, "./cmd/jetlag-hub": true} {
		packages := linked(program)
		for _, heavy := range []string{"github.com/nats-io/nats-server", "github.com/prometheus/"} {
			isHeavy := func(p []string) bool { return strings.HasPrefix(p[0], heavy) }
			if got := slices.ContainsFunc(packages, isHeavy); got != want {
				t.Errorf("%s links %s: %v", program, heavy, got)
			}
		}
	}
}

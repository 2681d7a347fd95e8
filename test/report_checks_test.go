package test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"jetlag/internal/record"
	"jetlag/internal/testkit/testenv"
)

const readJUnit = `
import sys, junitparser
for suite in junitparser.JUnitXml.fromfile(sys.argv[1]):
    stated = (suite.tests, suite.failures, suite.errors, suite.skipped)
    suite.update_statistics()
    assert stated == (suite.tests, suite.failures, suite.errors, suite.skipped)
    for case in suite:
        print(case.classname, case.name, *[type(result).__name__ for result in case.result])
`

// hasCases has a consumer of JUnit read the report, which must end with this exit code.
func (u *user) hasCases(args string, code int, want ...string) {
	u.t.Helper()
	const python = "/usr/bin/python3"
	if exec.Command(python, "-c", "import junitparser").Run() != nil {
		testenv.Missing(u.t, "python3-junitparser is not installed")
	}
	u.write("junit.xml", u.start("report --format junit "+args).exits(code).stdout.String())
	got := strings.Split(strings.TrimSpace(u.runs(python, "-c", readJUnit, "junit.xml").stdout.String()), "\n")
	if !slices.Equal(got, want) {
		u.t.Errorf("%s gives %q, want %q", args, got, want)
	}
}

const budgetsOfEachOutcome = `version = 1
max_miss = 1
[[chain]]
name = "<command> & \"more\""
from = "/camera/image_raw"
to = "/cmd_vel"
budget = "80ms"
[[chain]]
name = "scan-to-map"
from = "/scan"
to = "/map"
budget = "1s"
[[pipeline]]
name = "detector"
budget = "10ms"
[[pipeline]]
name = "lidar"
budget = "10ms"
[[pipeline]]
name = "rear*"
budget = "10ms"
optional = true
`

func TestEachBudgetIsACase(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.forgeExported("r")
	u.write("b.toml", budgetsOfEachOutcome)
	u.start("report r --budgets b.toml --format markdown").exits(1,
		"## jetlag: FAIL", "| **FAIL** | /detector | 10 ms | 1,500 | 1,500 | 0 | 18 ms |",
		`| pass | \<command> \& "more" | 80 ms | 1,500 | 1 | 0 |`,
		"**INCONCLUSIVE** lidar: the pipeline", `| absent | rear\*`)
	u.hasCases("r --budgets b.toml", 1,
		"jetlag.pipelines /detector Failure",
		"jetlag.pipelines lidar Error",
		"jetlag.chains scan-to-map Error",
		`jetlag.chains <command> & "more"`,
		"jetlag.pipelines rear* Skipped")
	u.hasCases("r --max-miss 1", 0, "jetlag.chains camera-to-command")
	u.hasCases("r --max-miss 0.1", 3, "jetlag.chains camera-to-command Error")
	u.hasCases("r", 0, "jetlag.chains camera-to-command Error")
	u.hasCases("--max-miss 50 "+golden(), 0, "jetlag.run budget")
	u.start("report --format junit", testdata("format1-probe.jetlag")).exits(2, "a probe has no budget")
}

func TestEachProfileOfASweepIsACase(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.forgeSweep("r", func(*record.Batch) {})
	u.hasCases("r", 0,
		"jetlag.profiles current Failure", "jetlag.profiles gpu=306MHz Failure", "jetlag.profiles gpu=408MHz Failure",
		"jetlag.profiles gpu=510MHz", "jetlag.profiles gpu=612MHz", "jetlag.profiles max")
}

func TestADoubtAboutNoBudgetIsACaseToo(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.forgeExported("whole")
	u.forge("r", func(send func(record.Batch)) {
		err := record.ReadFile(u.path("whole"), func(b *record.Batch) {
			if b.Series != nil && b.Series.Name == "/camera" {
				b.Series.Doubts = []record.Doubt{{ID: record.DoubtCrashed, Text: "/camera crashed", Next: "Mend it."}}
			}
			send(*b)
		})
		if err != nil {
			t.Fatal(err)
		}
	})
	u.hasCases("r --max-miss 1", 3, "jetlag.run the whole run Error", "jetlag.chains camera-to-command")
}

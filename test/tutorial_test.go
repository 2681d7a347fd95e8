package test

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"jetlag/internal/testkit/testenv"
)

// copyExample gives the developer what a fresh clone has for the tutorial. The binary under test lies where make would
// put it.
func (d *developer) copyExample() {
	testenv.Tool(d.t, "make")
	d.runs("mkdir", "-p", "build", "examples/robot")
	d.runs("cp", testenv.Root()+"/Makefile", ".")
	d.runs("ln", "-s", binary, "build/jetlag")
	for _, name := range []string{"Makefile", "robot.c", "nvtx.h", "budgets.toml"} {
		d.runs("cp", testenv.Root()+"/examples/robot/"+name, "examples/robot")
	}
}

// typeIn runs commands in one shell in a fresh clone, and returns all that they printed. It stops at the first that
// fails, unless the page goes on to show its exit code.
func typeIn(t *testing.T, commands string) (string, error) {
	d := newDeveloper(t)
	d.copyExample()
	// Building jetlag once more would take a minute.
	const keepTheBinary = `make() { command make --old-file=build/jetlag "$@"; }` + "\n"
	commands = strings.ReplaceAll(commands, "\necho \"exit code $?\"", ` && :; echo "exit code $?"`)
	p := d.command("bash", "-ec", keepTheBinary+commands)
	p.Stderr = &p.stdout
	err := p.start().Wait()
	return p.stdout.String(), err
}

// worksAsPrinted checks that the commands print each pattern, in order. The robot runs in real time, so a long stall
// of the machine spoils its run. The tutorial tells its reader to try again then, and so does this.
func worksAsPrinted(t *testing.T, commands string, patterns ...string) {
	var failures error
	for range 3 {
		printed, err := typeIn(t, commands)
		if err == nil {
			err = printsInOrder(printed, patterns)
		}
		if err == nil {
			return
		}
		failures = errors.Join(failures, fmt.Errorf("%w\n%s", err, printed))
	}
	t.Error(failures)
}

func printsInOrder(printed string, patterns []string) error {
	rest := strings.Join(strings.Fields(printed), " ")
	for _, pattern := range patterns {
		at := regexp.MustCompile(pattern).FindStringIndex(rest)
		if at == nil {
			return fmt.Errorf("%q was not printed in its place", pattern)
		}
		rest = rest[at[1]:]
	}
	return nil
}

const mostlyBlocked = `Causes: \d\d+ blocked`

func TestTheTutorialWorksAsPrinted(t *testing.T) {
	t.Parallel()
	worksAsPrinted(t, strings.Join(blocksOf(testenv.Root()+"/docs/tutorial.md", "sh"), ""),
		mostlyBlocked, "run file: before.jetlag",
		`blocked: \d\d+ misses`, "on a lock",
		"run file: after.jetlag",
		"FAIL", mostlyBlocked, "exit code 1",
		"PASS", "exit code 0",
	)
}

func TestTheReadmesFirstCommandWatchesTheExampleRobot(t *testing.T) {
	t.Parallel()
	first, _, _ := strings.Cut(blocksOf(testenv.Root()+"/README.md", "sh")[0], "\n")
	worksAsPrinted(t, first, "40 ms budget was missed", mostlyBlocked)
}

func TestTheTutorialQuotesTheExampleAsItIs(t *testing.T) {
	t.Parallel()
	for language, file := range map[string]string{"c": "robot.c", "toml": "budgets.toml"} {
		source := strings.Join(strings.Fields(string(must(os.ReadFile(testenv.Root()+"/examples/robot/"+file)))), " ")
		for _, block := range blocksOf(testenv.Root()+"/docs/tutorial.md", language) {
			if !strings.Contains(source, strings.Join(strings.Fields(block), " ")) {
				t.Errorf("%s does not have\n%s", file, block)
			}
		}
	}
}

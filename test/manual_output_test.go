package test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"jetlag/internal/measure/watch/preload/preloadtest"
	"jetlag/internal/testkit/testenv"
)

// outputSources has, for each page that shows output in blocks marked as text, what makes jetlag print that output
// today. Most of it comes from the run files that the pages were written from, since the causes and the verdicts of a
// new run would depend on how busy the machine is.
var outputSources = map[string]func(*testing.T) string{
	"README.md": replay("report before.jetlag"),
	"docs/tutorial.md": replay(
		"report before.jetlag",
		"why before.jetlag --worst 1",
		"report after.jetlag",
		"report gate-fail.jetlag",
		"report gate-pass.jetlag",
	),
	"docs/guides/frame-budget.md": replay("budgets after.jetlag", "report after.jetlag --max-miss 0.1"),
	"docs/guides/ros2.md":         replay("report ros.jetlag", "why ros.jetlag --worst 1"),
	"docs/guides/inference.md":    replay("report pytorch.jetlag"),
	"docs/guides/services.md":     topBesideTheExampleRobot,
	"docs/guides/clocks.md":       replay("report ../format1-sweep.jetlag"),
	"docs/guides/release-gate.md": replay(
		"report gate-fail.jetlag --format markdown",
		"compare after.jetlag unoptimized.jetlag",
	),
	"docs/guides/fleet.md":      enrolAndAskABoard,
	"docs/guides/technician.md": doctorAfterABrownOut,
}

func TestTheOutputInTheGuidesHasTodaysForm(t *testing.T) {
	t.Parallel()
	pages := must(filepath.Glob(testenv.Root() + "/docs/guides/*.md"))
	for _, page := range append(pages, testenv.Root()+"/README.md", testenv.Root()+"/docs/tutorial.md") {
		name := must(filepath.Rel(testenv.Root(), page))
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			shown := blocksOf(page, "text")
			source := outputSources[name]
			if (source == nil) != (len(shown) == 0) {
				t.Fatalf("it shows %d outputs, and outputSources does not agree", len(shown))
			}
			if source == nil {
				return
			}
			printed := source(t)
			for _, block := range shown {
				if !isExcerpt(block, printed) {
					t.Errorf("the page shows\n%s\nbut jetlag prints\n%s", block, printed)
				}
			}
		})
	}
}

func TestAnExcerptMayDifferOnlyInItsNumbers(t *testing.T) {
	t.Parallel()
	const printed = "It took 1.5 ms on\n  boot-2.\nhost vm\nCauses: 45 blocked.\n"
	for shown, want := range map[string]bool{
		"It took 900 us on boot-7.\n":         true,
		"It took 2 s\n...\nCauses: 3 blocked": true,
		"It needed 1.5 ms\n":                  false,
		"It took 1.5 ms\nCauses: 45 blocked.": false,
		"Causes: 3 blocked\n...\nIt took 2 s": false,
		"Causes: 45 block":                    false,
	} {
		if isExcerpt(shown, printed) != want {
			t.Errorf("%q: want %v", shown, want)
		}
	}
}

// blocksOf returns a page's fenced blocks of one language.
func blocksOf(page, language string) (blocks []string) {
	fenced := regexp.MustCompile("(?s)```" + language + "\n(.*?)```")
	for _, block := range fenced.FindAllStringSubmatch(string(must(os.ReadFile(page))), -1) {
		blocks = append(blocks, block[1])
	}
	return blocks
}

// isExcerpt reports whether what is shown was printed, in that order. A line of three dots stands for any lines.
func isExcerpt(shown, printed string) bool {
	rest := formOf(printed)
	for part := range strings.SplitSeq(shown, "\n...\n") {
		var found bool
		if _, rest, found = strings.Cut(rest, formOf(part)); !found {
			return false
		}
	}
	return true
}

// formOf returns the words of an output, each in brackets. It leaves out the layout, words with a digit, and units,
// which all change from run to run.
func formOf(output string) (form string) {
	units := []string{"us", "ms", "s", "min", "h", "days", "MB", "GB"}
	for _, word := range regexp.MustCompile(`[\pL\d][\pL\d_-]*`).FindAllString(output, -1) {
		if !strings.ContainsAny(word, "0123456789") && !slices.Contains(units, word) {
			form += "[" + word + "]"
		}
	}
	return form
}

// replay runs commands on the files in testdata/manual.
func replay(lines ...string) func(*testing.T) string {
	return func(t *testing.T) (printed string) {
		u := newUser(t)
		u.dir = testdata("manual")
		for _, line := range lines {
			p := u.start(line)
			_ = p.Wait() // Some of them show a run that fails.
			printed += fmt.Sprintf("$ jetlag %s\n%s%s", line, &p.stdout, &p.stderr)
		}
		return printed
	}
}

func topBesideTheExampleRobot(t *testing.T) (screen string) {
	d := newDeveloper(t)
	d.copyExample()
	d.runs("make", "-C", "examples/robot")
	d.env = append(d.env, "JETLAG_AGENT="+filepath.Join(preloadtest.PublicDir(t), "agent.sock"))
	o := withPlainBoard(d.user, "orin-nano-jp6")
	o.agent(fmt.Sprintf("board = 'robot-7'\nbudgets = %q", o.path("examples/robot/budgets.toml")))
	library := strings.TrimSpace(o.start("preload").exits(0).stdout.String())
	// The robot is started again whenever it ends, as systemd would.
	const service = `while LD_PRELOAD=$0 examples/robot/robot; do :; done`
	t.Cleanup(o.command("sh", "-c", service, library).start().kill)
	missesWhileRunning := regexp.MustCompile(`MISS +robot +\d.* \d\d+ +\d+ blocked\n`)
	eventually(t, "top to show the robot's misses", func() bool {
		screen = o.do("top").exits(0).stdout.String()
		return missesWhileRunning.MatchString(screen)
	})
	return screen
}

func enrolAndAskABoard(t *testing.T) (printed string) {
	o := withPlainBoard(withFakeGPU(t), "orin-nano-jp6")
	o.set(orinGPUHeat, "96000")
	for _, line := range []string{"enrol bot-7", "enrol --operator ana"} {
		printed += o.hubCommand(strings.Fields(line)...).start().exits(0).stdout.String()
	}
	h := o.newHub()
	o.agent(fmt.Sprintf("board = 'bot-7'\nto = '%s?creds=bot-7.creds'", h.url))
	eventually(t, "the board to answer through the hub", func() bool {
		p := o.start("remote", h.url+"/bot-7?creds=ana.creds", "doctor")
		answered := p.Wait() == nil
		printed += p.stdout.String()
		return answered
	})
	return printed
}

func doctorAfterABrownOut(t *testing.T) string {
	o := withPlainBoard(withFakeGPU(t), "orin-nano-jp6")
	agent := o.agent("board = 'robot-7'")
	o.awaitReading("voltage.in", func(r readings) bool { return r.Max == 5 })
	o.set(orinVolts, "4600")
	o.awaitReading("voltage.in", func(r readings) bool { return r.Min == 4.6 })
	agent.kill()
	o.set(orinVolts, "5000")
	o.set(bootID, "boot-2")
	o.agent("board = 'robot-7'")
	o.awaitNote("boot 1 ended with no orderly stop")
	return o.do("doctor").exits(0).stdout.String()
}

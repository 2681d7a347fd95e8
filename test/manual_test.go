package test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"jetlag/internal/measure/watch/preload/preloadtest"
	"jetlag/internal/testkit/fakeboard"
	"jetlag/internal/testkit/fakecuda"
	"jetlag/internal/testkit/fakeline"
	"jetlag/internal/testkit/testenv"
)

func manualPages() []string {
	return slices.Concat(
		must(filepath.Glob(testenv.Root()+"/docs/*.md")),
		must(filepath.Glob(testenv.Root()+"/docs/*/*.md")),
		[]string{testenv.Root() + "/README.md"},
	)
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	links := regexp.MustCompile(`\]\(([^):#]*)#?([^):]*)\)`)
	punctuation := regexp.MustCompile("[,.'`:?]")
	for _, page := range manualPages() {
		for _, link := range links.FindAllStringSubmatch(string(must(os.ReadFile(page))), -1) {
			path := page
			if link[1] != "" {
				path = filepath.Join(filepath.Dir(page), link[1])
			}
			target, err := os.ReadFile(path)
			anchors := strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(string(target)), ""), " ", "-")
			if err != nil || link[2] != "" && !strings.Contains(anchors, "#-"+link[2]+"\n") {
				t.Errorf("%s: %s", filepath.Base(page), link[0])
			}
		}
	}
}

// prelude points each command at a fake board, and makes the long ones brief. A receiver is left waiting in the
// background.
const prelude = `set -e; trap 'kill $(jobs -p) 2>/dev/null || true; wait' EXIT
jetlag() {
  local more=()
  case "$*" in
    'receive serial:'*) "$J" "$@" & return ;;
    sweep*' -- '*) more=(--rounds 2 --settle 0 --for 400ms --max-miss 90) ;;
    sweep*) more=(--rounds 2 --settle 0 --frames 5 --budget 1s --max-miss 90) ;;
    probe*--sections*) ;;
    probe*) more=(--sections empty) ;;
    compare*--fail-on*) more=(--turns 3) ;;
    selftest*) more=(--frames 1) ;;
    run*--for*|run*--frames*) ;;
    run*) more=(--frames 100) ;;
    'why --'*) more=(--state-dir state) ;;
  esac
  case $1 in run|watch|probe|sweep|clocks|doctor|selftest|agent|dump) more+=(--sysroot board --state-dir state) ;; esac
  "$J" "$1" "${more[@]}" "${@:2}" || [[ $? != 2 && "$* ${more[*]}" =~ --max-miss|--fail-on ]]
}
jetlag-hub() { [ $# = 0 ] || "$HUB" --data hub "$@"; }
`

// shownCommands returns a page's own commands, and none that needs more than a test has: sudo, make, apt or docker.
func shownCommands(page string) (script string) {
	own := regexp.MustCompile(`^ *(?:sudo )?((?:jetlag|jetlag-hub|for|done)(?: .*)?)\n`)
	for _, block := range blocksOf(page, "sh") {
		for line := range strings.Lines(block) {
			if command := own.FindStringSubmatch(line); command != nil {
				script += command[1] + "\n"
			}
		}
	}
	return script
}

func TestDistRunsTheCommandsOfTheManual(t *testing.T) {
	packaged(t, "SHA256SUMS")
	for _, page := range manualPages() {
		// The tutorial has a test of its own, which needs no stand-ins for its programs.
		if shownCommands(page) == "" || filepath.Base(page) == "tutorial.md" {
			continue
		}
		t.Run(must(filepath.Rel(testenv.Root(), page)), func(t *testing.T) {
			t.Parallel()
			d := newDeveloper(t)
			d.runPage(page, d.unpack("amd64")+"/jetlag")
		})
	}
}

func (d *developer) runPage(page, jetlag string) {
	script := d.setUpPage(shownCommands(page))
	if elsewhere := regexp.MustCompile(`/dev/tty|://[^1]|:4222`).FindString(script); elsewhere != "" {
		d.t.Fatalf("a command would reach beyond the test, with %s", elsewhere)
	}
	d.env = append(d.env, "J="+jetlag, "HUB="+hubBinary(), fakecuda.New(d.t).Env())
	d.env = append(d.env, "GITHUB_STEP_SUMMARY=summary.md")
	d.write("page.sh", prelude+"set -v\n"+script)
	d.runs("bash", "page.sh")
}

// setUpPage makes the files, ports and programs that a page's commands speak of. It returns the commands with the
// names of those in them.
func (d *developer) setUpPage(script string) string {
	says := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(script, word) })
	}
	o := &owner{user: d.user, root: d.path("board")}
	d.t.Cleanup(o.awaitNoGuard)
	if err := fakeboard.WritePlain("orin-nano-jp7", o.root); err != nil {
		d.t.Fatal(err)
	}
	h100 := testdata("h100-1khz.jetlag")
	for name, source := range map[string]string{
		"run":    h100,
		"robot":  testdata("format1-watch.jetlag"),
		"old":    golden(),
		"new":    h100,
		"before": golden(),
		"after":  h100,
	} {
		if !says("--out " + name + ".") {
			d.write(name+".jetlag", string(must(os.ReadFile(source))))
		}
	}
	d.write("robot.toml", "[[pipeline]]\nname = '*'\nbudget = '1s'\n")
	d.write("putty.log", string(must(os.ReadFile(testdata("format1-dump.log")))))
	d.runs("sh", "-c", "mkdir state && cp -r "+testenv.Root()+"/internal/onboard/spool/testdata/format1 state/spool")

	// Every 50th frame of this program takes 30 ms.
	program := func(rounds int) string {
		frames := repeat(49, push+frame+pop+"sleep 1000;") + push + frame + "sleep 30000;" + pop
		args := d.kit.Args(preloadtest.ProcAddress2, repeat(rounds, frames))
		return "env " + d.kit.Env() + ` "` + strings.Join(args, `" "`) + `"`
	}
	line := fakeline.New(d.t, fakeline.Faults{})
	// Each pair is what a page says, and what the test runs in its place.
	names := []string{
		"./robot", program(3),
		"ros2 launch bot all.py", program(3),
		"python3 infer.py", program(3),
		"deepstream-app -c app.txt", program(3),
		"old/robot", program(10_000),
		"new/robot", program(10_000),
		"./infer", program(10_000),
		"./replay.sh", program(10_000),
		"--for 8h", "--for 1s",
		"--for 1m", "--for 200ms",
		"--for 30s", "--for 400ms",
		"--for 10s", "--for 400ms",
		"--warmup 10s", "--warmup 10ms",
		"--frames 3000", "--frames 100",
		"--rounds 20", "--rounds 2",
		"/dev/ttyUSB0", line.B,
		"/dev/ttyTHS1", line.A,
		// On a board whose clocks change nothing, a sweep picks the board as it is, which cannot be persisted.
		"cheapest.toml --persist", "max --persist",
		"3f1b", "0f8a",
		"--since 14:00 --until 14:05", "--boot -1",
		"ubuntu?id=1420000000002", "bot-7",
		"systemctl show -p MainPID --value robot",
		`LD_PRELOAD=$("$J" preload) ` + program(40) + ` >/dev/null 2>&1 & sleep 0.5; echo $!`,
		"robot.jetlag --format perfetto --pipeline detector --frame 48213", "run.jetlag --format perfetto --frame 4821",
		"--budget 20ms", "--budget 200ms",
	}
	if says("recording.raw") {
		names = append(names, "recording.raw", testenv.Shared(d.t, "events/gen3_640x480.evt2.raw"))
	}
	if says("nats://") {
		h := newUser(d.t).newHub()
		names = append(names, "nats://hub:4222", h.url, "nats://127.0.0.1:4222", h.url)
		if says("/bot-7") {
			other := withPlainBoard(withFakeGPU(d.t), "tk1")
			other.agent(fmt.Sprintf("board = 'bot-7'\nallow_control = true\nto = '%s'", h.url))
			h.awaitBoard("bot-7", func(listedBoard) bool { return true })
			names = append(names, "bot-7 sweep", "bot-7 sweep --rounds 2 --settle 0 --frames 5")
		}
	}
	if says("remote", "--since 10m") {
		o.agent("to = 'serial:" + line.A + "'")
		d.start("send run.jetlag --to agent").exits(0)
	}
	return strings.NewReplacer(names...).Replace(script)
}

// readWithTheManualsPython gives a run file to one of the scripts in the reference, and returns what that prints.
func (u *user) readWithTheManualsPython(script int, file string) map[string][]string {
	u.t.Helper()
	testenv.Tool(u.t, "zstd")
	python := u.saveTheManualsPython("run-file.md", script)
	return table(&u.command("sh", "-c", `zstd -dc "$0" | "$1" read.py`, file, python).start().exits(0).stdout)
}

// saveTheManualsPython saves one of a page's scripts as read.py, and returns a Python that can run it.
func (u *user) saveTheManualsPython(name string, script int) string {
	t := u.t
	t.Helper()
	pythons := []string{"python3", "/usr/bin/python3"}
	hasMsgpack := func(python string) bool { return exec.Command(python, "-c", "import msgpack").Run() == nil }
	at := slices.IndexFunc(pythons, hasMsgpack)
	if at < 0 {
		testenv.Missing(t, "Python's msgpack is not installed")
	}
	page := string(must(os.ReadFile("../docs/reference/" + name)))
	text, _, _ := strings.Cut(strings.Split(page, "```python\n")[script], "```")
	u.write("read.py", text)
	return pythons[at]
}

func TestTheManualsPythonReadsARunFile(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.start("run --backend cpu --rate 100 --frames 1100 --budget 60us --out fresh").exits(0)

	for _, file := range []string{golden(), "fresh"} {
		got := u.readWithTheManualsPython(1, file)
		want := table(&u.start("report --format csv", file).exits(0).stdout)
		s := u.report(file)
		for _, name := range []string{"frame", "end_to_end_us", "miss"} {
			if len(got[name]) != int(s.Frames) ||
				!slices.Equal(numbers(got[name]), numbers(want[name][s.Warmup.Frames:])) {
				t.Errorf("%s: Python and the CSV differ in %s", file, name)
			}
		}
		sorted := slices.Sorted(slices.Values(numbers(got["end_to_end_us"])))
		p50 := sorted[(len(sorted)-1)/2]
		l := s.Latency["end_to_end"]
		if l.P50 < p50 || l.P50 > p50*1.001 || l.Max != slices.Max(sorted) ||
			int(s.Misses) != strings.Count(fmt.Sprint(got["miss"]), "1") {
			t.Errorf("%s: Python has p50 %v, and the summary %+v", file, p50, s)
		}
	}
}

package preload

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/measure/watch/preload/preloadtest"
	runfile "jetlag/internal/record"
	"jetlag/internal/testkit/testenv"
)

// sharedCache lets all tests use one build.
var sharedCache string

func TestMain(m *testing.M) {
	var err error
	if sharedCache, err = os.MkdirTemp("", "standin-cache-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(sharedCache)
	if err := os.Chmod(sharedCache, 0o755); err != nil {
		panic(err)
	}
	m.Run()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

// watch is a session and a fake driver, with all the calls that were delivered.
type watch struct {
	*Child
	t     testing.TB
	kit   preloadtest.Kit
	calls []calls.Call // those of the driver and NVTX, and the exits of threads
	all   []calls.Call
}

func newWatch(t testing.TB, o Options, driver preloadtest.Options) *watch {
	t.Helper()
	testenv.Tool(t, "cc")
	o.CacheDir = sharedCache
	s, err := OpenChild(o)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return &watch{Child: s, t: t, kit: preloadtest.New(t, driver)}
}

func plainWatch(t testing.TB) *watch { return newWatch(t, Options{}, preloadtest.Options{}) }

func (w *watch) drain() (horizon time.Duration) {
	return w.Drain(func(c *calls.Call) {
		w.all = append(w.all, *c)
		if c.Kind <= calls.Mark || c.Kind == calls.Exit {
			w.calls = append(w.calls, *c)
		}
	})
}

// ofKind returns the delivered calls of a kind.
func (w *watch) ofKind(kind calls.Kind) []calls.Call {
	return slices.DeleteFunc(slices.Clone(w.all), func(c calls.Call) bool { return c.Kind != kind })
}

func (w *watch) unwatched(style preloadtest.Style, script string, env ...string) *exec.Cmd {
	args := w.kit.Args(style, script)
	command := exec.CommandContext(w.t.Context(), args[0], args[1:]...)
	command.Env = append([]string{w.kit.Env()}, env...)
	return command
}

func (w *watch) command(style preloadtest.Style, script string, env ...string) *exec.Cmd {
	command := w.unwatched(style, script, env...)
	command.Env = w.Env(command.Env)
	return command
}

func output(t testing.TB, command *exec.Cmd) string {
	t.Helper()
	text, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return string(text)
}

// run runs a script to its end, drains, and returns what it printed.
func (w *watch) run(style preloadtest.Style, script string, env ...string) string {
	w.t.Helper()
	defer w.drain()
	return output(w.t, w.command(style, script, env...))
}

// paused is a program that is running a script with pauses.
type paused struct {
	t       testing.TB
	command *exec.Cmd
	input   io.WriteCloser
	lines   *bufio.Scanner
	errors  bytes.Buffer
}

// start returns at the script's first pause.
func start(t testing.TB, command *exec.Cmd) *paused {
	t.Helper()
	p := &paused{t: t, command: command}
	var err error
	p.input, err = command.StdinPipe()
	must(t, err)
	out, err := command.StdoutPipe()
	must(t, err)
	p.lines = bufio.NewScanner(out)
	command.Stderr = &p.errors
	must(t, command.Start())
	p.await()
	return p
}

// await returns the lines before the next pause.
func (p *paused) await() (lines []string) {
	p.t.Helper()
	for p.lines.Scan() {
		if p.lines.Text() == "paused" {
			return lines
		}
		lines = append(lines, p.lines.Text())
	}
	p.t.Fatalf("the program did not pause: %v\n%s", p.command.Wait(), &p.errors)
	return nil
}

func (p *paused) next() []string {
	p.t.Helper()
	fmt.Fprintln(p.input)
	return p.await()
}

func (p *paused) finish() {
	p.t.Helper()
	p.input.Close()
	if err := p.command.Wait(); err != nil {
		p.t.Fatalf("%v\n%s", err, &p.errors)
	}
}

var (
	kindNames = map[calls.Kind]string{
		calls.Launch: "launch", calls.GraphLaunch: "graph", calls.Copy: "copy", calls.Memset: "memset",
		calls.Alloc: "alloc", calls.Free: "free",
		calls.SyncDevice: "sync-device", calls.SyncStream: "sync-stream", calls.SyncEvent: "sync-event",
		calls.Query: "query", calls.RangeBegin: "begin", calls.RangeEnd: "end", calls.Mark: "mark", calls.Exit: "exit",
		calls.External: "external", calls.RecordEvent: "record", calls.WaitEvent: "wait-event",
		calls.HostFunc: "host-func", calls.NewStream: "new-stream", calls.Block: "block", calls.Callback: "callback",
		calls.Stamp: "stamp", calls.Stamped: "stamped", calls.Birth: "birth", calls.ProcessExit: "process-exit",
	}
	flagNames = []struct {
		flag calls.Flags
		name string
	}{
		{calls.Async, "async"}, {calls.ToDevice, "to-device"}, {calls.ToHost, "to-host"}, {calls.Pageable, "pageable"},
		{calls.Pinned, "pinned"}, {calls.Captured, "captured"}, {calls.NotReady, "not-ready"},
		{calls.Refused, "failed"}, {calls.NonBlocking, "non-blocking"}, {calls.Unfinished, "unfinished"},
	}
)

// summary gives what does not depend on timing.
func summary(c *calls.Call) string {
	words := []string{kindNames[c.Kind]}
	if c.Name != "" {
		words = append(words, c.Name)
	}
	if c.HasPayload {
		words = append(words, fmt.Sprint("#", c.Key))
	}
	if c.Bytes != 0 {
		words = append(words, fmt.Sprint(c.Bytes))
	}
	for _, f := range flagNames {
		if c.Has(f.flag) {
			words = append(words, f.name)
		}
	}
	if c.Device >= 0 {
		words = append(words, "gpu="+c.Device.Round(1000).String())
	}
	if c.Dropped != 0 {
		words = append(words, fmt.Sprint("after-losing=", c.Dropped))
	}
	return strings.Join(words, " ")
}

// expect compares the summaries of the calls since its last use.
func (w *watch) expect(want ...string) {
	w.t.Helper()
	// A process is seen to end a moment late if another is just then reading its files in /proc.
	if slices.Contains(want, "exit") {
		w.drainUntil(func() bool { return len(w.calls) >= len(want) })
	}
	var got []string
	for _, c := range w.calls {
		got = append(got, summary(&c))
	}
	equal(w.t, got, want)
	w.calls = nil
}

// expectScript runs lines of the form "statement => summary", in which the second part is optional.
func (w *watch) expectScript(style preloadtest.Style, lines string) {
	w.t.Helper()
	var script, want []string
	for line := range strings.Lines(lines) {
		statement, call, recorded := strings.Cut(line, "=>")
		script = append(script, statement)
		if recorded {
			want = append(want, strings.TrimSpace(call))
		}
	}
	w.run(style, strings.Join(script, "\n"))
	w.expect(append(want, "exit")...)
}

func (w *watch) expectNote(part string) {
	w.t.Helper()
	if notes := strings.Join(w.Notes(), "\n"); !strings.Contains(notes, part) {
		w.t.Errorf("no %q among the notes:\n%s", part, notes)
	}
}

func (p *paused) kill() {
	p.t.Helper()
	must(p.t, p.command.Process.Kill())
	equal(p.t, fmt.Sprint(p.command.Wait()), "signal: killed")
}

func (w *watch) drainUntil(done func() bool) {
	w.t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			w.t.Fatalf("waited in vain, with %+v", w.all)
		}
		w.drain()
	}
}

func (w *watch) blocks(on runfile.BlockKind) []calls.Call {
	return slices.DeleteFunc(w.ofKind(calls.Block), func(c calls.Call) bool { return c.On != on })
}

// prelude gives a program in C the function enter, which calls the driver.
const prelude = `#include <errno.h>
	#include <pthread.h>
	#include <semaphore.h>
	#include <setjmp.h>
	#include <signal.h>
	#include <stdlib.h>
	#include <sys/syscall.h>
	#include <sys/wait.h>
	#include <unistd.h>
	int cuCtxSynchronize(void);
	void fake_announce(void*);
	static void enter(void) {
		const char* step[32] = {"cuCtxSynchronize"};
		fake_announce(step);
		errno = 1234;
		cuCtxSynchronize();
	}
`

func (w *watch) commandC(text string, flags ...string) *exec.Cmd {
	w.t.Helper()
	flags = append(flags, "-pthread", filepath.Join(w.kit.Dir, "libcuda.so.1"))
	command := exec.CommandContext(w.t.Context(), compile(w.t, prelude+text, flags...))
	command.Env = w.Env([]string{w.kit.Env()})
	return command
}

// runC is like run, for what no script can say.
func (w *watch) runC(text string, flags ...string) string {
	w.t.Helper()
	defer w.drain()
	return output(w.t, w.commandC(text, flags...))
}

package preload

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/measure/watch/preload/preloadtest"
	"jetlag/internal/sys/mono"
	"jetlag/internal/testkit/testenv"
)

func namesAt(t *testing.T, path string) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(path)
	must(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func TestNoFileOrDescriptorIsLeft(t *testing.T) {
	w := plainWatch(t)
	p := start(t, w.command(preloadtest.Dlsym, "cuCtxSynchronize; pause; thread { cuCtxSynchronize }"))
	descriptors := fmt.Sprintf("/proc/%d/fd", p.command.Process.Pid)
	for _, name := range namesAt(t, descriptors) {
		target, err := os.Readlink(filepath.Join(descriptors, name))
		must(t, err)
		equal(t, strings.Contains(target, "jetlag") || strings.HasPrefix(target, "socket:"), false)
	}
	w.drain()
	equal(t, namesAt(t, w.directory.path), []string{"control", "family", socketName(w.meeting.control.id)})
	info, err := os.Stat(w.directory.path)
	must(t, err)
	equal(t, info.Mode().Perm(), 0o700)
	p.finish()
	must(t, w.Close())
	_, err = os.Stat(w.directory.path)
	equal(t, os.IsNotExist(err), true)
}

func TestOnlyAbandonedDirectoriesAreSweptUp(t *testing.T) {
	place := t.TempDir()
	makeOne := func() *runDirectory {
		d, err := makeRunDirectory([]string{filepath.Join(place, "missing"), place})
		must(t, err)
		return d
	}
	live := makeOne()
	killed := makeOne()
	orphans, err := meetIn(killed.dir, false)
	must(t, err)
	defer orphans.close()
	must(t, os.Symlink(filepath.Base(killed.path), filepath.Join(place, directoryPrefix+"1-2")))
	must(t, killed.dir.Close())
	must(t, os.Mkdir(filepath.Join(place, directoryPrefix+"notes"), 0o700))
	must(t, makeOne().remove())
	equal(t, namesAt(t, place), []string{filepath.Base(live.path), directoryPrefix + "notes"})
	equal(t, orphans.control.stopped.Load(), 1)
	must(t, live.remove())
}

func TestANewDirectoryThatIsSweptUpBeforeItsLockIsNotUsed(t *testing.T) {
	place := t.TempDir()
	path := filepath.Join(place, directoryPrefix+"1")
	must(t, os.Mkdir(path, 0o700))
	dir, err := os.Open(path)
	must(t, err)
	defer dir.Close()
	sweep(place)
	equal(t, os.IsNotExist((&runDirectory{path: path, dir: dir}).lock()), true)
}

func TestProgramInOtherNamespaces(t *testing.T) {
	w := plainWatch(t)
	flags := []string{"--user", "--map-root-user", "--ipc", "--pid", "--fork"}
	unshare := testenv.Tool(t, "unshare")
	if exec.Command(unshare, append(flags, "true")...).Run() != nil {
		t.Skip("namespaces cannot be made here")
	}
	command := exec.Command(unshare, slices.Concat(flags, w.kit.Args(preloadtest.Dlsym, "cuCtxSynchronize"))...)
	command.Env = w.Env([]string{w.kit.Env()})
	output(t, command)
	w.drain()
	equal(t, w.all[0].Thread.Process.Ending, calls.Finished)
	// It is number 1 to itself.
	equal(t, w.all[0].Thread.Process.PID > 1 && w.all[0].Thread.TID == w.all[0].Thread.Process.PID, true)
	w.expect("sync-device", "exit")
}

func TestEndings(t *testing.T) {
	type end struct {
		Ending calls.Ending
		Status string
	}
	for script, want := range map[string]end{
		"cuMemFree":                          {calls.Finished, ""},
		"cuMemFree; exit 3":                  {calls.Failed, "exit code 3"},
		"cuMemFree; quit 4":                  {calls.Failed, "exit code 4"},
		"cuMemFree; raise 11":                {calls.Vanished, ""},
		"cuMemFree; exec { exit 5 }":         {calls.Finished, ""},
		"fork { cuMemFree; raise 11 }; wait": {calls.Failed, "SIGSEGV"},
		"fork { cuMemFree; raise 15 }; wait": {calls.Stopped, "SIGTERM"},
		"fork { cuMemFree }; wait; exit 6":   {calls.Finished, ""},
		"cuMemFree; fork { exit 7 }; wait":   {calls.Finished, ""},
	} {
		w := plainWatch(t)
		_ = w.command(preloadtest.Dlsym, script).Run() // some fail
		w.drain()
		last := w.all[len(w.all)-1]
		equal(t, last.Kind, calls.ProcessExit)
		if got := (end{last.Thread.Process.Ending, last.Thread.Process.Status}); got != want {
			t.Errorf("%s: got %v, want %v", script, got, want)
		}
	}
}

func TestAParentsWordMayComeLate(t *testing.T) {
	w := plainWatch(t)
	p := start(t, w.command(preloadtest.Dlsym, "cuMemFree; fork { cuMemFree; raise 11 }; pause; wait; raise 9"))
	w.drainUntil(func() bool { return len(w.ofKind(calls.ProcessExit)) > 0 })
	child := w.ofKind(calls.ProcessExit)[0].Thread.Process
	equal(t, child.Ending, calls.Vanished)
	must(t, p.input.Close())
	_ = p.command.Wait() // it kills itself
	w.drain()
	equal(t, child.Status, "SIGSEGV")

	w.Reaped(p.command.Process.Pid, p.command.ProcessState.Sys().(syscall.WaitStatus))
	w.drain()
	equal(t, w.all[0].Thread.Process.Status, "SIGKILL")
}

func TestPlacesInTheFamilyAreReused(t *testing.T) {
	w := plainWatch(t)
	for range 3 {
		w.run(preloadtest.Linked, "repeat 200 { fork { cuMemFree }; wait }")
	}
	equal(t, len(w.ofKind(calls.ProcessExit)), 600)
	equal(t, w.Dropped(), 0)
}

func TestNoCallEndsBeforeAnEarlierHorizon(t *testing.T) {
	w := newWatch(t, Options{DeviceTime: true, Stamps: true}, preloadtest.Options{})
	command := w.command(preloadtest.Dlsym, `realtime; repeat 3 { thread { repeat 1000 {
		cuLaunchKernel times=3; cuEventQuery result=600; cuEventQuery; nvtxMarkA 'm; sleep 50 } } }`)
	must(t, command.Start())
	var horizon time.Duration
	called := map[*calls.Thread]bool{}
	ended := false
	for round := 0; !ended; round++ {
		w.SampleDevice(round%2 == 0)
		horizon = w.Drain(func(c *calls.Call) {
			ended = c.Kind == calls.ProcessExit
			called[c.Thread] = called[c.Thread] || c.IsDrivers()
			if c.End < horizon && called[c.Thread] && !c.Has(calls.NotReady) {
				t.Errorf("%+v ended before %v", c, horizon)
			}
		})
	}
	must(t, command.Wait())
	before := mono.Now()
	equal(t, w.drain() >= before, true)
}

func TestACallIsHeldForItsDeviceTimeOnlySoLong(t *testing.T) {
	memory := new(ring)
	memory.records[0] = record{kind: uint16(calls.Birth), start: 1}
	memory.records[1] = record{kind: uint16(calls.Launch), start: 2, end: int64(time.Microsecond)}
	memory.ready.Store(1)
	memory.written.Store(2)
	r := readerOf(memory)
	var kinds []calls.Kind
	collect := func(c *calls.Call) { kinds = append(kinds, c.Kind) }
	equal(t, r.drain(time.Second, false, true, collect), time.Microsecond)
	equal(t, kinds, []calls.Kind{calls.Birth})
	equal(t, r.drain(3*time.Second, false, true, collect), 3*time.Second)
	equal(t, kinds, []calls.Kind{calls.Birth, calls.Launch})
}

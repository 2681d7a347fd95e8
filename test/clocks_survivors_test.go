package test

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"jetlag/internal/testkit/testenv"
)

const overriddenRun = "run --for 1h --period 10ms --gpu 852MHz --json --out r" + lightLoad

func (o *owner) awaitOverride() {
	o.t.Helper()
	eventually(o.t, "the override", func() bool { return o.GPUClock() == 852_000_000 })
}

// killTogether stops all the processes first, so that none sees another die. It returns once their files are closed.
func (o *owner) killTogether(pids ...int) {
	o.t.Helper()
	for _, signal := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGKILL} {
		for _, pid := range pids {
			_ = syscall.Kill(pid, signal)
		}
	}
	eventually(o.t, "the processes to die", func() bool {
		return !slices.ContainsFunc(pids, func(pid int) bool {
			threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
			return len(threads) > 1 || len(threads) == 1 && !strings.Contains(string(status), "zombie")
		})
	})
}

// awaitOther waits for a process of that name other than the old one, and returns it.
func (o *owner) awaitOther(name string, old int) int {
	o.t.Helper()
	var others []int
	eventually(o.t, "a new "+name, func() bool {
		others = slices.DeleteFunc(o.processesNamed(name), func(pid int) bool { return pid == old })
		return len(others) > 0
	})
	return others[0]
}

func TestAKeptOverrideOutlivesOneGuardAfterAnother(t *testing.T) {
	t.Parallel()
	o := withBoard(newUser(t), "tk1")
	o.runs("cp", binary, "jetlag")
	o.command(o.path("jetlag"), o.args("clocks apply gpu-max")...).start().exits(0)
	_ = os.Remove(o.path("jetlag")) // The replacements must not need the file.

	standby := o.awaitOther("clock-standby", 0)
	o.killTogether(standby)
	o.awaitOther("clock-standby", standby)
	guard := o.guards()[0]
	o.killTogether(guard)
	o.awaitOther("clock-guard", guard)
	if o.GPUClock() != 852_000_000 {
		t.Errorf("the GPU is at %d", o.GPUClock())
	}
	o.SetTemperature(85)
	o.awaitRelease()
}

func TestARunReplacesItsGuard(t *testing.T) {
	t.Parallel()
	o := withBoard(newUser(t), "orin-nano-jp6")
	run := o.do("run --for 1h --period 10ms --profile max --out r" + lightLoad)
	o.awaitFrames()
	guard := o.guards()[0]
	o.killTogether(o.companions()...)
	o.awaitOther("clock-guard", guard)
	o.awaitOther("clock-standby", 0)
	run.kill()
	o.awaitRestored()
}

func TestAnOverrideIsReleasedIfItsGuardCannotBeReplaced(t *testing.T) {
	t.Parallel()
	o := withBoard(newUser(t), "tk1")
	o.runs("cp", binary, "jetlag")
	run := o.command(o.path("jetlag"), o.args(overriddenRun)...).start()
	o.awaitFrames()
	o.runs("chmod", "a-x", "jetlag")
	o.killTogether(o.companions()...)
	eventually(t, "the reason", func() bool {
		return strings.Contains(o.do("clocks show --json").exits(0).stdout.String(), `"released"`)
	})
	o.awaitRelease()
	if s := run.stop().summary(); !strings.Contains(fmt.Sprint(s.Throttled), "no other could be started") {
		t.Error(s.Throttled)
	}
	o.awaitRestored()
}

func TestWhicheverProcessSurvivesRestores(t *testing.T) {
	t.Parallel()
	t.Run("the standby", func(t *testing.T) {
		t.Parallel()
		o := withBoard(newUser(t), "tk1")
		run := o.do(overriddenRun)
		o.awaitOverride()
		o.killTogether(run.Process.Pid, o.guards()[0])
		_ = run.Wait()
		o.awaitRestored()
	})
	t.Run("the agent", func(t *testing.T) {
		t.Parallel()
		o := withBoard(newUser(t), "tk1")
		o.agent("")
		run := o.do(overriddenRun)
		o.awaitOverride()
		o.killTogether(append(o.companions(), run.Process.Pid)...)
		_ = run.Wait()
		o.awaitRestored()
	})
}

func TestTheNextJetlagRestoresWhateverItsCommand(t *testing.T) {
	t.Parallel()
	o := withBoard(newUser(t), "tk1")
	for next, code := range map[string]int{"clocks list": 0, "run --help": 0, "sweep --rounds 0": 2} {
		run := o.do(overriddenRun)
		o.awaitOverride()
		o.killTogether(append(o.companions(), run.Process.Pid)...)
		_ = run.Wait()
		_ = os.Remove(o.path("r"))
		o.do("clocks restore --dry-run").exits(0, "would write")
		if maps.Equal(o.began, o.State()) {
			t.Error("a dry run restored the clocks")
		}
		words := strings.Fields(next)
		o.start(words[0]+" --sysroot "+o.root, words[1:]...).exits(code, "an earlier jetlag died")
		o.awaitRestored()
	}
}

func TestTheNextJetlagGuardsAKeptOverride(t *testing.T) {
	t.Parallel()
	o := withBoard(newUser(t), "tk1")
	o.do("clocks apply gpu-max").exits(0)
	o.killTogether(o.companions()...)
	shown := o.do("clocks show").exits(0, "a new one was started", "has applied gpu-max").stdout.String()
	if strings.Contains(shown, "UNGUARDED") || o.GPUClock() != 852_000_000 {
		t.Errorf("the GPU is at %d:\n%s", o.GPUClock(), shown)
	}
	o.SetTemperature(85)
	o.awaitRelease()
}

// withSharedTK1 gives a board of ordinary files, whose folders all users may read.
func withSharedTK1(t *testing.T) *owner {
	if os.Geteuid() != 0 {
		testenv.Missing(t, "acting as another user needs root")
	}
	o := withPlainBoard(newUser(t), "tk1")
	o.runs("chmod", "755", filepath.Dir(o.dir), o.dir, o.root, filepath.Dir(binary))
	return o
}

func (o *owner) isOverridden() bool {
	return o.fileHolds("/sys/kernel/debug/clock/override.gbus/state") == "1"
}

func asNobody(p *process) *process {
	p.SysProcAttr.Credential = &syscall.Credential{Uid: 65534, Gid: 65534}
	return p
}

func TestAUserWithoutRootNeitherBlocksNorRestores(t *testing.T) {
	t.Parallel()
	o := withSharedTK1(t)
	asUser := func(line string) *process { return asNobody(o.command(binary, o.args(line)...)).start() }
	asUser("clocks restore").exits(0, "nothing to restore")
	asUser("clocks apply --cpu-clock min").exits(2, "needs root")

	o.do("clocks apply gpu-max").exits(0)
	asUser("clocks restore").exits(2, "needs root")
	sweep := asUser("sweep --profiles current --for 1h --period 10ms --backend cpu --out /dev/null")
	eventually(t, "the user's sweep to begin", func() bool { return len(sweep.group()) > 1 })
	defer sweep.kill()
	o.do("clocks restore").exits(0, "Restored")
}

func TestNoLockOnWhatOthersCanReadDismissesTheGuard(t *testing.T) {
	t.Parallel()
	o := withSharedTK1(t)
	o.do("clocks apply no-idle").exits(0) // This makes the claim and the journal.
	for _, top := range []string{o.root + "/run", o.path("state"), o.root + "/sys/kernel/debug"} {
		_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, _ error) error {
			if must(entry.Info()).Mode()&0o004 != 0 && entry.Type()&fs.ModeSymlink == 0 {
				o.lock(path)
			}
			return nil
		})
	}
	o.lock(o.root + "/sys")
	o.do("clocks apply gpu-max").exits(0)
	o.set("/sys/class/thermal/thermal_zone0/temp", "99000")
	eventually(t, "the override's release", func() bool { return !o.isOverridden() })
	o.do("clocks restore").exits(0)
}

// lock holds a lock on a file or folder until the test ends.
func (o *owner) lock(path string) *os.File {
	file := must(os.Open(path))
	o.t.Cleanup(func() { _ = file.Close() })
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		o.t.Fatal(path, err)
	}
	return file
}

// In release 1, a command shares a lock on /sys with its guard.
func TestACommandOfRelease1KeepsItsClocksAcrossAnUpgrade(t *testing.T) {
	t.Parallel()
	o := withSharedTK1(t)
	run := o.do(overriddenRun)
	eventually(t, "the override", o.isOverridden)
	o.killTogether(append(o.companions(), run.Process.Pid)...)
	_ = run.Wait()

	// A guard that gets no orders holds its files, and does nothing.
	sys := o.lock(o.root + "/sys")
	idleGuard := func() *process {
		p := o.command(binary, "__clock-guard")
		p.Args[0] = "clock-guard"
		p.ExtraFiles = []*os.File{sys}
		must(p.StdinPipe())
		return p
	}
	another := asNobody(idleGuard()).start()
	defer another.kill()
	roots := idleGuard().start()
	o.do("clocks list").exits(0)
	o.do("clocks restore").exits(2, "another jetlag")
	if !o.isOverridden() {
		t.Error("the clocks were restored beneath the command")
	}
	roots.kill()
	o.do("clocks list").exits(0, "an earlier jetlag died")
	if o.isOverridden() {
		t.Error("another user's process kept the override in force")
	}
}

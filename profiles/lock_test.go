package profiles_test

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"

	"jetlag/internal/testkit/testenv"
	"jetlag/profiles"
)

func (b *bench) check(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

// hold keeps a lock on a file or folder until the test ends.
func (b *bench) hold(path string) {
	b.t.Helper()
	file := must(os.Open(path))
	b.t.Cleanup(func() { _ = file.Close() })
	b.check(syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB))
}

// writeAsNobody makes a file that belongs to another user.
func (b *bench) writeAsNobody(path, text string) {
	b.t.Helper()
	b.check(os.WriteFile(path, []byte(text), 0o600))
	if os.Chown(path, 65534, 65534) != nil {
		testenv.Missing(b.t, "giving a file away needs root")
	}
}

// abandon leaves a session as a kill of all its processes would, which ends its lock.
func (b *bench) abandon() { b.check(os.Remove(filepath.Join(b.Root, "jetlag.session.lock"))) }

func TestLocksOnWhatOthersCanOpenBlockNothing(t *testing.T) {
	t.Parallel()
	b := newBench(t, "tk1")
	must(b.keep(builtin("gpu-max")))
	b.check(os.MkdirAll(b.Root+"/sys/bus/platform", 0o700))
	b.check(os.WriteFile(b.Root+"/sys/bus/platform/uevent", nil, 0o600))
	b.check(os.Chmod(b.Root+"/sys/bus/platform/uevent", 0o644))
	b.check(filepath.WalkDir(b.Root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && (entry.IsDir() || must(entry.Info()).Mode()&0o066 != 0) {
			b.hold(path)
		}
		return err
	}))
	must(b.keep(builtin("min")))
	must(b.Restore())
	b.isAsItBegan()
}

func TestAnotherUsersLockAndClaimCountForNothing(t *testing.T) {
	t.Parallel()
	b := newBench(t, "tk1")
	b.Set("/proc/sys/kernel/random/boot_id", "this\n")
	b.began = b.State()
	b.writeAsNobody(b.Root+"/jetlag.claim", `{"boot_id":"this","journal":"/nonexistent/clocks.json"}`)
	b.writeAsNobody(b.Root+"/jetlag.session.lock", "")
	b.hold(b.Root + "/jetlag.session.lock")
	must(b.keep(builtin("gpu-max")))
	must(b.Restore())
	b.isAsItBegan()
}

func TestAJetlagWithTheSameSysAndAnotherRunIsRefused(t *testing.T) {
	t.Parallel()
	b := newBench(t, "tk1")
	b.check(os.MkdirAll(b.Root+"/sys/bus/platform", 0o700))
	b.check(os.WriteFile(b.Root+"/sys/bus/platform/uevent", nil, 0o200))
	container := b.Controller
	container.Root = t.TempDir()
	b.check(os.Symlink(b.Root+"/sys", container.Root+"/sys"))
	session := must(b.Begin())
	if _, err := container.Restore(); !errors.Is(err, profiles.ErrBusy) {
		t.Errorf("got %v", err)
	}
	b.check(session.Close())
	must(container.Restore())
}

func TestRecoverUndoesOnlyASessionThatHasDied(t *testing.T) {
	t.Parallel()
	b := newBench(t, "orin-nano-jp6")
	must(b.keep(parse(`gpu = "408MHz"`)))
	kept := b.State()
	session := must(b.Begin())
	must(session.Apply(builtin("max")))
	elsewhere := b.Controller
	elsewhere.StateDir = t.TempDir()
	if notes := must(elsewhere.Recover()); len(notes) > 0 || b.GPUClock() != 612e6 {
		t.Errorf("beneath a session: %q, and the GPU is at %d", notes, b.GPUClock())
	}
	runtime.KeepAlive(session) // Otherwise the collector may close its files, which ends its lock too soon.

	b.abandon()
	wantText(t, must(elsewhere.Recover()), "an earlier jetlag died")
	if notes := must(elsewhere.Recover()); len(notes) > 0 || !maps.Equal(b.State(), kept) {
		t.Errorf("afterwards: %q, and the GPU is at %d", notes, b.GPUClock())
	}
}

// This test's binary never calls GuardMain, so it can start no guard.
func TestAnOverrideThatCanGetNoGuardIsReleased(t *testing.T) {
	t.Parallel()
	for name, tamper := range map[string]func(b *bench, journal string){
		"by the journal": func(*bench, string) {},
		"whatever another user's journal says": func(b *bench, journal string) {
			b.writeAsNobody(journal, `{"jetlag_journal":1,"boot_id":"another","knobs":{}}`)
		},
		"with a pipe in the journal's place": func(b *bench, journal string) {
			b.check(os.Remove(journal))
			b.check(syscall.Mkfifo(journal, 0o600))
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, "tk1")
			b.Root = b.Mount(t)
			must(b.keep(builtin("gpu-max")))
			status := must(b.Status())
			if !status.Unguarded {
				t.Errorf("%+v", status)
			}
			tamper(b, status.Journal)
			wantText(t, must(profiles.Controller{Root: b.Root}.Recover()), "releasing", "GuardMain")
			if b.GPUClock() != 72e6 {
				t.Errorf("the GPU is at %d", b.GPUClock())
			}
		})
	}
}

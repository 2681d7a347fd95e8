package lockfile_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"jetlag/internal/sys/lockfile"
	"jetlag/internal/testkit/testenv"
)

const nobody = 65534

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func describe(t *testing.T, path string) (mode fs.FileMode, owner uint32) {
	t.Helper()
	info, err := os.Stat(path)
	check(t, err)
	return info.Mode(), info.Sys().(*syscall.Stat_t).Uid
}

func TestOneHoldsALockAtATime(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	first, err := lockfile.Take(path, 0)
	check(t, err)
	if _, err := lockfile.Take(path, 0); !errors.Is(err, lockfile.ErrHeld) {
		t.Errorf("a second got %v", err)
	}
	onlooker, err := lockfile.Open(path)
	check(t, err)
	defer onlooker.Close()
	if lockfile.IsFree(onlooker) {
		t.Error("a held lock counts as free")
	}

	inherited, err := syscall.Dup(int(first.Fd()))
	check(t, err)
	defer syscall.Close(inherited)
	time.AfterFunc(20*time.Millisecond, func() { lockfile.Release(nil, first) })
	second, err := lockfile.Take(path, time.Minute)
	check(t, err)
	lockfile.Release(second)

	if !lockfile.IsFree(onlooker) {
		t.Error("a released lock counts as held")
	}
	third, err := lockfile.Take(path, 0) // Looking must have left no lock behind.
	check(t, err)
	lockfile.Release(third)
}

func TestALockFileIsClosedToOthers(t *testing.T) {
	dir := t.TempDir()
	check(t, os.WriteFile(dir+"/old", nil, 0o600))
	check(t, os.Chmod(dir+"/old", 0o644))
	for _, path := range []string{dir + "/new", dir + "/old"} {
		file, err := lockfile.Take(path, 0)
		check(t, err)
		lockfile.Release(file)
		if mode, _ := describe(t, path); mode != 0o600 {
			t.Errorf("%s has mode %v", path, mode)
		}
	}
}

func TestWhatIsNoPlainFileIsRefused(t *testing.T) {
	dir := t.TempDir()
	target := dir + "/target"
	check(t, os.WriteFile(target, nil, 0o700))
	check(t, os.Symlink(target, dir+"/link"))
	check(t, os.Link(target, dir+"/hard link"))
	check(t, os.Mkdir(dir+"/folder", 0o700))
	check(t, syscall.Mkfifo(dir+"/pipe", 0o600))
	for _, name := range []string{"link", "hard link", "folder", "pipe"} {
		if _, err := lockfile.Open(filepath.Join(dir, name)); !errors.Is(err, lockfile.ErrForeign) {
			t.Errorf("%s: %v", name, err)
		}
	}
	if mode, _ := describe(t, target); mode != 0o700 {
		t.Errorf("the target now has mode %v", mode)
	}
}

func TestOnlyTheFoldersOwnerMayOwnALock(t *testing.T) {
	dir := t.TempDir()
	check(t, os.WriteFile(dir+"/theirs", nil, 0o600))
	if os.Chown(dir+"/theirs", nobody, nobody) != nil {
		testenv.Missing(t, "giving a file away needs root")
	}
	if _, err := lockfile.Open(dir + "/theirs"); !errors.Is(err, lockfile.ErrForeign) {
		t.Errorf("in root's folder: %v", err)
	}

	check(t, os.Chown(dir, nobody, nobody))
	for _, path := range []string{dir + "/theirs", dir + "/made by root"} {
		file, err := lockfile.Take(path, 0)
		check(t, err)
		lockfile.Release(file)
		if _, owner := describe(t, path); owner != nobody {
			t.Errorf("%s belongs to %d", path, owner)
		}
	}
}

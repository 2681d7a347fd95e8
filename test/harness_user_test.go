package test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"jetlag/internal/testkit/fakecuda"
	"jetlag/internal/testkit/testenv"
)

// user runs commands in a folder of their own.
type user struct {
	t   *testing.T
	dir string
	env []string
}

func newUser(t *testing.T) *user {
	dir := t.TempDir()
	env := []string{"GORACE=atexit_sleep_ms=0", "JETLAG_TEST=" + dir, "JETLAG_AGENT=agent.sock", "TZ=UTC"}
	return &user{t: t, dir: dir, env: env}
}

func withFakeGPU(t *testing.T, settings ...string) *user {
	u := newUser(t)
	u.env = append(u.env, fakecuda.New(t, settings...).Env())
	return u
}

func withRealGPU(t *testing.T) *user {
	testenv.RealGPU(t)
	return newUser(t)
}

func (u *user) path(name string) string { return filepath.Join(u.dir, name) }

func (u *user) write(name, content string) {
	if err := os.WriteFile(u.path(name), []byte(content), 0o600); err != nil {
		u.t.Fatal(err)
	}
}

// mountSmallDisk mounts 2 MiB on the folder disk, until the test ends.
func (u *user) mountSmallDisk() {
	u.t.Helper()
	disk := u.path("disk")
	_ = os.Mkdir(disk, 0o700)
	if syscall.Mount("tmpfs", disk, "tmpfs", 0, "size=2m") != nil {
		testenv.Missing(u.t, "mounting a small disk needs root")
	}
	u.t.Cleanup(func() { _ = syscall.Unmount(disk, syscall.MNT_DETACH) }) // if it fails, so does the folder's removal
}

// nearlyFillDisk takes all but 80 KiB of the small disk.
func (u *user) nearlyFillDisk() { u.write("disk/filler", strings.Repeat("x", 2<<20-80<<10)) }

func (u *user) sameBytes(a, b string) bool {
	first, errA := os.ReadFile(u.path(a))
	second, errB := os.ReadFile(u.path(b))
	return errA == nil && errB == nil && bytes.Equal(first, second)
}

// command prepares a program in a process group of its own, as a shell would.
func (u *user) command(program string, args ...string) *process {
	p := &process{Cmd: exec.CommandContext(u.t.Context(), program, args...), t: u.t}
	p.Dir = u.dir
	p.Env = append(os.Environ(), u.env...)
	p.Stdout = &p.stdout
	p.Stderr = &p.stderr
	p.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return p
}

// through prepares a command that another command line starts, as taskset or sh would.
func (u *user) through(line []string, command ...string) *process {
	return u.command(line[0], slices.Concat(line[1:], command)...)
}

// start runs jetlag. It splits the line into arguments, and adds the others as they are.
func (u *user) start(line string, more ...string) *process {
	u.t.Helper()
	return u.command(binary, append(strings.Fields(line), more...)...).start()
}

// runs runs a program to its end, which must be a success.
func (u *user) runs(program string, args ...string) *process {
	u.t.Helper()
	return u.command(program, args...).start().exits(0)
}

func (u *user) report(file string) summary {
	u.t.Helper()
	return u.start("report --json", file).exits(0).summary()
}

// awaitFrames waits until a run that is going has frames in its file r, and returns how many.
func (u *user) awaitFrames() (frames int64) {
	u.t.Helper()
	eventually(u.t, "frames in the file", func() bool {
		if p := u.start("report --json r"); p.Wait() == nil {
			frames = p.summary().Frames
		}
		return frames > 0
	})
	return frames
}

const longRun = "run --rate 10 --for 10m --json --out r"

const shortRun = "run --backend cpu --rate 10 --frames 1200 --warmup 0 "

const endlessRun = "run --backend cpu --rate 10 --period 10ms --budget 1us --for 10m"

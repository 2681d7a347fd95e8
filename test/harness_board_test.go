package test

import (
	"bytes"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/google/go-cmp/cmp"

	"jetlag/internal/testkit/fakeboard"
)

// An owner is a user with a fake board, which the binary reaches through --sysroot.
type owner struct {
	*user
	*fakeboard.Board
	root  string
	began map[string]string
}

func withBoard(u *user, name string) *owner {
	board := fakeboard.New(u.t, name)
	o := &owner{user: u, Board: board, root: board.Mount(u.t), began: board.State()}
	u.t.Cleanup(o.awaitNoGuard)
	return o
}

// withFolder gives a board of ordinary files, and only these.
func withFolder(u *user, files map[string]string) *owner {
	for path, text := range files {
		_ = os.MkdirAll(filepath.Dir(u.path("board"+path)), 0o700)
		u.write("board"+path, text+"\n")
	}
	o := &owner{user: u, root: u.path("board")}
	u.t.Cleanup(o.awaitNoGuard)
	return o
}

// withPlainBoard gives a whole board as ordinary files, which only set changes.
func withPlainBoard(u *user, name string) *owner {
	o := &owner{user: u, root: fakeboard.Plain(u.t, name)}
	u.t.Cleanup(o.awaitNoGuard)
	return o
}

// withoutBoard gives an empty board, for an agent whose sensors do not matter.
func withoutBoard(u *user) *owner { return withFolder(u, map[string]string{"/sys/none": ""}) }

func (o *owner) set(path, text string) {
	file := o.root + path
	if err := errors.Join(os.Chmod(file, 0o644), os.WriteFile(file, []byte(text+"\n"), 0o644)); err != nil {
		o.t.Fatal(err)
	}
}

func (o *owner) fileHolds(path string) string {
	return strings.TrimSpace(string(must(os.ReadFile(o.root + path))))
}

func (o *owner) awaitNoGuard() {
	o.t.Helper()
	eventually(o.t, "the guard to end", func() bool { return len(o.companions()) == 0 })
}

func (o *owner) args(line string) []string {
	return append(strings.Fields(line), "--sysroot", o.root, "--state-dir", o.path("state"))
}

// do starts a command of jetlag on this board.
func (o *owner) do(line string) *process {
	o.t.Helper()
	return o.command(binary, o.args(line)...).start()
}

func (o *owner) isAsItBegan() {
	o.t.Helper()
	if diff := cmp.Diff(o.began, o.State()); diff != "" || len(o.Faults()) > 0 {
		o.t.Fatalf("faults %v; the board was left changed:\n%s", o.Faults(), diff)
	}
	stays := func(path string) bool { return path == o.path("state/spool") || path == o.path("state/board-name") }
	if left := slices.DeleteFunc(must(filepath.Glob(o.path("state/*"))), stays); len(left) > 0 {
		o.t.Fatalf("a journal was left: %v", left)
	}
}

// awaitRestored waits for the guard to do its work, and to end.
func (o *owner) awaitRestored() {
	o.t.Helper()
	eventually(o.t, "the guard to restore the board", func() bool {
		return maps.Equal(o.began, o.State()) && len(o.companions()) == 0
	})
	o.isAsItBegan()
}

func (o *owner) guards() []int { return o.processesNamed("clock-guard") }

// companions returns the guards and their standbys.
func (o *owner) companions() []int { return append(o.guards(), o.processesNamed("clock-standby")...) }

// processesNamed returns those that this user's commands have started, which inherited its environment.
func (o *owner) processesNamed(name string) (pids []int) {
	for _, dir := range must(filepath.Glob("/proc/[0-9]*")) {
		command, _ := os.ReadFile(dir + "/cmdline")
		if !bytes.HasPrefix(command, []byte(name+"\x00")) {
			continue
		}
		environment, _ := os.ReadFile(dir + "/environ")
		if bytes.Contains(environment, []byte("JETLAG_TEST="+o.dir+"\x00")) {
			pids = append(pids, must(strconv.Atoi(filepath.Base(dir))))
		}
	}
	return pids
}

const lightLoad = " --backend cpu --rate 10 --warmup 0 "

const endlessSweep = "sweep --backend cpu --rate 10 --frames 300 --settle 0 --rounds 100 --gpu all --json --out r"

// awaitRounds gives each round a wait of its own, since a busy machine is slow to switch a fake board's clocks.
func (o *owner) awaitRounds(n int) {
	for finished := 0; finished < n; {
		before := finished
		eventually(o.t, "round "+strconv.Itoa(before+1), func() bool {
			if p := o.start("report --json r"); p.Wait() == nil {
				finished = decode[sweepSummary](p).Rounds
			}
			return finished > before
		})
	}
}

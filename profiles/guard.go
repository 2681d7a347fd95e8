package profiles

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"jetlag/internal/sys/heat"
	"jetlag/internal/sys/selfexec"
	"jetlag/tegra"
)

// The guard is the same program, started again in a session of its own. It shares the board's lock, and reads a pipe.
// If the pipe ends without guardDone, the program has died, and the guard undoes its changes.
// The guard also stays for as long as an override of jetlag's does, to release that before the board overheats.
const (
	guardArgument = "__clock-guard"
	guardLockFD   = 3
	guardReady    = "ready\n"
	guardPing     = "still there?\n"
	guardDone     = "farewell\n"
)

// guardAvailable keeps a program that has not called GuardMain from starting itself without end.
var guardAvailable bool

// GuardMain guards a board's clocks and exits, if this process was started for that. Otherwise it returns.
func GuardMain() {
	guardAvailable = true
	if len(os.Args) != 2 || os.Args[1] != guardArgument {
		return
	}
	// A watchdog of systemd sends SIGABRT to every process of its service.
	signal.Ignore(syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGPIPE, syscall.SIGABRT)
	terminated := make(chan os.Signal, 1)
	signal.Notify(terminated, syscall.SIGTERM)
	// Neither "killall -9 jetlag" nor the out-of-memory killer should take both processes.
	selfexec.TakeName()
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("-1000"), 0)
	closeInherited()

	requests := bufio.NewReader(os.Stdin)
	line, err := requests.ReadBytes('\n')
	if err != nil {
		os.Exit(2)
	}
	var g guard
	if err := json.Unmarshal(line, &g.store); err != nil {
		os.Exit(2)
	}
	g.prepare()
	fmt.Print(guardReady)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		g.awaitSessionEnd(requests)
	}()
	g.watch(ended, terminated)
	os.Exit(0)
}

// awaitSessionEnd undoes the session's changes if its process dies. Either way, it then closes its share of the lock.
func (g *guard) awaitSessionEnd(requests *bufio.Reader) {
	last := guardPing
	for last == guardPing {
		last, _ = requests.ReadString('\n')
	}
	if last != guardDone {
		_, _ = g.store.undo(g.board, sessionStart) // What fails stays in the journal, for the next jetlag.
	}
	_ = syscall.Close(guardLockFD)
}

// closeInherited lets go of the pipes and locks that a shell left open in the program.
// Go's own files differ from those in that they close on exec.
func closeInherited() {
	open, _ := os.ReadDir("/proc/self/fd")
	for _, entry := range open {
		fd, _ := strconv.Atoi(entry.Name())
		flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
		if fd > guardLockFD && err == nil && flags&unix.FD_CLOEXEC == 0 {
			_ = syscall.Close(fd)
		}
	}
}

type guard struct {
	store     store
	board     *tegra.Board
	overrides []*tegra.Knob
	heat      *heat.Watch
	unread    int // checks in a row without a temperature
}

func (g *guard) prepare() {
	g.board = tegra.Open(tegra.Dir(g.store.Root))
	knobs, _ := g.board.Knobs()
	g.overrides = slices.DeleteFunc(knobs, func(k *tegra.Knob) bool { return !k.IgnoresHeat })
	if len(g.overrides) == 0 {
		return
	}
	g.heat = heat.BeforeThrottle(g.board)
	if fd, err := syscall.Open(g.store.presencePath(), syscall.O_RDONLY, 0); err == nil {
		_ = unix.Flock(fd, unix.LOCK_SH) // The lock lasts until the process ends.
	}
}

// presencePath is a folder on which every guard of an override shares a lock. Only root can open it.
func (s store) presencePath() string { return s.Root + "/sys/kernel/debug" }

// unguarded reports whether one of these overrides is in force while no guard lives.
func (s store) unguarded(overrides []*knob) bool {
	exclusive, err := lock(s.presencePath(), 0)
	if err != nil {
		return false // A guard holds the lock, or this user cannot tell.
	}
	defer unlock(exclusive)
	return slices.ContainsFunc(overrides, func(k *knob) bool {
		now, err := k.Read() // It is read anew, since a guard may just have released it and left.
		return err == nil && now != tegra.Setting{}
	})
}

// watch returns once the session has ended, and no override is left for this guard.
func (g *guard) watch(ended <-chan struct{}, terminated <-chan os.Signal) {
	if len(g.overrides) == 0 {
		<-ended
		return
	}
	for inSession := true; inSession; {
		select {
		case <-ended:
			inSession = false
		case <-time.After(heat.Interval):
		}
		g.checkHeat()
	}
	if g.needed() {
		g.watchKept(terminated)
	}
}

// watchKept guards the overrides that outlast the session, unless another guard already does.
func (g *guard) watchKept(terminated <-chan os.Signal) {
	// One guard is enough, however many profiles were kept. An earlier one that is about to leave does so within
	// this time.
	claim, err := lock(g.store.claimPath(), 5*heat.Interval)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return
	}
	defer unlock(claim)
	terminating := false
	for g.needed() {
		select {
		case <-terminated:
			terminating = true
		case <-time.After(heat.Interval):
		}
		if terminating {
			g.release("its guard was told to end")
		} else {
			g.checkHeat()
		}
	}
}

// held returns the overrides that jetlag made and that are in force. If the journal is nil, any may be jetlag's.
// One that cannot be read counts as in force, unless its file has gone.
func (g *guard) held(j *journal) []*tegra.Knob {
	return slices.DeleteFunc(slices.Clone(g.overrides), func(k *tegra.Knob) bool {
		now, err := k.Read()
		foreign := j != nil && j.Knobs[k.Name] == nil
		released := err == nil && now == tegra.Setting{}
		return foreign || released || errors.Is(err, os.ErrNotExist)
	})
}

func (g *guard) needed() bool {
	j, _ := g.store.load()
	return len(g.held(j)) > 0
}

// checkHeat releases the overrides if the board is hot, or if its zones have stopped giving a temperature.
func (g *guard) checkHeat() {
	const maxUnread = 10
	err := g.heat.Check()
	if errors.Is(err, heat.ErrBlind) && g.heat.HasZones() {
		g.unread++
	} else {
		g.unread = 0
	}
	if errors.Is(err, heat.ErrHot) || g.unread >= maxUnread {
		g.release(err.Error())
	}
}

// release releases the overrides first, and notes that in the journal afterwards. It does so even if the journal
// cannot be loaded. What fails is tried again at the next check.
func (g *guard) release(reason string) {
	loaded := false
	_ = g.store.update(func(j *journal) error {
		loaded = true
		if !g.releaseHeld(j) {
			return nil
		}
		j.Released = reason
		return g.store.save(j)
	})
	if !loaded {
		g.releaseHeld(nil)
	}
}

// releaseHeld tries every override that is held, and reports whether it released any.
func (g *guard) releaseHeld(j *journal) (released bool) {
	for _, k := range g.held(j) {
		if err := k.Set(tegra.Setting{}); err == nil {
			released = true
		}
	}
	return released
}

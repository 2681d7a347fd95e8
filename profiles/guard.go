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
// If that ends without a farewell, the program has died, and the guard undoes its changes.
// It also stays for as long as an override of jetlag's does, to release that before the board overheats.
const (
	guardArgument = "__clock-guard"
	guardLockFD   = 3
	guardReady    = "ready\n"
	guardRollCall = "still there?\n"
	guardFarewell = "farewell\n"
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

	orders := bufio.NewReader(os.Stdin)
	var g guard
	if line, err := orders.ReadBytes('\n'); err != nil || json.Unmarshal(line, &g.store) != nil {
		os.Exit(2)
	}
	g.prepare()
	fmt.Print(guardReady)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		last := guardRollCall
		for last == guardRollCall {
			last, _ = orders.ReadString('\n')
		}
		if last != guardFarewell {
			_, _ = g.store.undo(g.board, sessionStart) // what fails stays in the journal, for the next jetlag
		}
		_ = syscall.Close(guardLockFD)
	}()
	g.watch(ended, terminated)
	os.Exit(0)
}

// closeInherited lets go of the pipes and locks that a shell left open in the program.
// Go's own files differ from those in that they close on exec.
func closeInherited() {
	open, _ := os.ReadDir("/proc/self/fd")
	for _, entry := range open {
		fd, _ := strconv.Atoi(entry.Name())
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); fd > guardLockFD && err == nil && flags&unix.FD_CLOEXEC == 0 {
			_ = syscall.Close(fd)
		}
	}
}

type guard struct {
	store     store
	board     *tegra.Board
	overrides []*tegra.Knob
	heat      *heat.Watch
	blind     int // checks in a row without a temperature
}

func (g *guard) prepare() {
	g.board = tegra.Open(tegra.Dir(g.store.Root))
	knobs, _ := g.board.Knobs()
	g.overrides = slices.DeleteFunc(knobs, func(k *tegra.Knob) bool { return !k.IgnoresHeat })
	if len(g.overrides) > 0 {
		g.heat = heat.BeforeThrottle(g.board)
		if fd, err := syscall.Open(g.store.dutyPath(), syscall.O_RDONLY, 0); err == nil {
			_ = unix.Flock(fd, unix.LOCK_SH) // until the process ends
		}
	}
}

// dutyPath is a folder on which every guard of an override shares a lock. Only root can open it.
func (s store) dutyPath() string { return s.Root + "/sys/kernel/debug" }

// unguarded reports whether one of these overrides is in force while no guard lives.
func (s store) unguarded(overrides []*knob) bool {
	vacant, err := lock(s.dutyPath(), 0)
	defer unlock(vacant)
	return err == nil && slices.ContainsFunc(overrides, func(k *knob) bool {
		now, err := k.Read() // anew, since a guard may just have released it and left
		return err == nil && now != tegra.Setting{}
	})
}

// watch returns once the session has ended, and no override is left for this guard.
func (g *guard) watch(ended <-chan struct{}, terminated <-chan os.Signal) {
	if len(g.overrides) == 0 {
		<-ended
		return
	}
	for going := true; going; g.checkHeat() {
		select {
		case <-ended:
			going = false
		case <-time.After(heat.Interval):
		}
	}
	if !g.needed() {
		return
	}
	// One guard is enough, however many profiles were kept. An earlier one that is about to leave does so within this time.
	post, err := lock(g.store.claimPath(), 5*heat.Interval)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return
	}
	defer unlock(post)
	for told := false; g.needed(); {
		select {
		case <-terminated:
			told = true
		case <-time.After(heat.Interval):
		}
		if told {
			g.release("its guard was told to end")
		} else {
			g.checkHeat()
		}
	}
}

// held returns the overrides that are in force, and of jetlag's making. Without a journal to tell, that is all in force.
func (g *guard) held(j *journal) []*tegra.Knob {
	return slices.DeleteFunc(slices.Clone(g.overrides), func(k *tegra.Knob) bool {
		now, err := k.Read()
		return j != nil && j.Knobs[k.Name] == nil || errors.Is(err, os.ErrNotExist) || err == nil && now == tegra.Setting{}
	})
}

func (g *guard) needed() bool {
	j, _ := g.store.load()
	return len(g.held(j)) > 0
}

func (g *guard) checkHeat() {
	const blindLimit = 10
	err := g.heat.Check()
	g.blind++
	if !errors.Is(err, heat.ErrBlind) || !g.heat.HasZones() {
		g.blind = 0
	}
	if errors.Is(err, heat.ErrHot) || g.blind >= blindLimit {
		g.release(err.Error())
	}
}

// release lets go first, and keeps the books after. What fails is tried again at the next check.
func (g *guard) release(reason string) {
	letGo := func(j *journal) (released bool) {
		for _, k := range g.held(j) {
			released = k.Set(tegra.Setting{}) == nil || released
		}
		return released
	}
	loaded := false
	_ = g.store.update(func(j *journal) error {
		loaded = true
		if !letGo(j) {
			return nil
		}
		j.Released = reason
		return g.store.save(j)
	})
	if !loaded {
		letGo(nil)
	}
}

// Package unseen finds those of a program's processes that use the GPU without the stand-in. Their frames are in no
// recording, so a run in which there is one must not pass.
//
// Every process in which the stand-in works maps the run's control file. One that maps libcuda and not that file is
// unseen. So is one whose mappings cannot be read, unless it is plainly no GPU program.
package unseen

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"jetlag/internal/record"
	"jetlag/internal/sys/mono"
	"jetlag/internal/sys/proctree"
	"jetlag/internal/sys/termtext"
)

const (
	quickInterval = 250 * time.Millisecond // during start-up, and while a suspicion is open
	slowInterval  = time.Second
	startUp       = 10 * time.Second

	// The loader maps a program's libraries before it starts the stand-in, so one look proves nothing.
	mappedFor = 200 * time.Millisecond
	// Many tools are privileged, and end at once.
	unreadableFor = time.Second

	mostDoubts = 3
	mostKept   = 1000 // of a program that starts unseen processes without end
)

// Scanner looks at a program's processes in the background. Its methods may be called from any goroutine.
type Scanner struct {
	// These belong to the goroutine that scans.
	tree    *proctree.Tree
	control controlFile
	states  map[image]*state

	stop, done chan struct{}
	stopOnce   sync.Once

	mu    sync.Mutex
	heard map[int]bool // by pid, since the last scan
	found []finding
}

// An image is a process from one exec to the next.
type image struct {
	proctree.ID
	layout proctree.Layout
}

type state struct {
	cleared   bool // nothing more needs to be read until the next exec
	suspected bool
	since     time.Duration // of the suspicion
	reported  bool
	harmless  string // its command, if it cannot be read and that is no GPU program
}

type finding struct {
	image
	name   string
	reason reason
}

// Start begins to scan the process pid and its descendants. A daemon that lost its parent before a scan is among them
// if one of its environment variables has the control file's folder as its value.
func Start(pid int, controlPath string) *Scanner {
	s := newScanner(pid, controlPath)
	go s.run()
	return s
}

func newScanner(pid int, controlPath string) *Scanner {
	return &Scanner{
		tree:    proctree.Follow(pid, filepath.Dir(controlPath)),
		control: findControlFile(controlPath),
		stop:    make(chan struct{}),
		done:    make(chan struct{}),
		heard:   map[int]bool{},
	}
}

// Stop scans once more, and returns when scanning has ended.
func (s *Scanner) Stop() {
	s.stopOnce.Do(func() { close(s.stop) })
	<-s.done
}

// Heard says that GPU calls have just come from a process. That clears it even if its mappings cannot be read, as in
// a container where it runs as another user.
func (s *Scanner) Heard(pid int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.heard[pid] = true
}

// Doubts names the first few unseen processes, also those that have ended. Of those with one name and reason, it names
// one. A doubt is withdrawn if the process turns out to have been slow to load the stand-in.
func (s *Scanner) Doubts() []record.Doubt {
	s.mu.Lock()
	defer s.mu.Unlock()
	var named []finding
	var doubts []record.Doubt
	for _, f := range s.found {
		isAlike := func(other finding) bool { return other.name == f.name && other.reason == f.reason }
		if len(named) == mostDoubts || slices.ContainsFunc(named, isAlike) {
			continue
		}
		named = append(named, f)
		doubts = append(doubts, record.Doubt{
			ID:   record.DoubtUnseen,
			Text: fmt.Sprintf("%s (pid %d) %s", termtext.Line(f.name), f.PID, f.reason.text),
			Next: f.reason.next,
		})
	}
	return doubts
}

func (s *Scanner) run() {
	defer close(s.done)
	began := mono.Now()
	for {
		interval := slowInterval
		if open := s.scan(mono.Now()); open || mono.Now()-began < startUp {
			interval = quickInterval
		}
		select {
		case <-time.After(interval):
		case <-s.stop:
			s.scan(mono.Now())
			return
		}
	}
}

// scan reports whether a suspicion is open, which a later scan has to settle.
func (s *Scanner) scan(now time.Duration) (open bool) {
	heard := s.takeHeard()
	states := map[image]*state{}
	for _, p := range s.tree.Scan() {
		key := image{ID: p.ID, layout: p.Layout}
		st := s.states[key]
		if st == nil {
			st = &state{}
		}
		states[key] = st
		if !st.cleared {
			s.examine(finding{image: key, name: p.Name}, st, heard[p.PID], now)
		}
		open = open || st.suspected && !st.reported && st.harmless == ""
	}
	s.states = states
	return open
}

func (s *Scanner) takeHeard() map[int]bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	heard := s.heard
	s.heard = map[int]bool{}
	return heard
}

// examine reads a process's mappings, and draws what follows from them.
func (s *Scanner) examine(f finding, st *state, heard bool, now time.Duration) {
	proc := procDirOf(f.PID)
	mapped, err := proc.mappings(s.control)
	unreadable := errors.Is(err, fs.ErrPermission)
	switch {
	case mapped.control || unreadable && heard:
		*st = state{cleared: true}
		s.withdraw(f.image)
	case st.reported:
	case !mapped.cuda && !unreadable:
		st.suspected = false
	case !st.suspected:
		st.suspected = true
		st.since = now
	case mapped.cuda && now-st.since >= mappedFor:
		f.reason = whyUnseen(proc, s.control)
		s.report(f, st)
	case unreadable && now-st.since >= unreadableFor:
		s.examineUnreadable(f, st, proc)
	}
}

// examineUnreadable never clears a process, since an exec of one that cannot be inspected does not show.
func (s *Scanner) examineUnreadable(f finding, st *state, proc procDir) {
	command := proc.command()
	if command == "" || command == st.harmless { // It has none while it ends.
		return
	}
	if isPlainlyNoGPUProgram(command) {
		st.harmless = command
		return
	}
	f.reason = whyUnreadable(proc)
	s.report(f, st)
}

func (s *Scanner) report(f finding, st *state) {
	st.reported = true
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.found) < mostKept {
		s.found = append(s.found, f)
	}
}

func (s *Scanner) withdraw(cleared image) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.found = slices.DeleteFunc(s.found, func(f finding) bool { return f.image == cleared })
}

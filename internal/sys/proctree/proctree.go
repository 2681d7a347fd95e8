// Package proctree follows a process and its descendants, cheaply enough to do so for the whole of a run.
//
// A scan lists /proc, and reads only the tree's members and the processes that are new. It does not use
// /proc/PID/task/TID/children, which a Jetson's kernel may lack.
package proctree

import (
	"bytes"
	"slices"
	"time"
)

// Tree is a process with its descendants. One that has been found stays a member, also when its parent ends.
// A tree belongs to one goroutine.
type Tree struct {
	proc      procDir
	marker    string
	rootStart int64

	members   []*member // each after its parent
	byPID     map[int]*member
	strangers map[int]stranger
	scans     int
	cpu       time.Duration
}

// A stranger is a process that was found to be no member.
type stranger struct {
	inode  uint64 // of its folder, which tells it from a later process with its pid
	listed int    // the latest scan that saw it
	// unsure asks for a second look at the environment, which is empty for a moment during an exec.
	unsure bool
}

// Members says how to find those of a program's processes that are no descendants of its first. Both may be empty.
type Members struct {
	Marker string // see [Follow]
	// Others returns more for [Tree.Adopt]. Any goroutine may call it.
	Others func() []int
}

// Adopt makes members of running processes. What they have used before then does not count.
func (t *Tree) Adopt(pids []int) {
	for _, pid := range pids {
		if t.byPID[pid] != nil {
			continue
		}
		if p, ok := t.proc.read(pid); ok {
			before := t.cpu
			t.add(p)
			t.cpu = before
		}
	}
}

// Follow returns the tree of a running process.
//
// A daemon may lose its parent before any scan has seen it. It is found all the same if marker is not empty, and is
// the value of one of its environment variables. The marker must be a value that only this tree's processes have.
func Follow(pid int, marker string) *Tree { return follow("/proc", pid, marker) }

func follow(proc procDir, pid int, marker string) *Tree {
	t := &Tree{proc: proc, marker: marker, byPID: map[int]*member{}, strangers: map[int]stranger{}}
	if root, ok := proc.read(pid); ok {
		t.rootStart = root.Start
		t.add(root)
	}
	return t
}

// Scan brings the tree up to date, and returns the members that have not ended, each after its parent.
func (t *Tree) Scan() []Process {
	t.scans++
	t.updateMembers()
	t.findMembers()
	var running []Process
	for _, m := range t.members {
		if !m.ended {
			running = append(running, m.Process)
		}
	}
	return running
}

func (t *Tree) add(p Process) {
	m := &member{}
	t.cpu += m.update(p)
	t.members = append(t.members, m)
	t.byPID[p.PID] = m
	delete(t.strangers, p.PID)
}

// updateMembers reads each parent before its children, so a child that is still there is not yet in its parent's time.
func (t *Tree) updateMembers() {
	latest := map[*member]Process{}
	for _, m := range t.members {
		if p, ok := t.proc.read(m.PID); ok && p.Start == m.Start {
			latest[m] = p
		}
	}
	for _, m := range slices.Backward(t.members) {
		if p, ok := latest[m]; ok {
			t.cpu += m.update(p)
			continue
		}
		if parent := t.byPID[m.parent]; parent != nil {
			parent.expect(m)
		}
		delete(t.byPID, m.PID)
	}
	t.members = slices.DeleteFunc(t.members, func(m *member) bool { return t.byPID[m.PID] == nil })
}

func (t *Tree) findMembers() {
	unjudged := map[int]uint64{}
	for pid, inode := range t.proc.list() {
		s, known := t.strangers[pid]
		if known && s.inode == inode && !s.unsure {
			s.listed = t.scans
			t.strangers[pid] = s
		} else if t.byPID[pid] == nil {
			unjudged[pid] = inode
		}
	}
	for pid := range unjudged {
		t.judge(pid, unjudged)
	}
	for pid, s := range t.strangers {
		if s.listed != t.scans {
			delete(t.strangers, pid)
		}
	}
}

// judge makes a process a member or a stranger, after doing so with its parent. Pids wrap, so their order says nothing.
func (t *Tree) judge(pid int, unjudged map[int]uint64) {
	inode, ok := unjudged[pid]
	if !ok {
		return
	}
	delete(unjudged, pid)
	p, ok := t.proc.read(pid)
	if !ok {
		return
	}
	t.judge(p.parent, unjudged)
	mayBeMarked := t.marker != "" && p.Start >= t.rootStart
	if t.byPID[p.parent] != nil || mayBeMarked && t.isMarked(pid) {
		t.add(p)
		return
	}
	isNew := t.strangers[pid].inode != inode
	t.strangers[pid] = stranger{inode: inode, listed: t.scans, unsure: mayBeMarked && isNew}
}

func (t *Tree) isMarked(pid int) bool {
	return bytes.Contains(t.proc.environment(pid), []byte("="+t.marker+"\x00"))
}

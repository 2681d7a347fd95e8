package proctree

import "time"

// CPU returns the time that all members had used by the latest scan, with those that have ended. It never falls.
//
// A process that came and went between two scans is included if a member waited for it. Of a process for which no
// member waited, the time after the last scan that saw it is unknown.
func (t *Tree) CPU() time.Duration { return t.cpu }

// A member remembers what has been counted of its time. When a parent waits for a child, the kernel adds all of that
// child's time to the parent's figure for its children, though the tree has counted most of it already.
type member struct {
	Process
	countedChildren time.Duration
	expecting       bool // a child has gone since the last update
}

// expect notes that the time of a child that has gone is about to show up in its parent's.
func (m *member) expect(child *member) {
	m.countedChildren += child.ownCPU + child.countedChildren
	m.expecting = true
}

// update takes a new reading, and returns the time in it that has not been counted yet.
func (m *member) update(p Process) time.Duration {
	fresh := max(p.ownCPU-m.ownCPU, 0) + max(p.childrenCPU-m.countedChildren, 0)
	m.Process = p
	if m.expecting {
		// The child may have gone just after its parent was read, so its time has until the next scan to show up.
		m.countedChildren = max(m.countedChildren, p.childrenCPU)
	} else {
		m.countedChildren = p.childrenCPU
	}
	m.expecting = false
	return fresh
}

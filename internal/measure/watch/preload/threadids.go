package preload

import (
	"fmt"
	"os"
	"strconv"

	"jetlag/internal/sys/proctree"
)

// threadIDs turns the ids that threads have in another PID namespace into those that they have in jetlag's.
// A nil one is of a process in the same namespace.
type threadIDs struct {
	pid   int
	known map[int]int
	read  map[int]bool // by their ids here
}

func newThreadIDs(pid, ownPID int) *threadIDs {
	if pid == ownPID {
		return nil
	}
	return &threadIDs{pid: pid, known: map[int]int{ownPID: pid}, read: map[int]bool{}}
}

// here gives a thread that has ended an id which no thread can have, and which is the same each time.
func (t *threadIDs) here(own int) int {
	const most = 4096
	if t == nil || own == 0 {
		return own
	}
	if len(t.known) >= most {
		clear(t.known)
		clear(t.read)
	}
	if t.known[own] == 0 {
		t.known[own] = own + mostTID + 1
		t.readNewThreads(own)
	}
	return t.known[own]
}

func (t *threadIDs) readNewThreads(wanted int) {
	threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", t.pid)) // the process may have ended
	for _, thread := range threads {
		tid, _ := strconv.Atoi(thread.Name())
		if t.read[tid] {
			continue
		}
		t.read[tid] = true
		if own := proctree.OwnID(tid); own == wanted || t.known[own] == 0 {
			t.known[own] = tid
		}
	}
}

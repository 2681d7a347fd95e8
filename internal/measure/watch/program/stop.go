package program

import (
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"jetlag/internal/sys/proctree"
)

var stopSignals = []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL}

// stopTimeout is how long each signal has to take effect. It is what ros2 launch gives its own nodes.
const stopTimeout = 5 * time.Second

// Stop ends the program and its descendants as Ctrl-C would, and more firmly if that does not do it.
func (p *Process) Stop() {
	if p.Ended() {
		return
	}
	p.stopped.Store(true)
	stopTree(p.command.Process)
}

func stopTree(program *os.Process) {
	tree := proctree.Follow(program.Pid, "")
	for _, s := range stopSignals {
		if signal.Ignored(s) {
			continue // the program ignores it too, as in a shell's background job
		}
		// A launcher may have started more since the last signal.
		descendants := slices.DeleteFunc(tree.Scan(), func(d proctree.Process) bool { return d.PID == program.Pid })
		if signalAndWait(program, descendants, s) {
			return
		}
	}
}

// signalAndWait sends a signal to the program and its descendants. It reports whether all that it reached have ended
// within stopTimeout.
func signalAndWait(program *os.Process, descendants []proctree.Process, s syscall.Signal) bool {
	deadline := time.Now().Add(stopTimeout)
	for time.Now().Before(deadline) {
		// The program is not signalled through the tree, since /proc may hide it.
		programRuns := program.Signal(s) == nil
		descendants = slices.DeleteFunc(descendants, func(d proctree.Process) bool { return d.Signal(s) != nil })
		if !programRuns && len(descendants) == 0 {
			return true
		}
		time.Sleep(20 * time.Millisecond)
		s = 0 // From now on, only ask whether each process exists.
	}
	return false
}

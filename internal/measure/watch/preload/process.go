package preload

import (
	"cmp"
	"fmt"
	"os"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/sys/mono"
)

// process is one that has made a file, with the readers of its rings.
type process struct {
	*calls.Process

	user      uint32
	token     uint64 // in its messages
	threadIDs *threadIDs
	file      *os.File
	shared    *processFile
	life      *life // nil unless it has a family
	functions []string
	endpoints endpoints
	readers   []*reader
	takers    map[int]*calls.Thread
	spells    map[int]toldSpell // by their places, until they end

	gone     bool
	goneAt   time.Duration
	ownFate  uint32
	ringless wrappingCounter
}

// openProcess takes the process's id from the kernel, and not from its own word.
func openProcess(a *arrival, family *family) (*process, error) {
	shared, err := mapFile[processFile](a.file)
	if err != nil {
		return nil, err
	}
	copied := new(processFile)
	whole := survive(func() { copy(bytesOf(copied)[:unsafe.Offsetof(copied.spellsTaken)], bytesOf(shared)) })
	if !whole || copied.life >= mostProcesses {
		unmap(shared)
		return nil, errDamaged
	}
	p := &process{Process: copied.describe(), user: a.peer.Uid, token: a.process, file: a.file, shared: shared}
	if family != nil {
		p.life = &family.lives[copied.life]
	}
	p.endpoints = endpoints{}
	p.takers = map[int]*calls.Thread{}
	p.spells = map[int]toldSpell{}
	p.PID = int(a.peer.Pid)
	p.threadIDs = newThreadIDs(p.PID, int(copied.pid))
	p.JoinedAt = min(max(time.Duration(copied.joinedAt), 0), mono.Now())
	p.Unrecorded = min(max(time.Duration(copied.unrecorded), 0), p.JoinedAt)
	for _, name := range copied.functions {
		p.functions = append(p.functions, functionName(printable(name[:])))
	}
	return p, nil
}

// look finds out whether the process has gone, and takes in what it adds to its file as it runs.
// It returns how many more calls it has lost for lack of a ring.
func (p *process) look(troubles *troubles) (lost int64) {
	p.gone = tryLock(p.file, unix.LOCK_SH)
	survive(func() {
		p.CUDA = int(p.shared.cuda.Load() % 1_000_000)
		p.ownFate = p.shared.fate.Load()
		troubles.add(&p.shared.troubles)
		lost = p.ringless.advance(p.shared.lostCalls.Load())
	})
	return lost
}

// settle sets how the process ended, and reports whether that is final. Its parent knows best, because
// it may yet crash after it has called exit.
func (p *process) settle() (final bool) {
	var told uint32
	if p.life != nil {
		survive(func() { told = p.life.fate.Load() })
	}
	p.Ending, p.Status = ending(cmp.Or(told, p.ownFate))
	return told != 0
}

func ending(fate uint32) (calls.Ending, string) {
	status := syscall.WaitStatus(fate % fateEnded)
	switch {
	case fate == fateReplaced || fate == fateLeft || fate == fateEnded:
		return calls.Finished, ""
	case fate-uint32(status) != fateEnded:
		return calls.Vanished, ""
	case !status.Signaled():
		return calls.Failed, fmt.Sprint("exit code ", status.ExitStatus())
	}
	name := cmp.Or(unix.SignalName(status.Signal()), status.Signal().String())
	switch status.Signal() {
	case syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGKILL:
		return calls.Stopped, name
	default:
		return calls.Failed, name
	}
}

func (p *process) close() {
	for _, r := range p.readers {
		unmap(r.ring)
	}
	p.readers = nil
	p.functions = nil
	p.endpoints = nil
	p.takers = nil
	unmap(p.shared)
	_ = p.file.Close() // it was not written to
}

// forget lets another process have its place in the family.
func (p *process) forget() {
	survive(func() {
		p.life.fate.Store(0)
		p.life.pid.Store(0)
	})
}

// pidNamespace identifies a process's namespace, as the stand-in does.
func pidNamespace(pid int) uint32 {
	var status unix.Stat_t
	if unix.Stat(fmt.Sprintf("/proc/%d/ns/pid", pid), &status) != nil {
		return 0
	}
	return uint32(status.Ino)
}

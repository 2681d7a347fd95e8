package preload

import (
	"cmp"
	"fmt"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"jetlag/internal/measure/watch/calls"
)

// process is one that has made a file, with the readers of its rings.
type process struct {
	*calls.Process

	number    string // in the names of its files
	file      *os.File
	shared    *processFile
	life      *life
	functions []string
	endpoints endpoints
	readers   []*reader

	gone    bool
	goneAt  time.Duration
	ownFate uint32
}

// openProcess takes over the file, unless it fails.
func openProcess(file *os.File, c *control) (*process, error) {
	shared, err := mapFile[processFile](file)
	if err != nil {
		return nil, err
	}
	copied := new(processFile)
	whole := survive(func() { copy(bytesOf(copied), bytesOf(shared)) })
	if !whole || copied.life >= mostProcesses {
		unmap(shared)
		return nil, errDamaged
	}
	p := &process{Process: copied.describe(), file: file, shared: shared, life: &c.lives[copied.life]}
	p.endpoints = endpoints{}
	p.PID = int(copied.pid)
	p.readOwnWords()
	for _, name := range copied.functions {
		p.functions = append(p.functions, functionName(printable(name[:])))
	}
	return p, nil
}

// look finds out whether the process has gone.
func (p *process) look() {
	p.gone = tryLock(p.file, unix.LOCK_SH)
	p.readOwnWords()
}

// readOwnWords takes in what the process adds to its file as it runs.
func (p *process) readOwnWords() {
	survive(func() {
		p.CUDA = int(p.shared.cuda.Load() % 1_000_000)
		p.ownFate = p.shared.fate.Load()
	})
}

// settle sets how the process ended, and reports whether that is final. Its parent knows best, because
// it may yet crash after it has called exit.
func (p *process) settle() (final bool) {
	var told uint32
	survive(func() { told = p.life.fate.Load() })
	p.Ending, p.Status = ending(cmp.Or(told, p.ownFate))
	return told != 0
}

func ending(fate uint32) (calls.Ending, string) {
	status := syscall.WaitStatus(fate % fateEnded)
	switch {
	case fate == fateReplaced || fate == fateEnded:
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
	unmap(p.shared)
	_ = p.file.Close() // it was not written to
}

// forget lets another process have its place in control.
func (p *process) forget() {
	survive(func() {
		p.life.fate.Store(0)
		p.life.pid.Store(0)
	})
}

// pidNamespace identifies this process's namespace, as the stand-in does.
func pidNamespace() uint32 {
	var status unix.Stat_t
	if unix.Stat("/proc/self/ns/pid", &status) != nil {
		return 0
	}
	return uint32(status.Ino)
}

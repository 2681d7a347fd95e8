package worker

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"jetlag/internal/sys/procstat"
	"jetlag/internal/sys/selfexec"
	"jetlag/pipeline"
)

// Process is a running worker. One goroutine may feed it while another reads its samples.
type Process struct {
	rings
	command *exec.Cmd
	gone    chan struct{}

	// Setup delivers how the pipeline runs, unless it fails to open.
	Setup <-chan Setup
	// Ending delivers how the worker ended. If it died, only Failure is set.
	Ending <-chan Ending
}

// quietRuntime leaves the worker without a garbage collector and without signals from Go's scheduler.
var quietRuntime = []string{"GOGC=off", "GOMEMLIMIT=off", "GOMAXPROCS=1", "GODEBUG=asyncpreemptoff=1"}

// idleSlack is the timer slack that the worker's threads inherit. Go's monitor thread would
// otherwise wake every 10 ms and preempt the loop, which then waits for another thread to hand it
// back, whatever its own priority. With this slack the monitor oversleeps.
const idleSlack = uintptr(min(24*time.Hour, math.MaxInt))

// Start starts a worker. It dies with this process, however that ends.
func Start(plan Plan) (*Process, error) {
	rings, err := createRings(plan)
	if err != nil {
		return nil, err
	}
	setup := make(chan Setup, 1)
	ending := make(chan Ending, 1)
	p := &Process{rings: rings, gone: make(chan struct{}), Setup: setup, Ending: ending}
	started := make(chan error)
	go func() {
		// The parent-death signal comes when the starting thread ends, so this one stays to the end.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		output := new(firstBytes)
		messages, err := p.spawn(plan, output)
		started <- err
		if err == nil {
			p.follow(messages, output, setup, ending)
		}
	}()
	if err := <-started; err != nil {
		return nil, errors.Join(fmt.Errorf("starting the worker process: %w", err), p.detach())
	}
	return p, nil
}

func (p *Process) spawn(plan Plan, output *firstBytes) (messages *os.File, err error) {
	input, err := json.Marshal(p.job(plan))
	if err != nil {
		return nil, err
	}
	messages, workerEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer workerEnd.Close()
	p.command = selfexec.Command(context.Background(), os.Args[0], argument)
	p.command.Env = append(os.Environ(), quietRuntime...)
	p.command.Stdin = bytes.NewReader(input)
	p.command.Stdout = output
	p.command.Stderr = output
	p.command.ExtraFiles = []*os.File{workerEnd}
	p.command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}

	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, idleSlack, 0, 0, 0)
	err = p.command.Start()
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, 0, 0, 0, 0) // back to the default
	if err != nil {
		return nil, errors.Join(err, messages.Close())
	}
	return messages, nil
}

// follow relays the worker's messages until it is gone.
func (p *Process) follow(messages *os.File, output *firstBytes, setup chan<- Setup, ending chan<- Ending) {
	defer close(p.gone)
	defer messages.Close()
	last := relayMessages(messages, setup)
	if last != nil {
		ending <- *last
	}
	_ = p.command.Wait() // ProcessState says how it ended
	if last != nil {
		return
	}
	text := fmt.Sprintf("the worker process died (%v); see dmesg for a driver fault or the out-of-memory killer",
		p.command.ProcessState)
	// A Go crash report begins with its cause; the stacks after the blank line are of no use to a user.
	if cause, _, _ := strings.Cut(strings.TrimSpace(string(*output)), "\n\n"); cause != "" {
		text += "\n" + cause
	}
	ending <- Ending{Failure: &Failure{Text: text}}
}

// relayMessages passes on the worker's setup, and returns its ending, or nil if the messages break off before that.
func relayMessages(messages io.Reader, setup chan<- Setup) *Ending {
	decoder := json.NewDecoder(messages)
	for {
		var m message
		if err := decoder.Decode(&m); err != nil {
			return nil
		}
		if m.Setup != nil {
			setup <- *m.Setup
		}
		if m.Ending != nil {
			return m.Ending
		}
	}
}

// firstBytes keeps the start of what is written to it.
type firstBytes []byte

func (f *firstBytes) Write(data []byte) (int, error) {
	*f = append(*f, data[:min(len(data), 1024-len(*f))]...)
	return len(data), nil
}

// Feed queues a frame of at most [pipeline.MaxEvents] events, and reports whether there was room.
func (p *Process) Feed(in pipeline.Input) bool { return p.FeedPiece(Piece{Input: in}) }

// FeedPiece is like [Process.Feed], for a stream.
func (p *Process) FeedPiece(in Piece) bool {
	// Events must not go in without their header, and the header must come after them.
	if p.headers.Room() <= 0 || !p.events.Write(in.Events...) {
		return false
	}
	return p.headers.Write(header{start: in.Start, count: len(in.Events), excess: in.Excess, Timing: in.Timing})
}

// PID returns the worker's process id.
func (p *Process) PID() int { return p.command.Process.Pid }

// Queued returns how many frames wait for the worker.
func (p *Process) Queued() int { return p.headers.Len() }

// Samples moves finished frames into buffer, and returns the part that it filled.
func (p *Process) Samples(buffer []Sample) []Sample { return p.samples.Read(buffer) }

// Stop asks the worker to end after its current frame.
func (p *Process) Stop() { p.headers.Stop() }

// Kill ends the worker at once.
func (p *Process) Kill() { _ = p.command.Process.Kill() } // it fails only if the worker is gone

// Suspended reports whether a signal or a debugger has stopped the worker.
func (p *Process) Suspended() bool {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(p.command.Process.Pid) + "/stat")
	return procstat.Parse(stat).Stopped()
}

// Close waits for the worker to end, kills it if it does not, and releases the shared memory.
// Nothing may feed the worker or read from it any more.
func (p *Process) Close() error {
	// A driver may hang while it shuts down, and a worker stuck inside the kernel outlives even a kill.
	for range 2 {
		select {
		case <-p.gone:
		case <-time.After(2 * time.Second):
			p.Kill()
		}
	}
	return p.detach()
}

// Package launch starts a program with the stand-in preloaded, and so makes it a source of calls for a watcher.
package launch

import (
	"cmp"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/measure/watch/commandline"
	"jetlag/internal/measure/watch/preload"
	"jetlag/internal/measure/watch/program"
	"jetlag/internal/measure/watch/unseen"
	"jetlag/internal/record"
	"jetlag/internal/sys/proctree"
)

// Program is the user's program, from before it starts until it has ended. It may outlive jetlag.
type Program struct {
	*preload.Child
	// RecordArgs puts the whole command line into the manifest.
	RecordArgs bool
	// Guarded has it stopped if jetlag is killed.
	Guarded bool

	args    []string
	user    *program.User    // nil unless jetlag runs under sudo
	process *program.Process // nil until it has started
	reaped  bool
	unseen  *unseen.Scanner // nil unless the program has started and is being recorded
	doubts  []record.Doubt  // the scanner's last
}

// Find returns an error if the program cannot be started.
func Find(args []string) error { return program.Find(args[0]) }

// Prepare sets the stand-in up, which it may have to build. Close ends all recording, and lets the program run on.
func Prepare(args []string, deviceTime bool) (*Program, error) {
	user, err := program.Invoker()
	if err != nil {
		return nil, err
	}
	options := preload.Options{DeviceTime: deviceTime, Stamps: deviceTime}
	if user != nil {
		options.Owner = &preload.Owner{UID: user.Uid, GID: user.Gid}
	}
	session, err := preload.OpenChild(options)
	if err != nil {
		return nil, err
	}
	return &Program{Child: session, args: args, user: user}, nil
}

// Unwatched starts a program with nothing preloaded, as the same user as [Program.Start] would.
func Unwatched(args []string) (*program.Process, error) {
	user, err := program.Invoker()
	if err != nil {
		return nil, err
	}
	return program.Start(args, os.Environ(), user)
}

// Describe adds what is run, and who runs it.
func (p *Program) Describe(m *record.Manifest) {
	m.Input = commandline.Input(p.args, p.RecordArgs)
	if p.user != nil {
		m.Watch.User = p.user.Name
		m.Notes = append(m.Notes, "the program runs as "+p.user.Name+", who ran sudo")
	}
}

// Start starts the program, unless it has been started.
func (p *Program) Start() (err error) {
	if p.process != nil {
		return nil
	}
	if p.process, err = program.Start(p.args, p.Env(os.Environ()), p.user); err != nil {
		return err
	}
	p.unseen = unseen.Start(p.PID(), p.ControlPath())
	if p.Guarded {
		return p.process.Guard()
	}
	return nil
}

// Members has a value that is in the environment of all of the program's processes.
func (p *Program) Members() proctree.Members {
	return proctree.Members{Marker: filepath.Dir(p.ControlPath())}
}

// Drain is the session's. The program's own parent is jetlag, so no stand-in tells how that process ended.
func (p *Program) Drain(deliver func(*calls.Call)) (horizon time.Duration) {
	if !p.reaped && p.process != nil && p.Ended() {
		p.reaped = true
		p.Reaped(p.PID(), p.process.Wait())
	}
	var heard *calls.Process
	return p.Child.Drain(func(c *calls.Call) {
		if p.unseen != nil && c.Thread.Process != heard {
			heard = c.Thread.Process
			p.unseen.Heard(heard.PID)
		}
		deliver(c)
	})
}

// Stop ends the recording for good. The program runs on.
func (p *Program) Stop() {
	if p.unseen != nil {
		p.unseen.Stop()
		p.doubts = p.Doubts()
		p.unseen = nil
	}
	p.Child.Stop()
}

// Close is like Stop, and gives up what the recording holds.
func (p *Program) Close() error {
	if p.unseen != nil {
		p.Stop()
	}
	return p.Child.Close()
}

// Process returns nil until the program has been started.
func (p *Program) Process() *program.Process { return p.process }

// PID returns the program's process id.
func (p *Program) PID() int { return p.process.PID() }

// Ended reports whether the program has.
func (p *Program) Ended() bool { return p.process.Ended() }

// Interrupted reports whether someone other than jetlag has asked the program to end.
func (p *Program) Interrupted() bool { return p.process.Interrupted() }

// Ending says how the program ended, if it has.
func (p *Program) Ending() record.Program {
	if !p.Ended() {
		return record.Program{}
	}
	status := p.process.Wait()
	if status.Signaled() {
		return record.Program{Signal: cmp.Or(unix.SignalName(status.Signal()), status.Signal().String())}
	}
	return record.Program{ExitCode: new(status.ExitStatus())}
}

// Doubts names the processes that used the GPU unseen.
func (p *Program) Doubts() []record.Doubt {
	if p.unseen != nil {
		return append(p.unseen.Doubts(), p.Child.Doubts()...)
	}
	return p.doubts
}

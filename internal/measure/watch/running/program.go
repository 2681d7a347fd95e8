package running

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/measure/watch/commandline"
	"jetlag/internal/measure/watch/preload"
	"jetlag/internal/record"
	"jetlag/internal/sys/mono"
	"jetlag/internal/sys/proctree"
	"jetlag/internal/sys/termtext"
)

const addPreload = "start it with LD_PRELOAD=$(jetlag preload), " +
	"or with the lines that jetlag preload --systemd or --compose prints"

var errNoPreload = errors.New("it does not have jetlag's preload")

// Program is a process that a user has named, with its descendants.
type Program struct {
	*preload.Invitation

	interrupted context.Context
	pid         int
	args        []string
	recordArgs  bool

	tree      *proctree.Tree
	scannedAt time.Duration
	ended     bool
	invited   map[proctree.ID]bool
	unseen    map[proctree.ID]record.Doubt
}

// Invite asks a program to come, and returns an error if none of its processes can.
// The context's end interrupts the recording, and means nothing to the program.
func Invite(ctx context.Context, pid int, deviceTime, recordArgs bool) (*Program, error) {
	command, err := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	if err != nil {
		return nil, fmt.Errorf("there is no process %d: pgrep, or systemctl show -p MainPID UNIT, gives its id", pid)
	}
	p := &Program{interrupted: ctx, pid: pid, recordArgs: recordArgs, tree: proctree.Follow(pid, "")}
	p.args = strings.Split(strings.TrimSuffix(string(command), "\x00"), "\x00")
	p.invited = map[proctree.ID]bool{}
	p.unseen = map[proctree.ID]record.Doubt{}
	first, err := firstWithPreload(p.tree.Scan())
	if err == nil {
		p.Invitation, err = preload.OpenInvitation(first, preload.Options{DeviceTime: deviceTime, Stamps: deviceTime})
	}
	if err != nil {
		return nil, explain(pid, err)
	}
	if err := p.scan(); len(p.invited) == 0 {
		return nil, errors.Join(explain(pid, err), p.Close())
	}
	return p, nil
}

func explain(pid int, err error) error {
	switch {
	case errors.Is(err, errNoPreload):
		return fmt.Errorf("process %d cannot be watched, since %w: %s", pid, err, addPreload)
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("process %d cannot be watched by this user: use sudo", pid)
	}
	return fmt.Errorf("process %d cannot be watched: %w", pid, err)
}

// firstWithPreload prefers one that uses the GPU, since a launcher may have another user or other mounts.
func firstWithPreload(processes []proctree.Process) (pid int, err error) {
	err = errNoPreload
	for _, process := range processes {
		usesGPU, problem := inspect(process.PID)
		if problem == nil && usesGPU {
			return process.PID, nil
		}
		if problem == nil && pid == 0 {
			pid = process.PID
		}
		if problem != nil && errors.Is(err, errNoPreload) {
			err = problem
		}
	}
	if pid != 0 {
		return pid, nil
	}
	return 0, err
}

// inspect returns an error unless a process has a stand-in that would come.
func inspect(pid int) (usesGPU bool, err error) {
	maps, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", pid))
	if err != nil {
		return errors.Is(err, fs.ErrPermission), err
	}
	usesGPU = strings.Contains(string(maps), "/libcuda.so") || strings.Contains(string(maps), "/librcl.so")
	if !slices.ContainsFunc(strings.Fields(string(maps)), preload.IsLibrary) {
		return usesGPU, errNoPreload
	}
	environment, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid)) // it may have ended
	for variable := range strings.SplitSeq(string(environment), "\x00") {
		switch name, value, _ := strings.Cut(variable, "="); {
		case name == "JETLAG_OFF" && value != "" && value != "0":
			return usesGPU, errors.New("JETLAG_OFF is set in its environment")
		case name == "JETLAG_WATCH" && value != "":
			return usesGPU, errors.New("another jetlag watch has started it")
		}
	}
	return usesGPU, nil
}

// scan invites the new processes, and returns why the last could not be, if any.
func (p *Program) scan() (last error) {
	const mostDoubts = 3
	p.scannedAt = mono.Now()
	processes := p.tree.Scan()
	p.ended = len(processes) == 0
	for _, process := range processes {
		if p.invited[process.ID] {
			continue
		}
		usesGPU, err := inspect(process.PID)
		if err == nil {
			err = p.Invite(process.PID)
		}
		if err == nil {
			p.invited[process.ID] = true
			delete(p.unseen, process.ID)
			continue
		}
		last = err
		if usesGPU && !errors.Is(err, fs.ErrNotExist) && len(p.unseen) < mostDoubts {
			p.unseen[process.ID] = record.Doubt{
				ID:   record.DoubtUnseen,
				Text: fmt.Sprintf("%s (pid %d) is not recorded: %v", termtext.Line(process.Name), process.PID, err),
				Next: "Watch that process by its own id; if it has no preload, " + addPreload + ".",
			}
		}
	}
	return last
}

// Drain also looks for new processes, and for the program's end.
func (p *Program) Drain(deliver func(*calls.Call)) (horizon time.Duration) {
	const interval = 500 * time.Millisecond
	if mono.Now()-p.scannedAt > interval {
		_ = p.scan() // what matters of that is a doubt
	}
	return p.Invitation.Drain(deliver)
}

// Doubts adds the processes that could not be invited.
func (p *Program) Doubts() []record.Doubt {
	doubts := p.Invitation.Doubts()
	for _, doubt := range p.unseen {
		doubts = append(doubts, doubt)
	}
	slices.SortFunc(doubts, func(a, b record.Doubt) int { return strings.Compare(a.Text, b.Text) })
	return doubts
}

// Start does nothing to the program.
func (p *Program) Start() error { return nil }

// PID returns the id that the user gave.
func (p *Program) PID() int { return p.pid }

// Members adds nothing to the descendants.
func (p *Program) Members() proctree.Members { return proctree.Members{} }

// Ended reports whether all its processes have.
func (p *Program) Ended() bool { return p.ended }

// Interrupted reports whether the user has ended the recording.
func (p *Program) Interrupted() bool { return p.interrupted.Err() != nil }

// Ending is always empty, since only a parent learns how a process ended.
func (p *Program) Ending() record.Program { return record.Program{} }

// Describe adds what is run.
func (p *Program) Describe(m *record.Manifest) { m.Input = commandline.Input(p.args, p.recordArgs) }

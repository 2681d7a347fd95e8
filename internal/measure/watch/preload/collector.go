package preload

import (
	"errors"
	"slices"
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/sys/mono"
)

// A process that has gone keeps its place in the family for a while, since its parent's word may come late.
const (
	longestAwaited = time.Minute
	mostAwaited    = mostProcesses / 4
)

var errTooMany = errors.New("there are too many")

// collector reads the files that processes hand over.
type collector struct {
	receiver receiver
	family   *family // or nil
	opened   time.Duration
	horizon  time.Duration

	processes []*process
	awaited   []*process
	rings     int
	hasLeft   bool // a process has gone over to another recorder

	ringless                 wrappingCounter
	ringlessCalls, lostCalls int64
	damage                   error // why the first file was given up
	refusals                 []refusal
	troubles                 troubles
}

// withShared runs a function that touches the files of the run directory.
func (c *collector) withShared(touch func()) {
	if !survive(touch) && c.damage == nil {
		c.giveUp(errDamaged)
	}
}

// giveUp notes a file that cannot be read. How many calls it held is not known, so they count as one.
func (c *collector) giveUp(why error) {
	c.lostCalls++
	if c.damage == nil {
		c.damage = why
	}
}

// drain delivers what is ready, or with all, also what is held back.
func (c *collector) drain(all bool, deliver func(*calls.Call)) time.Duration {
	began := mono.Now()
	c.discover()
	// This comes before the rings are read, so that a process that has gone has written all it will.
	for _, p := range c.processes {
		c.ringlessCalls += p.look(&c.troubles)
	}
	if slices.ContainsFunc(c.processes, func(p *process) bool { return p.gone }) {
		c.discover() // its last ring
	}
	horizon := began
	for _, p := range c.processes {
		horizon = min(horizon, c.drainProcess(p, began, all, deliver))
	}
	c.processes = slices.DeleteFunc(c.processes, func(p *process) bool { return p.gone })
	c.settleAwaited(began)
	if c.family != nil {
		c.withShared(func() { c.ringlessCalls += c.ringless.advance(c.family.lostCalls.Load()) })
	}
	c.horizon = max(c.horizon, horizon)
	return c.horizon
}

func (c *collector) drainProcess(p *process, began time.Duration, all bool, deliver func(*calls.Call)) time.Duration {
	horizon := began
	p.readers = slices.DeleteFunc(p.readers, func(r *reader) bool {
		whole := survive(func() {
			horizon = min(horizon, r.drain(began, all || p.gone, !p.gone, deliver))
		})
		c.lostCalls += r.lost
		r.lost = 0
		if !whole {
			c.giveUp(errDamaged)
			r.unreadable++
		}
		if whole && !p.gone {
			return false
		}
		r.endThread(began, deliver)
		unmap(r.ring)
		c.rings--
		return true
	})
	c.withShared(func() { p.drainSpells(deliver) })
	if p.gone {
		c.endProcess(p, deliver)
	}
	return horizon
}

func (c *collector) endProcess(p *process, deliver func(*calls.Call)) {
	p.goneAt = mono.Now()
	p.close()
	p.settle()
	c.hasLeft = c.hasLeft || p.ownFate == fateLeft
	if p.life != nil {
		c.awaited = append(c.awaited, p)
	}
	call := instant(&calls.Thread{Process: p.Process}, calls.ProcessExit, p.goneAt)
	deliver(&call)
}

func (c *collector) settleAwaited(now time.Duration) {
	excess := len(c.awaited) - mostAwaited
	c.awaited = slices.DeleteFunc(c.awaited, func(p *process) bool {
		if !p.settle() && excess <= 0 && now-p.goneAt < longestAwaited {
			return false
		}
		excess--
		p.forget()
		return true
	})
}

// discover takes in the files that have been handed over.
func (c *collector) discover() {
	c.receiver.receive(mono.Now(), func(a *arrival) {
		switch {
		case a.header.version != layoutVersion:
			c.refuse(int(a.peer.Pid), versionError(a.header.version))
		case a.kind == noFile:
			c.refuse(int(a.peer.Pid), errNoFile)
		default:
			if err := c.take(a); err != nil {
				c.giveUp(err)
			}
		}
	})
}

func (c *collector) take(a *arrival) error {
	// Each user has the whole of each limit, so that none can crowd out another's programs.
	const mostUsers = 4
	var processes, rings int
	var sender *process
	for _, p := range c.processes {
		if p.user == a.peer.Uid {
			processes++
			rings += len(p.readers)
		}
		if p.PID == int(a.peer.Pid) && p.user == a.peer.Uid && p.token == a.process {
			sender = p
		}
	}
	switch {
	case a.file == nil:
		return errDamaged
	case a.kind == kindProcessFile && sender == nil:
		if processes >= mostProcesses || len(c.processes) >= mostUsers*mostProcesses {
			return errTooMany
		}
		return c.addProcess(a)
	case a.kind == kindRingFile && sender != nil:
		if rings >= mostRings || c.rings >= mostUsers*mostRings {
			return errTooMany
		}
		return c.addRing(sender, a)
	}
	return errDamaged
}

// addProcess keeps the file open, to learn from its lock when the process has gone.
func (c *collector) addProcess(a *arrival) error {
	p, err := openProcess(a, c.family)
	if err != nil {
		return err
	}
	a.file = nil
	c.processes = append(c.processes, p)
	return nil
}

func (c *collector) addRing(p *process, a *arrival) error {
	shared, err := mapFile[ring](a.file)
	if err != nil {
		return err
	}
	c.rings++
	p.readers = append(p.readers, newReader(shared, p, c.opened, c.horizon))
	return nil
}

func (c *collector) close() {
	c.receiver.close()
	for _, p := range c.processes {
		p.close()
	}
	c.processes = nil
	if c.family != nil {
		unmap(c.family)
	}
}

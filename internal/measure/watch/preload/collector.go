package preload

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/sys/mono"
)

// A process that has gone keeps its place in control for a while, since its parent's word may come late.
const (
	longestAwaited = time.Minute
	mostAwaited    = mostProcesses / 4
)

var errTooMany = errors.New("there are too many")

// collector reads the files in a run directory, whoever has made that.
type collector struct {
	dir     *os.File
	control *control
	opened  time.Duration
	horizon time.Duration

	processes []*process
	byNumber  map[string]*process
	awaited   []*process
	rings     int

	ringless                 wrappingCounter
	ringlessCalls, lostCalls int64
	refusal                  error // why the first file was given up
}

func newCollector(dir *os.File) (*collector, error) {
	file, err := openIn(dir, controlName, unix.O_RDWR)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	shared, err := mapFile[control](file)
	if err != nil {
		return nil, err
	}
	now := mono.Now()
	return &collector{dir: dir, control: shared, opened: now, horizon: now, byNumber: map[string]*process{}}, nil
}

// withControl runs a function that touches the file control.
func (c *collector) withControl(touch func(*control)) {
	if !survive(func() { touch(c.control) }) && c.refusal == nil {
		c.giveUp(errDamaged)
	}
}

// giveUp notes a file that cannot be read. How many calls it held is not known, so they count as one.
func (c *collector) giveUp(why error) {
	c.lostCalls++
	if c.refusal == nil {
		c.refusal = why
	}
}

// drain delivers what is ready, or with all, also what is held back.
func (c *collector) drain(all bool, deliver func(*calls.Call)) time.Duration {
	began := mono.Now()
	c.discover()
	// This comes before the rings are read, so that a process that has gone has written all it will.
	for _, p := range c.processes {
		p.look()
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
	c.withControl(func(shared *control) { c.ringlessCalls += c.ringless.advance(shared.lostCalls.Load()) })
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
		c.releaseRing()
		return true
	})
	if p.gone {
		c.endProcess(p, deliver)
	}
	return horizon
}

func (c *collector) releaseRing() {
	c.withControl(func(shared *control) { shared.rings.Add(^uint32(0)) })
}

func (c *collector) endProcess(p *process, deliver func(*calls.Call)) {
	p.goneAt = mono.Now()
	p.close()
	p.settle()
	delete(c.byNumber, p.number)
	c.awaited = append(c.awaited, p)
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

// discover takes in the new files, and unlinks them, so that their memory goes with their last user.
func (c *collector) discover() {
	names := namesIn(c.dir)
	// In the order of their numbers, older threads tend to come first.
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) })
	for _, name := range names {
		switch kind, rest, _ := strings.Cut(name, "-"); kind {
		case "process":
			c.take(name, func(file *os.File) error { return c.addProcess(rest, file) })
		case "ring":
			number, _, _ := strings.Cut(rest, "-")
			// The process's file is the older one, but may be listed later or not at all.
			if c.byNumber[number] == nil {
				c.take("process-"+number, func(file *os.File) error { return c.addProcess(number, file) })
			}
			c.take(name, func(file *os.File) error { return c.addRing(c.byNumber[number], file) })
		}
	}
}

// take gives a file to a function, which closes it unless it fails.
func (c *collector) take(name string, add func(*os.File) error) {
	file, err := openIn(c.dir, name, unix.O_RDWR)
	if errors.Is(err, os.ErrNotExist) {
		return
	}
	// Even a file that cannot be read is unlinked, so that it counts only once.
	unlinkErr := unlinkIn(c.dir, name)
	if err == nil {
		err = unlinkErr
	}
	if err == nil {
		err = add(file)
	}
	if err == nil {
		return
	}
	c.giveUp(err)
	if file != nil {
		_ = file.Close() // it was not written to
	}
}

func (c *collector) addProcess(number string, file *os.File) error {
	if len(c.processes) >= mostProcesses {
		return errTooMany
	}
	if c.byNumber[number] != nil {
		return errDamaged
	}
	p, err := openProcess(file, c.control)
	if err != nil {
		return err
	}
	p.number = number
	c.byNumber[number] = p
	c.processes = append(c.processes, p)
	return nil
}

func (c *collector) addRing(p *process, file *os.File) error {
	if p == nil {
		return errDamaged
	}
	if c.rings >= mostRings {
		return errTooMany
	}
	shared, err := mapFile[ring](file)
	if err != nil {
		return err
	}
	c.rings++
	p.readers = append(p.readers, newReader(shared, p, c.opened, c.horizon))
	_ = file.Close() // the mapping stays
	return nil
}

// notes says what kept calls from being read.
func (c *collector) notes() (notes []string) {
	c.withControl(func(shared *control) {
		if shared.nvtxYielded.Load() != 0 {
			notes = append(notes,
				"NVTX ranges may be missing: they go to another tool, which is loaded into the program.")
		}
		if version := shared.header.refusedVersion.Load(); version != 0 {
			notes = append(notes, fmt.Sprintf("A process was not watched, "+
				"because its stand-in is of another jetlag: %v.", versionError(version)))
		}
	})
	if c.ringlessCalls > 0 {
		notes = append(notes, fmt.Sprintf("%d calls were lost because their thread found no ring: more than %d "+
			"threads used CUDA or ROS 2 at once, or the program could not make or map a file of 1 MB in %s.",
			c.ringlessCalls, mostRings, c.dir.Name()))
	}
	if c.refusal != nil {
		notes = append(notes, fmt.Sprintf("Calls were lost because a file in %s could not be read: %v.",
			c.dir.Name(), c.refusal))
	}
	return notes
}

func (c *collector) close() {
	for _, p := range c.processes {
		p.close()
	}
	c.processes = nil
	unmap(c.control)
}

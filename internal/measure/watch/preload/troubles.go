package preload

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	runfile "jetlag/internal/record"
)

var errNoFile = errors.New("it could not make or map a file of 1 MB in memory")

// A refusal is a process that wanted to be recorded, and could not be.
type refusal struct {
	name string
	pid  int
	why  error
}

// refuse keeps the first few processes, and of namesakes only one.
func (c *collector) refuse(pid int, why error) {
	const most = 8
	name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", pid)) // it may have ended
	r := refusal{cmp.Or(printable([]byte(strings.TrimSpace(string(name)))), "a process"), pid, why}
	isAlike := func(other refusal) bool { return other.name == r.name && errors.Is(other.why, why) }
	if len(c.refusals) < most && !slices.ContainsFunc(c.refusals, isAlike) {
		c.refusals = append(c.refusals, r)
	}
}

func (r refusal) doubt() runfile.Doubt {
	next := "Raise its limits on memory, open files and file size (ulimit -f), and let it read /proc."
	if _, isVersion := errors.AsType[versionError](r.why); isVersion {
		next = "Restart it with the library that this jetlag preload names."
	}
	text := fmt.Sprintf("%s (pid %d) is not recorded: %v", r.name, r.pid, r.why)
	return runfile.Doubt{ID: runfile.DoubtUnseen, Text: text, Next: next}
}

// add takes in those of one process.
func (t *troubles) add(other *troubles) {
	t.nvtxYielded |= other.nvtxYielded
	t.ros |= other.ros
	if t.unwatched[0] == 0 {
		t.unwatched = other.unwatched
	}
	if t.rosDistribution[0] == 0 {
		t.rosDistribution = other.rosDistribution
	}
}

// doubts tells of calls that went unseen.
func (c *collector) doubts() (doubts []runfile.Doubt) {
	for _, r := range c.refusals {
		doubts = append(doubts, r.doubt())
	}
	if name := c.troubles.unwatched; name[0] != 0 {
		doubts = append(doubts, runfile.Doubt{
			ID:   runfile.DoubtUnseen,
			Text: fmt.Sprintf("the driver has a variant of %s that jetlag does not know", printable(name[:])),
			Next: "Use a jetlag that is as new as this CUDA.",
		})
	}
	return append(doubts, rosDoubts(c.troubles.ros, printable(c.troubles.rosDistribution[:]))...)
}

// notes says what kept calls from being read.
func (c *collector) notes() (notes []string) {
	if c.troubles.nvtxYielded != 0 {
		notes = append(notes, "NVTX ranges may be missing: they go to another tool, which is loaded into the program.")
	}
	if c.ringlessCalls > 0 {
		notes = append(notes, fmt.Sprintf("%d calls were lost because their thread found no ring: more than %d "+
			"threads used CUDA or ROS 2 at once, or the program could not make a file of 1 MB in memory, "+
			"or hand it over. Or its threads woke each other %d times before jetlag could look.",
			c.ringlessCalls, mostRings, mostSpells))
	}
	if c.damage != nil {
		notes = append(notes, fmt.Sprintf("Calls were lost because a process's file could not be read: %v.", c.damage))
	}
	return notes
}

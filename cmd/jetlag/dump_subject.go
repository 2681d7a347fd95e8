package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"jetlag/internal/link/console"
	"jetlag/internal/link/console/excerpt"
	"jetlag/internal/onboard/spool"
	"jetlag/internal/record"
	"jetlag/profiles"
)

const agentStateUsage = "the agent's `DIR` (default " + profiles.DefaultStateDir + ")"

// dumpSubject says which runs to dump: a file, one run of the spool, or else a boot.
type dumpSubject struct {
	boardFlags
	path, run string
	boot      int
}

// chosenRuns are those of a dump.
type chosenRuns struct {
	runs   []*excerpt.Run
	origin string   // in words
	args   []string // that name them from any folder, and after a reboot
	pin    console.Pin
}

// add reads the next run, as far as it went when the dump was first printed.
func (c *chosenRuns) add(source excerpt.Source, mayGrow bool, first console.Pin) error {
	place := len(c.runs) + 1
	limit, pinned := first.Batches[place]
	if !pinned {
		limit = excerpt.All
	}
	r, err := excerpt.Survey(source, limit)
	c.runs = append(c.runs, r)
	if pinned || first.ID == "" && mayGrow && !r.Ended {
		c.pin.Batches[place] = r.Batches
	}
	return err
}

func (s *dumpSubject) survey(first console.Pin) (*chosenRuns, error) {
	c := &chosenRuns{pin: console.Pin{Runs: first.Runs, Batches: map[int]uint64{}}}
	if s.path != "" {
		return c, s.surveyFile(c, first)
	}
	history, err := spool.LoadHistory(s.StateDir, s.Root)
	if err != nil {
		return nil, err
	}
	runs, err := s.find(history, c)
	if err != nil {
		return nil, err
	}
	if s.StateDir != "" {
		dir, _ := filepath.Abs(s.StateDir) // only a working folder that is gone fails
		c.args = append(c.args, "--state-dir", cmp.Or(dir, s.StateDir))
	}
	mayGrow := history.IsPresent(runs[0])
	if first.Runs > 0 {
		runs = runs[:min(len(runs), first.Runs)]
	} else if first.ID == "" && mayGrow {
		c.pin.Runs = len(runs)
	}
	for _, r := range runs {
		source := func(visit func(*record.Batch, []byte)) error { return history.Read(r.ID, 0, visit) }
		if err := c.add(source, mayGrow, first); err != nil {
			return nil, fmt.Errorf("run %s: %w", r.ID, err)
		}
	}
	return c, nil
}

func (s *dumpSubject) find(history spool.History, c *chosenRuns) ([]spool.Run, error) {
	if s.run == "" {
		boot, err := history.Find(s.boot)
		if err == nil {
			c.args, c.origin = []string{"--boot", strconv.Itoa(boot.Number())}, fmt.Sprint(" of boot ", boot.Number())
		}
		return boot, err
	}
	runs := slices.DeleteFunc(slices.Clone(history.Runs), func(r spool.Run) bool { return !strings.HasPrefix(r.ID, strings.ToLower(s.run)) })
	if len(runs) == 0 {
		return nil, fmt.Errorf("there is no run %q in %s: jetlag remote agent runs lists them", s.run, history.Dir)
	} else if len(runs) > 1 {
		return nil, fmt.Errorf("%d runs begin with %s: give more of the id", len(runs), s.run)
	}
	c.args, c.origin = []string{"--run", runs[0].ID}, fmt.Sprint(" of boot ", runs[0].Boot)
	return runs, nil
}

func (s *dumpSubject) surveyFile(c *chosenRuns, first console.Pin) error {
	path, err := filepath.Abs(s.path)
	if info, statErr := os.Stat(s.path); cmp.Or(err, statErr) != nil {
		return cmp.Or(err, statErr)
	} else if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a plain file: give a run file", s.path)
	}
	c.args = []string{path}
	if err := c.add(func(visit func(*record.Batch, []byte)) error { return readPacked(path, visit) }, true, first); err != nil {
		return fmt.Errorf("%s: %w", s.path, err)
	}
	return nil
}

func readPacked(path string, visit func(*record.Batch, []byte)) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return record.Each(record.NewReader(file), func(b *record.Batch, data []byte) error {
		visit(b, data)
		return nil
	})
}

package dump

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"jetlag/internal/link/console"
	"jetlag/internal/link/console/excerpt"
	"jetlag/internal/onboard/spool"
	"jetlag/internal/record"
	"jetlag/internal/sys/boardname"
	"jetlag/profiles"
)

// Subject says which runs to dump: a file, one run of the agent's spool, or else the spool's runs of a boot.
type Subject struct {
	Path  string
	Run   string              // an id, or the start of one
	Boot  int                 // 0 is this one, -1 the last, and above 0 a boot's number
	Board profiles.Controller // says where the spool is
}

// A choice is the runs of a dump, and what it takes to choose the same again.
type choice struct {
	runs    []*excerpt.Run
	board   string
	preface []byte   // what goes before the batches
	origin  string   // in words
	args    []string // which name the runs from any folder, and after a reboot
	pin     console.Pin
}

// add reads the next run, as far as it went when the dump was first printed.
func (c *choice) add(source excerpt.Source, mayGrow bool, first console.Pin) error {
	place := len(c.runs) + 1
	limit, pinned := first.Batches[place]
	if !pinned {
		limit = excerpt.All
	}
	r, err := excerpt.Survey(source, limit)
	if err != nil {
		return err
	}
	c.runs = append(c.runs, r)
	if pinned || first.ID == "" && mayGrow && !r.Ended {
		c.pin.Batches[place] = r.Batches
	}
	return nil
}

// choose reads the subject's runs. If the dump is a repeat, first is the pin of its first printing.
func (s Subject) choose(first console.Pin) (*choice, error) {
	c := &choice{pin: console.Pin{Runs: first.Runs, Batches: map[int]uint64{}}}
	if s.Path != "" {
		return c, s.chooseFile(c, first)
	}
	return c, s.chooseFromSpool(c, first)
}

func (s Subject) chooseFile(c *choice, first console.Pin) error {
	path, err := filepath.Abs(s.Path)
	if err != nil {
		return err
	}
	info, err := os.Stat(s.Path)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a plain file: give a run file", s.Path)
	}
	c.args = []string{path}
	source := func(visit func(*record.Batch, []byte)) error { return readPacked(path, visit) }
	if err := c.add(source, true, first); err != nil {
		return fmt.Errorf("%s: %w", s.Path, err)
	}
	if m := c.runs[0].Manifest; m != nil {
		c.board = m.Host.Name
	}
	return nil
}

func readPacked(path string, visit func(*record.Batch, []byte)) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return record.Each(record.NewFileReader(file), func(b *record.Batch, data []byte) error {
		visit(b, data)
		return nil
	})
}

func (s Subject) chooseFromSpool(c *choice, first console.Pin) error {
	history, err := spool.LoadHistory(s.Board.StateDir, s.Board.Root)
	if err != nil {
		return err
	}
	find := s.findBoot
	if s.Run != "" {
		find = s.findRun
	}
	runs, err := find(history, c)
	if err != nil {
		return err
	}
	c.board = boardname.Of(s.Board)
	c.preface = []byte(boardPrefix + c.board + "\n")
	if s.Board.StateDir != "" {
		dir, _ := filepath.Abs(s.Board.StateDir) // this fails only if the working folder is gone
		c.args = append(c.args, "--state-dir", cmp.Or(dir, s.Board.StateDir))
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
			return fmt.Errorf("run %s: %w", r.ID, err)
		}
	}
	return nil
}

func (s Subject) findBoot(history spool.History, c *choice) ([]spool.Run, error) {
	boot, err := history.Find(s.Boot)
	if err != nil {
		return nil, err
	}
	c.args = []string{"--boot", strconv.Itoa(boot.Number())}
	c.origin = fmt.Sprint(" of boot ", boot.Number())
	return boot, nil
}

func (s Subject) findRun(history spool.History, c *choice) ([]spool.Run, error) {
	run, err := history.FindRun(s.Run)
	if err != nil {
		return nil, err
	}
	c.args = []string{"--run", run.ID}
	c.origin = fmt.Sprint(" of boot ", run.Boot)
	return []spool.Run{run}, nil
}

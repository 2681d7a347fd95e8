package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"

	"jetlag/internal/report/textreport"
	"jetlag/internal/sys/clockgrid"
	"jetlag/internal/sys/termtext"
	"jetlag/profiles"
)

// boardFlags says which board a command works on, and which clocks it gives it.
type boardFlags struct {
	profiles.Controller
	grid   clockgrid.Grid
	single bool // the command takes one profile, and no lists
	dryRun bool
}

func (f *boardFlags) addPlaceFlags(flags *pflag.FlagSet) {
	f.Root = "/"
	flags.Var(parsed{"DIR", func(dir string) error {
		if info, err := os.Stat(filepath.Join(dir, "sys")); err != nil || !info.IsDir() || dir == "" {
			return errors.New("it has no folder sys: give the folder in which the board's /sys is mounted")
		}
		f.Root = dir
		return nil
	}}, "sysroot", "where the board's /sys, /proc, /etc, /var and /run are")
	flags.StringVar(&f.StateDir, "state-dir", "", "the `DIR` of the clock journal (default "+profiles.DefaultStateDir+")")
}

// addClockFlags adds the one-off clocks. Only a sweep takes lists.
func (f *boardFlags) addClockFlags(flags *pflag.FlagSet, kind, example string) {
	listFlag(flags, &f.grid.GPU, "gpu", kind, "pin the GPU's clock: "+example)
	listFlag(flags, &f.grid.EMC, "emc", kind, "pin the memory's clock")
	listFlag(flags, &f.grid.CPU, "cpu-clock", kind, "pin the CPU's clock")
	flags.BoolVar(&f.dryRun, "dry-run", false, "print the writes to the board, and do nothing")
}

func (f *boardFlags) addOneOffFlags(flags *pflag.FlagSet) {
	f.single = true
	f.addClockFlags(flags, "FREQ", "852MHz, min, max, or a range like 612MHz..max")
}

// profile returns the one profile that the flags name. It is empty and has no name if they name none.
func (f *boardFlags) profile() (profiles.Profile, error) {
	all, err := f.grid.Expand(f.Controller)
	if err != nil {
		return profiles.Profile{}, err
	} else if len(all) > 1 {
		return profiles.Profile{}, errors.New("give one profile, and one frequency for each clock; jetlag sweep takes several")
	}
	return all[0], nil
}

// inSession has the clocks while it calls use, and then undoes what that did not keep.
func (f *boardFlags) inSession(warn func(...string), use func(*profiles.Session) error) error {
	session, err := f.Begin()
	if err != nil {
		return err
	}
	warn(session.Notes()...)
	err = use(session)
	closeErr := session.Close()
	warn(session.Notes()...)
	return errors.Join(err, closeErr)
}

// showWrites is a dry run of the profiles.
func (f *boardFlags) showWrites(asJSON bool, all ...profiles.Profile) error {
	var outcomes []outcome
	for _, p := range all {
		plan, err := f.Plan(p)
		if err != nil && len(all) > 1 {
			return fmt.Errorf("profile %s: %w", p.Name, err)
		} else if err != nil {
			return err
		}
		o := outcome{Profile: cmp.Or(p.Name, "current"), DryRun: true}
		if err := o.describe(plan); err != nil {
			return err
		}
		outcomes = append(outcomes, o)
	}
	if asJSON && !f.single {
		return termtext.JSON(os.Stdout, map[string]any{"dry_run": true, "profiles": outcomes})
	}
	for _, o := range outcomes {
		if err := o.show(asJSON, o.Profile+" would write:", o.Profile+" would write nothing."); err != nil {
			return err
		}
	}
	return nil
}

// outcome is what applying or restoring did, or would do.
type outcome struct {
	Profile string              `json:"profile,omitempty"`
	DryRun  bool                `json:"dry_run,omitempty"`
	Changes []textreport.Change `json:"changes"`
	Notes   []string            `json:"notes,omitempty"`
}

func (o *outcome) describe(plan profiles.Plan) error {
	o.Changes = []textreport.Change{}
	o.Notes = plan.Notes
	for _, c := range plan.Changes {
		change := textreport.Change{Knob: c.Knob.Name, From: c.From, To: c.To}
		if o.DryRun {
			writes, err := c.Knob.Writes(c.To)
			if err != nil {
				return err
			}
			for _, write := range writes {
				change.Writes = append(change.Writes, textreport.Write(write))
			}
		}
		o.Changes = append(o.Changes, change)
	}
	return nil
}

func (o *outcome) show(asJSON bool, heading, ifNothing string) error {
	warn(o.Notes...)
	if asJSON {
		return termtext.JSON(os.Stdout, o)
	} else if len(o.Changes) == 0 {
		heading = ifNothing
	}
	return textreport.Changes(os.Stdout, heading, o.Changes)
}

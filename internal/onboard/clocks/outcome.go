package clocks

import (
	"cmp"
	"fmt"
	"io"

	"jetlag/internal/report/textreport"
	"jetlag/internal/report/wording"
	"jetlag/internal/sys/termtext"
	"jetlag/profiles"
)

// outcome is what applying or restoring did, or would do. Its JSON keys are a contract.
type outcome struct {
	Profile string           `json:"profile,omitempty"`
	DryRun  bool             `json:"dry_run,omitempty"`
	Changes []wording.Change `json:"changes"`
	Notes   []string         `json:"notes,omitempty"`

	Persisted   bool `json:"persisted,omitempty"`   // each boot applies the profile
	Unpersisted bool `json:"unpersisted,omitempty"` // a restore has ended that
}

// describe fills in the changes and notes of a plan. A dry run also has the writes that each change takes.
func (o *outcome) describe(plan profiles.Plan) error {
	o.Changes = []wording.Change{}
	o.Notes = plan.Notes
	for _, c := range plan.Changes {
		change := wording.Change{Knob: c.Knob.Name, From: c.From, To: c.To}
		if o.DryRun {
			writes, err := c.Knob.Writes(c.To)
			if err != nil {
				return err
			}
			for _, write := range writes {
				change.Writes = append(change.Writes, wording.Write(write))
			}
		}
		o.Changes = append(o.Changes, change)
	}
	return nil
}

func (o *outcome) show(printer termtext.Printer, heading, ifNothing string) error {
	printer.Warn(o.Notes...)
	if len(o.Changes) == 0 {
		heading = ifNothing
	}
	return printer.Result(o, func(w io.Writer) error { return textreport.Changes(w, heading, o.Changes) })
}

// ShowWrites is a dry run of one profile.
func (s Setting) ShowWrites(printer termtext.Printer, p profiles.Profile) error {
	outcomes, err := s.dryRun([]profiles.Profile{p})
	if err != nil {
		return err
	}
	return showDryRuns(printer, outcomes)
}

// ShowSweepWrites is a dry run of a sweep's profiles. Its JSON is a list, even of one.
func (s Setting) ShowSweepWrites(printer termtext.Printer, all []profiles.Profile) error {
	outcomes, err := s.dryRun(all)
	if err != nil {
		return err
	}
	if printer.JSON {
		return termtext.JSON(printer.Out, map[string]any{"dry_run": true, "profiles": outcomes})
	}
	return showDryRuns(printer, outcomes)
}

func (s Setting) dryRun(all []profiles.Profile) ([]outcome, error) {
	var outcomes []outcome
	for _, p := range all {
		plan, err := s.Plan(p)
		if err != nil {
			if len(all) > 1 {
				err = fmt.Errorf("profile %s: %w", p.Name, err)
			}
			return nil, err
		}
		o := outcome{Profile: cmp.Or(p.Name, "current"), DryRun: true}
		if err := o.describe(plan); err != nil {
			return nil, err
		}
		outcomes = append(outcomes, o)
	}
	return outcomes, nil
}

func showDryRuns(printer termtext.Printer, outcomes []outcome) error {
	for _, o := range outcomes {
		if err := o.show(printer, o.Profile+" would write:", o.Profile+" would write nothing."); err != nil {
			return err
		}
	}
	return nil
}

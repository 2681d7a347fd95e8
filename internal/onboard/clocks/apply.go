package clocks

import (
	"fmt"
	"time"

	"jetlag/internal/measure/recorder"
	"jetlag/internal/sys/interrupt"
	"jetlag/internal/sys/sensorname"
	"jetlag/internal/sys/termtext"
	"jetlag/profiles"
	"jetlag/tegra"
)

// Apply sets the clocks until they are restored, and prints what changed.
func Apply(printer termtext.Printer, s Setting) error {
	p, err := s.Profile()
	if err != nil {
		return err
	}
	if s.DryRun {
		if s.Persist {
			printer.Say("--persist would also write and enable " + profiles.Unit + ".")
		}
		return s.ShowWrites(printer, p)
	}
	var plan profiles.Plan
	err = s.Hold(printer.Warn, func(session *profiles.Session) (err error) {
		if plan, err = session.Apply(p); err != nil {
			return err
		}
		if s.Persist {
			return session.Persist()
		}
		return session.Keep()
	})
	if err != nil {
		return err
	}
	plan.Notes = append(plan.Notes, unreached(s.Board(), plan)...)
	heading := "Applied " + p.Name + ", until sudo jetlag clocks restore or a reboot."
	switch persisted, _ := s.Persisted(); {
	case s.Persist:
		heading = "Applied " + p.Name + ", now and at each boot, until sudo jetlag clocks restore."
		heading += fmt.Sprintf(" A crash or a power cut within %.0f minutes of applying it ends that.",
			profiles.TrialLength.Minutes())
	case persisted != nil && !persisted.Withheld:
		plan.Notes = append(plan.Notes, "the next boot applies "+persisted.Name()+" again; --persist adds to that")
	}
	done := outcome{Profile: p.Name, Persisted: s.Persist}
	if err := done.describe(plan); err != nil {
		return err
	}
	return done.show(printer, heading, "Profile "+p.Name+" changes nothing.")
}

// Boot applies the persisted profile, and prints what changed. It is what the unit runs.
func Boot(printer termtext.Printer, s Setting) error {
	var persisted *profiles.Persisted
	var plan profiles.Plan
	err := s.Hold(printer.Warn, func(session *profiles.Session) (err error) {
		persisted, plan, err = session.ApplyPersisted()
		return err
	})
	if err != nil {
		return err
	}
	var done outcome
	if err := done.describe(plan); err != nil {
		return err
	}
	if persisted == nil {
		return done.show(printer, "", "No profile is persisted.")
	}
	name := persisted.Name()
	if persisted.Withheld {
		return done.show(printer, "", "Not applying "+name+", since "+persisted.NotApplied+
			". To try again, apply it with --persist.")
	}
	done.Profile = name
	done.Persisted = true
	return done.show(printer, "Applied "+name+", which is persisted.", name+" has been applied in this boot already.")
}

// unreached names the clocks that do not run as they were just set.
func unreached(board *tegra.Board, plan profiles.Plan) (notes []string) {
	var sensors []tegra.Sensor
	for _, s := range board.Sensors() {
		if s.Unit == "MHz" && !s.Disturbs {
			sensors = append(sensors, s)
		}
	}
	running := tegra.NewSampler(sensors).Sample(time.Second)
	for _, c := range plan.Changes {
		mhz, known := running[c.Knob.Name+sensorname.ClockSuffix]
		if !known || recorder.Request(c).Admits(mhz) {
			continue
		}
		note := fmt.Sprintf("%s was set to %s, and runs at %gMHz", c.Knob.Name, c.To, mhz)
		if c.Knob.Kind == tegra.GPUClock {
			note += "; an idle GPU may follow only under load, which jetlag run shows"
		}
		notes = append(notes, note)
	}
	return notes
}

// Restore returns to the clocks before the first [Apply], and prints what changed.
func Restore(printer termtext.Printer, s Setting) error {
	// No guard process would finish a restore that a signal cut short, so it runs to its end.
	interrupt.Catch()
	done := outcome{DryRun: s.DryRun}
	persisted, unreadable := s.Persisted()
	done.Unpersisted = persisted != nil || unreadable != nil
	plan, err := s.restoreOrPlan()
	if err == nil {
		err = done.describe(plan)
	}
	if err != nil {
		printer.Warn(plan.Notes...)
		return err
	}
	heading := "Restored the clocks."
	if s.DryRun {
		heading = "Restoring would write:"
	}
	ifNothing := "jetlag has changed no clock, so there is nothing to restore."
	if status, _ := s.Status(); status.Journal != "" {
		ifNothing = "What jetlag has changed cannot be restored now."
	}
	if done.Unpersisted {
		lead := "No profile is applied at boot any more. "
		if s.DryRun {
			lead = "Restoring would end the persisted profile. "
		}
		heading = lead + heading
		ifNothing = lead + ifNothing
	}
	return done.show(printer, heading, ifNothing)
}

func (s Setting) restoreOrPlan() (profiles.Plan, error) {
	if !s.DryRun {
		return s.Restore()
	}
	status, err := s.Status()
	return profiles.Plan{Changes: status.Restore}, err
}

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
		return s.ShowWrites(printer, p)
	}
	var plan profiles.Plan
	err = s.Hold(printer.Warn, func(session *profiles.Session) (err error) {
		if plan, err = session.Apply(p); err != nil {
			return err
		}
		return session.Keep()
	})
	if err != nil {
		return err
	}
	plan.Notes = append(plan.Notes, unreached(s.Board(), plan)...)
	done := outcome{Profile: p.Name}
	if err := done.describe(plan); err != nil {
		return err
	}
	heading := "Applied " + p.Name + ", until sudo jetlag clocks restore or a reboot."
	return done.show(printer, heading, "Profile "+p.Name+" changes nothing.")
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
	return done.show(printer, heading, ifNothing)
}

func (s Setting) restoreOrPlan() (profiles.Plan, error) {
	if !s.DryRun {
		return s.Restore()
	}
	status, err := s.Status()
	return profiles.Plan{Changes: status.Restore}, err
}

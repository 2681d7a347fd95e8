package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"jetlag/internal/measure/recorder"
	"jetlag/internal/report/textreport"
	"jetlag/internal/sys/inventory"
	"jetlag/internal/sys/sensorname"
	"jetlag/internal/sys/termtext"
	"jetlag/profiles"
	"jetlag/tegra"
)

type clocksFlags struct {
	boardFlags
	json bool
}

func clocksCommand() *cobra.Command {
	f := new(clocksFlags)
	show := &cobra.Command{Use: "show", Short: "Show the board's clocks and sensors", Args: cobra.NoArgs, RunE: f.show}
	list := &cobra.Command{Use: "list", Short: "List the profiles, and each clock's steps", Args: cobra.NoArgs, RunE: f.list}
	apply := &cobra.Command{
		Use: "apply [PROFILE]", Short: "Set clocks until they are restored", Args: cobra.MaximumNArgs(1), RunE: f.apply,
		Long: `Set clocks until jetlag clocks restore, or a reboot. PROFILE is a name that
jetlag clocks list shows, or a TOML file. What it does not name is left as it is.`,
	}
	restore := &cobra.Command{Use: "restore", Short: "Return to the clocks before the first apply", Args: cobra.NoArgs, RunE: f.restore}
	c := &cobra.Command{
		Use: "clocks", Short: "Read and set the board's clocks", Args: cobra.NoArgs, RunE: f.show,
		Example: `  jetlag clocks show
  jetlag clocks apply max --dry-run
  sudo jetlag clocks apply --gpu 852MHz
  sudo jetlag clocks restore`,
	}
	f.addOneOffFlags(apply.Flags())
	restore.Flags().BoolVar(&f.dryRun, "dry-run", false, "print the writes to the board, and do nothing")
	f.addPlaceFlags(c.PersistentFlags())
	c.PersistentFlags().BoolVar(&f.json, "json", false, "print JSON")
	c.AddCommand(show, list, apply, restore)
	return c
}

func (f *clocksFlags) show(*cobra.Command, []string) error {
	inv := inventory.Take(f.Controller, version())
	if f.json {
		return termtext.JSON(os.Stdout, inv)
	}
	return textreport.Inventory(os.Stdout, inv)
}

func (f *clocksFlags) list(*cobra.Command, []string) error {
	type entry struct {
		Name        string `json:"name"`
		Description string `json:"description,omitempty"`
		TOML        string `json:"toml"`
	}
	var known []profiles.Profile
	var entries []entry
	for _, name := range profiles.Names(f.Root) {
		if p, err := profiles.Find(f.Root, name); err != nil {
			warn(err.Error())
		} else {
			known = append(known, p)
			entries = append(entries, entry{p.Name, p.Description, string(p.TOML())})
		}
	}
	inv := inventory.Take(f.Controller, version())
	if f.json {
		return termtext.JSON(os.Stdout, map[string]any{"profiles": entries, "knobs": inv.Knobs})
	}
	return textreport.Choices(os.Stdout, known, inv)
}

func (f *clocksFlags) apply(_ *cobra.Command, args []string) error {
	f.grid.Profiles = args
	if f.grid.IsEmpty() {
		return errors.New("give a profile or a clock, such as max or --gpu 852MHz; jetlag clocks list shows the choices")
	}
	p, err := f.profile()
	if err != nil {
		return err
	} else if f.dryRun {
		return f.showWrites(f.json, p)
	}
	var plan profiles.Plan
	err = f.inSession(warn, func(session *profiles.Session) (err error) {
		if plan, err = session.Apply(p); err != nil {
			return err
		}
		return session.Keep()
	})
	if err != nil {
		return err
	}
	plan.Notes = append(plan.Notes, unreached(f.Board(), plan)...)
	done := outcome{Profile: p.Name}
	if err := done.describe(plan); err != nil {
		return err
	}
	return done.show(f.json, "Applied "+p.Name+", until sudo jetlag clocks restore or a reboot.", "Profile "+p.Name+" changes nothing.")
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
		if mhz, ok := running[c.Knob.Name+sensorname.ClockSuffix]; ok && !recorder.Request(c).Admits(mhz) {
			note := fmt.Sprintf("%s was set to %s, and runs at %gMHz", c.Knob.Name, c.To, mhz)
			if c.Knob.Kind == tegra.GPUClock {
				note += "; an idle GPU may follow only under load, which jetlag run shows"
			}
			notes = append(notes, note)
		}
	}
	return notes
}

func (f *clocksFlags) restore(*cobra.Command, []string) error {
	restore := f.Restore
	heading := "Restored the clocks."
	if f.dryRun {
		heading = "Restoring would write:"
		restore = func() (profiles.Plan, error) {
			status, err := f.Status()
			return profiles.Plan{Changes: status.Restore}, err
		}
	}
	// With no guard to finish the job, a restore runs to its end.
	untilSignal()
	plan, err := restore()
	done := outcome{DryRun: f.dryRun}
	if err := cmp.Or(err, done.describe(plan)); err != nil {
		warn(plan.Notes...)
		return err
	}
	nothing := "jetlag has changed no clock, so there is nothing to restore."
	if status, _ := f.Status(); status.Journal != "" {
		nothing = "What jetlag has changed cannot be restored now."
	}
	return done.show(f.json, heading, nothing)
}

package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"jetlag/internal/analysis/compare"
	"jetlag/internal/measure/watch/cut"
	"jetlag/internal/onboard/clocks"
	"jetlag/internal/onboard/session"
	"jetlag/internal/onboard/turns"
	"jetlag/internal/report"
	"jetlag/internal/sys/interrupt"
	"jetlag/internal/sys/termtext"
)

const (
	defaultTurns = 20
	mostTurns    = 200
	versus       = "--vs" // stands between two commands, either of which may have a -- of its own
)

var (
	// runsOwn lists the flags that mean what they do to run and watch, and are passed on as they were typed.
	runsOwn = []string{
		"for", "warmup", "period", "frame", "device-time", "resolution", "telemetry", "record-args",
		"sysroot", "state-dir",
	}
	turnsOnly = slices.Concat([]string{"turns", "out"}, runsOwn)
)

// turnsFlags is the part of compare's command line that is for running in turns.
type turnsFlags struct {
	plan     turns.Plan
	clocks   clocks.Setting
	passedOn []string
}

func (f *turnsFlags) add(flags *pflag.FlagSet) {
	f.plan = turns.Plan{Most: defaultTurns, Printer: termtext.Standard()}
	listFlag(flags, &f.clocks.Grid.Profiles, "profiles", "OLD,NEW", "run one command in turns under these two profiles")
	intFlag(flags, &f.plan.Most, "turns", compare.FewestTurns, "run each side at most N times (default 20)")
	flags.StringVar(&f.plan.Folder, "out", "", "the `DIR` for the turns' runs (default compare-DATE-TIME)")

	durationFlag(flags, new(time.Duration), "for", 1, "record each turn's runs this long, and then end the program")
	durationFlag(flags, new(time.Duration), "warmup", 0, "leave out each run's frames for this long")
	durationFlag(flags, new(time.Duration), "period", 0, "time between frames, to count missing ones")
	frameFlag(flags, new(cut.Rule))
	choiceFlag(flags, new(string), "device-time", "time the GPU, as for run and watch")
	durationFlag(flags, new(time.Duration), "resolution", 1, "the unit of stored times (default 100ns)")
	durationFlag(flags, new(time.Duration), "telemetry", 0, "time between readings of the sensors (default 250ms)")
	recordArgsFlag(flags, new(session.Program))
	boardFlags(flags, &f.clocks.Controller, journalDir)
	for _, name := range slices.Concat(runsOwn, []string{"budget", "budgets"}) {
		flag := flags.Lookup(name)
		flag.Value = notedValue{Value: flag.Value, name: name, notes: &f.passedOn}
	}
}

// A notedValue also writes its flag down, for another command line.
type notedValue struct {
	pflag.Value
	name  string
	notes *[]string
}

func (v notedValue) Set(text string) error {
	*v.notes = append(*v.notes, "--"+v.name+"="+text)
	return v.Value.Set(text)
}

// areCommands tells commands from files, which may also follow a --.
func areCommands(flags *pflag.FlagSet, args []string) bool {
	return flags.Changed("profiles") || slices.Contains(args, versus)
}

func (f *compareFlags) compareInTurns(flags *pflag.FlagSet, args []string) error {
	if len(args) > 0 && flags.ArgsLenAtDash() != 0 || len(f.before)+len(f.after) > 0 {
		return errors.New("running in turns takes no run files: give its commands after --, and profiles with a comma")
	}
	plan, err := f.turns.settle(flags, args)
	if err != nil {
		return err
	}
	if _, err := f.terms.load(); err != nil {
		return err
	}
	plan.Series = f.series
	plan.Margins = f.margins
	ctx, stop := interrupt.Context()
	defer stop()
	result, err := turns.Run(ctx, plan)
	if result == nil {
		return err
	}
	// A gate's exit code must not hide that a run has failed.
	if gate := f.show(report.Compared(result)); err == nil {
		return gate
	}
	return err
}

// strayFlags names those of compare that only the second program is given, as when they were added to the line's end.
func strayFlags(flags *pflag.FlagSet, plan turns.Plan) (names []string) {
	if len(plan.New.Command) == 0 || plan.New.IsJetlag() {
		return nil
	}
	for _, arg := range plan.New.Command {
		word, _, _ := strings.Cut(arg, "=")
		name, isFlag := strings.CutPrefix(word, "--")
		isWord := func(other string) bool { return other == word || strings.HasPrefix(other, word+"=") }
		if isFlag && flags.Lookup(name) != nil && !slices.ContainsFunc(plan.Old.Command, isWord) {
			names = append(names, name)
		}
	}
	return names
}

func (f *turnsFlags) settle(flags *pflag.FlagSet, args []string) (turns.Plan, error) {
	plan := f.plan
	if plan.Most > mostTurns {
		return plan, fmt.Errorf("turns %d: give %d to %d", plan.Most, compare.FewestTurns, mostTurns)
	}
	if len(args) == 0 {
		args = []string{"jetlag", "run"}
	}
	plan.Old = turns.Setup{Command: args, Flags: f.passedOn, Stop: flags.Changed("for")}
	plan.New = plan.Old
	if at := slices.Index(args, versus); at >= 0 {
		plan.Old.Command = args[:at]
		plan.New.Command = args[at+1:]
	}
	if slices.Contains(plan.New.Command, versus) {
		return plan, errors.New("give two commands, with one --vs between them")
	}
	// Were it taken for the program's, a slower one would pass.
	line := " " + strings.Join(args, " ") + " "
	if strings.Contains(line, " --fail-on slower ") || strings.Contains(line, " --fail-on=slower ") {
		return plan, errors.New("--fail-on follows --, so it would go to the program: put it before the --")
	}
	for _, name := range strayFlags(flags, plan) {
		plan.Printer.Say("warning: --" + name + " follows --, so it goes to the program: put jetlag's flags first")
	}
	if names := f.clocks.Grid.Profiles; len(names) > 0 {
		if len(names) != 2 {
			return plan, errors.New("give two profiles, as in --profiles current,max; jetlag sweep takes more")
		}
		if _, err := f.clocks.Grid.Expand(f.clocks.Controller); err != nil {
			return plan, err
		}
		plan.Old.Profile = names[0]
		plan.New.Profile = names[1]
	}
	if err := plan.Old.Check(); err != nil {
		return plan, err
	}
	return plan, plan.New.Check()
}

package remote

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"jetlag/profiles"
)

// Command is one of jetlag's own commands, as far as a link may give it.
type Command struct {
	Name     string   // its words on the command line
	Options  []string // the flags that it may be given
	Control  bool     // it needs allow_control
	Measures bool     // it makes a run
}

// The commands that the agent carries out itself, since it must be able to undo them.
const (
	ClocksApply   = "clocks apply"
	ClocksRestore = "clocks restore"
)

// Commands lists them all. No option names a file, a program or a link, or raises a priority. The options are listed
// here, and not taken from the commands, so that a new flag stays closed to a link until somebody has judged it safe.
var Commands = []Command{
	{Name: "doctor", Options: []string{"json"}},
	{Name: "probe", Control: true, Measures: true, Options: []string{
		"json", "sections", "rounds", "rate", "period", "pace", "backend", "profile", "gpu", "emc", "cpu-clock",
	}},
	{Name: "sweep", Control: true, Measures: true, Options: []string{
		"json", "profiles", "gpu", "emc", "cpu-clock", "rounds", "settle", "rate", "frames", "for", "period",
		"budget", "max-miss", "backend", "work", "memory", "submit", "wait", "sched", "pace", "dry-run",
	}},
	{Name: "clocks show", Control: true, Options: []string{"json"}},
	{Name: "clocks list", Control: true, Options: []string{"json"}},
	{Name: ClocksApply, Control: true, Options: []string{"profile", "gpu", "emc", "cpu-clock"}},
	{Name: ClocksRestore, Control: true},
}

// plainValue has room for numbers, times, frequencies, names and lists of them.
var plainValue = regexp.MustCompile(`^[A-Za-z0-9µ_.,:%+-]+$`)

const longestValue = 200

// findCommand refuses whatever a link may not ask of the board. The station calls it too, to report a mistake early.
func findCommand(name string, options map[string]string) (Command, error) {
	i := slices.IndexFunc(Commands, func(c Command) bool { return c.Name == name })
	if i < 0 {
		return Command{}, fmt.Errorf("unknown command %.40q: "+
			"choose from doctor, top, status, runs, get, probe, sweep, and clocks show, list, apply or restore", name)
	}
	c := Commands[i]
	for _, option := range slices.Sorted(maps.Keys(options)) {
		if !slices.Contains(c.Options, option) {
			return c, fmt.Errorf("%s takes no --%.40s over a link", name, option)
		}
		if value := options[option]; len(value) > longestValue || !plainValue.MatchString(value) {
			return c, fmt.Errorf("--%s %.40q: over a link, give a plain name or number, and no path", option, value)
		}
	}
	return c, nil
}

// checkProfiles admits only the board's own profiles, since any other name may be taken for a file's.
func checkProfiles(root string, options map[string]string) error {
	known := slices.DeleteFunc(profiles.Names(root), func(name string) bool {
		return strings.HasSuffix(strings.ToLower(name), ".toml")
	})
	for _, name := range slices.Concat(list(options["profile"]), list(options["profiles"])) {
		if !slices.ContainsFunc(known, func(k string) bool { return strings.EqualFold(k, name) }) {
			return fmt.Errorf("unknown profile %.40q: over a link, choose from %s", name, strings.Join(known, ", "))
		}
	}
	return nil
}

func list(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' })
}

// args joins each value to its flag, so that none can pass for another flag or a program.
func (c Command) args(options map[string]string) []string {
	args := strings.Fields(c.Name)
	for _, option := range slices.Sorted(maps.Keys(options)) {
		args = append(args, "--"+option+"="+options[option])
	}
	return args
}

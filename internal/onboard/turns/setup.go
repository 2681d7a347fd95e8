package turns

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"jetlag/internal/measure/watch/launch"
	"jetlag/internal/sys/files"
)

// Setup is one side of a comparison.
type Setup struct {
	// Command is a program, which is watched. Or it is jetlag run or jetlag watch, with flags of its own.
	Command []string
	Profile string   // if empty, the clocks are left alone
	Flags   []string // for run or watch, whichever it is
	Stop    bool     // a watched program is ended once its time is up
}

// Check refuses a command that cannot be measured.
func (s Setup) Check() error {
	switch {
	case len(s.Command) == 0:
		return errors.New("a command is empty: give one on each side of --vs")
	case !s.IsJetlag():
		return launch.Find(s.Command)
	case len(s.Command) < 2 || s.Command[1] != "run" && s.Command[1] != "watch":
		return errors.New("of jetlag's own commands, only run and watch can be compared")
	}
	// This very binary makes the runs, so it must not be taken for another build.
	if name := s.Command[0]; name != "jetlag" && !isThisBinary(name) {
		return fmt.Errorf("%s is another jetlag than this one: record its runs, and give them as --old and --new", name)
	}
	return nil
}

// IsJetlag reports whether the command is one of jetlag's own, and no program to be watched.
func (s Setup) IsJetlag() bool {
	return filepath.Base(s.Command[0]) == "jetlag" || isThisBinary(s.Command[0])
}

func isThisBinary(path string) bool { return files.Same(path, "/proc/self/exe") }

// args returns jetlag's arguments for one run.
func (s Setup) args(path string) []string {
	verb := "watch"
	rest := slices.Concat([]string{"--"}, s.Command)
	if s.IsJetlag() {
		verb = s.Command[1]
		rest = s.Command[2:]
	}
	// As JSON, the summary goes where the program's output does.
	args := slices.Concat([]string{verb, "--out=" + path, "--json", "--live=false"}, s.Flags)
	if s.Profile != "" {
		args = append(args, "--profile="+s.Profile)
	}
	if verb == "watch" {
		// An experiment is no part of the robot's history.
		args = append(args, "--agent=false")
	}
	if verb == "watch" && s.Stop {
		args = append(args, "--stop")
	}
	return append(args, rest...)
}

// names tells the sides apart. It never uses a command's arguments, which may hold a secret.
func names(before, after Setup) (oldName, newName string) {
	switch {
	case before.Profile != after.Profile:
		return before.Profile, after.Profile
	case before.Command[0] != after.Command[0]:
		return before.Command[0], after.Command[0]
	}
	return "the first command", "the second command"
}

package test

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestHelpFitsATerminalAndGivesTheCommonFlagsFirst(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	listed := regexp.MustCompile(`(?m)^  (--[a-z-]+)`)
	firstFlags := map[string]string{
		"run": "--budget", "watch": "--budget", "sweep": "--budget", "probe": "--sections",
		"report": "--format", "why": "--since", "compare": "--fail-on",
	}
	commands := regexp.MustCompile(`(?m)^  ([a-z]+)  +[A-Z]`).FindAllStringSubmatch(u.help(""), -1)
	for _, command := range commands {
		name := command[1]
		help := u.help(name)
		for line := range strings.Lines(help) {
			if len(line) > len("\n")+80 && name != "completion" {
				t.Errorf("%s: %q is too wide", name, line)
			}
		}
		flags := listed.FindAllString(help, -1)
		if len(slices.Compact(slices.Sorted(slices.Values(flags)))) != len(flags) {
			t.Errorf("%s lists a flag twice: %v", name, flags)
		}
		_, common, _ := strings.Cut(help, "\nCommon flags:\n")
		common, _, _ = strings.Cut(common, "\n\n")
		first, isLong := firstFlags[name]
		if isLong && (!strings.HasPrefix(common, "  "+first+" ") || len(listed.FindAllString(common, -1)) > 10) {
			t.Errorf("%s has the common flags\n%s", name, common)
		}
		delete(firstFlags, name)
	}
	if len(firstFlags) > 0 {
		t.Errorf("the help lacks the commands %v", firstFlags)
	}
	// One of these is the command's own, and the other its parent's.
	u.start("clocks apply --help").exits(0, "--persist", "--sysroot")
}

func (u *user) help(command string) string {
	return u.start(command + " --help").exits(0).stdout.String()
}

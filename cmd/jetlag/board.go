package main

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"

	"github.com/spf13/pflag"

	"jetlag/internal/onboard/clocks"
	"jetlag/profiles"
)

// These are the meanings that --state-dir can have.
const (
	journalDir = "the `DIR` of the clock journal"
	agentDir   = "the agent's `DIR`"
)

// boardFlags says which board a command works on, and where jetlag keeps its state there.
func boardFlags(flags *pflag.FlagSet, board *profiles.Controller, stateUsage string) {
	board.Root = "/"
	flags.Var(parsed{"DIR", func(dir string) error {
		if info, err := os.Stat(filepath.Join(dir, "sys")); err != nil || !info.IsDir() || dir == "" {
			return errors.New("it has no folder sys: give the folder in which the board's /sys is mounted")
		}
		board.Root = dir
		return flags.SetAnnotation("sysroot", givenDir, []string{dir})
	}}, "sysroot", "where the board's /sys, /proc, /etc, /var and /run are")
	flags.StringVar(&board.StateDir, "state-dir", "", stateUsage+" (default "+profiles.DefaultStateDir+")")
}

func bootFlag(flags *pflag.FlagSet, boot *int, usage string) {
	flags.Var(parsed{"N", func(text string) (err error) {
		if *boot, err = strconv.Atoi(text); err != nil {
			return errors.New("give 0 for this boot, -1 for the last one, or a boot's number")
		}
		return nil
	}}, "boot", usage)
}

// clockFlags name single clocks. Only a sweep takes lists of them.
func clockFlags(flags *pflag.FlagSet, setting *clocks.Setting, kind string) {
	listFlag(flags, &setting.Grid.GPU, "gpu", kind, "pin the GPU's clock: 852MHz, min, max, or 612MHz..max")
	listFlag(flags, &setting.Grid.EMC, "emc", kind, "pin the memory's clock")
	listFlag(flags, &setting.Grid.CPU, "cpu-clock", kind, "pin the CPU's clock")
	dryRunFlag(flags, setting)
}

// frequencyFlags are the clockFlags of a command that takes one frequency for each clock.
func frequencyFlags(flags *pflag.FlagSet, setting *clocks.Setting) {
	clockFlags(flags, setting, "FREQ")
}

// profileFlags are for the commands that measure under one profile.
func profileFlags(flags *pflag.FlagSet, setting *clocks.Setting) {
	listFlag(flags, &setting.Grid.Profiles, "profile", "NAME", "run under this clock profile (see jetlag clocks list)")
	frequencyFlags(flags, setting)
}

func dryRunFlag(flags *pflag.FlagSet, setting *clocks.Setting) {
	flags.BoolVar(&setting.DryRun, "dry-run", false, "print the clock changes, and do nothing")
}

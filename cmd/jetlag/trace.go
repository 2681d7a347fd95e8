package main

import (
	"errors"

	"github.com/spf13/pflag"
)

// traceFlags chooses the part of a run that report writes for Perfetto.
type traceFlags struct{ miss, frame *int64 }

func (f *traceFlags) addFlags(flags *pflag.FlagSet) {
	numberFlag(flags, "miss", 1, "in a trace, only the frames around the Nth worst miss", func(n int64) { f.miss = &n })
	numberFlag(flags, "frame", 0, "in a trace, only the frames around frame N", func(n int64) { f.frame = &n })
}

func (f *traceFlags) export(_, _ string, _ *float64) error {
	return errors.New("this jetlag cannot write a trace")
}

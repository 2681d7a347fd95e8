package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"jetlag/internal/onboard/doctor"
	"jetlag/internal/onboard/selftest"
)

type selftestFlags struct {
	boardFlags
	knobs, json bool
	frames      int64
	bundle      string
}

func selftestCommand() *cobra.Command {
	f := selftestFlags{frames: 100}
	c := &cobra.Command{
		Use:   "selftest",
		Short: "Check that jetlag works on this board",
		Long: `Check each strategy's results on the GPU against the CPU, and read each sensor.
Only with --knobs, also apply and restore each clock setting. It saves a bundle,
which is what to send if anything fails. It exits with 2 if a check failed.`,
		Example: `  jetlag selftest
  sudo jetlag selftest --knobs`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return f.run() },
	}
	c.Flags().BoolVar(&f.knobs, "knobs", false, "also apply and restore each knob, for a moment")
	numberFlag(c.Flags(), "frames", 1, "check N frames of each strategy (default 100)", func(n int64) { f.frames = n })
	c.Flags().StringVar(&f.bundle, "bundle", "", "the `FILE` to save (default bundle-DATE-TIME.json)")
	c.Flags().BoolVar(&f.json, "json", false, "print JSON")
	f.addPlaceFlags(c.Flags())
	return c
}

func (f *selftestFlags) run() error {
	ctx := untilSignal()
	health := doctor.Examine(f.Controller, version())
	checks := selftest.Sensors(f.Board())
	// The knobs come first, so that a missing sudo is found at once.
	if !f.knobs {
		checks = append(checks, selftest.NoKnobs)
	} else if knobs, err := selftest.Knobs(ctx, f.Controller); err != nil {
		return err
	} else {
		checks = append(checks, knobs...)
	}
	status := newStatusLine()
	checks = append(checks, selftest.Strategies(ctx, f.frames, func(done, all int) { status.show(fmt.Sprintf("strategy %d of %d", done+1, all)) })...)
	status.close()

	text := func(w io.Writer) error { return selftest.Text(w, checks) }
	err := errors.Join(printEither(f.json, map[string]any{"checks": checks}, text), saveBundle(f.bundle, health, checks))
	if failures := selftest.Failures(checks); failures > 0 {
		return errors.Join(err, fmt.Errorf("%d of %d checks failed: please report that, with the bundle", failures, len(checks)))
	} else if ctx.Err() != nil {
		return errors.Join(err, errors.New("interrupted before all checks were made"))
	}
	return err
}

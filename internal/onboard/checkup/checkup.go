// Package checkup conducts jetlag doctor and jetlag selftest. Both examine the board, and both can end in a bundle.
package checkup

import (
	"context"
	"errors"
	"fmt"
	"io"

	"jetlag/internal/onboard/doctor"
	"jetlag/internal/onboard/selftest"
	"jetlag/internal/report/live"
	"jetlag/internal/sys/termtext"
	"jetlag/profiles"
)

// Options is what both have in common.
type Options struct {
	Board   profiles.Controller
	Version string // of jetlag
	Bundle  string // the path for a bundle; if empty, a new one in the working folder
	Printer termtext.Printer
}

// Doctor prints the board's health, and saves a bundle if that is wanted.
func Doctor(o Options, withBundle bool) error {
	health := o.examine()
	if err := o.Printer.Result(health, health.Screen); err != nil || !withBundle {
		return err
	}
	return o.saveBundle(health, nil)
}

// Selftest checks so many frames of each strategy, each sensor, and if that is wanted each knob.
// It prints the results and saves a bundle, also if a check fails or the context ends.
func Selftest(ctx context.Context, o Options, frames int64, withKnobs bool) error {
	health := o.examine()
	checks := selftest.Sensors(o.Board.Board())
	// The knobs come before the strategies, so that a missing sudo is found at once.
	if withKnobs {
		knobs, err := selftest.Knobs(ctx, o.Board)
		if err != nil {
			return err
		}
		checks = append(checks, knobs...)
	} else {
		checks = append(checks, selftest.NoKnobs)
	}
	checks = append(checks, o.checkStrategies(ctx, frames)...)

	text := func(w io.Writer) error { return selftest.Text(w, checks) }
	printErr := o.Printer.Result(map[string]any{"checks": checks}, text)
	saveErr := o.saveBundle(health, checks)
	return errors.Join(printErr, saveErr, judge(ctx, checks))
}

func (o Options) checkStrategies(ctx context.Context, frames int64) []selftest.Check {
	status := live.NewStatus(o.Printer)
	defer status.Close()
	return selftest.Strategies(ctx, frames, func(done, all int) {
		status.Show(fmt.Sprintf("strategy %d of %d", done+1, all))
	})
}

// judge returns an error unless all checks were made, and none has failed.
func judge(ctx context.Context, checks []selftest.Check) error {
	if failures := selftest.Failures(checks); failures > 0 {
		return fmt.Errorf("%d of %d checks failed: please report that, with the bundle", failures, len(checks))
	}
	if ctx.Err() != nil {
		return errors.New("interrupted before all checks were made")
	}
	return nil
}

func (o Options) saveBundle(health *doctor.Report, checks []selftest.Check) error {
	path, err := doctor.SaveBundle(o.Bundle, health, checks)
	if err != nil {
		return err
	}
	o.Printer.Say("bundle: " + path)
	return nil
}

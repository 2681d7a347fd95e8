// Package sweep runs one workload under several clock profiles, in shuffled rounds.
// It only takes samples; package sweepstats reads them.
package sweep

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"jetlag/internal/measure/recorder"
	"jetlag/internal/measure/telemetry"
	"jetlag/internal/record"
	"jetlag/internal/sys/heat"
	"jetlag/internal/sys/mono"
	"jetlag/profiles"
)

// A Workload settles and then measures one round under a profile, and yields the batches of a whole run.
// The times of all its rounds count from one origin.
type Workload func(ctx context.Context, profile *record.Profile, out recorder.Output) error

// Options says what to sweep.
type Options struct {
	Profiles []profiles.Profile
	Rounds   int // for each profile
	Workload Workload
	// Settle and Length are what the workload spends on a round, as far as that is known.
	Settle, Length time.Duration
	Telemetry      telemetry.Options
	// Progress is told what is going on, in a line.
	Progress func(string)
}

// Estimate returns how long the sweep will take.
func (o Options) Estimate() time.Duration {
	const startUp = 500 * time.Millisecond
	return time.Duration(len(o.Profiles)*o.Rounds) * (startUp + o.Settle + o.Length)
}

// longestCooling is how long a board may take to cool enough for an override.
const longestCooling = 2 * time.Minute

type sweep struct {
	Options
	session  *profiles.Session
	plan     record.Sweep
	start    *record.Manifest // what is known of the board before any change
	recorder *recorder.Recorder
	room     func() error
	tally    record.Tally
}

// Run sweeps, and records it. The caller closes the session, which restores the clocks.
// Cancelling the context ends the sweep early, but whole.
func Run(ctx context.Context, session *profiles.Session, o Options, out recorder.Output) error {
	s := &sweep{
		Options:  o,
		session:  session,
		plan:     record.Sweep{SettleUS: record.Microseconds(o.Settle)},
		recorder: recorder.New(recorder.Options{}, 0, out), // the rounds have the frames, and read the sensors
		room:     out.Room,
	}
	if err := s.prepare(); err != nil {
		return err
	}
	watch := heat.BeforeShutdown(o.Telemetry.Board)
	if err := watch.Check(); errors.Is(err, heat.ErrHot) {
		return fmt.Errorf("%w: let it cool first", err)
	} else if err != nil {
		s.start.Notes = append(s.start.Notes,
			"this machine shows no temperature, so the sweep cannot stop if it gets hot")
	}
	cool, stop := whileCool(ctx, watch)
	defer stop()
	err := s.rounds(cool)
	if cause := context.Cause(cool); errors.Is(cause, heat.ErrHot) {
		err = fmt.Errorf("%w, so the sweep ended early: check the fan, or choose a lower power mode", cause)
	}
	switch {
	case s.recorder.HasBegun():
		return s.recorder.End(record.End{Interrupted: ctx.Err() != nil}, &s.tally, err)
	case err != nil:
		return err
	}
	return errors.New("interrupted before the first frame")
}

// prepare tries every profile on paper, so that none is refused an hour in.
func (s *sweep) prepare() error {
	s.start = recorder.NewManifest(record.SweepRun, recorder.Options{Telemetry: s.Telemetry}, 0)
	for _, p := range s.Profiles {
		plan, err := s.session.Check(p)
		if err != nil {
			return fmt.Errorf("profile %s: %w", p.Name, err)
		}
		for _, note := range plan.Notes {
			if !slices.Contains(s.start.Notes, note) {
				s.start.Notes = append(s.start.Notes, note)
			}
		}
		s.plan.Profiles = append(s.plan.Profiles, *recorder.Profile(p, plan))
	}
	// Every profile has its nth round before any has its next, so that drift falls on all alike,
	// also if the sweep is cut short.
	for range s.Rounds {
		s.plan.Order = append(s.plan.Order, rand.Perm(len(s.Profiles))...)
	}
	return nil
}

// whileCool returns a context that ends when the board comes near a trip.
func whileCool(ctx context.Context, watch *heat.Watch) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		for watch.HasZones() && mono.Sleep(ctx, heat.Interval) {
			if err := watch.Check(); errors.Is(err, heat.ErrHot) {
				cancel(err)
			}
		}
	}()
	return ctx, func() { cancel(nil) }
}

func (s *sweep) rounds(ctx context.Context) error {
	began := mono.Now()
	total := len(s.plan.Order)
	for done, i := range s.plan.Order {
		left := s.Estimate()
		if done > 0 {
			left = (mono.Now() - began) / time.Duration(done) * time.Duration(total-done)
		}
		name := s.Profiles[i].Name
		s.Progress(fmt.Sprintf("round %d of %d, about %v left: %s", done+1, total, left.Round(time.Second), name))
		if err := s.apply(ctx, s.Profiles[i]); err != nil || ctx.Err() != nil {
			return err
		}
		write := func(b *record.Batch) error {
			s.relay(done+1, b)
			return s.recorder.Err()
		}
		err := s.Workload(ctx, &s.plan.Profiles[i], recorder.Output{Write: write, Room: s.room})
		// A round that was cut short may complain of just that.
		if err != nil && ctx.Err() == nil {
			return fmt.Errorf("under profile %s: %w", name, err)
		}
		// A round may be too short to look at the disk itself.
		if done+1 < total {
			s.recorder.CheckRoom()
		}
		if err := s.recorder.Err(); err != nil {
			return err
		}
	}
	return nil
}

func (s *sweep) apply(ctx context.Context, p profiles.Profile) error {
	for deadline := mono.Now() + longestCooling; ctx.Err() == nil; mono.Sleep(ctx, time.Second) {
		_, err := s.session.Apply(p)
		if !errors.Is(err, profiles.ErrHot) || mono.Now() > deadline {
			return err
		}
		s.Progress("waiting for the board to cool")
		if _, err := s.session.Apply(profiles.Profile{}); err != nil {
			return err
		}
	}
	return nil
}

// relay turns a batch of a round's own run into one of the sweep.
func (s *sweep) relay(round int, own *record.Batch) {
	if own.Kind == record.KindManifest && !s.recorder.HasBegun() {
		s.recorder.Begin(s.manifestFrom(*own.Manifest))
	}
	b, kept := record.IntoRound(round, *own)
	if !kept {
		return
	}
	if b.Round != nil {
		s.tally.Served += b.Round.Tally.Served
		s.tally.Checked += b.Round.Tally.Checked
		s.tally.Wrong += b.Round.Tally.Wrong
		b.Tally = &s.tally
		b.Round.End.Released = s.session.Released()
	}
	s.recorder.Write(b)
}

// manifestFrom returns the first round's manifest, with the board as it was before that round.
func (s *sweep) manifestFrom(m record.Manifest) *record.Manifest {
	m.Command = s.start.Command
	m.Sweep = &s.plan
	m.Profile = nil
	m.Clocks = s.start.Clocks
	m.Notes = slices.Concat(m.Notes, s.start.Notes)
	return &m
}

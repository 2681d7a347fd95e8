// Package sweep runs one workload under several clock profiles, in shuffled rounds.
// It only takes samples; package ranking reads them.
package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"jetlag/internal/measure/telemetry"
	"jetlag/internal/record"
	"jetlag/internal/sys/heat"
	"jetlag/internal/sys/mono"
	"jetlag/profiles"
)

// A Workload settles and then measures one round under a profile, and yields the batches of a whole run.
// The times of all its rounds count from one origin.
type Workload func(ctx context.Context, profile *record.Profile, sink func(*record.Batch) error) error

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
	manifest *record.Manifest
	out      *record.Stream
	tally    record.Tally
}

// Run sweeps, and passes each batch to sink. The caller closes the session, which restores the clocks.
// Cancelling the context ends the sweep early, but whole.
func Run(ctx context.Context, session *profiles.Session, o Options, sink func(*record.Batch) error) error {
	s := &sweep{Options: o, session: session, out: record.NewStream(sink), plan: record.Sweep{SettleUS: record.Microseconds(o.Settle)}}
	if err := s.prepare(); err != nil {
		return err
	}
	watch := heat.BeforeShutdown(o.Telemetry.Board)
	if err := watch.Check(); errors.Is(err, heat.ErrHot) {
		return fmt.Errorf("%w: let it cool first", err)
	} else if err != nil {
		s.start.Notes = append(s.start.Notes, "this machine shows no temperature, so the sweep cannot stop if it gets hot")
	}
	cool, stop := whileCool(ctx, watch)
	defer stop()
	err := s.rounds(cool)
	if cause := context.Cause(cool); errors.Is(cause, heat.ErrHot) {
		err = fmt.Errorf("%w, so the sweep ended early: check the fan, or choose a lower power mode", cause)
	}
	if s.manifest == nil {
		return cmp.Or(err, s.out.Err(), errors.New("interrupted before the first frame"))
	}
	end := record.End{Interrupted: ctx.Err() != nil}
	if err != nil {
		end.Error = err.Error()
	}
	s.out.Send(record.Batch{Kind: record.KindEnd, End: &end, Tally: &s.tally, Manifest: s.manifest})
	return cmp.Or(err, s.out.Err())
}

// prepare tries every profile on paper, so that none is refused an hour in.
func (s *sweep) prepare() error {
	s.start = telemetry.NewManifest(s.Telemetry, 0)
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
		s.plan.Profiles = append(s.plan.Profiles, *telemetry.Profile(p, plan))
	}
	// Every profile has its nth round before any has its next, so drift falls on all alike, also if the sweep is cut short.
	for range s.Rounds {
		s.plan.Order = append(s.plan.Order, rand.Perm(len(s.Profiles))...)
	}
	return nil
}

// whileCool returns a context that ends when the board comes near a trip.
func whileCool(ctx context.Context, watch *heat.Watch) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		for watch.HasZones() && pause(ctx, heat.Interval) {
			if err := watch.Check(); errors.Is(err, heat.ErrHot) {
				cancel(err)
			}
		}
	}()
	return ctx, func() { cancel(nil) }
}

// pause reports whether the context outlasted it.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

func (s *sweep) rounds(ctx context.Context) error {
	began := mono.Now()
	total := len(s.plan.Order)
	for done, i := range s.plan.Order {
		left := s.Estimate()
		if done > 0 {
			left = (mono.Now() - began) / time.Duration(done) * time.Duration(total-done)
		}
		s.Progress(fmt.Sprintf("round %d of %d, about %v left: %s", done+1, total, left.Round(time.Second), s.Profiles[i].Name))
		if err := s.apply(ctx, s.Profiles[i]); err != nil || ctx.Err() != nil {
			return err
		}
		err := s.Workload(ctx, &s.plan.Profiles[i], func(b *record.Batch) error {
			s.relay(done+1, *b)
			return s.out.Err()
		})
		// A round that was cut short may complain of just that.
		if err != nil && ctx.Err() == nil {
			return fmt.Errorf("under profile %s: %w", s.Profiles[i].Name, err)
		}
	}
	return nil
}

func (s *sweep) apply(ctx context.Context, p profiles.Profile) error {
	for deadline := mono.Now() + longestCooling; ctx.Err() == nil; pause(ctx, time.Second) {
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
func (s *sweep) relay(round int, b record.Batch) {
	switch {
	case b.Kind == record.KindManifest && s.manifest == nil:
		m := *b.Manifest
		m.Command, m.Sweep, m.Profile, m.Clocks, m.Notes = "sweep", &s.plan, nil, s.start.Clocks, slices.Concat(m.Notes, s.start.Notes)
		s.manifest = &m
		s.out.Send(record.Batch{Kind: record.KindManifest, Manifest: s.manifest})
	case b.Kind == record.KindEnd && !b.End.Interrupted:
		s.tally.Served = s.tally.Served + b.Tally.Served
		s.tally.Checked = s.tally.Checked + b.Tally.Checked
		s.tally.Wrong += b.Tally.Wrong
		b.End.Released = s.session.Released()
		s.out.Send(record.Batch{Kind: record.KindRound, InRound: round, Round: &record.Round{Tally: *b.Tally, End: *b.End}, Tally: &s.tally})
	case b.Kind == record.KindFrames || b.Kind == record.KindTelemetry || b.Kind == record.KindSeries:
		b.InRound = round
		if b.Series != nil {
			b.Series.Findings = nil
			b.Series.Examples = nil // they would fill the file, round after round
		}
		s.out.Send(b)
	}
}

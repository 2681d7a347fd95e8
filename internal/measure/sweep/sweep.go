// Package sweep runs one workload under several clock profiles: those that are named, in shuffled rounds, or those
// that package search asks for.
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
	"jetlag/internal/measure/sweep/search"
	"jetlag/internal/measure/telemetry"
	"jetlag/internal/record"
	"jetlag/internal/sys/heat"
	"jetlag/internal/sys/mono"
	"jetlag/profiles"
)

// A Workload settles and then measures one round under a profile, and yields the batches of a whole run.
// The times of all its rounds count from one origin.
type Workload func(ctx context.Context, profile *record.Profile, length time.Duration, out recorder.Output) error

// Options says what to sweep.
type Options struct {
	// Profiles are all measured, unless there is a Space to search. [SearchOf] sets both.
	Profiles []profiles.Profile
	Space    *search.Space
	Rounds   int // for each profile, or for each candidate of a search
	Workload Workload
	Pace
	// Standing returns how the named profile stands by the batches that were written so far.
	Standing  func(name string) search.Result
	Telemetry telemetry.Options
	// Progress is told what is going on, in a line. Announce is told what should stay on the screen.
	Progress, Announce func(string)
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
	done     int // rounds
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
	rounds := s.namedRounds
	if o.Space != nil {
		rounds = s.searchRounds
	}
	err := rounds(cool)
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
	if s.Space != nil {
		s.plan.Search = describeSpace(s.Space)
		s.plan.Profiles = nil
		return nil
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

// namedRounds measures the profiles in the order that was planned.
func (s *sweep) namedRounds(ctx context.Context) error {
	planned := slices.Clone(s.plan.Order)
	for done, i := range planned {
		if err := s.namedRound(ctx, s.Profiles[i], s.Rounds-done/len(s.Profiles)); err != nil || ctx.Err() != nil {
			return err
		}
	}
	// A profile may have had too few frames, if its rate was not known yet, or was lower than the others'.
	for _, p := range s.Profiles {
		r := s.Standing(p.Name)
		if s.Length > 0 || r.Passed || r.Failed || r.Doubted || r.Frames >= search.FramesToJudge(r.Limit)*9/10 {
			continue
		}
		if err := s.namedRound(ctx, p, 1); err != nil || ctx.Err() != nil {
			return err
		}
	}
	return nil
}

// namedRound gives a profile its share of the frames that it still lacks. One that has failed lacks none.
func (s *sweep) namedRound(ctx context.Context, p profiles.Profile, roundsLeft int) error {
	pace := s.paceOf(p)
	var lacking int64
	if r := s.Standing(p.Name); !r.Failed && !r.Doubted {
		lacking = search.FramesToJudge(pace.Limit) - r.Frames
	}
	s.progress(fmt.Sprintf("%d of %d", s.done+1, max(len(s.plan.Order), s.done+1)), s.timeLeft(s.done), p.Name)
	return s.measure(ctx, p, pace.round(lacking/int64(roundsLeft)), record.Trial{})
}

func (s *sweep) progress(round string, left time.Duration, doing string) {
	if s.Rate <= 0 && s.Length == 0 {
		s.Progress(fmt.Sprintf("round %s: %s", round, doing))
		return
	}
	s.Progress(fmt.Sprintf("round %s, about %v left: %s", round, left.Round(time.Second), doing))
}

// paceOf goes by the profile's own rate once that is known, since a program with no period runs as fast as it can.
func (s *sweep) paceOf(p profiles.Profile) Pace {
	pace := s.Pace
	if r := s.Standing(p.Name); r.Rate > 0 {
		pace.Rate = r.Rate
		pace.Limit = r.Limit
	}
	return pace
}

// measure runs the next round.
func (s *sweep) measure(ctx context.Context, p profiles.Profile, length time.Duration, trial record.Trial) error {
	// A round may be too short to look at the disk itself.
	if s.done > 0 {
		s.recorder.CheckRoom()
	}
	if err := s.recorder.Err(); err != nil {
		return err
	}
	plan, err := s.session.Check(p)
	if err != nil {
		return fmt.Errorf("profile %s: %w", p.Name, err)
	}
	trial.Profile = *recorder.Profile(p, plan)
	trial.LengthUS = record.Microseconds(length)
	s.enter(trial.Profile)
	if err := s.apply(ctx, p); err != nil || ctx.Err() != nil {
		return err
	}
	write := func(b *record.Batch) error {
		s.relay(&trial, b)
		return s.recorder.Err()
	}
	err = s.Workload(ctx, &trial.Profile, length, recorder.Output{Write: write, Room: s.room})
	// A round that was cut short may complain of just that.
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("under profile %s: %w", p.Name, err)
	}
	s.learnPace(p)
	return s.recorder.Err()
}

// enter begins a round, and adds it to the plan unless it is there. The last batch repeats the plan.
func (s *sweep) enter(p record.Profile) {
	s.done++
	if s.done <= len(s.plan.Order) {
		return
	}
	i := slices.IndexFunc(s.plan.Profiles, func(known record.Profile) bool { return known.Name == p.Name })
	if i < 0 {
		i = len(s.plan.Profiles)
		s.plan.Profiles = append(s.plan.Profiles, p)
	}
	s.plan.Order = append(s.plan.Order, i)
}

// learnPace takes the rate and the limit from the first round, for the profiles that have had none.
func (s *sweep) learnPace(p profiles.Profile) {
	if s.done > 1 {
		return
	}
	wasKnown := s.Rate > 0 || s.Length > 0
	s.Pace = s.paceOf(p)
	if !wasKnown && s.Rate > 0 {
		s.Announce(fmt.Sprintf("at %.3g Hz, with a limit of %.3g%%, the rest takes about %v",
			s.Rate, 100*s.Limit, s.timeLeft(s.done).Round(time.Second)))
	}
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
func (s *sweep) relay(trial *record.Trial, own *record.Batch) {
	if own.Kind == record.KindManifest && !s.recorder.HasBegun() {
		s.recorder.Begin(s.manifestFrom(*own.Manifest))
	}
	b, kept := record.IntoRound(s.done, *own)
	if !kept {
		return
	}
	if b.Round != nil {
		s.tally.Served += b.Round.Tally.Served
		s.tally.Checked += b.Round.Tally.Checked
		s.tally.Wrong += b.Round.Tally.Wrong
		b.Tally = &s.tally
		b.Round.Trial = trial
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

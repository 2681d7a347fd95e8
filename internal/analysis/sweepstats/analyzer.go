// Package sweepstats turns a sweep's batches into figures for each profile,
// and picks the cheapest that holds the budget.
package sweepstats

import (
	"cmp"
	"slices"
	"strings"

	"jetlag/internal/analysis"
	"jetlag/internal/record"
)

// Analyzer takes the batches of one sweep, in order. The zero value is ready.
type Analyzer struct {
	analysis.Ledger
	current  *analysis.Analyzer // of the round that is going on
	inRound  int                // the number of that round
	received uint64             // batches of that round
	unplaced []endedRound       // until a manifest tells whose they are; the last batch repeats it
	finished map[int]*rounds    // by the index of their profile
	searched []*record.Profile  // those of a search, whose first manifest lists none
	frames   int64              // recorded in finished rounds
	doubts   []analysis.Doubt   // of those rounds
	doubted  map[doubtKind]bool
	size     int // of all the rounds that have ended, in bytes
}

type doubtKind struct {
	id     string
	series int
	chain  string
}

type endedRound struct {
	number int
	run    *analysis.Analyzer
	trial  *record.Trial // nil in a sweep of release 1
	size   int           // in bytes
}

// These are about the bytes that are kept of a round, besides what grows: once it is finished, and until then.
const finishedSize, unplacedSize = 1000, 50_000

// seriesFiguresSize is the same for each series of a finished round.
const seriesFiguresSize = 400

// rounds are the finished ones of one profile.
type rounds struct {
	list []Round
	// The pool has the rounds from this one on.
	pooledFrom int
	pool       analysis.Pool
	stage      string
	strictness float64
	doubts     []analysis.Doubt
}

// Add takes the next batch.
func (a *Analyzer) Add(b *record.Batch) {
	if b.InRound == 0 {
		a.Ledger.Add(b)
		a.place()
		return
	}
	// The rest of the batch is about its round, and not about the sweep.
	a.Ledger.Add(&record.Batch{Seq: b.Seq, InRound: b.InRound, Tally: b.Tally})
	if b.InRound != a.inRound || a.current == nil {
		a.current = &analysis.Analyzer{Ledger: analysis.Ledger{Manifest: a.Manifest}} // It has the budgets.
		a.inRound = b.InRound
		a.received = 0
	}
	if !a.HasRoom(a.size + a.current.Size()) {
		return
	}
	// A round is read as a run of its own.
	own := record.OutOfRound(b, a.received)
	a.received++
	a.current.Add(&own)
	if b.Round == nil {
		return
	}
	ended := endedRound{number: a.inRound, run: a.current, trial: b.Round.Trial}
	ended.size = unplacedSize + a.current.Size() + b.Round.Msgsize()
	a.size += ended.size
	a.unplaced = append(a.unplaced, ended)
	a.current = nil
	a.place()
}

// place gives the rounds that have ended to their profiles. The frames of one that fits none count as lost.
func (a *Analyzer) place() {
	if a.Manifest.Kind() != record.SweepRun {
		return
	}
	for _, round := range a.unplaced {
		a.size -= round.size
		if !a.HasRoom(a.size) {
			continue
		}
		if profile := a.indexOf(round); profile >= 0 {
			a.finish(profile, round)
		}
	}
	a.unplaced = nil
}

// indexOf returns the index of a round's profile, or -1. A round that was not planned names its profile itself.
func (a *Analyzer) indexOf(round endedRound) int {
	const mostSearched = 256
	plan := a.Manifest.Sweep
	if round.trial == nil {
		if plan.Search != nil || round.number < 1 || round.number > len(plan.Order) {
			return -1
		}
		if i := plan.Order[round.number-1]; i < len(plan.Profiles) {
			return i
		}
		return -1
	}
	i := a.indexOfName(round.trial.Profile.Name)
	if i >= 0 || plan.Search == nil || len(a.searched) == mostSearched {
		return i
	}
	a.searched = append(a.searched, &round.trial.Profile)
	a.size += analysis.TextWeight * round.trial.Msgsize()
	return len(a.searched) - 1
}

func (a *Analyzer) indexOfName(name string) int {
	return slices.IndexFunc(a.profiles(), func(p *record.Profile) bool { return p.Name == name })
}

func (a *Analyzer) profiles() (all []*record.Profile) {
	plan := a.Manifest.Sweep
	if plan.Search != nil {
		return a.searched
	}
	for i := range plan.Profiles {
		all = append(all, &plan.Profiles[i])
	}
	return all
}

// enter notes the stage of a profile's next round. The first that is no screening starts the pool anew.
func (r *rounds) enter(trial *record.Trial) {
	if r.stage == record.StageScreen && trial.Stage != record.StageScreen {
		r.pool = analysis.Pool{}
		r.pooledFrom = len(r.list)
	}
	if r.stage != record.StageConfirm {
		r.stage = trial.Stage
	}
	if trial.Strictness > r.strictness {
		r.strictness = min(trial.Strictness, 1000)
	}
}

var doubtsOfSlowClocks = []string{
	analysis.DoubtHung, record.DoubtHandedOn, record.DoubtUsedElsewhere, record.DoubtAwaitsReply,
	record.DoubtStoodStill,
}

func (a *Analyzer) finish(profile int, round endedRound) {
	if a.finished == nil {
		a.finished = map[int]*rounds{}
	}
	if a.finished[profile] == nil {
		a.finished[profile] = new(rounds)
	}
	r := a.finished[profile]
	s := round.run.Summary()
	trial := cmp.Or(round.trial, new(record.Trial))
	a.size -= r.pool.Size()
	r.enter(trial)
	r.pool.Add(round.run)
	a.size += r.pool.Size() + finishedSize + analysis.TextWeight*len(strings.Join(s.Throttled, ""))
	bySeries := map[int]map[Figure]float64{}
	for _, own := range s.AllSeries() {
		bySeries[own.ID] = seriesFigures(own, s, a.Manifest.PeriodUS)
		a.size += seriesFiguresSize
	}
	r.list = append(r.list, Round{
		Number:    round.number,
		Frames:    s.Frames,
		Misses:    s.Misses,
		Missing:   s.MissingFrames(),
		Figures:   boardFigures(s),
		Throttled: s.Throttled,
		Stage:     trial.Stage,
		lengthUS:  trial.LengthUS,
		bySeries:  bySeries,
	})
	a.frames += s.Frames - s.Unserved
	for _, d := range s.Doubts {
		// A search tries clocks that are too low on purpose. If these are not due to that, max will have them too.
		mayBeClocks := slices.Contains(doubtsOfSlowClocks, d.ID)
		if !mayBeClocks || trial.Stage == "" || trial.Profile.Name == record.FastestProfile {
			a.addDoubt(d)
		} else if len(r.doubts) == 0 {
			r.doubts = []analysis.Doubt{d}
			a.size += analysis.TextWeight * (d.Msgsize() + len(d.Series))
		}
	}
}

// IsDoubted reports whether a round has had a doubt with which no profile holds.
func (a *Analyzer) IsDoubted() bool { return len(a.doubts) > 0 }

// addDoubt keeps the first of each kind about each series, since later rounds repeat them.
func (a *Analyzer) addDoubt(d analysis.Doubt) {
	if a.doubted == nil {
		a.doubted = map[doubtKind]bool{}
	}
	if kind := (doubtKind{id: d.ID, series: d.SeriesID, chain: d.Chain}); !a.doubted[kind] {
		a.doubted[kind] = true
		a.doubts = append(a.doubts, d)
		a.size += analysis.TextWeight * (d.Msgsize() + len(d.Series))
	}
}

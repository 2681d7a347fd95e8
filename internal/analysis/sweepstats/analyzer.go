// Package sweepstats turns a sweep's batches into figures for each profile,
// and picks the cheapest that holds the budget.
package sweepstats

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"jetlag/internal/analysis"
	"jetlag/internal/record"
)

// Summary is what a sweep found. Its JSON keys are a contract; a figure that was not measured is absent.
type Summary struct {
	Manifest *record.Manifest `json:"manifest,omitempty"`
	Rounds   int              `json:"rounds"` // finished, of all profiles
	analysis.Integrity

	MaxMiss float64          `json:"max_miss_percent"`
	Verdict analysis.Verdict `json:"verdict"`
	Pick    *Pick            `json:"pick,omitempty"`
	// Caveats are what qualifies the pick, or the lack of one.
	Caveats  []string   `json:"caveats,omitempty"`
	Profiles []*Profile `json:"profiles"`
	// LatencyOf names the series that every profile's times and energy are of, if a program has several.
	LatencyOf string `json:"latency_of,omitempty"`
	// Doubts are those of any finished round. With one, no profile holds.
	Doubts []analysis.Doubt `json:"doubts,omitempty"`
}

// Profile is the figures of one profile, over its finished rounds.
type Profile struct {
	Name            string           `json:"name"`
	Frames          int64            `json:"frames"`
	Misses          int64            `json:"misses"`
	Missing         int64            `json:"missing,omitempty"` // a program's periods with no frame
	LongestMissRun  int64            `json:"longest_miss_run"`
	Verdict         analysis.Verdict `json:"verdict,omitempty"`
	Gate            *analysis.Gate   `json:"gate,omitempty"`
	ThrottledRounds int              `json:"throttled_rounds"`

	Clocks  map[string]analysis.Clock `json:"clocks,omitempty"`
	Figures map[Figure]Estimate       `json:"figures"`
	Rounds  []Round                   `json:"rounds"`
	Chains  []Chain                   `json:"chains,omitempty"`

	described *record.Profile
}

// Chain is the figures of one of a program's main chains, over a profile's rounds.
type Chain struct {
	Name     string                          `json:"name"`
	BudgetUS float64                         `json:"budget_us,omitempty"`
	Frames   int64                           `json:"frames"`
	Misses   int64                           `json:"misses"`
	Missing  int64                           `json:"missing"`
	Latency  map[string]analysis.Percentiles `json:"latency_us"`
	Verdict  analysis.Verdict                `json:"verdict,omitempty"`
	Gate     *analysis.Gate                  `json:"gate,omitempty"`
}

// Round is one finished round.
type Round struct {
	Number    int                `json:"round"` // in the whole sweep, from 1
	Frames    int64              `json:"frames"`
	Misses    int64              `json:"misses"`
	Missing   int64              `json:"missing,omitempty"`
	Figures   map[Figure]float64 `json:"figures"`
	Throttled []string           `json:"throttled,omitempty"`

	// bySeries has each series' own figures, by ID, until it is known whose are to be shown.
	bySeries map[int]map[Figure]float64
}

// Analyzer takes the batches of one sweep, in order. The zero value is ready.
type Analyzer struct {
	analysis.Ledger
	current  *analysis.Analyzer // of the round that is going on
	inRound  int                // the number of that round
	received uint64             // batches of that round
	unplaced []endedRound       // until a manifest tells whose they are; the last batch repeats it
	finished map[int]*rounds    // by the index of their profile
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
	size   int // in bytes
}

// These are about the bytes that are kept of a round, besides what grows: once it is finished, and until then.
const finishedSize, unplacedSize = 1000, 50_000

// seriesFiguresSize is the same for each series of a finished round.
const seriesFiguresSize = 400

// rounds are the finished ones of one profile.
type rounds struct {
	pool analysis.Pool
	list []Round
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
	ended := endedRound{number: a.inRound, run: a.current}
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
	plan := a.Manifest.Sweep
	for _, round := range a.unplaced {
		a.size -= round.size
		if round.number < 1 || round.number > len(plan.Order) || !a.HasRoom(a.size) {
			continue
		}
		if profile := plan.Order[round.number-1]; profile >= 0 && profile < len(plan.Profiles) {
			a.finish(profile, round)
		}
	}
	a.unplaced = nil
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
	a.size -= r.pool.Size()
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
		bySeries:  bySeries,
	})
	a.frames += s.Frames - s.Unserved
	a.addDoubts(s.Doubts)
}

// addDoubts keeps the first of each kind about each series, since later rounds repeat them.
func (a *Analyzer) addDoubts(more []analysis.Doubt) {
	if a.doubted == nil {
		a.doubted = map[doubtKind]bool{}
	}
	for _, d := range more {
		if kind := (doubtKind{id: d.ID, series: d.SeriesID, chain: d.Chain}); !a.doubted[kind] {
			a.doubted[kind] = true
			a.doubts = append(a.doubts, d)
			a.size += analysis.TextWeight * (d.Msgsize() + len(d.Series))
		}
	}
}

// Summary returns the figures so far, judged against a limit on the miss rate, in percent.
func (a *Analyzer) Summary(maxMiss float64) *Summary {
	s := &Summary{
		Manifest:  a.Manifest,
		Integrity: a.Integrity(a.Tally.Served - a.frames),
		MaxMiss:   maxMiss,
		Profiles:  []*Profile{},
	}
	if a.Manifest.Kind() == record.SweepRun {
		s.Doubts = a.doubts
		a.addProfiles(s)
	}
	s.choose()
	return s
}

func (a *Analyzer) addProfiles(s *Summary) {
	described := a.Manifest.Sweep.Profiles
	pooled := map[int]*analysis.Summary{}
	var series []*analysis.Series
	for i := range described {
		if r := a.finished[i]; r != nil {
			pooled[i] = r.pool.Summary(&described[i])
			series = append(series, pooled[i].AllSeries()...)
		}
	}
	// The profiles can be set side by side only if one series stands for them all.
	shown := cmp.Or(analysis.Tightest(series), new(analysis.Series))
	if slices.ContainsFunc(series, func(own *analysis.Series) bool { return own.ID != shown.ID }) {
		s.LatencyOf = shown.Name
	}
	for i := range described {
		p := &Profile{Name: described[i].Name, Figures: map[Figure]Estimate{}, Rounds: []Round{}}
		p.described = &described[i]
		if all := pooled[i]; all != nil {
			a.judge(p, all, s.MaxMiss)
			p.addRounds(a.finished[i].list, all, shown.ID)
		}
		s.Profiles = append(s.Profiles, p)
		s.Rounds += len(p.Rounds)
	}
}

// judge gives a profile the counts and the verdicts of all its rounds together.
func (a *Analyzer) judge(p *Profile, all *analysis.Summary, maxMiss float64) {
	all.Manifest = a.Manifest
	all.Doubts = a.doubts
	all.Judge(maxMiss)
	p.Frames = all.Frames
	p.Misses = all.Misses
	p.LongestMissRun = all.LongestMissRun
	p.Verdict = all.Verdict
	p.Gate = all.Gate
	p.Clocks = all.Clocks
	p.Missing = all.MissingFrames()
	for _, c := range all.MainChains() {
		p.Chains = append(p.Chains, Chain{
			Name:     c.Name,
			BudgetUS: c.BudgetUS,
			Frames:   c.Frames,
			Misses:   c.Misses,
			Missing:  c.Missing,
			Latency:  c.Latency,
			Verdict:  c.Verdict,
			Gate:     c.Gate,
		})
	}
}

// addRounds gives a profile its rounds and their figures, with the times of the series that is shown.
func (p *Profile) addRounds(rounds []Round, all *analysis.Summary, shown int) {
	for _, round := range rounds {
		round.Figures = maps.Clone(round.Figures)
		maps.Copy(round.Figures, round.bySeries[shown])
		p.Rounds = append(p.Rounds, round)
		if len(round.Throttled) > 0 {
			p.ThrottledRounds++
		}
	}
	var pooled map[Figure]float64
	for _, own := range all.AllSeries() {
		if own.ID == shown {
			pooled = timeFigures(own.Summary)
		}
	}
	p.Figures = estimates(p.Rounds, pooled)
}

package sweepstats

import (
	"cmp"
	"maps"
	"slices"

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

	// Nearest names the profile that came nearest to its budget, if there is no pick.
	Nearest string `json:"nearest,omitempty"`
	// BoundBy is the first of the Dependences, which have the greatest first, unless even that one matters little.
	BoundBy     string       `json:"bound_by,omitempty"`
	Dependences []Dependence `json:"dependences,omitempty"`
	// These clocks have no share: the first made no clear difference, and the second did not follow their requests.
	WithinNoise    []string `json:"within_noise,omitempty"`
	NotAsRequested []string `json:"not_as_requested,omitempty"`

	Search *Search `json:"search,omitempty"`
}

// Profile is the figures of one profile, over its finished rounds.
// Those of its screening count only until it has others, since it was chosen by them.
type Profile struct {
	Name            string           `json:"name"`
	Frames          int64            `json:"frames"`
	Misses          int64            `json:"misses"`
	Missing         int64            `json:"missing,omitempty"` // a program's periods with no frame
	LongestMissRun  int64            `json:"longest_miss_run"`
	Verdict         analysis.Verdict `json:"verdict,omitempty"`
	Gate            *analysis.Gate   `json:"gate,omitempty"`
	ThrottledRounds int              `json:"throttled_rounds"`
	Margin          *Margin          `json:"margin,omitempty"`
	// Stage is how far it came in a search, and Doubts are those that may be due to its own clocks there.
	Stage  string           `json:"stage,omitempty"`
	Doubts []analysis.Doubt `json:"doubts,omitempty"`
	Proof  Proof            `json:"-"`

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
	Stage     string             `json:"stage,omitempty"` // only in a search

	lengthUS float64
	// bySeries has each series' own figures, by ID, until it is known whose are to be shown.
	bySeries map[int]map[Figure]float64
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
		if space := a.Manifest.Sweep.Search; space != nil {
			s.Search = describeSearch(space, s.Profiles)
		}
	}
	s.choose()
	return s
}

// Profile returns one profile as the summary would have it by now, or nil if it has no finished round.
// Of its figures it has only the board's.
func (a *Analyzer) Profile(name string, maxMiss float64) *Profile {
	if a.Manifest.Kind() != record.SweepRun {
		return nil
	}
	i := a.indexOfName(name)
	r := a.finished[i]
	if r == nil {
		return nil
	}
	p := &Profile{Name: name, described: a.profiles()[i]}
	all := r.pool.Summary(p.described)
	a.judge(p, r, all, maxMiss)
	p.addRounds(r, all, -1)
	return p
}

func (a *Analyzer) addProfiles(s *Summary) {
	described := a.profiles()
	pooled := map[int]*analysis.Summary{}
	var series []*analysis.Series
	for i := range described {
		if r := a.finished[i]; r != nil {
			pooled[i] = r.pool.Summary(described[i])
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
		p.described = described[i]
		if all := pooled[i]; all != nil {
			a.judge(p, a.finished[i], all, s.MaxMiss)
			p.addRounds(a.finished[i], all, shown.ID)
		}
		s.Profiles = append(s.Profiles, p)
		s.Rounds += len(p.Rounds)
	}
}

// judge gives a profile the counts and the verdicts of all its rounds together.
func (a *Analyzer) judge(p *Profile, r *rounds, all *analysis.Summary, maxMiss float64) {
	all.Manifest = a.Manifest
	all.Doubts = slices.Concat(a.doubts, r.doubts)
	all.Judge(maxMiss)
	p.Frames = all.Frames
	p.Misses = all.Misses
	p.LongestMissRun = all.LongestMissRun
	p.Verdict = all.Verdict
	p.Gate = all.Gate
	p.Clocks = all.Clocks
	p.Missing = all.MissingFrames()
	p.Margin = marginOf(all)
	p.Proof = proofOf(all, r.list[r.pooledFrom:])
	p.Stage = r.stage
	p.Doubts = r.doubts
	p.holdBack(r.strictness)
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
func (p *Profile) addRounds(r *rounds, all *analysis.Summary, shown int) {
	for _, round := range r.list {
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
	p.Figures = estimates(p.Rounds[r.pooledFrom:], pooled)
}

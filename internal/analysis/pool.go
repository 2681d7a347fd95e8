package analysis

import (
	"maps"
	"slices"
	"time"

	"jetlag/internal/record"
	"jetlag/internal/sys/stats"
)

// Pool sums up several runs of one thing, such as a profile's rounds. The zero value is ready.
// Of the figures it keeps only end_to_end.
type Pool struct {
	total   Summary
	unit    time.Duration
	sensors sensors
	series  map[int]*pooled[Series]   // by ID
	chains  map[string]*pooled[Chain] // by their ends, since each run may find them in another order
}

// pooled is the counts and the times of one series or chain.
type pooled[T any] struct {
	sum      T
	endToEnd stats.Histogram
}

// Add takes a run that has ended.
func (p *Pool) Add(a *Analyzer) {
	s := a.Summary()
	total := &p.total
	total.absorb(s)
	total.Lost += s.Lost
	total.Checked += s.Checked
	total.Wrong += s.Wrong
	if len(total.Problems) == 0 {
		total.Problems = s.Problems // Those of one run are enough to make the pool incomplete.
	}
	// A round in which a watched program made no frames shows no kind, so one round that does decides.
	if total.Kind != record.WatchRun {
		total.Kind = s.Kind
	}
	if p.series == nil {
		p.series = map[int]*pooled[Series]{}
		p.chains = map[string]*pooled[Chain]{}
	}
	for _, own := range s.AllSeries() {
		if r := a.series[own.ID]; r != nil {
			p.addSeries(own, r)
		}
	}
	for _, c := range s.AllChains() {
		p.addChain(c, a.chains[c.ID])
	}
	for name, r := range a.sensors.readings {
		p.sensors.merge(name, r)
	}
	p.unit = max(p.unit, a.unit)
}

func (p *Pool) addSeries(own *Series, frames *series) {
	if p.series[own.ID] == nil {
		p.series[own.ID] = &pooled[Series]{sum: Series{ID: own.ID, Name: own.Name, Summary: new(Summary)}}
	}
	p.series[own.ID].endToEnd.Merge(&frames.distribution.figures[record.EndToEnd])
	sum := &p.series[own.ID].sum
	sum.Owner = own.Owner
	sum.BudgetUS = own.BudgetUS
	sum.NotJudged = own.NotJudged
	sum.absorb(own.Summary)
	sum.Lost += own.Lost
	sum.Missing += own.Missing
}

func (p *Pool) addChain(c *Chain, messages *chain) {
	ends := c.From + " " + c.To
	if p.chains[ends] == nil {
		p.chains[ends] = &pooled[Chain]{sum: Chain{ID: c.ID, Summary: new(Summary)}}
	}
	p.chains[ends].endToEnd.Merge(&messages.frames.distribution.figures[record.EndToEnd])
	p.unit = max(p.unit, messages.unit)
	sum := &p.chains[ends].sum
	sum.Name = c.Name
	sum.From = c.From
	sum.To = c.To
	sum.Named = c.Named
	sum.Part = c.Part
	sum.BudgetUS = c.BudgetUS
	sum.absorb(c.Summary)
	sum.Lost += c.Lost
	sum.Missing += c.Missing
}

// Summary returns the figures of all the runs, which had this profile. It leaves their doubts to the caller.
func (p *Pool) Summary(profile *record.Profile) *Summary {
	s := p.total
	s.Complete = len(s.Problems) == 0
	s.Conditions = p.sensors.conditions(profile)
	watched := &Watched{Deadlines: Deadlines{Missing: s.missing}}
	for _, id := range slices.Sorted(maps.Keys(p.series)) {
		own := p.series[id].sum
		own.Summary = p.finish(*own.Summary, &p.series[id].endToEnd)
		watched.Series = append(watched.Series, &own)
	}
	for _, ends := range slices.Sorted(maps.Keys(p.chains)) {
		c := p.chains[ends].sum
		c.Summary = p.finish(*c.Summary, &p.chains[ends].endToEnd)
		watched.Chains = append(watched.Chains, &c)
	}
	s.takeTimes(watched.Series)
	if s.Kind == record.WatchRun {
		s.Watched = watched
	}
	return &s
}

// finish returns the summary of a series or a chain with these counts and times.
func (p *Pool) finish(s Summary, endToEnd *stats.Histogram) *Summary {
	s.Complete = len(p.total.Problems) == 0 && s.Lost == 0
	s.Latency = endToEndOf(endToEnd, p.unit)
	return &s
}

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
	total    Summary
	endToEnd stats.Histogram
	unit     time.Duration
	sensors  sensors
	// series has the counts of each series of a watched program, by ID.
	series map[int]*Series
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
	if s.Kind == record.WatchRun {
		p.addSeries(s.Series)
	}
	for name, r := range a.sensors.readings {
		p.sensors.merge(name, r)
	}
	p.unit = max(p.unit, a.unit)
	p.endToEnd.Merge(&a.overall().figures[record.EndToEnd])
}

func (p *Pool) addSeries(all []*Series) {
	if p.series == nil {
		p.series = map[int]*Series{}
	}
	for _, own := range all {
		if p.series[own.ID] == nil {
			p.series[own.ID] = &Series{ID: own.ID, Name: own.Name, Summary: new(Summary)}
		}
		sum := p.series[own.ID]
		sum.Owner = own.Owner
		sum.BudgetUS = own.BudgetUS
		sum.NotJudged = own.NotJudged
		sum.absorb(own.Summary)
		sum.Lost += own.Lost
		sum.Missing += own.Missing
	}
}

// Summary returns the figures of all the runs, which had this profile. It leaves their doubts to the caller.
func (p *Pool) Summary(profile *record.Profile) *Summary {
	s := p.total
	s.Complete = len(s.Problems) == 0
	s.Conditions = p.sensors.conditions(profile)
	s.Latency = map[string]Percentiles{}
	if p.endToEnd.Count() > 0 {
		s.Latency[record.EndToEnd.String()] = percentilesOf(&p.endToEnd, p.unit)
	}
	if s.Kind == record.WatchRun {
		s.Watched = &Watched{Deadlines: Deadlines{Missing: s.missing}}
		for _, id := range slices.Sorted(maps.Keys(p.series)) {
			p.series[id].Complete = s.Complete
			s.Series = append(s.Series, p.series[id])
		}
	}
	return &s
}

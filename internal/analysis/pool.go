package analysis

import (
	"maps"
	"slices"
	"time"

	"jetlag/internal/record"
)

// Pool sums up several runs of one thing, such as a profile's rounds. The zero value is ready.
// Of the figures it keeps only end_to_end, since each takes a third of a megabyte.
type Pool struct {
	total   Summary
	latency latencies
	unit    time.Duration
	sensors sensors
	// pipelines has the counts of each of a watched program's, by id.
	pipelines map[int]*Series
}

// Add takes a run that has ended.
func (p *Pool) Add(a *Analyzer) {
	s := a.Summary()
	t := &p.total
	t.absorb(s)
	t.Lost = t.Lost + s.Lost
	t.Checked = t.Checked + s.Checked
	t.Wrong = t.Wrong + s.Wrong
	t.Problems = append(t.Problems, s.Problems...)
	if s.Watched != nil {
		p.addPipelines(s.Series)
	}
	for name, r := range a.sensors.readings {
		p.sensors.merge(name, r)
	}
	p.unit = max(p.unit, a.unit)
	if from, to := a.latency[record.EndToEnd], &p.latency[record.EndToEnd]; from.histogram != nil {
		if to.histogram == nil {
			to.histogram = newHistogram()
		}
		to.histogram.Merge(from.histogram)
		to.max = max(to.max, from.max)
	}
}

func (p *Pool) addPipelines(all []*Series) {
	if p.pipelines == nil {
		p.pipelines = map[int]*Series{}
	}
	for _, own := range all {
		if p.pipelines[own.ID] == nil {
			p.pipelines[own.ID] = &Series{ID: own.ID, Name: own.Name, Summary: new(Summary)}
		}
		sum := p.pipelines[own.ID]
		sum.absorb(own.Summary)
		sum.Lost = sum.Lost + own.Lost
		sum.Missing = sum.Missing + own.Missing
		sum.Ceased = sum.Ceased || own.Ceased
	}
}

// Summary returns the figures of all the runs, which had this profile.
func (p *Pool) Summary(profile *record.Profile) *Summary {
	s := p.total
	s.Complete, s.Latency, s.Conditions = len(s.Problems) == 0, p.latency.percentiles(p.unit), p.sensors.conditions(profile)
	s.Kind = record.PlainRun
	if p.pipelines != nil {
		s.Kind = record.WatchRun
		s.Watched = &Watched{Deadlines: Deadlines{Missing: s.missing}}
		for _, id := range slices.Sorted(maps.Keys(p.pipelines)) {
			p.pipelines[id].Complete = s.Complete
			s.Series = append(s.Series, p.pipelines[id])
		}
	}
	return &s
}

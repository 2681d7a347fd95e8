package causes

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"jetlag/internal/record"
)

// lastIncident is the latest of a series or a chain that has been judged, for good or for the time being.
type lastIncident struct {
	record.LastCause
	end time.Duration
}

// LeadingCause names the first cause of [Analyzer.Diagnosis], or is empty if nothing missed or is missing.
// It costs far less, since it describes no incident, and judges no series that lacks new misses. Where many have some,
// they take turns, unless the run has ended.
func (a *Analyzer) LeadingCause(unserved map[int]int64, ended bool) string {
	const mostJudged = 16
	var unjudged []int
	for _, id := range a.seriesIDs(unserved) {
		s := a.series[id]
		if unserved[id] > 0 || s.hasUnjudged() {
			unjudged = append(unjudged, id)
		} else {
			s.setOutlook(&s.tally, &s.onlyMissing)
		}
	}
	if !ended && len(unjudged) > mostJudged {
		slices.SortStableFunc(unjudged, func(x, y int) int {
			return cmp.Compare(a.series[x].estimated, a.series[y].estimated)
		})
		unjudged = unjudged[:mostJudged]
	}
	a.estimates++
	for _, id := range unjudged {
		s := a.series[id]
		s.setOutlook(a.finalTally(s, unserved[id], nil))
		s.estimated = a.estimates
	}
	return a.costliestOutlook()
}

func (s *series) setOutlook(parts ...*tally) {
	clear(s.outlook[:])
	for _, t := range parts {
		for i := range t {
			s.outlook[i] = s.outlook[i].plus(t[i].cost)
		}
	}
}

func (a *Analyzer) costliestOutlook() (cause string) {
	var most int64
	for i := range len(tally{}) {
		var total int64
		for _, s := range a.series {
			total += s.outlook[i].misses + s.outlook[i].missing
		}
		if total > most {
			most = total
			cause = ruleAt(i).cause
		}
	}
	return cause
}

// LastCauses returns the causes of the latest incidents, for as long as their evidence may still change them.
// It judges nothing itself, so it must follow [Analyzer.LeadingCause] and each [Analyzer.ChainDiagnosis].
func (a *Analyzer) LastCauses() (all []record.LastCause) {
	const toldFor = evidenceDelay + 2*time.Second
	now := max(a.latestFrame(), a.latestMessage)
	tell := func(last lastIncident) {
		if last.Cause != "" && now-last.end <= toldFor && len(all) < record.MaxLastCauses {
			all = append(all, last.LastCause)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(a.chains)) {
		tell(a.chains[id].last)
	}
	for _, id := range slices.Sorted(maps.Keys(a.series)) {
		tell(a.series[id].last)
	}
	return all
}

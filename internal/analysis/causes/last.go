package causes

import (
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

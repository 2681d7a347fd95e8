package sweepstats

import (
	"slices"

	"jetlag/internal/analysis"
	"jetlag/internal/record"
)

// Margin sets the latency of the tightest pipeline or chain against its budget.
type Margin struct {
	Of string `json:"of,omitempty"` // its name, if a program has several
	// Percentile is the one that the limit on its miss rate is about: p50, p99 or p99.9.
	Percentile string  `json:"percentile"`
	LatencyUS  float64 `json:"latency_us"`
	BudgetUS   float64 `json:"budget_us"`
	Percent    float64 `json:"percent"` // of the budget that is left; below zero if it is overrun
	MedianUS   float64 `json:"-"`
}

// MedianShare returns the share of the budget that the median frame takes.
func (m *Margin) MedianShare() float64 { return m.MedianUS / m.BudgetUS }

// Proof says how far a profile's frames have gone towards a verdict. A sweep sizes its rounds by it.
type Proof struct {
	// These are of the pipeline or chain that takes longest to prove. Periods with no frame count as frames.
	Frames  int64
	MaxMiss float64 // percent
	Rate    float64 // frames a second

	Bad       int64 // all that missed or is missing
	OverLimit bool  // the share of that is above a limit, though perhaps not surely
}

// marginOf returns nil if nothing with a budget has a time. The summary has been judged.
func marginOf(all *analysis.Summary) (tightest *Margin) {
	for _, subject := range all.Subjects() {
		times := subject.Latency[record.EndToEnd.String()]
		if subject.BudgetUS <= 0 || times.Count == 0 || subject.Gate == nil {
			continue
		}
		m := &Margin{Percentile: "p99.9", LatencyUS: times.P999, BudgetUS: subject.BudgetUS, MedianUS: times.P50}
		if limit := subject.Gate.MaxMiss; limit >= 50 {
			m.Percentile = "p50"
			m.LatencyUS = times.P50
		} else if limit >= 1 {
			m.Percentile = "p99"
			m.LatencyUS = times.P99
		}
		m.Percent = rounded(100 * (1 - m.LatencyUS/m.BudgetUS))
		if all.HasSeveral() {
			m.Of = subject.Name
		}
		if tightest == nil || m.Percent < tightest.Percent {
			tightest = m
		}
	}
	return tightest
}

// proofOf goes by what the verdict goes by: all the frames together, or each entry of a budgets file.
func proofOf(all *analysis.Summary, rounds []Round) Proof {
	var proof Proof
	take := func(frames, bad int64, maxMiss float64) {
		proof.Bad += bad
		proof.OverLimit = proof.OverLimit || 100*float64(bad) > maxMiss*float64(frames)
		if proof.Frames == 0 || float64(frames)*maxMiss < float64(proof.Frames)*proof.MaxMiss {
			proof.Frames = frames
			proof.MaxMiss = maxMiss
		}
	}
	if all.Watched == nil || all.Manifest.Budgets() == nil {
		take(all.Frames+all.MissingFrames(), all.Misses+all.MissingFrames(), all.Gate.MaxMiss)
	} else {
		isUnjudged := func(s analysis.Subject) bool { return s.Gate == nil }
		for _, s := range slices.DeleteFunc(all.Budgeted(), isUnjudged) {
			take(s.Frames+s.Missing(), s.Misses+s.Missing(), s.Gate.MaxMiss)
		}
	}
	var seconds float64
	for _, round := range rounds {
		seconds += round.lengthUS / 1e6
	}
	if seconds > 0 {
		proof.Rate = float64(proof.Frames) / seconds
	}
	return proof
}

package sweepstats

import (
	"strings"
	"testing"

	"jetlag/internal/record"
)

func TestEndlessRoundsAreLeftOutAndSaid(t *testing.T) {
	t.Parallel()
	plan := &record.Manifest{Sweep: &record.Sweep{Profiles: []record.Profile{{Name: "max"}}, Order: []int{0}}}
	round := &record.Round{End: record.End{Released: strings.Repeat("h", 4000)}}
	// Without a manifest, the rounds wait for the one that the last batch repeats.
	for _, first := range []*record.Manifest{plan, nil} {
		var a Analyzer
		a.Add(&record.Batch{Manifest: first})
		for seq := range uint64(10_000) {
			a.Add(&record.Batch{Seq: 1 + seq, InRound: 1, Round: round})
		}
		a.Add(&record.Batch{Seq: 10_001, Manifest: plan, End: &record.End{}})
		s := a.Summary(1)
		if s.Rounds < 500 || s.Rounds > 1000 || !strings.Contains(strings.Join(s.Problems, ""), "batches left out") {
			t.Errorf("%d rounds, and the problems %q", s.Rounds, s.Problems)
		}
	}
}

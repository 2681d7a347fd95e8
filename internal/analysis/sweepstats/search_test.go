package sweepstats_test

import (
	"strings"
	"testing"

	"jetlag/internal/analysis/sweepstats"
	"jetlag/internal/record"
)

// A trial is a round of a search.
type trial struct {
	round
	stage      string
	strictness float64
}

// rankSearch leaves the profiles to the rounds, as the file of a search that was killed does.
func rankSearch(trials ...trial) *sweepstats.Summary {
	var rounds []round
	for _, t := range trials {
		rounds = append(rounds, t.round)
	}
	return rankEdited(func(b *record.Batch) {
		if b.Manifest != nil {
			b.Manifest.Sweep = &record.Sweep{Search: &record.Search{GPUMHz: []float64{100, 200, 300}}}
		}
		if b.Round != nil {
			t := trials[b.InRound-1]
			name := string(rune('a' + t.profile))
			b.Round.Trial = &record.Trial{Profile: record.Profile{Name: name}, Stage: t.stage, Strictness: t.strictness}
		}
	}, rounds...)
}

func TestAScreeningPicksNothing(t *testing.T) {
	// At a limit of 1%, a clean round would pass by itself.
	cheap := trial{round{0, 1, 0, 3}, record.StageScreen, 0}
	if s := rankSearch(cheap); s.Pick != nil || s.Verdict != "inconclusive" || s.Profiles[0].Verdict == "pass" {
		t.Errorf("%+v", s)
	}
	s := rankSearch(cheap, trial{round{1, 1, 0, 4}, record.StageConfirm, 1})
	if s.Verdict != "pass" || s.Pick.Name != "b" ||
		!strings.Contains(s.Caveats[0], "a neither failed nor got confirmed") {
		t.Errorf("%+v", s)
	}
}

func TestAConfirmationCountsOnlyFreshFrames(t *testing.T) {
	// Six lone misses are unclear in 1,000 frames, and would pass in 2,000.
	s := rankSearch(trial{round{0, 1, 0, 3}, record.StageScreen, 0}, trial{round{0, 1, 6, 3}, record.StageConfirm, 1})
	if p := s.Profiles[0]; s.Pick != nil || p.Frames != 1000 || len(p.Rounds) != 2 || !s.Complete {
		t.Errorf("%+v, %+v", s, p)
	}
}

func TestALaterChanceIsHeldToAStricterLimit(t *testing.T) {
	// Poisson's upper bound for no miss is 3, of the 10 that the limit allows.
	for strictness, passes := range map[float64]bool{1: true, 3.2: true, 3.5: false} {
		if s := rankSearch(trial{round{0, 1, 0, 3}, record.StageConfirm, strictness}); (s.Pick != nil) != passes {
			t.Errorf("at %v: %+v", strictness, s.Profiles[0].Gate)
		}
	}
}

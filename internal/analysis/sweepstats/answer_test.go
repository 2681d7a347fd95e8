package sweepstats_test

import (
	"strings"
	"testing"

	"jetlag/internal/analysis/sweepstats"
	"jetlag/internal/record"
	"jetlag/internal/report/textreport"
)

func answers(t *testing.T, s *sweepstats.Summary, phrases map[string]bool) {
	t.Helper()
	var out strings.Builder
	if err := textreport.SweepText(&out, s, false); err != nil {
		t.Fatal(err)
	}
	text := strings.Join(strings.Fields(out.String()), " ")
	for phrase, wanted := range phrases {
		if strings.Contains(text, phrase) != wanted {
			t.Errorf("want %v for %q in\n%s", wanted, phrase, &out)
		}
	}
}

func TestOneNoisyRoundDoesNotDecideAShare(t *testing.T) {
	// The work takes 306,000 / the GPU's MHz. The memory stays at 2133 MHz, whatever is asked.
	settings := []struct{ gpu, emc, cpu, us float64 }{
		{306, 665, 1728, 1000},
		{510, 665, 1728, 780}, // disturbed
		{306, 2133, 1728, 1000},
		{510, 2133, 1728, 600},
		{306, 3199, 1728, 1000},
		{510, 3199, 1728, 600},
		{306, 665, 1344, 1030}, // disturbed
		{306, 665, 960, 1000},
		{306, 665, 729, 1000},
	}
	var described []record.Profile
	var rounds []round
	for i, c := range settings {
		described = append(described, record.Profile{Name: string(rune('a' + i)), Requests: []record.Request{
			{Clock: "gpu", MinMHz: c.gpu, MaxMHz: c.gpu},
			{Clock: "emc", MinMHz: c.emc, MaxMHz: c.emc},
			{Clock: "cpu0", MinMHz: c.cpu, MaxMHz: c.cpu},
		}})
		rounds = append(rounds, round{i, c.us, 0, float64(3 + i)})
	}
	s := rankEdited(func(b *record.Batch) {
		if b.Manifest != nil {
			b.Manifest.Sweep.Profiles = described
		}
		if b.Telemetry != nil {
			stuck := record.Readings{Name: "emc.clock", AtUS: []int64{2e6}, Values: []float64{2133}}
			b.Telemetry = append(b.Telemetry, stuck)
		}
	}, rounds...)
	answers(t, s, map[string]bool{
		"100% scales with the GPU's clock.":                 true,
		"Any gain from the CPU's clock is within the noise": true,
		"of the memory's clock, but it did not follow":      true,
		"did not vary": false,
	})
}

func TestAPickThatSavesNothingIsNotUrged(t *testing.T) {
	const none, unless, pin = "Nothing need change:", "nothing need change if", "Next: sudo jetlag clocks apply"
	for _, c := range []struct {
		misses int // of the governors, in each 1,000 frames, at a limit of 1%
		watts  float64
		want   string
	}{{0, 5, none}, {10, 5, unless}, {40, 5, pin}, {0, 6, pin}} {
		rounds := []round{{0, 1, 0, 4.9}, {0, 1, 0, 5}, {1, 1, c.misses, c.watts}, {1, 1, c.misses, c.watts}}
		s := rankEdited(func(b *record.Batch) {
			if b.Manifest != nil {
				b.Manifest.Sweep = &record.Sweep{Search: &record.Search{GPUMHz: []float64{100}}}
			}
			if b.Round != nil {
				b.Round.Trial = &record.Trial{Profile: record.Profile{Name: "a"}, Stage: record.StageConfirm}
				if b.InRound > 2 {
					b.Round.Trial.Profile.Name = record.UntouchedProfile
					b.Round.Trial.Stage = record.StageReference
				}
			}
		}, rounds...)
		answers(t, s, map[string]bool{
			none:                     c.want == none,
			unless:                   c.want == unless,
			pin:                      c.want == pin,
			"Next: Leave the clocks": c.want == none,
		})
	}
}

func TestAStricterLimitIsExplained(t *testing.T) {
	s := rankSearch(trial{round{0, 1, 0, 3}, record.StageConfirm, 4})
	answers(t, s, map[string]bool{"a pass needs it below 0.25%. That is stricter than the limit of 1% because": true})
}

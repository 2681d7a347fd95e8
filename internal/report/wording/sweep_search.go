package wording

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"jetlag/internal/analysis"
	"jetlag/internal/analysis/sweepstats"
	"jetlag/internal/record"
	"jetlag/internal/report/block"
	"jetlag/internal/sys/termtext"
)

// This file has what a sweep says besides its pick: what that is worth, what bounds the work, and what a search tried.

var referenceNames = map[string]string{
	record.FastestProfile:   "max",
	record.UntouchedProfile: "the board's own governors (current)",
	record.FreedProfile:     "the board's own governors",
}

func worthOfPick(n termtext.Notation, s *sweepstats.Summary) []block.Block {
	var l list
	for _, saving := range s.Pick.Savings {
		against := referenceNames[saving.Against]
		if saving.Against == record.UntouchedProfile && s.Search == nil {
			against = "the board as it was found (current)" // Only a search makes sure that nobody had pinned it.
		}
		against += markIf(saving.Fails, ", under which the budget fails")
		l.add(block.Bullet(fmt.Sprintf("Against %s, %s.", against, describeSaving(saving))))
	}
	if m := s.Pick.Margin; m != nil && m.Percent >= 0 {
		l.add(block.Bullet(fmt.Sprintf("It leaves a margin of %s, or %.1f%%: %s.",
			n.Span(m.BudgetUS-m.LatencyUS), m.Percent, describeMargin(n, m))))
	} else if m != nil {
		l.add(block.Bullet("It leaves no margin, since its slowest frames miss: " + describeMargin(n, m) + "."))
	}
	return l
}

func describeSaving(saving sweepstats.Saving) string {
	if saving.Watts == nil {
		return "what it saves is unknown, since no power was measured"
	}
	amount := fmt.Sprintf("%.2f W (%.0f%%)", math.Abs(*saving.Watts), math.Abs(*saving.Percent))
	unsure := markIf(!saving.Clear, ", which the rounds cannot tell from nothing")
	if *saving.Watts < 0 {
		return "it takes " + amount + " more" + unsure
	}
	return "it saves " + amount + unsure
}

func describeMargin(n termtext.Notation, m *sweepstats.Margin) string {
	return fmt.Sprintf("the %s%s is %s, and the budget %s",
		m.Percentile, markIf(m.Of != "", " of "+m.Of), n.Span(m.LatencyUS), n.ExactSpan(m.BudgetUS))
}

// shortfall says by how much the budget was missed, if all profiles failed.
func shortfall(n termtext.Notation, s *sweepstats.Summary) []block.Block {
	i := slices.IndexFunc(s.Profiles, func(p *sweepstats.Profile) bool { return p.Name == s.Nearest })
	if s.Verdict != analysis.Fail || i < 0 || s.Profiles[i].Margin == nil {
		return nil
	}
	p := s.Profiles[i]
	if m := p.Margin; m.Percent < 0 {
		return list{block.Bullet(fmt.Sprintf("The nearest, %s, is over by %s, or %.1f%%: %s.",
			p.Name, n.Span(m.LatencyUS-m.BudgetUS), -m.Percent, describeMargin(n, m)))}
	}
	return list{block.Bullet(fmt.Sprintf("The nearest is %s, where %s. But %s.",
		p.Name, describeMargin(n, p.Margin), p.Gate.Reason))}
}

var clockOwners = map[string]string{"gpu": "the GPU's", "emc": "the memory's", "cpu": "the CPU's"}

func boundOf(s *sweepstats.Summary) []block.Block {
	if len(s.Dependences)+len(s.WithinNoise)+len(s.NotAsRequested) == 0 {
		return nil
	}
	var sentences, shares, unvaried []string
	for _, d := range s.Dependences {
		shares = append(shares, fmt.Sprintf("%.0f%% with %s", 100*d.Share, clockOwners[d.Clock]))
	}
	switch varied := len(s.Dependences) + len(s.WithinNoise); {
	case s.BoundBy != "" && varied < len(clockOwners):
		sentences = append(sentences, "Of the clocks that were varied, "+clockOwners[s.BoundBy]+" bounds the work.")
	case s.BoundBy != "":
		sentences = append(sentences, "The work is bound by "+clockOwners[s.BoundBy]+" clock.")
	case varied > 0:
		sentences = append(sentences, "None of the clocks that were varied was shown to bound the work.")
	}
	if len(shares) > 0 {
		shares[0] = strings.Replace(shares[0], "with", "scales with", 1) + " clock"
		sentences = append(sentences, "Of its time, "+strings.Join(shares, ", ")+".")
	}
	for _, clock := range []string{"gpu", "emc", "cpu"} {
		owner := clockOwners[clock]
		switch {
		case slices.Contains(s.WithinNoise, clock):
			sentences = append(sentences, "Any gain from "+owner+" clock is within the noise.")
		case slices.Contains(s.NotAsRequested, clock):
			sentences = append(sentences,
				"The sweep asked for several steps of "+owner+" clock, but it did not follow, so its share is unknown.")
		case !slices.ContainsFunc(s.Dependences, func(d sweepstats.Dependence) bool { return d.Clock == clock }):
			unvaried = append(unvaried, owner)
		}
	}
	if len(unvaried) > 0 {
		sentences = append(sentences, "The sweep did not vary "+strings.Join(unvaried, " or ")+" by itself.")
	}
	return list{block.Bullet(strings.Join(sentences, " "))}
}

var onlyFrequencies = strings.NewReplacer("gpu=", "", "+emc=", "/", "+cpu=", "/", "MHz", "")

// ShortName is for tables and charts, which a search's names are too long for. Of those it keeps the frequencies.
func ShortName(s *sweepstats.Summary, p *sweepstats.Profile) string {
	if s.Search == nil {
		return p.Name
	}
	return onlyFrequencies.Replace(p.Name)
}

func headOfNames(s *sweepstats.Summary) string {
	if s.Search == nil {
		return "profile"
	}
	space := s.Manifest.Sweep.Search
	return "gpu" + markIf(len(space.EMCMHz) > 0, "/emc") + markIf(len(space.CPUMHz) > 0, "/cpu") + " MHz"
}

func wasOnlyScreened(p *sweepstats.Profile) bool {
	return p.Stage == record.StageScreen && !p.IsReference()
}

// screenings has the settings of a search that came no further, and then those that it never tried.
func screenings(n termtext.Notation, s *sweepstats.Summary) []block.Block {
	if s.Search == nil {
		return nil
	}
	cameFurther := func(p *sweepstats.Profile) bool { return !wasOnlyScreened(p) }
	screened := slices.DeleteFunc(slices.Clone(s.Profiles), cameFurther)
	slices.SortStableFunc(screened, func(a, b *sweepstats.Profile) int {
		faster := func(clock string) int { return cmp.Compare(b.Pinned(clock), a.Pinned(clock)) }
		return cmp.Or(faster("emc"), faster("gpu"), faster("cpu0"))
	})
	figure := func(title string, f sweepstats.Figure, format numberFormat) profileColumn {
		return profileColumn{title, func(p *sweepstats.Profile) string {
			if e, measured := p.Figures[f]; measured {
				return format(e.Value)
			}
			return notMeasured
		}}
	}
	unit := sweepUnit(s)
	tables := profileTable(s, screened, []profileColumn{
		{"frames", func(p *sweepstats.Profile) string { return termtext.Count(p.Frames) }},
		{"bad", func(p *sweepstats.Profile) string { return termtext.Count(p.Proof.Bad) }},
		figure("p99 "+n.Symbol(unit), sweepstats.P99, unit.Number),
		figure("watts", sweepstats.Power, withDecimals(2)),
		{"", func(p *sweepstats.Profile) string {
			return screeningOutcome(p) + markIf(p.ThrottledRounds > 0, ", throttled") +
				markIf(len(p.Unreached()) > 0, ", not as set")
		}},
	})
	var l list
	if len(tables) > 0 {
		l.paragraph("These had only a short trial, which can drop a setting but not pass it. " +
			"Bad frames missed, or never came.")
		l.add(tables...)
	}
	var untried list
	for i, steps := range s.Search.NeverTried {
		all := s.Manifest.Sweep.Search.GPUMHz
		if steps.Clock == "cpu" {
			all = s.Manifest.Sweep.Search.CPUMHz
		}
		at := markIf(steps.EMCMHz > 0, fmt.Sprintf(", at emc %g MHz", steps.EMCMHz))
		untried.field(markIf(i == 0, "untried"), "%s %s MHz%s", steps.Clock, spans(steps.MHz, all), at)
	}
	l.addApart(untried...)
	return l
}

func screeningOutcome(p *sweepstats.Profile) string {
	outcome := "survived"
	if p.IsDropped() {
		outcome = "dropped"
	}
	if len(p.Doubts) > 0 {
		outcome += ", " + p.Doubts[0].ID
	}
	return outcome
}

// spans lists some of a clock's steps, and gives each run of neighbours by its ends.
func spans(some, all []float64) string {
	var parts []string
	for first := 0; first < len(some); {
		at := slices.Index(all, some[first])
		count := 1
		for at >= 0 && first+count < len(some) && at+count < len(all) && some[first+count] == all[at+count] {
			count++
		}
		parts = append(parts, fmt.Sprint(some[first])+markIf(count > 1, fmt.Sprintf(" to %g", some[first+count-1])))
		first += count
	}
	return strings.Join(parts, ", ")
}

package textreport

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"jetlag/internal/analysis"
	"jetlag/internal/analysis/sweepstats"
	"jetlag/internal/sys/termtext"
)

const sweepWithoutManifest = "The file is a sweep's, but its manifest is damaged, so nothing tells which profile each round had."

// SweepText writes a sweep's answer, and then each profile's figures. With detail, it adds each round.
func SweepText(w io.Writer, s *sweepstats.Summary, detail bool) error {
	var p page
	writeIntegrity(&p, s.Integrity)
	if s.Manifest == nil || s.Manifest.Sweep == nil {
		p.paragraph(sweepWithoutManifest)
		return p.writeTo(w)
	}
	writePick(&p, s)
	p.blank()
	writeSweepSetup(&p, s)
	measured := measuredProfiles(s)
	writeProfiles(&p, s, measured)
	writeFlags(&p, s, measured)
	if detail && len(measured) > 0 {
		writeRounds(&p, measured)
	}
	return p.writeTo(w)
}

func writeSweepSetup(p *page, s *sweepstats.Summary) {
	writeManifest(p, s.Manifest)
	p.field("rounds", "%d of %d, shuffled; each settles for %s first", s.Rounds, len(s.Manifest.Sweep.Order), termtext.Span(s.Manifest.Sweep.SettleUS))
	p.field("figures", "times are of end_to_end in microseconds, and sync is the median wait; +- is a 95%% interval from the spread of the rounds")
}

func measuredProfiles(s *sweepstats.Summary) []*sweepstats.Profile {
	return slices.DeleteFunc(slices.Clone(s.Profiles), func(p *sweepstats.Profile) bool { return len(p.Rounds) == 0 })
}

func writeProfiles(p *page, s *sweepstats.Summary, measured []*sweepstats.Profile) {
	writeColumns(p, measured, []profileColumn{
		figureColumn("sync", sweepstats.Sync, 1), figureColumn("p50", sweepstats.P50, 0), figureColumn("p99", sweepstats.P99, 0),
		figureColumn("p99.9", sweepstats.P999, 0),
	})
	writeColumns(p, measured, []profileColumn{
		achievedColumn("gpu"), achievedColumn("emc"),
		figureColumn("watts", sweepstats.Power, 2), figureColumn("mJ/frame", sweepstats.Energy, 2), figureColumn("C", sweepstats.Temperature, 0),
	})
	writeColumns(p, measured, []profileColumn{
		{"frames", func(p *sweepstats.Profile) string { return termtext.Count(p.Frames) }},
		{"misses", func(p *sweepstats.Profile) string { return termtext.Count(p.Misses) }},
		{"missing", func(p *sweepstats.Profile) string {
			if !slices.ContainsFunc(measured, func(p *sweepstats.Profile) bool { return p.Missing > 0 }) {
				return notMeasured
			}
			return termtext.Count(p.Missing)
		}},
		{"in a row", func(p *sweepstats.Profile) string { return termtext.Count(p.LongestMissRun) }},
		{"miss rate", func(p *sweepstats.Profile) string { return fmt.Sprintf("%.3g-%.3g%%", p.Gate.Lower, p.Gate.Upper) }},
		{"budget", func(p *sweepstats.Profile) string {
			if s.Pick != nil && p.Name == s.Pick.Name {
				return "PICK"
			}
			return map[analysis.Verdict]string{analysis.Pass: "holds", analysis.Fail: "fails", analysis.Inconclusive: "unclear"}[p.Verdict]
		}},
	})
}

func writePick(p *page, s *sweepstats.Summary) {
	goal := fmt.Sprintf("the %s budget with at most %g%% of frames missed", termtext.Span(s.Manifest.BudgetUS), s.MaxMiss)
	switch {
	case s.Pick == nil && s.Verdict == analysis.Fail:
		p.paragraph("No profile holds %s.", goal)
	case s.Pick == nil:
		p.paragraph("No profile was shown to hold %s.", goal)
	default:
		p.paragraph("The cheapest profile that holds %s is %s.", goal, s.Pick.Name)
		if s.Pick.By == "clocks" {
			lack := "No power was measured"
			if slices.ContainsFunc(s.Profiles, func(p *sweepstats.Profile) bool { return p.Figures[sweepstats.Power].Value > 0 }) {
				lack = "Some profiles have no power reading"
			}
			p.paragraph("%s, so cheapest means the lowest GPU clock, and then the lowest memory clock.", lack)
		}
		if len(s.Pick.TiedWith) > 0 {
			p.paragraph("There is no detectable difference in power to %s.", strings.Join(s.Pick.TiedWith, ", "))
		}
	}
	for _, caveat := range s.Caveats {
		p.paragraph("Note: %s.", caveat)
	}
}

type profileColumn = column[*sweepstats.Profile]

func figureColumn(head string, figure sweepstats.Figure, decimals int) profileColumn {
	return profileColumn{head, func(p *sweepstats.Profile) string {
		e, ok := p.Figures[figure]
		switch {
		case !ok:
			return notMeasured
		case e.Low == nil:
			return fmt.Sprintf("%.*f", decimals, e.Value)
		case figure == sweepstats.Temperature:
			return fmt.Sprintf("%.0f +-%.0f", e.Value, *e.High-e.Value)
		case *e.High > 2*e.Value:
			return fmt.Sprintf("%.*f (wide)", decimals, e.Value)
		}
		return fmt.Sprintf("%.*f +-%.0f%%", decimals, e.Value, 100*(*e.High-e.Value)/max(e.Value, 1e-9))
	}}
}

func achievedColumn(name string) profileColumn {
	return profileColumn{name + " MHz", func(p *sweepstats.Profile) string {
		c := p.Clocks[name]
		switch {
		case c.Achieved == nil:
			return notMeasured
		case c.Reached != nil && !*c.Reached:
			return fmt.Sprintf("%.0f!", c.Achieved.Mean)
		}
		return fmt.Sprintf("%.0f", c.Achieved.Mean)
	}}
}

// writeColumns leaves out the columns that no profile has.
func writeColumns(p *page, profiles []*sweepstats.Profile, columns []profileColumn) {
	rows := [][]string{{"profile"}}
	for _, profile := range profiles {
		rows = append(rows, []string{profile.Name})
	}
	for _, c := range columns {
		if !slices.ContainsFunc(profiles, func(p *sweepstats.Profile) bool { return c.cell(p) != notMeasured }) {
			continue
		}
		rows[0] = append(rows[0], c.title)
		for i, profile := range profiles {
			rows[i+1] = append(rows[i+1], c.cell(profile))
		}
	}
	if len(rows[0]) > 1 {
		p.blank()
		p.table("", rows)
	}
}

func writeFlags(p *page, s *sweepstats.Summary, profiles []*sweepstats.Profile) {
	var flags []string
	for _, profile := range profiles {
		// The table counts all pipelines together, so it cannot show which one failed.
		if s.Manifest.Watch != nil && profile.Verdict == analysis.Fail {
			flags = append(flags, fmt.Sprintf("%s fails: %s.", profile.Name, profile.Gate.Reason))
		}
		for _, name := range profile.Unreached() {
			flags = append(flags, fmt.Sprintf("! %s: %s.", profile.Name, describeClock(name, profile.Clocks[name])))
		}
		signs := map[string]bool{}
		for _, round := range profile.Rounds {
			for _, sign := range round.Throttled {
				signs[sign] = true
			}
		}
		if len(signs) > 0 {
			flags = append(flags, fmt.Sprintf("THROTTLED: %s, in %d of %s: %s.", profile.Name, profile.ThrottledRounds,
				counted(int64(len(profile.Rounds)), "round"), strings.Join(slices.Sorted(maps.Keys(signs)), "; ")))
		}
	}
	if len(flags) > 0 {
		p.blank()
	}
	for _, flag := range flags {
		p.paragraph("%s", flag)
	}
}

func writeRounds(p *page, profiles []*sweepstats.Profile) {
	rows := [][]string{{"profile", "round", "misses", "p50", "p99", "watts", "C", ""}}
	for _, profile := range profiles {
		for _, r := range profile.Rounds {
			cell := func(figure sweepstats.Figure, decimals int) string {
				if value, ok := r.Figures[figure]; ok {
					return fmt.Sprintf("%.*f", decimals, value)
				}
				return notMeasured
			}
			rows = append(rows, []string{
				profile.Name, fmt.Sprint(r.Number), termtext.Count(r.Misses), cell(sweepstats.P50, 1), cell(sweepstats.P99, 1),
				cell(sweepstats.Power, 2), cell(sweepstats.Temperature, 0), either(len(r.Throttled) > 0, "throttled", ""),
			})
		}
	}
	p.blank()
	p.table("", rows)
}

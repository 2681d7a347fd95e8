package wording

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"jetlag/internal/analysis"
	"jetlag/internal/analysis/sweepstats"
	"jetlag/internal/record"
	"jetlag/internal/report/block"
	"jetlag/internal/sys/termtext"
)

// Sweep is the whole report of a sweep: its answer, and then each profile's figures. With detail, it adds each round.
func Sweep(n termtext.Notation, s *sweepstats.Summary, detail bool) []block.Block {
	l := list(SweepAnswer(n, s))
	l.add(sweepStepInText(s)...)
	l.addApart(SweepSetup(n, s)...)
	l.add(SweepProfiles(n, s)...)
	if detail {
		l.addApart(SweepRounds(n, s)...)
	}
	return l
}

// hasPlan reports whether the sweep's manifest, which tells what each round was, has survived.
func hasPlan(s *sweepstats.Summary) bool { return s.Manifest.Kind() == record.SweepRun }

// SweepAnswer names the pick. It has one headline, which follows the [Warnings].
func SweepAnswer(n termtext.Notation, s *sweepstats.Summary) []block.Block {
	l := list(Warnings(s.Integrity))
	if !hasPlan(s) {
		l.headline("The file is a sweep's, but its manifest is damaged, so nothing tells which profile each round had.")
		return l
	}
	kind := "profile"
	if s.Search != nil {
		kind = "setting"
	}
	goal := fmt.Sprintf("the %s with at most %g%% of frames missed", budgetName(n, s.Manifest), s.MaxMiss)
	switch {
	case s.Verdict == analysis.Fail && len(s.Doubts) > 0:
		l.headline("No %s holds %s. Also, %s.", kind, goal, s.Doubts[0].Text)
	case s.Verdict == analysis.Fail:
		l.headline("No %s holds %s.", kind, goal)
	case len(s.Doubts) > 0:
		l.headline("No %s was shown to hold %s: %s.", kind, goal, s.Doubts[0].Text)
	case s.Pick == nil:
		l.headline("No %s was shown to hold %s.", kind, goal)
	default:
		l.headline("%sThe cheapest %s that holds %s is %s.", markIf(needsNoChange(s),
			"Nothing need change: the board holds as it is, and no saving was shown. "), kind, goal, s.Pick.Name)
		l.add(worthOfPick(n, s)...)
	}
	if len(s.Doubts) == 0 || s.Verdict == analysis.Fail {
		l.add(shortfall(n, s)...)
		l.add(boundOf(s)...)
	}
	if s.Pick != nil && len(s.Doubts) == 0 {
		l.add(groundsOfPick(s)...)
	}
	l.add(laterDoubts(s.Doubts)...)
	for _, caveat := range s.Caveats {
		l.paragraph("Note: %s.", caveat)
	}
	return l
}

func groundsOfPick(s *sweepstats.Summary) []block.Block {
	var l list
	if s.Pick.By == "clocks" {
		hasPower := func(p *sweepstats.Profile) bool { return p.Figures[sweepstats.Power].Value > 0 }
		lack := "No power was measured"
		if slices.ContainsFunc(s.Profiles, hasPower) {
			lack = "Some profiles have no power reading"
		}
		l.paragraph("%s, so cheapest means the lowest GPU clock, and then the lowest memory clock.", lack)
	}
	if len(s.Pick.TiedWith) > 0 {
		l.paragraph("There is no detectable difference in power to %s.", strings.Join(s.Pick.TiedWith, ", "))
	}
	return l
}

// SweepSetup is like [RunSetup]. It is empty if the manifest is lost.
func SweepSetup(n termtext.Notation, s *sweepstats.Summary) []block.Block {
	if !hasPlan(s) {
		return nil
	}
	plan := s.Manifest.Sweep
	l := list(manifest(n, s.Manifest))
	settles := "each settles for " + n.ExactSpan(plan.SettleUS) + " first"
	if s.Search != nil {
		l.field("rounds", "%d, of a search that tried %d of %s; %s",
			s.Rounds, s.Search.Tried, counted(int64(s.Search.Settings), "setting"), settles)
	} else {
		l.field("rounds", "%d of %d, shuffled; %s", s.Rounds, max(len(plan.Order), s.Rounds), settles)
	}
	l.field("figures", "percentiles are of end_to_end, and sync is the median wait for the GPU; %s",
		n.Sprintf("{+-} is a 95%% interval from the spread of the rounds"))
	return l
}

// IsPick reports whether the sweep recommends the profile.
func IsPick(s *sweepstats.Summary, p *sweepstats.Profile) bool {
	return s.Pick != nil && s.Pick.Name == p.Name
}

type profileColumn = column[*sweepstats.Profile]

// SweepProfiles gives tables of the profiles' times, costs and misses, and then what the tables cannot show.
func SweepProfiles(n termtext.Notation, s *sweepstats.Summary) []block.Block {
	isLeftOut := func(p *sweepstats.Profile) bool { return len(p.Rounds) == 0 || wasOnlyScreened(p) }
	measured := slices.DeleteFunc(slices.Clone(s.Profiles), isLeftOut)
	unit := sweepUnit(s)
	in := " " + n.Symbol(unit)
	times := []profileColumn{
		estimateColumn(n, "sync"+in, sweepstats.Sync, unit.Number),
		estimateColumn(n, "p50"+in, sweepstats.P50, unit.Number),
		estimateColumn(n, "p99"+in, sweepstats.P99, unit.Number),
		estimateColumn(n, "p99.9"+in, sweepstats.P999, unit.Number),
	}
	costs := []profileColumn{
		achievedColumn("gpu"),
		achievedColumn("emc"),
		estimateColumn(n, "watts", sweepstats.Power, withDecimals(2)),
		estimateColumn(n, "mJ/frame", sweepstats.Energy, withDecimals(2)),
		estimateColumn(n, "C", sweepstats.Temperature, withDecimals(0)),
	}
	// Beside the other times, this would not fit a terminal.
	syncCost := []profileColumn{
		estimateColumn(n, n.Sprintf("sync_cost {us}"), sweepstats.SyncCost, termtext.Microseconds.Number),
	}
	var l list
	for _, columns := range [][]profileColumn{times, syncCost, costs, missColumns(s, measured)} {
		l.addApart(profileTable(s, measured, columns)...)
	}
	if s.LatencyOf != "" {
		l.paragraph("The times and mJ/frame are those of %s, and the counts are of all pipelines.", s.LatencyOf)
	}
	for _, name := range sweptChains(measured) {
		l.addApart(block.Field{Label: "chain", Text: name + ", in milliseconds"})
		l.add(profileTable(s, measured, chainColumns(name))...)
	}
	var remarks list
	for _, p := range measured {
		remarks.add(profileRemarks(s, p)...)
	}
	l.addApart(remarks...)
	l.addApart(screenings(n, s)...)
	return l
}

// sweepUnit is that of a frame's times in all of a sweep's tables.
func sweepUnit(s *sweepstats.Summary) termtext.Unit {
	var typical, longest float64
	for _, p := range s.Profiles {
		typical = max(typical, p.Figures[sweepstats.P50].Value)
		longest = max(longest, p.Figures[sweepstats.P999].Value)
	}
	return termtext.TableUnit(typical, longest)
}

// A numberFormat writes a figure for a table.
type numberFormat func(float64) string

func withDecimals(decimals int) numberFormat {
	return func(value float64) string { return cellOf(value, true, decimals) }
}

func estimateColumn(n termtext.Notation, title string, figure sweepstats.Figure, format numberFormat) profileColumn {
	return profileColumn{title, func(p *sweepstats.Profile) string {
		e, measured := p.Figures[figure]
		value := format(e.Value)
		switch {
		case !measured:
			return notMeasured
		case e.Low == nil:
			return value
		case figure == sweepstats.Temperature:
			return n.Sprintf("%s {+-}%.0f", value, *e.High-e.Value)
		case *e.High > 2*e.Value:
			return value + " (wide)"
		}
		return n.Sprintf("%s {+-}%.0f%%", value, 100*(*e.High-e.Value)/max(e.Value, 1e-9))
	}}
}

func achievedColumn(name string) profileColumn {
	return profileColumn{name + " MHz", func(p *sweepstats.Profile) string {
		c := p.Clocks[name]
		if c.Achieved == nil {
			return notMeasured
		}
		return fmt.Sprintf("%.0f", c.Achieved.Mean) + markIf(c.Reached != nil && !*c.Reached, "!")
	}}
}

var verdictCells = map[analysis.Verdict]string{
	analysis.Pass:         "holds",
	analysis.Fail:         "fails",
	analysis.Inconclusive: "unclear",
}

func missColumns(s *sweepstats.Summary, measured []*sweepstats.Profile) []profileColumn {
	columns := []profileColumn{
		{"frames", func(p *sweepstats.Profile) string { return termtext.Count(p.Frames) }},
		{"misses", func(p *sweepstats.Profile) string { return termtext.Count(p.Misses) }},
	}
	if slices.ContainsFunc(measured, func(p *sweepstats.Profile) bool { return p.Missing > 0 }) {
		missing := func(p *sweepstats.Profile) string { return termtext.Count(p.Missing) }
		columns = append(columns, profileColumn{"missing", missing})
	}
	return append(columns, []profileColumn{
		{"in a row", func(p *sweepstats.Profile) string { return termtext.Count(p.LongestMissRun) }},
		{"miss rate", func(p *sweepstats.Profile) string {
			return fmt.Sprintf("%.3g-%.3g%%", p.Gate.Lower, p.Gate.Upper)
		}},
		{"budget", func(p *sweepstats.Profile) string {
			if IsPick(s, p) {
				return "PICK"
			}
			if p.Stage != "" && p.Stage != record.StageConfirm && p.Verdict == analysis.Inconclusive {
				return screeningOutcome(p) // A reference has too few frames to pass.
			}
			return verdictCells[p.Verdict]
		}},
	}...)
}

// sweptChains names the first few chains that have a budget, or else the first of those that were found.
func sweptChains(profiles []*sweepstats.Profile) []string {
	var judged, found []string
	for _, p := range profiles {
		for _, c := range p.Chains {
			if c.BudgetUS == 0 {
				found = append(found, c.Name)
			} else if !slices.Contains(judged, c.Name) {
				judged = append(judged, c.Name)
			}
		}
	}
	if len(judged) == 0 {
		return found[:min(len(found), 1)]
	}
	return judged[:min(len(judged), mostNamed)]
}

func chainColumns(name string) []profileColumn {
	of := func(title string, cell func(sweepstats.Chain) string) profileColumn {
		return profileColumn{title, func(p *sweepstats.Profile) string {
			i := slices.IndexFunc(p.Chains, func(c sweepstats.Chain) bool { return c.Name == name })
			if i < 0 {
				return notMeasured
			}
			return cell(p.Chains[i])
		}}
	}
	var columns []profileColumn
	for i, title := range []string{"p50", "p99", "max"} {
		cell := func(c sweepstats.Chain) string { return spread(c.Latency[record.EndToEnd.String()])[i] }
		columns = append(columns, of(title, cell))
	}
	return append(columns,
		of("messages", func(c sweepstats.Chain) string { return termtext.Count(c.Frames) }),
		of("misses", func(c sweepstats.Chain) string { return countIf(c.BudgetUS > 0, c.Misses) }),
		of("missing", func(c sweepstats.Chain) string { return termtext.Count(c.Missing) }),
		of("budget", func(c sweepstats.Chain) string { return cmp.Or(verdictCells[c.Verdict], notMeasured) }))
}

// profileTable leaves out the columns that no profile has, and is nothing if that leaves none.
func profileTable(s *sweepstats.Summary, profiles []*sweepstats.Profile, columns []profileColumn) []block.Block {
	t := block.Table{Head: []string{headOfNames(s)}}
	for _, p := range profiles {
		t.Rows = append(t.Rows, block.Row{Cells: []string{ShortName(s, p)}, Chosen: IsPick(s, p)})
	}
	for _, c := range columns {
		if !slices.ContainsFunc(profiles, func(p *sweepstats.Profile) bool { return c.cell(p) != notMeasured }) {
			continue
		}
		t.Head = append(t.Head, c.title)
		for i, p := range profiles {
			t.Rows[i].Cells = append(t.Rows[i].Cells, c.cell(p))
		}
	}
	if len(t.Head) == 1 {
		return nil
	}
	return list{t}
}

func profileRemarks(s *sweepstats.Summary, p *sweepstats.Profile) []block.Block {
	var l list
	// The table counts all of a program's series together, so it cannot show which one failed.
	if s.Manifest.Workload() == record.WatchRun && p.Verdict == analysis.Fail {
		l.paragraph("%s fails: %s.", p.Name, p.Gate.Reason)
	}
	for _, doubt := range p.Doubts {
		l.paragraph("%s cannot pass: %s.", p.Name, doubt.Text)
	}
	for _, name := range p.Unreached() {
		l.paragraph("! %s: %s.", p.Name, describeClock(name, p.Clocks[name]))
	}
	signs := map[string]bool{}
	for _, round := range p.Rounds {
		for _, sign := range round.Throttled {
			signs[sign] = true
		}
	}
	if len(signs) > 0 {
		l.paragraph("THROTTLED: %s, in %d of %s: %s.", p.Name, p.ThrottledRounds,
			counted(int64(len(p.Rounds)), "round"), strings.Join(slices.Sorted(maps.Keys(signs)), "; "))
	}
	return l
}

// SweepRounds is a table of the finished rounds, or nothing.
func SweepRounds(n termtext.Notation, s *sweepstats.Summary) []block.Block {
	unit := sweepUnit(s)
	in := " " + n.Symbol(unit)
	t := block.Table{Head: []string{headOfNames(s), "round", "misses", "p50" + in, "p99" + in, "watts", "C", ""}}
	for _, p := range s.Profiles {
		for _, r := range p.Rounds {
			cell := func(figure sweepstats.Figure, decimals int) string {
				value, measured := r.Figures[figure]
				return cellOf(value, measured, decimals)
			}
			time := func(figure sweepstats.Figure) string {
				us, measured := r.Figures[figure]
				return timeCell(unit, us, measured)
			}
			missing := markIf(r.Missing > 0, " and "+termtext.Count(r.Missing)+" missing")
			t.Add(ShortName(s, p), fmt.Sprint(r.Number), termtext.Count(r.Misses)+missing,
				time(sweepstats.P50), time(sweepstats.P99),
				cell(sweepstats.Power, 2), cell(sweepstats.Temperature, 0),
				strings.TrimSpace(r.Stage+markIf(len(r.Throttled) > 0, " throttled")))
		}
	}
	if len(t.Rows) == 0 {
		return nil
	}
	return list{t}
}

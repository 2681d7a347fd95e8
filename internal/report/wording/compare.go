package wording

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"jetlag/internal/analysis/compare"
	"jetlag/internal/record"
	"jetlag/internal/report/block"
	"jetlag/internal/sys/termtext"
)

// Comparison is the whole report of a comparison: the answers first, then the grounds for each.
func Comparison(n termtext.Notation, r *compare.Result) []block.Block {
	l := list(ComparisonAnswer(r))
	l.addApart(ComparedParts(r)...)
	l.addApart(block.Paragraph(IntervalCoverage(r)))
	for _, c := range r.Comparisons {
		l.add(block.Gap{})
		if r.Name != "" {
			l.field("figures", "of %s", r.Name)
		}
		l.add(ComparisonSides(n, r.Old, c)...)
		for _, p := range ComparedPercentiles(r) {
			l.addApart(shiftTable(n, c, p))
		}
		l.addApart(ComparedMeasures(c)...)
	}
	return l
}

// ComparisonAnswer gives each comparison's verdict, with its warnings. Of several verdicts, none is the headline.
func ComparisonAnswer(r *compare.Result) []block.Block {
	var l list
	if r.LacksPart {
		l.headline("INCONCLUSIVE: some of the runs have no frames of %s.", firstFew(r.Unmatched))
	}
	where := markIf(r.Name != "", "in "+r.Name+", ")
	for _, c := range r.Comparisons {
		oldName, newName := comparedNames(r, c)
		verdict := fmt.Sprintf("%s: %s against %s: %s%s.",
			strings.ToUpper(string(c.Change)), newName, oldName, where, c.Reason)
		if len(r.Comparisons) == 1 && !r.LacksPart {
			l.add(block.Headline(verdict))
		} else {
			l.add(block.Paragraph(verdict))
		}
		var details list
		whole := c.Stages[record.EndToEnd.String()]
		details.paragraph("%s%s.", percentileChanges(whole), missChange(r.Old, c.New))
		details.add(measureChanges(c)...)
		if r.Gate && c.Change == compare.Inconclusive {
			details.add(notRuledOut(r, whole)...)
		}
		for _, warning := range c.Warnings {
			details.warning("WARNING: %s.", warning)
		}
		l.add(block.Details(details))
	}
	if r.Turns != nil {
		l.add(turnsTaken(r)...)
	}
	return l
}

// percentileChanges quotes only the percentiles for which there were enough frames.
func percentileChanges(whole compare.Stage) string {
	var known, unknown []string
	for i, shift := range []compare.Shift{whole.P50, whole.P99, whole.P999} {
		name := [...]string{"p50", "p99", "p99.9"}[i]
		if shift.HasTooFewFrames() {
			unknown = append(unknown, name)
		} else {
			known = append(known, name+" "+relative(shift.Percent))
		}
	}
	if len(known) == 0 {
		return "There are too few frames to compare end_to_end"
	}
	return "end_to_end " + strings.Join(known, ", ") +
		markIf(len(unknown) > 0, " (too few frames for "+strings.Join(unknown, " and ")+")")
}

// missChange is empty unless both sides had a budget to miss.
func missChange(before, after compare.Side) string {
	return markIf(before.HasBudget() && after.HasBudget(),
		fmt.Sprintf("; misses from %.3g%% to %.3g%%", before.MissPercent, after.MissPercent))
}

// ComparedParts has, for each new side, a row for each chain and pipeline. It is nothing if the runs have only one.
func ComparedParts(r *compare.Result) []block.Block {
	if len(r.Each) == 0 {
		return nil
	}
	var l list
	for i, c := range r.Comparisons {
		t := block.Table{Head: []string{"end_to_end (ms)", "old p50", "new p50", "p50", "p99", "rate", ""}}
		for _, part := range r.Each {
			own := part.Comparisons[i]
			whole := own.Stages[record.EndToEnd.String()]
			verdict := string(own.Change)
			if part.NotJudged {
				verdict = "(" + verdict + ")"
			}
			t.Add(part.Name, milliseconds(whole.P50.Old, true), milliseconds(whole.P50.New, true),
				knownChange(whole.P50), knownChange(whole.P99), rateChange(own), verdict)
		}
		if len(r.Comparisons) > 1 {
			l.field("new", "%s", sideName(c.New))
		}
		l.add(t)
	}
	if slices.ContainsFunc(r.Each, func(part *compare.Result) bool { return part.NotJudged }) {
		l.paragraph("A verdict in brackets does not count, since that one has no budget.")
	}
	if len(r.OnlyOld) > 0 {
		l.paragraph("Only on the old side: %s.", firstFew(r.OnlyOld))
	}
	if len(r.OnlyNew) > 0 {
		l.paragraph("Only on the new side: %s.", firstFew(r.OnlyNew))
	}
	if len(r.Unmatched) > len(r.OnlyOld)+len(r.OnlyNew) && !r.LacksPart {
		l.paragraph("Not in every run: %s.", firstFew(r.Unmatched))
	}
	l.paragraph("Give --pipeline NAME for the stages of any one.")
	return l
}

// comparedNames returns what both sides are called in a verdict.
func comparedNames(r *compare.Result, c *compare.Comparison) (oldName, newName string) {
	if r.Turns != nil {
		return r.Turns.Old, r.Turns.New
	}
	return sideName(r.Old), sideName(c.New)
}

func sideName(s compare.Side) string {
	if len(s.Files) == 1 {
		return s.Files[0]
	}
	return counted(int64(len(s.Files)), "run")
}

// IntervalCoverage says what a comparison's intervals cover, and how to cover more.
func IntervalCoverage(r *compare.Result) string {
	isOneOfMany := len(r.Each) > 1 || len(r.Comparisons) > 1
	widened := markIf(isOneOfMany, " They are widened to hold for all the verdicts at once.")
	if r.Resampled == compare.Pairs {
		return "The intervals cover what varies from turn to turn, and allow for stopping early." + widened
	}
	if r.Resampled == compare.Blocks {
		return fmt.Sprintf("With one run a side, the intervals also allow for how identical runs differ: "+
			"a factor of %g at p50, and of %g in the tail.%s "+
			"To find a smaller change, run both in turns: jetlag compare -- OLD --vs NEW.",
			compare.MedianAllowance, float64(compare.TailAllowance), widened)
	}
	return "The intervals cover what varies from run to run, if old and new were recorded in turn." + widened
}

// ComparisonSides names both sides, and what differs between them.
func ComparisonSides(n termtext.Notation, old compare.Side, c *compare.Comparison) []block.Block {
	var l list
	l.field("old", "%s", describeSide(old))
	l.field("new", "%s", describeSide(c.New))
	if len(c.Differences) == 0 {
		l.field("differs", "nothing on record")
	}
	for _, d := range c.Differences {
		l.field("differs", "%s", n.Sprintf("%s: %s {->} %s", d.Key, alternatives(d.Old), alternatives(d.New)))
	}
	return l
}

func describeSide(s compare.Side) string {
	frames := counted(s.Frames, "frame")
	text := fmt.Sprintf("%s: %s with no budget", firstFew(s.Files), frames)
	if s.HasBudget() {
		text = fmt.Sprintf("%s: %s of %s missed (%.3g%%)",
			firstFew(s.Files), termtext.Count(s.Misses), frames, s.MissPercent)
	}
	return text + markIf(s.Missing > 0, ", and "+counted(s.Missing, "period")+" had no frame")
}

// alternatives lists the values that one setting has among a side's runs.
func alternatives(values []any) string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = fmt.Sprint(value)
		if value == nil || value == "" {
			texts[i] = "(none)"
		}
	}
	return strings.Join(texts, " | ")
}

// ComparedPercentile is one of the percentiles that a comparison judges.
type ComparedPercentile struct {
	Name   string
	Margin float64 // in percent
	Of     func(compare.Stage) compare.Shift
}

// ComparedPercentiles lists them in the order in which they are shown.
func ComparedPercentiles(r *compare.Result) []ComparedPercentile {
	return []ComparedPercentile{
		{Name: "p50", Margin: r.Median, Of: func(s compare.Stage) compare.Shift { return s.P50 }},
		{Name: "p99", Margin: r.Tail, Of: func(s compare.Stage) compare.Shift { return s.P99 }},
	}
}

func shiftTable(n termtext.Notation, c *compare.Comparison, p ComparedPercentile) block.ShiftTable {
	unit := ShiftUnit(c, p)
	t := block.ShiftTable{Head: []string{
		p.Name + " in " + n.Symbol(unit), "old", "new", "change", "95% interval",
		fmt.Sprintf("margin %.3g%%", p.Margin),
	}}
	for figure := range record.FigureCount {
		stage, measured := c.Stages[figure.String()]
		shift := p.Of(stage)
		// A stage that takes no time on either side, as alloc mostly does, is not worth a row.
		if measured && (figure == record.EndToEnd || shift.Old != 0 || shift.New != 0) {
			t.Rows = append(t.Rows, ShiftRow(unit, figure, shift))
		}
	}
	return t
}

// ShiftUnit is the unit of one percentile's table.
func ShiftUnit(c *compare.Comparison, p ComparedPercentile) termtext.Unit {
	whole := p.Of(c.Stages[record.EndToEnd.String()])
	return termtext.TableUnit(min(whole.Old, whole.New), max(whole.Old, whole.New))
}

// ShiftRow gives a figure's old and new time, the change, its interval and its verdict.
func ShiftRow(unit termtext.Unit, figure record.Figure, s compare.Shift) block.Row {
	interval := "too few frames"
	if s.Low != nil {
		interval = relative(s.Low) + " to " + relative(s.High)
	}
	return block.Row{
		Cells: []string{
			figure.String(), unit.Number(s.Old), unit.Number(s.New), relative(s.Percent), interval, string(s.Change),
		},
		Depth: Depth(figure),
	}
}

func knownChange(s compare.Shift) string {
	if s.HasTooFewFrames() {
		return notMeasured
	}
	return relative(s.Percent)
}

// relative gives a change in percent, or a large rise as a factor, which is shorter and easier to read.
func relative(percent *float64) string {
	switch {
	case percent == nil:
		return "?"
	case *percent >= 900:
		return fmt.Sprintf("x%.0f", 1+*percent/100)
	case math.Abs(*percent) >= 100:
		return fmt.Sprintf("%+.0f%%", *percent)
	case math.Abs(*percent) < 0.05:
		return "+0.0%"
	}
	return fmt.Sprintf("%+.1f%%", *percent)
}

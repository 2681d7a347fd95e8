package wording

import (
	"slices"

	"jetlag/internal/analysis/probestats"
	"jetlag/internal/record"
	"jetlag/internal/report/block"
	"jetlag/internal/sys/termtext"
)

// Probe is the whole report of a probe: its answers with their tables, and then the advice.
// Without detail it lists only the leading strategies.
func Probe(n termtext.Notation, s *probestats.Summary, detail bool) []block.Block {
	l := list(Warnings(s.Integrity))
	l.add(ProbeSetup(n, s)...)
	for _, section := range s.Sections {
		l.addApart(block.Numbered{
			Number: slices.Index(record.Sections, section.Name) + 1,
			Title:  section.Question,
			Body:   ProbeSection(n, section, detail),
		})
	}
	if len(s.Advice) > 0 {
		l.addApart(block.Line("Advice"))
	}
	for _, advice := range s.AdviceIn(n) {
		l.add(block.Bullet(advice))
	}
	return l
}

// ProbeAnswer names the best strategy, if there is one. It has one headline, which follows the [Warnings].
func ProbeAnswer(n termtext.Notation, s *probestats.Summary) []block.Block {
	l := list(Warnings(s.Integrity))
	for _, section := range s.Sections {
		if section.Name == record.SectionStrategy && s.Best != nil {
			l.headline("The best strategy here is %s.", s.Best.Name)
			l.add(block.Paragraph(section.AnswerIn(n)))
			return l
		}
	}
	l.headline("What launching, copying and synchronizing cost here.")
	return l
}

// ProbeSetup is like [RunSetup].
func ProbeSetup(n termtext.Notation, s *probestats.Summary) []block.Block {
	l := list(manifest(n, s.Manifest))
	l.add(conditions(s.Conditions)...)
	l.field("samples", "%s, of %s planned; %s checked against the CPU, %s wrong",
		termtext.Count(s.Samples), counted(int64(s.Manifest.Probe.Rounds), "round"),
		counted(s.Checked, "frame"), termtext.Count(s.Wrong))
	l.field("figures", "times are medians, unless a column says otherwise")
	return l
}

// ProbeSection answers one question, with a table of its cases.
func ProbeSection(n termtext.Notation, section *probestats.Section, detail bool) []block.Block {
	var l list
	if answer := section.AnswerIn(n); answer != "" {
		l.add(block.Paragraph(answer))
	}
	for _, c := range section.Cases {
		if c.Wrong > 0 {
			l.paragraph("%s gave %s.", c.Name, counted(c.Wrong, "wrong result"))
		}
	}
	l.add(caseTable(n, section, detail)...)
	l.add(skippedCases(section.Skipped)...)
	return l
}

func caseTable(n termtext.Notation, section *probestats.Section, detail bool) []block.Block {
	const leaders = 10
	ranksStrategies := section.Name == record.SectionStrategy
	spreadOf := record.Work
	if section.Name == record.SectionSteady {
		spreadOf = record.Running
	}
	unit := sectionUnit(section)
	columns := probeColumns(unit)[section.Name]
	corner := unit.String()
	if ranksStrategies {
		corner = "memory, submit, wait, sched (" + n.Symbol(unit) + ")"
	}
	t := block.Table{
		Head:     []string{corner},
		SpreadOf: spreadOf.String(),
	}
	for _, column := range columns {
		t.Head = append(t.Head, column.title)
	}
	hidden := 0
	for i, c := range section.Cases {
		switch {
		case c.Role == record.RoleBehind: // It shows as its copy's "blocked".
		case ranksStrategies && i >= leaders && !detail && !c.Best:
			hidden++
		default:
			t.Rows = append(t.Rows, caseRow(c, columns, spreadOf))
		}
	}
	var l list
	if len(t.Rows) > 0 {
		l.addApart(t)
	}
	if hidden > 0 {
		l.line("and %d more, which jetlag report shows", hidden)
	}
	return l
}

func caseRow(c *probestats.Case, columns []caseColumn, spreadOf record.Figure) block.Row {
	row := block.Row{
		Cells:  []string{c.Name},
		Chosen: c.Best,
		Spread: &block.Spread{P50: c.P50(spreadOf), P99: c.P99(spreadOf)},
	}
	for _, column := range columns {
		row.Cells = append(row.Cells, column.cell(c))
	}
	return row
}

// skippedCases gives each reason once.
func skippedCases(skipped []record.Skipped) []block.Block {
	var reasons []string
	byReason := map[string][]string{}
	for _, s := range skipped {
		if byReason[s.Reason] == nil {
			reasons = append(reasons, s.Reason)
		}
		byReason[s.Reason] = append(byReason[s.Reason], s.Name)
	}
	var l list
	for _, reason := range reasons {
		names := byReason[reason]
		switch {
		case len(names) > 1:
			l.paragraph("Skipped %s: %s.", counted(int64(len(names)), "case"), reason)
		case names[0] != "":
			l.paragraph("Skipped %s: %s.", names[0], reason)
		default:
			l.paragraph("Skipped: %s.", reason)
		}
	}
	return l
}

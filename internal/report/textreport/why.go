package textreport

import (
	"fmt"
	"io"
	"strings"

	"jetlag/internal/analysis"
	"jetlag/internal/analysis/causes"
	"jetlag/internal/sys/termtext"
)

// writeCauses gives the top causes in a line.
func writeCauses(p *page, all []causes.Cause) {
	const most = 3
	var top []string
	for _, c := range all[:min(len(all), most)] {
		top = append(top, termtext.Count(c.Misses)+" "+c.Cause)
	}
	if len(all) > most {
		top = append(top, "and others")
	}
	if len(top) > 0 {
		p.paragraph("Causes: %s. jetlag why has the evidence.", strings.Join(top, ", "))
	}
}

// Why writes a run's causes by count, and then its worst incidents stage by stage.
func Why(w io.Writer, s *analysis.Summary) error {
	var p page
	writeVerdict(&p, s)
	d := s.Diagnosis
	for _, c := range d.Causes {
		p.blank()
		p.line("%s: %s in %s", c.Cause, counted(c.Misses, "miss"), counted(c.Incidents, "incident"))
		item(&p, "evidence", "In the worst, %s.", c.Evidence)
		if c.InGood != nil {
			item(&p, "", "That sign is in %g%% of the good frames that were sampled.", *c.InGood)
		}
		item(&p, "remedy", "%s", c.Remedy)
	}
	if len(d.RuledOut)+len(d.Unseen) > 0 {
		p.blank()
	}
	if len(d.RuledOut) > 0 {
		p.field("ruled out", "%s", strings.Join(d.RuledOut, ", "))
	}
	writeUnseen(&p, d.Unseen)
	for i, incident := range d.Incidents {
		writeIncident(&p, i+1, incident)
	}
	return p.writeTo(w)
}

func item(p *page, name, format string, args ...any) {
	p.wrap(fmt.Sprintf("  %-9s ", name), strings.Repeat(" ", 12), fmt.Sprintf(format, args...))
}

// writeUnseen puts the causes that share a reason together.
func writeUnseen(p *page, unseen []causes.Unseen) {
	byReason := map[string][]string{}
	for _, u := range unseen {
		byReason[u.Reason] = append(byReason[u.Reason], u.Cause)
	}
	for _, u := range unseen {
		if names := byReason[u.Reason]; names[0] == u.Cause {
			p.field("not seen", "%s: %s", strings.Join(names, ", "), u.Reason)
		}
	}
}

func writeIncident(p *page, number int, i causes.Incident) {
	where := ""
	if i.Pipeline != "" {
		where = " of " + i.Pipeline
	}
	p.blank()
	p.paragraph("%d. Frame %s%s, at %.3f s, took %s and cost %s: %s.", number, termtext.Count(i.Frame), where, i.Due, termtext.Span(i.LatencyUS),
		counted(i.Misses, "miss"), i.Cause)
	if i.PeakUS > i.LatencyUS {
		p.wrap("   ", "   ", "Its backlog grew to "+termtext.Span(i.PeakUS)+".")
	}
	p.wrap("   ", "   ", strings.ToUpper(i.Evidence[:1])+i.Evidence[1:]+".")
	rows := [][]string{{"microseconds", "it took", "normal", ""}}
	for _, stage := range i.Stages {
		rows = append(rows, []string{stage.Name, fmt.Sprintf("%.1f", stage.US), fmt.Sprintf("%.1f", stage.NormalUS), either(stage.Name == i.Grew, "<--", "")})
	}
	p.table("   ", rows)
}

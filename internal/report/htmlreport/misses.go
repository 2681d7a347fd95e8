package htmlreport

import (
	"fmt"
	"slices"
	"strings"

	"jetlag/internal/analysis"
	"jetlag/internal/analysis/causes"
	"jetlag/internal/record"
	"jetlag/internal/report/textreport"
	"jetlag/internal/sys/termtext"
)

func causesSection(s *analysis.Summary) section {
	if len(s.Causes) == 0 {
		return section{}
	}
	t := &table{Head: []string{"cause", "misses", "incidents", "evidence in good frames"}, BarHead: "share of misses"}
	for _, c := range s.Causes {
		inGood := "-"
		if c.InGood != nil {
			inGood = fmt.Sprintf("%.3g%%", *c.InGood)
		}
		t.Rows = append(t.Rows, row{
			Cells: []string{c.Cause, termtext.Count(c.Misses), termtext.Count(c.Incidents), inGood},
			Bars:  []bar{newBar("miss", 0, float64(c.Misses), float64(s.Misses))},
			Note:  inTheWorst(c) + " " + c.Remedy,
		})
	}
	var limits []textreport.Block
	if len(s.Diagnosis.RuledOut) > 0 {
		limits = append(limits, textreport.Block{Label: "ruled out", Text: strings.Join(s.Diagnosis.RuledOut, ", ")})
	}
	limits = append(limits, textreport.Unseen(s.Diagnosis.Unseen)...)
	return section{Title: "Why frames missed", Parts: append([]part{{Table: t}}, partsOf(limits)...)}
}

func inTheWorst(c causes.Cause) string { return "In the worst, " + c.Evidence + "." }

func incidentsSection(s *analysis.Summary) section {
	if len(s.Diagnosis.Incidents) == 0 {
		return section{}
	}
	t := &table{Head: []string{"frame", "due (s)", "end_to_end", "misses", "cause"}}
	const most = 10
	for _, i := range s.Diagnosis.Incidents[:min(len(s.Diagnosis.Incidents), most)] {
		note := i.Evidence
		for _, stage := range i.Stages {
			if stage.Name == i.Grew {
				note = fmt.Sprintf("%s took %s, against %s in a normal frame · %s", stage.Name, roughly(stage.US), roughly(stage.NormalUS), note)
			}
		}
		t.Rows = append(t.Rows, row{
			Cells: []string{fmt.Sprint(i.Frame), fmt.Sprintf("%.3f", i.Due), roughly(i.PeakUS), termtext.Count(i.Misses), i.Cause},
			Frame: &framePlace{termtext.Printable(i.Pipeline), i.Due}, Note: inPipeline(s, i.Pipeline, note),
		})
	}
	return section{Title: "The worst incidents", Note: "An incident is a frame that missed, with the backlog behind it.", Parts: []part{{Table: t}}}
}

func worstSection(s *analysis.Summary) section {
	if len(s.Worst) == 0 {
		return section{}
	}
	t := &table{Head: []string{"frame", "due (s)", "end_to_end"}}
	whole := record.EndToEnd.String()
	for _, f := range s.Worst {
		r := row{
			Cells: []string{fmt.Sprint(f.Frame), fmt.Sprintf("%.3f", f.Due), roughly(f.Latency[whole])},
			Frame: &framePlace{termtext.Printable(f.Series), f.Due},
		}
		_, split := f.Latency[record.Wait.String()]
		var at float64
		var words []string
		for _, stage := range record.Stages {
			if us, ok := f.Latency[stage.String()]; ok && (stage != record.Work || !split) {
				r.Bars = append(r.Bars, newBar(stage.String(), at, at+us, s.Worst[0].Latency[whole]))
				at = at + us
				words = append(words, stage.String()+" "+roughly(us))
				if !slices.Contains(t.Keys, stage.String()) {
					t.Keys = append(t.Keys, stage.String())
				}
			}
		}
		if f.Events > 0 {
			words = append(words, termtext.Count(f.Events)+" events")
		}
		r.Note = inPipeline(s, f.Series, strings.Join(append(words, f.Labels...), " · "))
		t.Rows = append(t.Rows, r)
	}
	return section{Title: "The slowest frames", Note: "Of a backlog, only the slowest frame is listed.", Parts: []part{{Table: t}}}
}

// inPipeline names the pipeline, if there are several.
func inPipeline(s *analysis.Summary, pipeline, text string) string {
	if s.Watched == nil || len(s.Series) < 2 {
		return text
	}
	return "In " + pipeline + ": " + text
}

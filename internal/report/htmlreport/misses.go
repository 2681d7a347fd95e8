package htmlreport

import (
	"fmt"
	"slices"
	"strings"

	"jetlag/internal/analysis"
	"jetlag/internal/record"
	"jetlag/internal/report/wording"
	"jetlag/internal/sys/termtext"
)

func causesSection(s *analysis.Summary) section {
	if len(s.Causes) == 0 {
		return section{}
	}
	t := &table{Head: []string{"cause", "misses", "incidents", "seen in good frames"}, BarHead: "share of misses"}
	misses, missing := wording.CostOfAll(s)
	all := misses + missing
	for _, c := range s.Causes {
		inGood := "-"
		switch {
		case c.InGood == nil:
		case *c.InGood == 0:
			inGood = "never"
		default:
			inGood = fmt.Sprintf("%.3g%%", *c.InGood)
		}
		t.Rows = append(t.Rows, row{
			Cells: []string{c.Cause, costCell(c.Misses, c.Missing), termtext.Count(c.Incidents), inGood},
			Bars:  []bar{newBar("miss", 0, float64(c.Total()), float64(all))},
			Note:  wording.Evidence(c) + " " + c.Remedy,
		})
	}
	parts := append([]part{{Table: t}}, partsOf(wording.OtherCauses(s.Diagnosis))...)
	return section{Title: "Why frames missed", Parts: parts}
}

// costCell gives a bare count of misses, which the column's head explains, unless frames are missing too.
func costCell(misses, missing int64) string {
	if missing == 0 {
		return termtext.Count(misses)
	}
	return wording.Cost(misses, missing)
}

func incidentsSection(s *analysis.Summary) section {
	if len(s.Diagnosis.Incidents) == 0 {
		return section{}
	}
	t := &table{Head: []string{"frame", "due (s)", "end_to_end", "misses", "cause"}}
	const most = 10
	for _, i := range s.Diagnosis.Incidents[:min(len(s.Diagnosis.Incidents), most)] {
		note := i.Evidence
		for _, stage := range i.Stages {
			if stage.Name == i.Grew && !i.Idle {
				note = fmt.Sprintf("%s took %s, against %s in a normal frame · %s",
					stage.Name, notation.Span(stage.US), notation.Span(stage.NormalUS), note)
			}
		}
		own := notation.Span(i.LatencyUS)
		if i.PeakUS > i.LatencyUS {
			note = "its backlog grew to " + notation.Span(i.PeakUS) + " · " + note
		}
		if i.Idle {
			own = "gap of " + own
		}
		t.Rows = append(t.Rows, row{
			Cells: []string{
				fmt.Sprint(i.Frame), fmt.Sprintf("%.3f", i.Due), own,
				costCell(i.Misses, i.Missing), i.Cause,
			},
			Frame: placeOf(i.Series, i.Due),
			Note:  wording.Dated(i.Time, inSeries(s, i.Series, note)),
		})
	}
	return section{
		Title: "The worst incidents",
		Note:  "An incident is a frame that missed, with the backlog behind it, or a gap with no frame.",
		Parts: []part{{Table: t}},
	}
}

func worstSection(s *analysis.Summary) section {
	if len(s.Worst) == 0 {
		return section{}
	}
	t := &table{Head: []string{"frame", "due (s)", "end_to_end"}}
	whole := record.EndToEnd.String()
	longest := s.Worst[0].Latency[whole]
	for _, f := range s.Worst {
		r := row{
			Cells: []string{fmt.Sprint(f.Frame), fmt.Sprintf("%.3f", f.Due), notation.Span(f.Latency[whole])},
			Frame: placeOf(f.Series, f.Due),
		}
		var at float64
		var words []string
		for _, stage := range stagesOf(f) {
			us := f.Latency[stage]
			r.Bars = append(r.Bars, newBar(stage, at, at+us, longest))
			at += us
			words = append(words, stage+" "+notation.Span(us))
			if !slices.Contains(t.Keys, stage) {
				t.Keys = append(t.Keys, stage)
			}
		}
		if us, timed := f.Latency[record.SyncCost.String()]; timed {
			words = append(words, record.SyncCost.String()+" "+notation.Span(us))
		}
		if f.BlockedOn != "" {
			words = append(words, "blocked on "+f.BlockedOn)
		}
		if f.Events > 0 {
			words = append(words, termtext.Count(f.Events)+" events")
		}
		r.Note = wording.Dated(f.Time, inSeries(s, f.Series, strings.Join(append(words, f.Labels...), " · ")))
		t.Rows = append(t.Rows, r)
	}
	return section{
		Title: "The slowest frames",
		Note:  "Of a backlog, only the slowest frame is listed.",
		Parts: []part{{Table: t}},
	}
}

// stagesOf names the stages that add up to a frame's end_to_end. Where work is split, its parts stand for it.
func stagesOf(f analysis.WorstFrame) []string {
	_, split := f.Latency[record.Wait.String()]
	var names []string
	for _, stage := range record.Stages {
		if _, measured := f.Latency[stage.String()]; measured && (stage != record.Work || !split) {
			names = append(names, stage.String())
		}
	}
	return names
}

// inSeries names the series, if there are several.
func inSeries(s *analysis.Summary, name, text string) string {
	if len(s.AllSeries()) < 2 {
		return text
	}
	return "In " + name + ": " + text
}

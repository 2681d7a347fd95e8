package wording

import (
	"fmt"
	"slices"
	"strings"

	"jetlag/internal/analysis"
	"jetlag/internal/analysis/causes"
	"jetlag/internal/report/block"
	"jetlag/internal/sys/termtext"
)

// Why gives a run's causes by count, and then its worst incidents stage by stage.
func Why(n termtext.Notation, s *analysis.Summary) []block.Block {
	l := list(RunAnswer(n, s))
	l.add(nextStep(s.Doubts)...)
	l.add(lumps(n, s)...)
	l.add(dateRemark(s)...)
	before := len(l)
	for _, c := range explainedChains(s) {
		l.addApart(chainWhy(n, c)...)
	}
	if len(l) > before && len(s.Diagnosis.Causes) > 0 {
		l.addApart(block.Line("The pipelines:"))
	}
	for _, c := range s.Diagnosis.Causes {
		l.addApart(cause(c)...)
	}
	l.addApart(OtherCauses(s.Diagnosis)...)
	for i, worst := range s.Diagnosis.Incidents {
		l.addApart(incident(n, i+1, worst))
	}
	return l
}

// explainedChains returns the main chains that have a miss or a missing message.
// Beside those of a budgets file, the ones that were found are left out.
func explainedChains(s *analysis.Summary) []*analysis.Chain {
	chains := s.MainChains()
	hasNamed := len(chains) > 0 && chains[0].Named
	return slices.DeleteFunc(chains, func(c *analysis.Chain) bool { return len(c.Causes) == 0 || hasNamed && !c.Named })
}

// topCauses names the commonest in a sentence.
func topCauses(all []causes.Cause) []block.Block {
	const most = 3
	var top []string
	for _, c := range all[:min(len(all), most)] {
		top = append(top, termtext.Count(c.Total())+" "+c.Cause)
	}
	if len(all) > most {
		top = append(top, "and others")
	}
	var l list
	if len(top) > 0 {
		l.paragraph("Causes: %s. jetlag why has the evidence.", strings.Join(top, ", "))
	}
	return l
}

func cause(c causes.Cause) []block.Block {
	var details list
	details.field("evidence", "%s", Evidence(c))
	if c.InGood != nil {
		details.field("", "%s", inGoodFrames(*c.InGood))
	}
	details.field("remedy", "%s", c.Remedy)

	var l list
	l.line("%s: %s in %s", c.Cause, Cost(c.Misses, c.Missing), counted(c.Incidents, "incident"))
	l.add(block.Details(details))
	return l
}

// inGoodFrames says how well the evidence tells misses from the good frames that were sampled.
func inGoodFrames(percent float64) string {
	if percent == 0 {
		return "This was never seen in good frames."
	}
	return fmt.Sprintf("This was also seen in %g%% of good frames.", percent)
}

// Cost counts misses and missing frames, and leaves out the kind of which there are none.
func Cost(misses, missing int64) string {
	switch {
	case missing == 0:
		return counted(misses, "miss")
	case misses == 0:
		return counted(missing, "missing frame")
	}
	return counted(misses, "miss") + " and " + counted(missing, "missing frame")
}

// Evidence says what was seen in a cause's worst incident.
func Evidence(c causes.Cause) string { return "In the worst case, " + c.Evidence + "." }

// sentence makes one of a clause that begins with jetlag's own words.
func sentence(clause string) string { return strings.ToUpper(clause[:1]) + clause[1:] + "." }

// OtherCauses names the causes that were ruled out, and then, by reason, those that could not be.
func OtherCauses(d causes.Diagnosis) []block.Block {
	var l list
	if len(d.RuledOut) > 0 {
		l.field("ruled out", "%s", strings.Join(d.RuledOut, ", "))
	}
	byReason := map[string][]string{}
	for _, u := range d.Unseen {
		byReason[u.Reason] = append(byReason[u.Reason], u.Cause)
	}
	for _, u := range d.Unseen {
		if names := byReason[u.Reason]; names[0] == u.Cause {
			l.field("unchecked", "%s: %s", strings.Join(names, ", "), u.Reason)
		}
	}
	return l
}

func incident(n termtext.Notation, number int, i causes.Incident) block.Numbered {
	frame := termtext.Count(i.Frame)
	if i.Series != "" {
		frame += " of " + i.Series
	}
	evidence := sentence(i.Evidence)
	cost := Cost(i.Misses, i.Missing)

	var body list
	if i.Idle {
		body.paragraph("%s", evidence)
		title := fmt.Sprintf("Before frame %s, from %s, a gap cost %s: %s.", frame, When(i.Time, i.Due), cost, i.Cause)
		return block.Numbered{Number: number, Title: title, Body: body}
	}
	title := fmt.Sprintf("Frame %s, at %s, took %s and cost %s: %s.",
		frame, When(i.Time, i.Due), n.Span(i.LatencyUS), cost, i.Cause)
	if i.QueuedUS > 0 {
		body.paragraph("It first waited %s for earlier frames, which the table leaves out.", n.Span(i.QueuedUS))
	}
	if i.PeakUS > i.LatencyUS {
		body.paragraph("Its backlog grew to %s.", n.Span(i.PeakUS))
	}
	body.paragraph("%s", evidence)
	body.add(growthTable(i))
	return block.Numbered{Number: number, Title: title, Body: body}
}

// growthTable has an incident's stages beside the normal ones.
func growthTable(i causes.Incident) block.Table {
	var longest float64
	for _, stage := range i.Stages {
		longest = max(longest, stage.US, stage.NormalUS)
	}
	unit := termtext.TableUnit(longest, longest)
	t := block.Table{Head: []string{unit.String(), "it took", "normal", ""}}
	empty := emptyCUDARows(func(stage string) bool {
		return slices.Contains(i.Stages, causes.Stage{Name: stage})
	})
	for _, stage := range i.Stages {
		if slices.Contains(empty, stage.Name) {
			continue
		}
		grew := stage.Name == i.Grew && (stage.Hop == "" || stage.Hop == i.Hop)
		t.Add(strings.TrimSpace(stage.Hop+" "+stage.Name), unit.Number(stage.US), unit.Number(stage.NormalUS),
			markIf(grew, "<-- grew most"))
	}
	return t
}

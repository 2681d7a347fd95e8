package wording

import (
	"fmt"
	"slices"
	"strings"

	"jetlag/internal/analysis"
	"jetlag/internal/analysis/causes"
	"jetlag/internal/record"
	"jetlag/internal/report/block"
	"jetlag/internal/sys/termtext"
)

// ChainSentence says how often a chain missed its budget or lost a message, and where. It is empty if it did neither.
func ChainSentence(n termtext.Notation, c *analysis.Chain) string {
	var sentences []string
	if c.Misses > 0 {
		sentences = append(sentences, fmt.Sprintf("%s missed %s in %s of %s%s.", c.Name, n.ExactSpan(c.BudgetUS),
			termtext.Count(c.Misses), termtext.Count(c.Frames),
			shares(c, func(of causes.Cause) int64 { return of.Misses })))
	}
	if c.Missing > 0 {
		whose := "In " + c.Name
		if c.Misses > 0 {
			whose = "Besides"
		}
		sentences = append(sentences, fmt.Sprintf("%s, %s of %s never arrived%s.", whose, termtext.Count(c.Missing),
			counted(c.Frames+c.Missing, "message"), shares(c, func(of causes.Cause) int64 { return of.Missing })))
	}
	return strings.Join(sentences, " ")
}

// shares divides a count among a chain's costliest causes, after a colon.
func shares(c *analysis.Chain, count func(causes.Cause) int64) string {
	const most = 3
	var parts []string
	var rest int64
	for _, cause := range c.Causes {
		switch {
		case count(cause) == 0:
		case len(parts) < most:
			parts = append(parts, termtext.Count(count(cause))+" "+HopCause(cause.Cause, cause.Detail))
		default:
			rest += count(cause)
		}
	}
	if rest > 0 {
		parts = append(parts, "and "+termtext.Count(rest)+" more")
	}
	return markIf(len(parts) > 0, ": "+strings.Join(parts, ", "))
}

// HopCause says where a chain's messages lost their time or were lost, in words that can follow their count.
func HopCause(cause string, d causes.Detail) string {
	switch cause {
	case causes.NeverSent:
		return "never sent"
	case causes.Lost:
		return "lost in " + d.Hop
	case causes.OverBudget:
		return "since a normal message takes too long, longest in " + d.Hop
	case causes.OwnBacklog:
		return "in " + d.Hop + "'s own backlog"
	}
	place := "in " + d.Hop
	switch d.Part {
	case causes.PartQueue:
		place += "'s queue"
	case causes.PartGPU:
		place += " waiting for the GPU"
	default:
		place += " on the host"
	}
	switch {
	case d.OtherSeries != "":
		return place + " behind " + d.OtherSeries
	case cause == causes.InQueue || cause == causes.Unexplained:
		return place
	}
	return place + " (" + cause + ")"
}

// chainsReport has a row for each of the main chains, if there are several, and the hops of the first few.
func chainsReport(n termtext.Notation, s *analysis.Summary, detail bool) []block.Block {
	const mostRows, mostFound = 12, 3
	var l list
	chains := s.MainChains()
	if len(chains) > 1 {
		t := overview{title: "chain"}
		for i, c := range chains {
			if c.Named || i < mostRows {
				t.add(c.Name, c.Summary, c.Rhythm, c.BudgetUS, c.Missing)
			}
		}
		l.addApart(t.table())
		if more := len(chains) - len(t.rows); more > 0 {
			l.paragraph("The JSON report lists %s.", counted(int64(more), "more chain"))
		}
	}
	for i, c := range chains {
		wanted := i < mostFound && !chains[0].Named || i < mostNamed && c.Named
		if !wanted || c.Frames+c.Missing == 0 {
			continue
		}
		l.addApart(ChainFacts(n, c)...)
		l.addApart(Hops(c)...)
		if detail && c.Slowest != nil {
			l.addApart(histogram(n, c.Histogram))
			l.addApart(journey(n, c.Slowest)...)
		}
	}
	return l
}

// ChainFacts describes a chain, without the times of its hops.
func ChainFacts(n termtext.Notation, c *analysis.Chain) []block.Block {
	var l list
	if c.Named {
		l.field("chain", "%s, from %s to %s", c.Name, c.From, c.To)
	} else {
		l.field("chain", "%s, which jetlag found; it has no budget", c.Name)
	}
	if rhythm := describeRhythm(n, c.Rhythm, false); rhythm != "" {
		l.field("rate", "%s", rhythm)
	}
	count := termtext.Count
	l.field("messages", "%s", joinKnown(
		count(c.Frames)+" arrived",
		markIf(c.BudgetUS > 0, count(c.Misses)+" of them after "+n.ExactSpan(c.BudgetUS)),
		count(c.Missing)+" missing",
		markIf(c.Superseded > 0, count(c.Superseded)+" passed over by a timer for a later one"),
		markIf(c.Unlinked > 0, count(c.Unlinked)+" not followed")))
	if c.Warmup != nil {
		l.field("start-up", "%s", describeWarmup(n, c.Warmup, "message"))
	}
	if age, ok := c.Latency[analysis.ChainAge]; ok {
		l.field("age", "by its header's stamp, a message was already %s old at the start (p99 %s); "+
			"end_to_end leaves that out", n.Span(age.P50), n.Span(age.P99))
	}
	var assumed []string
	for _, hop := range c.Hops {
		if hop.Assumed && !slices.Contains(assumed, hop.Name) {
			assumed = append(assumed, hop.Name)
		}
	}
	if len(assumed) > 0 {
		l.field("assumed", "in %s, the output comes from a timer or another thread, "+
			"which is taken to use the latest input", strings.Join(assumed, " and "))
	}
	if whole := c.Latency[record.EndToEnd.String()]; c.BudgetUS > 0 && whole.P50 > c.BudgetUS && len(c.Hops) > 0 {
		l.field("note", "the median message is over the budget, and its longest hop is %s", c.LongestHop().Name)
	}
	return l
}

// Hops is a table of a chain's times and of each hop's, or nothing.
func Hops(c *analysis.Chain) []block.Block {
	whole, ok := c.Latency[record.EndToEnd.String()]
	if !ok {
		return nil
	}
	counts := func(misses, missing int64) []string {
		return []string{countIf(c.BudgetUS > 0, misses), termtext.Count(missing)}
	}
	t := block.Table{Head: []string{"milliseconds", "queue", "host", "gpu", "p50", "p99", "max", "misses", "missing"}}
	t.Add(slices.Concat([]string{record.EndToEnd.String(), "", "", ""}, spread(whole), counts(c.Misses, c.Missing))...)
	for _, hop := range c.Hops {
		cells := []string{hop.Name}
		for _, part := range []string{analysis.HopQueue, analysis.HopHost, analysis.HopGPU} {
			cells = append(cells, milliseconds(hop.Latency[part].P50, hop.Latency[part].Max > 0))
		}
		cells = slices.Concat(cells, spread(hop.Latency[analysis.HopTotal]), counts(hop.Misses, hop.Lost))
		t.Rows = append(t.Rows, block.Row{Cells: cells, Depth: 1})
	}
	l := list{t}
	l.paragraph("queue, host and gpu are medians, and queue includes the transport.")
	return l
}

func journey(n termtext.Notation, j *analysis.Journey) []block.Block {
	var l list
	l.line("the slowest message, number %d at %.3f s: %s", j.Frame, j.Start, n.Span(j.EndToEndUS))
	if !j.Time.IsZero() {
		l.add(block.Details{block.Line("sent at " + termtext.TimeOfDay(j.Time))})
	}
	t := block.Table{Head: []string{"milliseconds", "queue", "host", "gpu"}}
	for _, leg := range j.Legs {
		t.Add(leg.Name, milliseconds(leg.QueueUS, true), milliseconds(leg.HostUS, true),
			milliseconds(leg.GPUUS, leg.GPUUS > 0))
	}
	l.add(block.Details{t})
	return l
}

// chainWhy gives a chain's causes by count, and then its worst incidents hop by hop.
func chainWhy(n termtext.Notation, c *analysis.Chain) []block.Block {
	var l list
	l.line("The chain %s:", c.Name)
	for _, cause := range c.Causes {
		title := Cost(cause.Misses, 0)
		if cause.Misses == 0 {
			title = counted(cause.Missing, "message")
		}
		var details list
		details.field("evidence", "%s", ChainEvidence(cause))
		details.field("remedy", "%s", cause.Remedy)
		l.addApart(block.Paragraph(title+" "+HopCause(cause.Cause, cause.Detail)), block.Details(details))
	}
	for i, worst := range c.Diagnosis.Incidents {
		l.addApart(hopIncident(n, i+1, worst))
	}
	return l
}

// ChainEvidence is like [Evidence]. Missing messages have no worst one.
func ChainEvidence(c causes.Cause) string {
	if c.Misses == 0 {
		return sentence(c.Evidence)
	}
	return Evidence(c)
}

func hopIncident(n termtext.Notation, number int, i causes.Incident) block.Numbered {
	title := fmt.Sprintf("Message %s, at %s, took %s and cost %s %s.", termtext.Count(i.Frame),
		When(i.Time, i.Due), n.Span(i.LatencyUS), Cost(i.Misses, 0), HopCause(i.Cause, i.Detail))
	var body list
	if i.PeakUS > i.LatencyUS {
		body.paragraph("The slowest of them took %s.", n.Span(i.PeakUS))
	}
	body.paragraph("%s", sentence(i.Evidence))
	body.add(growthTable(i))
	return block.Numbered{Number: number, Title: title, Body: body}
}

// chainRemedy is that of the top cause in the worst of the chains that have a budget, if there is one.
func chainRemedy(s *analysis.Summary) []Step {
	for _, c := range s.MainChains() {
		if c.BudgetUS > 0 && len(c.Causes) > 0 {
			top := c.Causes[0]
			because := fmt.Sprintf("%s: %s %s. %s",
				c.Name, counted(top.Total(), "message"), HopCause(top.Cause, top.Detail), sentence(top.Evidence))
			return []Step{{Text: top.Remedy, Because: because}}
		}
	}
	return nil
}

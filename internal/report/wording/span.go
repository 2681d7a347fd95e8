package wording

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"jetlag/internal/analysis"
	"jetlag/internal/analysis/span"
	"jetlag/internal/report/block"
	"jetlag/internal/sys/sensorname"
	"jetlag/internal/sys/termtext"
)

// This file words a span of a board, which may have several runs and gaps.

// MostRunsInFull is how many runs of a span get their whole report. The others get their headline.
const MostRunsInFull = 5

// mostListed is how many gaps, idle times and notes are shown. JSON has them all.
const mostListed = 100

// Span is the whole report: the answer, what happened, each run, and the sensors.
func Span(n termtext.Notation, s *span.Summary) []block.Block {
	l := spanAndRuns(n, s, func(r *analysis.Summary) []block.Block { return Run(n, r, true) })
	for _, own := range s.Agent {
		if table := Sensors(own.Conditions); table != nil {
			l.addApart(block.Paragraph("== The agent's readings, " + coveredBy(own)))
			l.add(table...)
		}
	}
	return l
}

// SpanWhy is like [Span], with the causes of each run.
func SpanWhy(n termtext.Notation, s *span.Summary) []block.Block {
	return spanAndRuns(n, s, func(r *analysis.Summary) []block.Block { return Why(n, r) })
}

func spanAndRuns(n termtext.Notation, s *span.Summary, inFull func(*analysis.Summary) []block.Block) list {
	l := list(SpanAnswer(n, s))
	l.addApart(SpanEvents(s)...)
	for i, r := range s.Runs {
		l.addApart(block.Paragraph("== " + RunTitle(r)))
		if i < MostRunsInFull {
			l.add(inFull(r.Summary)...)
		} else {
			l.paragraph("%s", RunHeadline(n, r.Summary))
		}
	}
	return l
}

// RunTitle tells a run from the others of its span.
func RunTitle(r *span.RunSummary) string {
	title := fmt.Sprintf("Run %.8s", r.ID)
	if m := r.Manifest; m != nil && m.Watch != nil && m.Watch.Unattended {
		title += ", of the programs with the preload"
	} else if m != nil {
		title += ", of " + m.Command
	}
	if r.Began.Time.IsZero() {
		return title + ", which began " + moment(r.Began)
	}
	return title
}

// RunHeadline returns that of [RunAnswer].
func RunHeadline(n termtext.Notation, s *analysis.Summary) string {
	for _, b := range RunAnswer(n, s) {
		if headline, is := b.(block.Headline); is {
			return string(headline)
		}
	}
	return ""
}

// SpanAnswer has one headline, which says the worst that happened, and what is not on record.
func SpanAnswer(n termtext.Notation, s *span.Summary) []block.Block {
	var l list
	l.headline("%s", strings.Join(slices.Concat([]string{spanSentence(n, s)}, lacks(s)), " "))
	if s.Verdict != "" {
		l.paragraph("%s: %s.", strings.ToUpper(string(s.Verdict)), s.Reason)
	}
	l.paragraph("This covers %s.", Covered(s))
	if s.IsUsual {
		l.paragraph("Without --since, it goes back an hour at most, and stays within one boot.")
	}
	if s.UncleanBoot > 0 {
		l.warning("Boot %d ended without warning: jetlag why --boot -1 tells of its last hour.", s.UncleanBoot)
	}
	return l
}

func spanSentence(n termtext.Notation, s *span.Summary) string {
	switch {
	case len(s.Runs) == 0 && s.Thinned:
		return "No frame of this span is on record."
	case len(s.Runs) == 0 && len(s.Agent) == 0:
		return "Nothing was recorded in this span."
	case len(s.Runs) == 0:
		return "No frame was recorded in this span: the agent read only the sensors."
	}
	worst := s.Runs[0]
	ofRuns := markIf(len(s.Runs) > 1, fmt.Sprintf(" of %d runs", len(s.Runs)))
	switch {
	case worst.Wrong > 0:
		return fmt.Sprintf("WRONG RESULTS: %s of run %.8s.", counted(worst.Wrong, "frame"), worst.ID)
	case worst.BadShare() > 0:
		subject := worst.WorstSubject()
		name := subject.Name
		if name == "" {
			name = "the built-in pipeline"
		}
		noun := "frame"
		if subject.IsChain() {
			noun = "message"
		}
		return fmt.Sprintf("The worst%s was %s, with %s in %s.", ofRuns, name,
			strings.ReplaceAll(Cost(subject.Misses, subject.Missing()), "frame", noun),
			counted(subject.Frames+subject.Missing(), noun))
	case len(worst.Doubts) > 0 && worst.Doubts[0].ID != span.DoubtThinned:
		return "INCONCLUSIVE: " + worst.Doubts[0].Text + "."
	case len(s.Runs) == 1 && s.Frames == 0 && !s.Thinned:
		return RunHeadline(n, worst.Summary)
	case !slices.ContainsFunc(s.Runs, func(r *span.RunSummary) bool { return r.Manifest.HasBudget() }):
		return fmt.Sprintf("The %s%s had no budget to miss.", counted(s.Frames, "frame"), ofRuns)
	}
	return fmt.Sprintf("No miss is on record in the %s%s.", counted(s.Frames, "frame"), ofRuns)
}

// lacks has a sentence for each way in which a span is not wholly on record.
func lacks(s *span.Summary) (sentences []string) {
	if s.Thinned {
		sentences = append(sentences, "Only a thinned part of the span is left.")
	}
	gaps := s.Gaps
	if last := len(gaps) - 1; last >= 0 && gaps[last].Until == nil {
		sentences = append(sentences, fmt.Sprintf("Boot %d ended without warning.", gaps[last].From.Boot))
		gaps = gaps[:last]
	}
	if len(gaps) > 0 && len(s.Runs)+len(s.Agent) > 0 {
		sentences = append(sentences, fmt.Sprintf("The record has %s.", counted(int64(len(gaps)), "gap")))
	}
	return sentences
}

// Covered says which time a span is of.
func Covered(s *span.Summary) string {
	switch {
	case s.From.Time.IsZero() || s.Until.Time.IsZero():
		return stretch(s.From, s.Until) + "; the board's date was never set"
	case s.From.Boot == s.Until.Boot && s.From.UpS >= 0:
		return fmt.Sprintf("%s, in boot %d", stretch(s.From, s.Until), s.From.Boot)
	}
	return stretch(s.From, s.Until)
}

func coveredBy(r *span.RunSummary) string {
	if r.Covers.From.IsZero() {
		return "from " + moment(span.Moment{Boot: r.Boot, UpS: r.Began.UpS + r.Covers.FromS})
	}
	return termtext.Stretch(r.Covers.From, r.Covers.Until)
}

func roughLength(d time.Duration) time.Duration {
	if d < time.Minute {
		return d.Round(10 * time.Millisecond)
	}
	return d.Round(time.Second)
}

func moment(m span.Moment) string {
	up := roughLength(time.Duration(m.UpS * 1e9).Abs())
	switch {
	case !m.Time.IsZero():
		return termtext.TimeOfDay(m.Time.Truncate(time.Second))
	case m.UpS < 0:
		return fmt.Sprintf("%v before boot %d", up, m.Boot)
	}
	return fmt.Sprintf("%v into boot %d", up, m.Boot)
}

func stretch(from, until span.Moment) string {
	if from.Time.IsZero() || until.Time.IsZero() {
		return moment(from) + " to " + moment(until)
	}
	return termtext.Stretch(from.Time, until.Time)
}

func describeGap(g span.Gap) string {
	if g.Until == nil {
		return fmt.Sprintf("from %s on: %s", moment(g.From), g.Reason)
	}
	when := stretch(g.From, *g.Until)
	if length, known := g.From.Until(*g.Until); known {
		when += fmt.Sprintf(" (%v)", roughLength(length))
	}
	return when + ": " + g.Reason
}

// SpanEvents lists the gaps, the times with no program, the notes, and how the board stood.
func SpanEvents(s *span.Summary) []block.Block {
	var l list
	addLatest := func(label string, texts []string) {
		if more := len(texts) - mostListed; more > 0 {
			l.field(label, "%s more came earlier; --json has them", termtext.Count(int64(more)))
			texts = texts[more:]
		}
		for _, text := range texts {
			l.field(label, "%s", text)
		}
	}
	addLatest("GAP", describeGaps(s.Gaps))
	if len(s.Runs) > 0 {
		addLatest("idle", describeGaps(s.Idle))
	}
	var notes []string
	for _, note := range s.Notes {
		notes = append(notes, moment(note.Moment)+": "+note.Text)
	}
	addLatest("note", notes)
	l.add(boardState(s.Agent)...)
	return l
}

func describeGaps(gaps []span.Gap) (texts []string) {
	for _, g := range gaps {
		texts = append(texts, describeGap(g))
	}
	return texts
}

// boardState gives the extremes of the agent's readings.
func boardState(runs []*span.RunSummary) []block.Block {
	var celsius, volts []float64
	var throttled []string
	for _, own := range runs {
		if hottest, known := own.Hottest(); known {
			celsius = append(celsius, hottest)
		}
		if supply, known := own.Telemetry[sensorname.SupplyVoltage]; known {
			volts = append(volts, supply.Min)
		}
		throttled = append(throttled, own.Throttled...)
	}
	var extremes []string
	if len(celsius) > 0 {
		extremes = append(extremes, fmt.Sprintf("up to %.1f C", slices.Max(celsius)))
	}
	if len(volts) > 0 {
		extremes = append(extremes, fmt.Sprintf("the supply down to %.2f V", slices.Min(volts)))
	}
	var l list
	if len(extremes) > 0 {
		l.field("sensors", "%s", strings.Join(extremes, ", "))
	}
	if len(throttled) > 0 {
		slices.Sort(throttled)
		l.field("THROTTLED", "%s", strings.Join(slices.Compact(throttled), "; "))
	}
	return l
}

// SpanCaveats returns what a table or a trace of the span's frames does not show.
func SpanCaveats(s *span.Summary) (caveats []string) {
	if len(s.Runs) == 0 {
		caveats = append(caveats, "no frame is on record for "+Covered(s))
	} else if s.IsUsual {
		caveats = append(caveats, "without --since, this covers "+Covered(s))
	}
	if s.Thinned {
		caveats = append(caveats, "only a thinned part of the span is left")
	}
	for _, g := range s.Gaps {
		caveats = append(caveats, "a gap, "+describeGap(g))
	}
	return caveats
}

// SpanChecks has the cases of all its runs, and one for the span if that is worse than they are.
func SpanChecks(n termtext.Notation, s *span.Summary) Checks {
	whole := Case{Group: runGroup, Verdict: s.Verdict, Reason: s.Reason}
	if s.Verdict == "" {
		whole = judgedCase(runGroup, "", new(analysis.Summary))
	}
	c := Checks{Verdict: whole.Verdict, Answer: slices.Concat(SpanAnswer(n, s), SpanEvents(s))}
	for _, r := range s.Runs {
		for _, own := range RunChecks(n, r.Summary).Cases {
			own.Name += markIf(len(s.Runs) > 1, fmt.Sprintf(" in run %.8s", r.ID))
			c.Cases = append(c.Cases, own)
		}
	}
	// A gap is a case of its own, even beside a run that fails, since some systems show nothing but the cases.
	if len(s.Gaps) > 0 {
		gaps := Case{Group: runGroup, Name: "the record", Verdict: analysis.Inconclusive, Details: describeGaps(s.Gaps)}
		gaps.Reason = "it has " + counted(int64(len(s.Gaps)), "gap")
		c.Cases = append(c.Cases, gaps)
	}
	c.finish(whole, "the whole span")
	return c
}

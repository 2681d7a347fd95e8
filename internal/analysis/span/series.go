package span

import (
	"maps"
	"slices"
	"time"

	"jetlag/internal/analysis"
	"jetlag/internal/record"
)

// A series is what a cutter knows of one.
type series struct {
	track
	descriptions descriptions[record.Series]
	examples     []record.Example // the latest that are within the span
	restarted    bool             // within the span
}

func (c *cutter) seriesOf(id int) *series {
	if c.series[id] == nil {
		c.series[id] = &series{track: track{window: c.window}}
	}
	return c.series[id]
}

func (c *cutter) describeSeries(d *record.Series) {
	s := c.seriesOf(d.ID)
	isOutside := func(e record.Example) bool { return !c.window.Has(fromUS(e.StartUS)) }
	if examples := slices.DeleteFunc(slices.Clone(d.Examples), isOutside); len(examples) > 0 {
		s.examples = examples
	}
	withoutExamples := *d
	withoutExamples.Examples = nil
	s.descriptions.take(&withoutExamples, c.now, c.window)
}

func (c *cutter) periodOf(s *series) time.Duration {
	if d := s.descriptions.after; d != nil {
		return fromUS(d.PeriodUS)
	}
	if c.manifest.Kind() == record.PlainRun {
		return fromUS(c.manifest.PeriodUS)
	}
	return 0
}

func (c *cutter) takeFrames(frames *record.Columns) {
	s := c.seriesOf(frames.Series)
	if !frames.Warmup {
		c.framesExpected += int64(frames.Len())
	}
	if s.passed {
		return
	}
	period := c.periodOf(s)
	leadIn := record.Window{From: c.window.From - Near, Until: c.window.From}
	inside := record.NewColumns(time.Duration(frames.UnitNS))
	before := record.NewColumns(time.Duration(frames.UnitNS))
	// Most batches are wholly within the span, and need no copy.
	isUncut := frames.Len() > 0 && s.seen && c.window.Has(s.last) && c.window.Has(frames.LastDue())
	for f := range frames.All() {
		isInside, missing := s.take(f, period)
		s.restarted = s.restarted || isInside && f.Has(record.Restarted)
		switch {
		case isUncut:
		case isInside:
			own := *f
			own.Missing = missing
			inside.Append(&own)
		case !f.Warmup && leadIn.Has(f.Due):
			before.Append(f)
		}
	}
	if isUncut {
		inside = frames
	}
	if before.Len()+inside.Len() > 0 && s.descriptions.unsent {
		s.descriptions.unsent = false
		c.send(record.Batch{Kind: record.KindSeries, Series: s.descriptions.after})
	}
	if before.Len() > 0 {
		view := c.view
		view.LeadIn = before
		c.send(record.Batch{Kind: kindLeadIn, View: &view})
	}
	if inside.Len() > 0 {
		c.send(record.Batch{Kind: record.KindFrames, Frames: inside})
	}
}

// kindLeadIn is that of a batch that has only a view. Readers skip the kinds that they do not know.
const kindLeadIn = "lead_in"

// finishSeries describes each series as it stood at the end of the span, whose end mark may be nil.
func (c *cutter) finishSeries(end *record.End) {
	if c.run.Kind == record.PlainRun {
		c.finishLoop(c.seriesOf(0), end)
		return
	}
	for _, id := range slices.Sorted(maps.Keys(c.series)) {
		s := c.series[id]
		hasFrames := s.kept > 0 || s.warmsUp
		switch {
		case s.descriptions.latest == nil:
			c.thinned = c.thinned || hasFrames // Its budget is not known.
		case hasFrames || !s.descriptions.isLate:
			c.send(record.Batch{Kind: record.KindSeries, Series: c.lastDescription(s)})
		}
	}
}

// finishLoop counts the frames of a plain run that were due within the span, and never ran.
func (c *cutter) finishLoop(s *series, end *record.End) {
	period := c.periodOf(s)
	if end != nil && !c.isWhole() {
		end.Unserved = min(end.Unserved, s.slotsAfterLast(period, c.run.Length))
		if s.passed || !c.endsNear() {
			end.Unserved = 0
		}
	}
	if s.seen && !s.passed && !c.endsNear() && !c.thinned && s.hasCeased(period, c.heardUntil()) {
		c.view.Doubts = append(c.view.Doubts, record.Doubt{
			ID:   analysis.DoubtCeased,
			Text: "the loop had not served all the frames that were due in this span",
			Next: "Give a later --until, to see how its stall ended.",
		})
	}
}

// An ending is what followed the last frame or message of a span.
type ending struct {
	ceased  bool
	missing int64
}

// endingOf is given what the run's own end says of the track, and whether it was there before the span.
func (c *cutter) endingOf(t *track, period time.Duration, recorded ending, isOld bool) ending {
	switch {
	case t.passed:
		return ending{missing: t.missingLast}
	case c.end != nil && c.isWhole():
		return recorded
	case c.endsNear():
		missing := t.slotsAfterLast(period, c.run.Length)
		return ending{
			ceased:  recorded.ceased && (missing > 0 || period == 0 && c.reachesEnd()),
			missing: min(recorded.missing, missing),
		}
	case recorded.ceased && period == 0 && c.reachesEnd():
		return ending{ceased: true} // The recorder knows the rhythm of frames that come back to back.
	case c.thinned, !t.seen && (t.warmsUp || !isOld), !t.hasCeased(period, c.heardUntil()):
		return ending{}
	}
	return ending{ceased: true, missing: t.slotsAfterLast(period, c.heardUntil())}
}

func (c *cutter) lastDescription(s *series) *record.Series {
	d := *s.descriptions.after
	if c.endsNear() {
		d = *s.descriptions.latest
	}
	period := fromUS(d.PeriodUS)
	e := c.endingOf(&s.track, period, ending{d.Ceased, d.MissingAtEnd}, s.descriptions.before != nil)
	d.Ceased = e.ceased
	d.MissingAtEnd = e.missing
	d.Hung = d.Hung && !s.passed
	d.Examples = s.examples
	if !c.isWhole() {
		d.Findings = nil // Their figures are sums over the whole run.
		d.Doubts = s.doubtsOfSpan(&d)
	}
	if known := s.descriptions.known; known != nil {
		d.Doubts = c.withoutLaterDoubts(d.Doubts, known.Doubts)
	}
	if entry := c.manifest.Budgets().For(d.Name, d.Owner); entry != nil && !entry.Optional {
		d.Doubts = slices.Concat(d.Doubts, c.lateStart(d.Name, &s.track, period))
	}
	isRestart := func(doubt record.Doubt) bool { return doubt.ID == record.DoubtRestarted }
	if s.restarted && !slices.ContainsFunc(d.Doubts, isRestart) {
		d.Doubts = slices.Concat(d.Doubts, []record.Doubt{{
			ID:   record.DoubtRestarted,
			Text: d.Name + " went on in a new process",
			Next: "Find out from its launcher's log why it was restarted.",
		}})
	}
	return &d
}

// doubtsOfSpan leaves out of a description's doubts, which count from the run's start, those of another time.
func (s *series) doubtsOfSpan(d *record.Series) []record.Doubt {
	var old []record.Doubt
	if before := s.descriptions.before; before != nil {
		old = before.Doubts
	}
	return slices.DeleteFunc(slices.Clone(d.Doubts), func(doubt record.Doubt) bool {
		switch doubt.ID {
		case record.DoubtRestarted:
			return true // Its frames tell of that.
		case record.DoubtCrashed:
			wentOn := s.passed && d.MissingAtEnd == 0 || slices.Contains(old, doubt) && s.kept > 0
			return wentOn && !s.restarted
		case record.DoubtUnknownEnd, record.DoubtHandedOn, record.DoubtAwaitsReply, record.DoubtStoodStill,
			record.DoubtUsedElsewhere:
			return slices.Contains(old, doubt) // Its text has the count, which has not risen.
		}
		return false
	})
}

package span

import (
	"fmt"
	"slices"
	"time"

	"jetlag/internal/record"
	"jetlag/internal/sys/termtext"
)

// The ids of the doubts that only a span has.
const (
	DoubtEmpty     = "empty-span"
	DoubtThinned   = "thinned"
	DoubtLateStart = "late-start"
)

// Cut passes on the batches of a run as if it had been recorded only within a window. A frame belongs to the window
// if it was due in it. Frames keep their numbers and their times.
func (r *Run) Cut(w record.Window, add func(*record.Batch)) error {
	_, err := r.cut(w, add)
	return err
}

func (r *Run) cut(w record.Window, add func(*record.Batch)) (*cutter, error) {
	if r.Kind.Compares() {
		return nil, ErrNoTimeline
	}
	c := &cutter{
		run:    r,
		window: w,
		add:    add,
		view:   record.View{Recording: r.Recording, Date: r.Date, Window: new(w.Within(r.Extent()))},
		series: map[int]*series{},
		chains: map[int]*chain{},
	}
	if err := r.Read(w, c.take); err != nil {
		return nil, err
	}
	c.finish()
	return c, nil
}

// A cutter takes the batches of one run, in order.
type cutter struct {
	run    *Run
	window record.Window
	add    func(*record.Batch)
	view   record.View
	sent   uint64

	clock
	pulse   pulse
	nextSeq uint64
	inGap   bool // Batches are missing since the latest tally.
	thinned bool // Some of those may have been of the span.
	// framesExpected is what the next standing counts, unless frames are missing.
	framesExpected int64

	manifest *record.Manifest
	end      *record.End
	// These are the last counts before the span, the first after it, and the first that has all its frames.
	before, after, settled counts

	series map[int]*series // by ID
	chains map[int]*chain  // likewise
}

// counts are what a run had counted by a time.
type counts struct {
	at time.Duration
	record.Tally
	standing record.Standing
}

func (c *cutter) take(b *record.Batch) {
	if b.Seq > c.nextSeq {
		c.inGap = true
		c.pulse.lose()
	}
	c.nextSeq = b.Seq + 1
	earlier := c.now
	if c.clock.take(b) {
		c.takeCounts(b, earlier)
	}
	if b.Manifest != nil {
		c.manifest = new(*b.Manifest)
		c.thinned = c.thinned || c.manifest.Excerpt != nil
		c.manifest.Excerpt = nil // Its count of batches is not that of the span.
		c.send(record.Batch{Kind: record.KindManifest, Manifest: c.manifest})
	}
	if b.End != nil {
		c.end = b.End
	}
	if b.Note != nil && c.window.Has(fromUS(float64(b.Note.AtUS))) {
		c.send(record.Batch{Kind: record.KindNote, Note: b.Note})
	}
	if d := b.Series; d != nil && d.ID >= 1 && d.ID <= record.MaxSeries {
		c.describeSeries(d)
	}
	if d := b.Chain; d != nil && d.ID >= 1 && d.ID <= record.MaxChains {
		c.chainOf(d.ID).descriptions.take(d, c.now, c.window)
	}
	if b.Frames != nil {
		c.takeFrames(b.Frames)
	}
	if b.Messages != nil {
		c.takeMessages(b.Messages)
	}
	if len(b.Telemetry) > 0 {
		c.takeReadings(b.Telemetry)
	}
	if len(b.Evidence) > 0 && c.window.Widened(Near).Has(c.now) {
		c.send(record.Batch{Kind: record.KindEvidence, Evidence: b.Evidence})
	}
}

// send numbers the batches anew, since what is left out is not missing.
func (c *cutter) send(b record.Batch) {
	b.Version = record.Version
	b.Run = c.run.ID
	b.Seq = c.sent
	c.sent++
	if b.View == nil {
		b.View = new(c.view)
	}
	c.add(&b)
}

// takeCounts takes a tally. The one before it was at the earlier time.
func (c *cutter) takeCounts(b *record.Batch, earlier time.Duration) {
	if b.Standing != nil {
		// An older excerpt is numbered without gaps, but its standing counts the frames that it lacks.
		c.inGap = c.inGap || b.Standing.Frames > c.framesExpected+c.neverEnded(b.End)
		c.framesExpected = b.Standing.Frames
	}
	if c.inGap && c.now >= c.window.From && earlier < c.window.Until+Lag {
		c.thinned = true
	}
	c.inGap = false
	c.pulse.takeTally(c.now)
	latest := counts{at: c.now, Tally: *b.Tally}
	if b.Standing != nil {
		latest.standing = *b.Standing
	}
	if c.now <= c.window.From {
		c.before = latest
	}
	if c.after.at < c.window.Until {
		c.after = latest
	}
	if c.settled.at < c.window.Until+Lag {
		c.settled = latest
	}
}

// neverEnded counts the frames that only the last standing has. The end mark may be nil.
func (c *cutter) neverEnded(end *record.End) (frames int64) {
	for _, s := range c.series {
		if d := s.descriptions.latest; d != nil && d.Hung {
			frames++
		}
	}
	if end != nil {
		frames += end.Unserved
	}
	return frames
}

func (c *cutter) takeReadings(all []record.Readings) {
	if c.manifest.Kind() == record.AgentRun {
		c.pulse.takeReadings(all, fromUS(c.manifest.TelemetryUS))
	}
	view := c.view
	view.Readings = readingsWithin(all, c.window.Widened(Near))
	if len(view.Readings) > 0 {
		within := readingsWithin(view.Readings, c.window)
		c.send(record.Batch{Kind: record.KindTelemetry, Telemetry: within, View: &view})
	}
}

func readingsWithin(all []record.Readings, w record.Window) (within []record.Readings) {
	for _, sensor := range all {
		own := record.Readings{Name: sensor.Name, Unit: sensor.Unit}
		for atUS, value := range sensor.All() {
			if w.Has(fromUS(float64(atUS))) {
				own.AtUS = append(own.AtUS, atUS)
				own.Values = append(own.Values, value)
			}
		}
		if len(own.AtUS) > 0 {
			within = append(within, own)
		}
	}
	return within
}

func (c *cutter) reachesEnd() bool { return c.window.Until >= c.run.Length }

// isWhole reports whether the span has all of the run so far, and so may keep what is summed over all of it.
func (c *cutter) isWhole() bool { return c.window.From <= 0 && c.reachesEnd() }

// endsNear reports whether the run ended so soon after the span that its own account of its end holds.
func (c *cutter) endsNear() bool { return c.end != nil && c.run.Length < c.window.Until+Near }

// heardUntil is the time up to which every frame that there was has been read.
func (c *cutter) heardUntil() time.Duration { return min(c.now, c.window.Until+Near) - Lag }

// finish sends the last descriptions, and the counts of the span with its end mark.
func (c *cutter) finish() {
	overlaps := c.view.Window.Length() > 0
	c.thinned = overlaps && (c.thinned || c.manifest == nil || c.inGap && c.now < c.window.Until+Lag)
	last := record.Batch{Kind: record.KindTally, Tally: new(record.Tally)}
	if overlaps {
		last.End = c.ending()
		last.Tally = c.tally()
		c.finishSeries(last.End)
		c.finishChains()
	} else {
		last.End = new(record.End)
	}
	if last.End != nil {
		last.Kind = record.KindEnd
	}
	c.view.Unfinished = c.end == nil
	c.view.EndsEarly = c.end == nil || !c.reachesEnd()
	if c.thinned {
		c.view.Doubts = slices.Insert(c.view.Doubts, 0, c.thinnedDoubt())
		c.view.Absent = c.mostAbsent()
	} else if c.isEmpty() && (c.run.Kind != record.AgentRun || !overlaps) {
		c.view.Doubts = slices.Insert(c.view.Doubts, 0, c.emptyDoubt())
	}
	c.send(last)
}

// ending returns nil if the run has none, and the span is not over well before its last tally.
func (c *cutter) ending() *record.End {
	if c.end == nil {
		if c.window.Until+Lag > c.run.Length {
			return nil
		}
		return new(record.End)
	}
	end := *c.end
	if !c.isWhole() {
		end.Cost = nil
	}
	if c.reachesEnd() {
		return &end
	}
	early := &record.End{Unserved: end.Unserved, Starved: end.Starved}
	if p := end.Program; p != nil {
		// Nothing says when the program did what jetlag could not see, so that bears on each span.
		doubts := withoutDoubts(p.Doubts, record.DoubtCutShort)
		early.Program = &record.Program{ObserverCPU: p.ObserverCPU, Doubts: doubts, Uncut: p.Uncut}
	}
	return early
}

func (c *cutter) tally() *record.Tally {
	t := new(c.settled.Tally) // What is no count stays as it stood then.
	t.Served = 0
	t.Checked = max(c.after.Checked-c.before.Checked, 0)
	t.Wrong = max(t.Wrong-c.before.Wrong, 0)
	t.Dropped = max(t.Dropped-c.before.Dropped, 0)
	if c.run.Kind == record.PlainRun && (c.end == nil || !c.reachesEnd()) {
		t.Doubts = nil // They are about how its stream ended.
	}
	if !c.isWhole() {
		t.ResultsLost = 0 // Nothing says when they were lost.
	}
	if c.before.Wrong > 0 {
		t.FirstWrong = nil
	}
	t.Calls = map[string]int64{}
	for kind, calls := range c.after.Calls {
		if more := calls - c.before.Calls[kind]; more > 0 {
			t.Calls[kind] = more
		}
	}
	if c.thinned {
		return t // What it lacks at either end may be outside the span.
	}
	var allHad int64
	for _, s := range c.series {
		t.Served += s.kept + s.lost
		allHad += s.nextIndex
	}
	// Only the last tally tells of frames that were lost after the last on record.
	if c.end != nil && c.reachesEnd() && (c.isWhole() || c.run.Kind == record.PlainRun && allHad > 0) {
		t.Served += max(c.after.Served-allHad, 0)
	}
	return t
}

func (c *cutter) isEmpty() bool {
	for _, s := range c.series {
		if s.kept > 0 {
			return false
		}
	}
	for _, own := range c.chains {
		if own.kept > 0 {
			return false
		}
	}
	return true
}

// mostAbsent bounds what a thinned span lacks, of the frames or of any chain's messages.
func (c *cutter) mostAbsent() int64 {
	const unknown = 1 << 40
	if c.settled.at < min(c.window.Until, c.run.Length) {
		return unknown
	}
	most := c.settled.Served - c.before.Served
	for _, s := range c.series {
		most -= s.kept
	}
	for _, later := range c.settled.standing.Chains {
		isSame := func(earlier record.ChainStanding) bool { return earlier.Name == later.Name }
		if i := slices.IndexFunc(c.before.standing.Chains, isSame); i >= 0 {
			later.Frames -= c.before.standing.Chains[i].Frames
		}
		most = max(most, later.Frames)
	}
	return max(most, 0)
}

func (c *cutter) thinnedDoubt() record.Doubt {
	text := "this span is on record only in part, since it was thinned or did not all arrive"
	if frames := c.after.standing.Frames - c.before.standing.Frames; frames > 0 {
		text += fmt.Sprintf("; %s the run counted %s frames, of which %s missed", c.stretch(c.before.at, c.after.at),
			termtext.Count(frames), termtext.Count(c.after.standing.Misses-c.before.standing.Misses))
	}
	return record.Doubt{
		ID:   DoubtThinned,
		Text: text,
		Next: "Seconds with a miss are kept longest, so what is left looks worse than the span was. " +
			"To keep more, raise the agent's spool_size.",
	}
}

func (c *cutter) emptyDoubt() record.Doubt {
	text := "nothing was recorded in this span"
	if c.view.Window.Length() > 0 {
		text = "no frame was recorded in this span"
	}
	for _, s := range c.series {
		if s.warmsUp {
			text = "only warm-up was recorded in this span"
		}
	}
	next := fmt.Sprintf("Give another span: the run went %s.", c.stretch(0, c.run.Length))
	return record.Doubt{ID: DoubtEmpty, Text: text, Next: next}
}

func (c *cutter) stretch(from, until time.Duration) string {
	if date := c.run.Date; date.IsSet() {
		return "from " + termtext.Stretch(date.At(from), date.At(until))
	}
	return fmt.Sprintf("from %.0f s to %.0f s", from.Seconds(), until.Seconds())
}

func withoutDoubts(doubts []record.Doubt, ids ...string) []record.Doubt {
	return slices.DeleteFunc(slices.Clone(doubts), func(d record.Doubt) bool { return slices.Contains(ids, d.ID) })
}

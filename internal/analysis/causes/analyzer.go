package causes

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"jetlag/internal/record"
)

const (
	// evidenceDelay is how long a frame's evidence and readings may take to follow it in the file.
	evidenceDelay = 8 * time.Second
	// gatheringStep is how long frames gather for each value of a sample before they are judged together, since
	// finding the normal takes time. That is 24 s in all, unless there are many series.
	gatheringStep = 24 * time.Second / 512
	// mostPending bounds memory, should no time pass in a file.
	mostPending = 20_000
)

// Analyzer takes the batches of one run, in order. Its memory does not grow with the run's length.
// The zero value is ready.
type Analyzer struct {
	attribute func(Attribution) // It may be nil.

	manifest record.Manifest
	series   map[int]*series // by ID
	sensors  sensors
	worst    worstIncidents
	// endsEarly says that the batches are a span which ends before the program does.
	endsEarly bool
	// awaitedStream says that the run ended while the loop waited for a piped recording.
	awaitedStream bool

	chains        map[int]*chain // by ID
	latestMessage time.Duration
	estimates     int64 // calls of LeadingCause
}

// Add takes the next batch, except for its frames, which go to [Analyzer.Frames].
func (a *Analyzer) Add(b *record.Batch) {
	if b.Manifest != nil {
		a.manifest = *b.Manifest
	}
	if d := b.Series; d != nil && d.ID >= 1 && d.ID <= record.MaxSeries {
		if a.seriesOf(d.ID).describe(d) {
			a.worst.withdrawMissing(d.ID)
		}
	}
	if b.End != nil {
		a.awaitedStream = b.End.Starved && a.manifest.Input.Stream
	}
	a.addSurroundings(b)
	for _, e := range b.Evidence {
		if s := a.series[e.Series]; s != nil {
			s.attach(e)
		}
	}
	if b.Frames != nil && b.Frames.Kind() != record.ProbeRun {
		a.prepareFor(b.Frames)
	}
	if d := b.Chain; d != nil && d.ID >= 1 && d.ID <= record.MaxChains {
		a.chainOf(d.ID).described = *d
	}
	if b.Messages != nil {
		a.addMessages(b.Messages)
	}
}

// addSurroundings takes the readings. Of a span, it also takes what lies just outside.
func (a *Analyzer) addSurroundings(b *record.Batch) {
	if b.View == nil || b.View.Window == nil {
		a.sensors.add(b.Telemetry)
		return
	}
	a.endsEarly = b.View.EndsEarly
	a.sensors.add(b.View.Readings)
	if frames := b.View.LeadIn; frames != nil && frames.Kind() != record.ProbeRun {
		s := a.seriesOf(frames.Series)
		s.backlog.Unit = time.Duration(frames.UnitNS)
		for f := range frames.All() {
			s.leadIn(f)
		}
	}
}

// Size returns about how many bytes it holds for its series and chains. All else that it holds is small.
func (a *Analyzer) Size() (size int) {
	for _, s := range a.series {
		size += s.size()
	}
	for _, c := range a.chains {
		size += c.size()
	}
	return size
}

// prepareFor judges what has waited long enough, before a series' next frames. Of a warm-up it takes what it needs.
func (a *Analyzer) prepareFor(frames *record.Columns) {
	s := a.seriesOf(frames.Series)
	s.backlog.Unit = time.Duration(frames.UnitNS)
	watched := frames.Kind() == record.WatchRun
	if watched {
		a.settleChains()
		a.settleRivals()
	}
	switch {
	case !frames.Warmup:
		a.settle(s)
	case watched:
		s.warmedUp = true
		for f := range frames.All() {
			s.onGPU.add(f, timeOnGPU(f))
		}
	}
}

// Frames returns what takes a series' next measured frames.
// It is apart from Add, so that a batch is unpacked only once.
func (a *Analyzer) Frames(id int) Frames { return Frames{a.seriesOf(id)} }

// Frames takes those of one series.
type Frames struct{ series *series }

// Add takes the next frame.
func (f Frames) Add(frame *record.Frame) { f.series.add(frame) }

// CalmLimits returns how many calm frames, and until when, would go into no sample.
func (f Frames) CalmLimits() (frames int64, endBefore time.Duration) {
	return min(f.series.all.unwanted(), f.series.good.unwanted()), f.series.backlog.NextSample()
}

// AddCalm takes frames within those limits.
func (f Frames) AddCalm(c *record.Calm) {
	f.series.backlog.TakeCalm(c)
	f.series.all.seen += c.Frames
	f.series.good.seen += c.Frames
}

func (a *Analyzer) seriesOf(id int) *series {
	if a.series == nil {
		a.series = map[int]*series{}
	}
	if a.series[id] == nil {
		a.series[id] = &series{manifest: &a.manifest, attribute: a.attribute, worst: &a.worst}
		for _, s := range a.series {
			s.sampleSize = sampleSize(len(a.series))
		}
	}
	return a.series[id]
}

// settle judges for good the frames whose evidence has had time to arrive.
func (a *Analyzer) settle(s *series) {
	age := func(i int) time.Duration { return s.backlog.End() - s.pending[i].End() }
	judgeAfter := evidenceDelay + time.Duration(s.sampleSize)*gatheringStep
	if len(s.pending) < 2 || age(0) < judgeAfter && len(s.pending) < mostPending {
		return
	}
	// The last frame always stays, since it may still gain misses.
	ready := max(len(s.pending)-mostPending/2, 0)
	for ready < len(s.pending)-1 && age(ready) >= evidenceDelay {
		ready++
	}
	a.judge(s, s.pending[:ready], &a.worst)
	s.pending = slices.Delete(s.pending, 0, ready)
}

// judge adds frames to their series' tallies, and their incidents to worst unless that is nil.
func (a *Analyzer) judge(s *series, frames []pending, worst *worstIncidents) {
	a.sampleSurroundings(s, frames)
	normal := s.normal()

	var c, behind clues // They serve for all the frames, since the rules make them escape to the heap.
	var evidenced evidencedStalls
	for i := range frames {
		if p := &frames[i]; p.any() && p.evidence != nil {
			c = p.clues(normal, &a.manifest, surroundings{board: unknownBoard})
			evidenced = append(evidenced, evidencedStall{from: c.From, own: c.own, grew: c.grew, evidence: p.evidence})
		}
	}
	for i := range frames {
		p := &frames[i]
		c = p.clues(normal, &a.manifest, a.surroundingsOf(p))
		if p.any() && p.evidence == nil {
			c.evidence = evidenced.similarTo(&c)
			c.indirect = c.evidence != nil
		}
		if !p.Idle {
			s.missRun.follow(&c, p.misses)
		}
		if !p.any() {
			s.tally.addGood(&c)
			s.lastGood.add(&c.board)
			continue
		}
		var apart bool
		behind, apart = queueClues(&c, &p.queue)
		if !apart {
			s.addIncident(&c, p.cost, p.peak, worst)
			continue
		}
		s.addIncident(&c, p.queue.before, p.queue.peakBefore, worst)
		s.addIncident(&behind, p.less(p.queue.before), p.peak, worst)
	}
}

// sampleSurroundings offers those of the good frames to their series' sample.
func (a *Analyzer) sampleSurroundings(s *series, frames []pending) {
	for i := range frames {
		if !frames[i].any() && s.aroundGood.wants() {
			s.aroundGood.keep(a.surroundingsOf(&frames[i]).withCounts(), s.sampleSize)
		}
	}
}

// addIncident finds the cause of an incident, unless it cost nothing.
func (s *series) addIncident(c *clues, charged cost, peak time.Duration, worst *worstIncidents) {
	if !charged.any() {
		return
	}
	cause := causeOf(c)
	t := &s.tally
	if charged.misses == 0 {
		t = &s.onlyMissing
	}
	t.addIncident(c, cause, charged)
	s.last = lastIncident{record.LastCause{Series: c.Series, Frame: c.Index, Cause: cause.cause}, c.End()}
	if worst != nil {
		worst.add(c, cause, charged, peak)
	}
	if s.attribute != nil {
		s.attribute(Attribution{Series: c.Series, Frame: c.Index, Idle: c.Idle, Cause: cause.cause})
	}
}

func (a *Analyzer) surroundingsOf(p *pending) surroundings {
	return surroundings{evidence: p.evidence, board: a.sensors.around(p.From, p.End()), rivals: a.rivalsOf(p)}
}

// finalTally returns a series' tally, were the run to end now with so many frames unserved.
// It judges the pending frames in a copy of the series, since the run may go on and bring their evidence.
func (a *Analyzer) finalTally(live *series, unserved int64, worst *worstIncidents) *tally {
	s := *live
	s.aroundGood.kept = slices.Clone(s.aroundGood.kept)
	if unserved > 0 && a.awaitedStream {
		s.addUnwritten(unserved)
		unserved = 0
	}
	// In a plain run, the frames that a backlog never reached belong to its stall. Otherwise a frame hung.
	inBacklog := len(s.pending) > 0 && s.backlog.Charged() && s.backlog.Culprit().Kind() == record.PlainRun
	if unserved > 0 && inBacklog {
		s.pending = slices.Clone(s.pending)
		s.pending[len(s.pending)-1].misses += unserved
		unserved = 0
	}
	a.judge(&s, s.pending, worst)
	live.last = s.last
	s.addStall(worst)
	s.addSilence(worst)
	s.tally.merge(&s.onlyMissing)
	s.addEnding(unserved, a.endsEarly)
	return &s.tally
}

// addEnding counts the frames that never ended, and the periods after the last frame.
func (s *series) addEnding(unserved int64, endsEarly bool) {
	charged := cost{misses: max(unserved, 0), missing: max(s.described.MissingAtEnd, 0)}
	crash := slices.IndexFunc(s.described.Doubts, func(d record.Doubt) bool { return d.ID == record.DoubtCrashed })
	switch {
	case !charged.any():
	case charged.misses > 0:
		s.tally.addEnding(&unexplained, anyFrame, charged, "a frame never ended")
	case crash >= 0:
		s.tally.addEnding(&unexplained, idlePeriods, charged, "its frames ceased, and its process crashed")
	case endsEarly:
		s.tally.addEnding(&unexplained, idlePeriods, charged, "no frame came from then until the span ended")
	case s.described.Sleeps:
		s.tally.addEnding(&unexplained, idlePeriods, charged, "its frames ceased, though it waits for no input")
	default:
		s.tally.addEnding(&lateInput, idlePeriods, charged, "its last frame ended, and it never took another input")
	}
}

// nameOf returns a series' latest name. A plain run's has none.
func (a *Analyzer) nameOf(id int) string {
	if id == 0 {
		return ""
	}
	if s := a.series[id]; s != nil && s.described.Name != "" {
		return s.described.Name
	}
	return fmt.Sprint("pipeline ", id) // Its description may be lost.
}

// seriesIDs returns, in rising order, the IDs of the series that have frames or are counted in unserved.
func (a *Analyzer) seriesIDs(unserved map[int]int64) []int {
	for id := range unserved {
		a.seriesOf(id)
	}
	return slices.Sorted(maps.Keys(a.series))
}

// Diagnosis returns the causes so far: of all frames, and of each series by its ID.
// Unserved counts each series' misses that never ran.
func (a *Analyzer) Diagnosis(unserved map[int]int64) (Diagnosis, map[int]Diagnosis) {
	var all tally
	each := map[int]Diagnosis{}
	worst := a.worst.clone()
	for _, id := range a.seriesIDs(unserved) {
		own := a.finalTally(a.series[id], unserved[id], worst)
		all.merge(own)
		worst.trim()
		each[id] = own.diagnosis(worst.named(func(other int) bool { return other == id }, a.nameOf), a.nameOf)
	}
	return all.diagnosis(worst.named(func(int) bool { return true }, a.nameOf), a.nameOf), each
}

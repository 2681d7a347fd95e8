package causes

import (
	"cmp"
	"time"

	"jetlag/internal/record"
)

// The loop does not wait for a live source, so a stall makes no frame miss. The frames that ran without their events
// count as missing instead.

const sourceRemedy = "Look at what writes the stream: have it flush every period, " +
	"and check the camera's link and that its driver and jetlag get a CPU."

// A stall is a time in which a live source held its events back.
type stall struct {
	frame   int64         // the first to get them
	from    time.Duration // when the oldest should have come
	until   time.Duration // when the last frame that got any was due
	oldest  time.Duration
	periods int64
	heldUp  bool // the oldest events had arrived, and waited within jetlag
}

// window is how much of a stream a frame is meant to hold.
func (s *series) window() time.Duration {
	return max(cmp.Or(fromUS(s.manifest.PeriodUS), time.Millisecond), time.Microsecond)
}

// followInput takes the next frame.
func (s *series) followInput(f *record.Frame) {
	if !s.manifest.Input.Stream {
		return
	}
	s.silence.Take(f)
	if !f.Has(record.LateInput) || !f.Has(record.Aged) {
		return
	}
	window := s.window()
	from := max(f.Due-f.InputAge, s.stall.until)
	if s.stall.periods == 0 || f.Due-s.stall.until > record.StallAge(window) {
		s.addStall(s.worst)
		s.stall = stall{frame: f.Index, from: from}
	}
	s.stall.periods += max(int64((f.Due-from)/window), 1)
	if f.InputAge > s.stall.oldest {
		s.stall.oldest = f.InputAge
		s.stall.heldUp = f.Has(record.Starved)
	}
	s.stall.until = f.Due
}

// addStall counts the latest stall, if there has been one.
func (s *series) addStall(worst *worstIncidents) {
	if s.stall.periods == 0 {
		return
	}
	what := "the source stalled, and its events came"
	if s.stall.heldUp {
		what = "jetlag fell behind the source, and events reached the loop"
	}
	s.addTimeWithoutInput(s.stall, what+" up to "+span(s.stall.oldest)+" late", worst)
}

// addSilence counts the frames after the last event, if those are many.
func (s *series) addSilence(worst *worstIncidents) {
	if !s.silence.IsLong(fromUS(s.manifest.PeriodUS)) {
		return
	}
	length := s.silence.Length()
	silent := stall{
		frame:   s.silence.NextFrame(),
		from:    s.silence.From(),
		oldest:  length,
		periods: max(int64(length/s.window()), 1),
	}
	evidence := "no event came in the last " + span(length) + ": the source stopped, unless the scene was still"
	s.addTimeWithoutInput(silent, evidence, worst)
}

func (s *series) addTimeWithoutInput(gap stall, evidence string, worst *worstIncidents) {
	told := account{evidence: evidence, remedy: sourceRemedy}
	charged := cost{missing: gap.periods}
	s.onlyMissing.entryOf(&lateInput).merge(&entry{cost: charged, incidents: 1, longest: gap.oldest, account: told})
	if worst == nil || !worst.admits(gap.oldest) {
		return
	}
	worst.keep(unnamedIncident{account: told, Incident: Incident{
		Frame:     gap.frame,
		Idle:      true,
		Due:       gap.from.Seconds(),
		Missing:   gap.periods,
		LatencyUS: record.Microseconds(gap.oldest),
		PeakUS:    record.Microseconds(gap.oldest),
		Grew:      record.InputAge.String(),
		Stages:    []Stage{},
		Cause:     lateInput.cause,
	}})
}

// addUnwritten counts the frames that never ran, because a piped recording stopped coming.
func (s *series) addUnwritten(frames int64) {
	told := account{evidence: "the stream stopped coming, and did not end", remedy: sourceRemedy}
	length := time.Duration(frames) * s.window()
	s.tally.entryOf(&lateInput).merge(&entry{cost: cost{misses: frames}, incidents: 1, longest: length, account: told})
}

// awaitedStream reports whether a frame of a piped recording began late because its events had not been written.
func (c *clues) awaitedStream() bool {
	return c.Has(record.LateInput) && !c.Has(record.Live) && c.awaitedStart()
}

// cameInALump reports whether a live frame was slow with several periods' events, and would have held with one's.
func (c *clues) cameInALump() bool {
	if !record.IsLump(c.InputLump, c.normal.period) || c.awaitedStart() || c.own <= c.normal.limit {
		return false
	}
	periods := float64(c.InputLump) / float64(c.normal.period)
	isLarge := 2*c.size >= 3*c.normal.size
	large := &c.normal.large
	asSlowAsItsLike := c.size > 2*large.size || c.own <= large.own*3/2 // It may have no like.
	return isLarge && asSlowAsItsLike && float64(c.own)/periods <= float64(c.normal.limit)
}

package span

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"jetlag/internal/record"
)

// A Gap is a time of which something is not on record.
type Gap struct {
	From Moment `json:"since"`
	// Until is absent for the end of a boot that the span was confined to.
	Until  *Moment `json:"until,omitempty"`
	Reason string  `json:"reason"`
}

// The reasons of gaps.
const (
	notYet     = "the agent had not begun, or the spool no longer has that time"
	stopped    = "the agent was stopped"
	shutDown   = "the agent was stopped, and the board started again"
	killed     = "the agent was killed"
	suspended  = "the agent was suspended or held up"
	silent     = "the agent was killed, or is suspended"
	powerCut   = "the power was cut, or the board crashed, or the agent was killed"
	unplaced   = "for lack of a date, boot %[1]d cannot be placed, and may have some of that time: give --boot %[1]d"
	noPrograms = "no program was recorded"
)

// A presence is a time in which the agent recorded.
type presence struct {
	boot *Boot
	record.Window
	// ending is the reason of the gap that follows it within its boot.
	ending string
}

// reasonUntil returns that of the gap from its end to a time in a boot.
func (p presence) reasonUntil(boot int) string {
	switch {
	case p.boot.Number == boot:
		return p.ending
	case p.ending == stopped:
		return shutDown
	}
	return powerCut
}

// presences lists those of all boots. Of the agent's runs that were read, pulses has the signs of life.
func presences(boots []*Boot, pulses map[*StoredRun]pulse) (all []presence) {
	for _, b := range boots {
		runs := b.agentsRuns()
		for i, r := range runs {
			whole := presence{boot: b, Window: r.during(), ending: killed}
			p := pulses[r]
			switch isLast := i == len(runs)-1; {
			case r.Ended:
				whole.ending = stopped
			case isLast && b.Present && b.End-whole.Until <= p.patience():
				whole.Until = b.End
			case isLast && b.Present:
				whole.ending = silent
			}
			for _, hole := range p.holes {
				hole = hole.Moved(r.Origin)
				before := record.Window{From: whole.From, Until: hole.From}
				all = append(all, presence{boot: b, Window: before, ending: suspended})
				whole.From = hole.Until
			}
			all = append(all, whole)
		}
	}
	return all
}

// gapsBetween returns those of a span, in order.
func gapsBetween(from, until Moment, all []presence) []Gap {
	gaps := []Gap{}
	previous := presence{}
	cursor := Moment{Boot: math.MinInt}
	add := func(end Moment, endsIn int) {
		g := Gap{From: cursor, Until: &end, Reason: notYet}
		if previous.boot != nil {
			g.Reason = previous.reasonUntil(endsIn)
		}
		if g.From.Compare(from) < 0 {
			g.From = from
			if b := previous.boot; b != nil && from.UpS < 0 && (!b.Date.IsSet() || from.Time.IsZero()) {
				g.Reason = fmt.Sprintf(unplaced, b.Number)
			}
		}
		if end.Compare(until) > 0 {
			end = until
		}
		if g.From.Compare(end) < 0 {
			gaps = append(gaps, g)
		}
	}
	for _, p := range all {
		add(p.boot.at(p.From), p.boot.Number)
		if end := p.boot.at(p.Until); end.Compare(cursor) > 0 {
			cursor = end
			previous = p
		}
	}
	add(until, until.Boot)
	return gaps
}

// shortestIdle is more than lies between one run of the agent's programs and the next.
const shortestIdle = 500 * time.Millisecond

// idleTimes returns those of a part in which the agent ran, and none of these runs did.
func idleTimes(p part, all []presence, runs []*RunSummary) (idle []Gap) {
	var busy []record.Window
	for _, r := range runs {
		if r.Boot == p.Number {
			during := r.Stored.during()
			if r.Stored.Recording {
				during.Until = p.End
			}
			busy = append(busy, during)
		}
	}
	slices.SortFunc(busy, func(x, y record.Window) int { return cmp.Compare(x.From, y.From) })
	busy = append(busy, record.Window{From: far, Until: far})
	for _, present := range all {
		rest := present.Within(p.window)
		for _, b := range busy {
			free := record.Window{From: rest.From, Until: min(rest.Until, b.From)}
			if present.boot == p.Boot && free.Length() > shortestIdle {
				idle = append(idle, Gap{From: p.at(free.From), Until: new(p.at(free.Until)), Reason: noPrograms})
			}
			rest.From = max(rest.From, b.Until)
		}
	}
	return idle
}

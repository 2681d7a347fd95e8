package causes

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"
)

// A tally counts the frames that have been judged. It has an entry for each rule, in their order, and one more.
type tally [len(rules) + 1]entry

type entry struct {
	cost
	incidents int64
	longest   time.Duration
	account   account // of the longest

	// Of the incidents that the rule applies to, these count those in which its sign could be seen, and could not.
	seen, unseen int64
	// endings counts those that followed a last frame, of which nothing is recorded.
	endings int64
	// suspected says that the sign, or a hint of the cause, was in any of them.
	suspected bool
	// These count the sampled good frames that had the sign, and those in which it could be seen.
	inGood, knownInGood int64
}

// unexplainedAt is the place in a tally of the misses that no rule explains.
const unexplainedAt = len(rules)

func ruleAt(i int) *rule {
	if i == unexplainedAt {
		return &unexplained
	}
	return rules[i]
}

func (t *tally) entryOf(r *rule) *entry {
	if i := slices.Index(rules[:], r); i >= 0 {
		return &t[i]
	}
	return &t[unexplainedAt]
}

// addGood counts a good frame towards how common each sign is.
func (t *tally) addGood(c *clues) {
	for i, r := range rules {
		if !r.appliesTo(c) {
			continue
		}
		present, known := r.sign(c)
		if known {
			t[i].knownInGood++
		}
		if known && present {
			t[i].inGood++
		}
	}
}

// addIncident charges an incident to its cause, and notes what it shows of the others.
func (t *tally) addIncident(c *clues, cause *rule, charged cost) {
	for i, r := range rules {
		if !r.appliesTo(c) {
			continue
		}
		e := &t[i]
		present, known := r.sign(c)
		if known {
			e.seen++
		} else {
			e.unseen++
		}
		e.suspected = e.suspected || known && present || r.hinted != nil && r.hinted(c)
	}
	e := t.entryOf(cause)
	if e.incidents == 0 || c.own > e.longest {
		e.longest = c.own
		e.account = cause.account(c)
	}
	e.cost = e.plus(charged)
	e.incidents++
}

// addEnding counts what followed a series' last frame. That has no stages and no counters, so no rule within
// its scope could see anything.
func (t *tally) addEnding(cause *rule, within scope, charged cost, evidence string) {
	for i, r := range rules {
		if r.scope&within != 0 {
			t[i].endings++
		}
	}
	remedy := "Find where the program stopped: look at its output, or at its threads' stacks with a debugger."
	if cause != &unexplained {
		remedy = cause.remedy(nil)
	}
	t.entryOf(cause).merge(&entry{
		cost:      charged,
		incidents: 1,
		longest:   math.MaxInt64,
		account:   account{evidence: evidence, remedy: remedy},
	})
}

func (t *tally) merge(other *tally) {
	for i := range other {
		t[i].merge(&other[i])
	}
}

func (e *entry) merge(other *entry) {
	if other.incidents > 0 && (e.incidents == 0 || other.longest > e.longest) {
		e.longest = other.longest
		e.account = other.account
	}
	e.cost = e.plus(other.cost)
	e.incidents += other.incidents
	e.seen += other.seen
	e.unseen += other.unseen
	e.endings += other.endings
	e.suspected = e.suspected || other.suspected
	e.inGood += other.inGood
	e.knownInGood += other.knownInGood
}

func (t *tally) diagnosis(incidents []Incident, nameOf func(id int) string) Diagnosis {
	d := None()
	d.Incidents = append(d.Incidents, incidents...)
	for i := range t {
		e := &t[i]
		r := ruleAt(i)
		reason := e.whyUnseen(r)
		switch {
		case e.incidents > 0:
			d.Causes = append(d.Causes, e.cause(r, nameOf))
		case reason != "":
			d.Unseen = append(d.Unseen, Unseen{Cause: r.cause, Reason: reason})
		case e.isRuledOut():
			d.RuledOut = append(d.RuledOut, r.cause)
		}
	}
	slices.SortStableFunc(d.Causes, costliestFirst)
	return d
}

func costliestFirst(a, b Cause) int { return cmp.Compare(b.Total(), a.Total()) }

// isRuledOut reports whether the sign could be seen in every incident, and none had it or a hint of it.
func (e *entry) isRuledOut() bool { return e.seen > 0 && e.unseen+e.endings == 0 && !e.suspected }

// whyUnseen says why the cause could be neither shown nor ruled out, if that is for want of evidence.
func (e *entry) whyUnseen(r *rule) string {
	blind := e.unseen + e.endings
	switch {
	case blind == 0 || r.whyUnseen == "":
		return ""
	case e.seen == 0 && e.unseen == 0:
		return "nothing is kept of the time after a pipeline's last frame"
	case e.seen == 0:
		return r.whyUnseen
	case e.suspected:
		return ""
	}
	return fmt.Sprintf("absent from %d of %d incidents, and the rest could not be checked", e.seen, e.seen+blind)
}

func (e *entry) cause(r *rule, nameOf func(id int) string) Cause {
	c := Cause{
		Cause:     r.cause,
		Misses:    e.misses,
		Missing:   e.missing,
		Incidents: e.incidents,
		Remedy:    e.account.remedy,
	}
	c.Evidence, c.Detail = e.account.tell(nameOf)
	if e.knownInGood > 0 {
		perMille := math.Round(1000 * float64(e.inGood) / float64(e.knownInGood))
		if e.inGood > 0 {
			perMille = max(perMille, 1) // Zero means never.
		}
		c.InGood = new(perMille / 10)
	}
	return c
}

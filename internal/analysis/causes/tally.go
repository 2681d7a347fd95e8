package causes

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// A tally is the frames that have been judged. It has an entry for each rule, and one for the unexplained.
type tally [len(rules) + 1]entry

type entry struct {
	misses, incidents int64
	longest           time.Duration
	evidence          string // of the longest

	seenInMiss, knownInMiss bool
	inGood, knownInGood     int64
}

// add judges a frame, and returns its cause. A good frame has no misses, and counts only towards how common each sign is.
func (t *tally) add(c *clues, misses int64) *rule {
	found := len(rules)
	for i := range rules {
		r := &rules[i]
		e := &t[i]
		present, known := r.sign(c)
		switch {
		case !known:
		case misses == 0:
			e.knownInGood++
			if present {
				e.inGood++
			}
		default:
			e.knownInMiss = true
			e.seenInMiss = e.seenInMiss || present
			if present && found == len(rules) && (r.fits == nil || r.fits(c)) {
				found = i
			}
		}
	}
	if e := &t[found]; misses > 0 {
		e.misses = e.misses + misses
		e.incidents = e.incidents + 1
		if c.own > e.longest || e.evidence == "" {
			e.longest, e.evidence = c.own, ruleAt(found).evidence(c)
		}
	}
	return ruleAt(found)
}

func ruleAt(i int) *rule {
	if i == len(rules) {
		return &unexplained
	}
	return &rules[i]
}

func (t *tally) merge(other *tally) {
	for i, o := range other {
		e := &t[i]
		if o.longest > e.longest || e.evidence == "" {
			e.longest = o.longest
			e.evidence = o.evidence
		}
		e.misses = e.misses + o.misses
		e.incidents = e.incidents + o.incidents
		e.inGood = e.inGood + o.inGood
		e.knownInGood = e.knownInGood + o.knownInGood
		e.seenInMiss = e.seenInMiss || o.seenInMiss
		e.knownInMiss = e.knownInMiss || o.knownInMiss
	}
}

// addHang counts misses behind a frame that never ended, and so has no stages.
func (t *tally) addHang(misses int64) {
	if e := &t[len(rules)]; misses > 0 {
		e.misses = e.misses + misses
		e.incidents = e.incidents + 1
		e.longest = math.MaxInt64
		e.evidence = "a frame never ended"
	}
}

func (t *tally) diagnosis(incidents []Incident) Diagnosis {
	d := Diagnosis{Causes: []Cause{}, Incidents: append([]Incident{}, incidents...), RuledOut: []string{}, Unseen: []Unseen{}}
	missed := slices.ContainsFunc(t[:], func(e entry) bool { return e.misses > 0 })
	for i, e := range t {
		switch r := ruleAt(i); {
		case e.misses > 0:
			cause := Cause{r.cause, e.misses, e.incidents, e.evidence, nil, r.remedy}
			if e.knownInGood > 0 {
				cause.InGood = new(math.Round(1000*float64(e.inGood)/float64(e.knownInGood)) / 10)
			}
			d.Causes = append(d.Causes, cause)
		case e.knownInMiss && !e.seenInMiss:
			d.RuledOut = append(d.RuledOut, r.cause)
		case missed && !e.knownInMiss && r.blind != "":
			d.Unseen = append(d.Unseen, Unseen{r.cause, r.blind})
		}
	}
	slices.SortStableFunc(d.Causes, func(a, b Cause) int { return cmp.Compare(b.Misses, a.Misses) })
	return d
}

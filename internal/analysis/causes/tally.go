package causes

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// A tally counts the frames that have been judged. It has an entry for each rule, in their order, and one more.
type tally [len(rules) + 1]entry

type entry struct {
	misses, incidents int64
	longest           time.Duration
	evidence          string // of the longest

	// These say whether the rule's sign was present in any miss, and whether it could be seen in any.
	seenInMiss, knownInMiss bool
	// These count the same in the sampled good frames.
	inGood, knownInGood int64
}

// unexplainedAt is the place in a tally of the misses that no rule explains.
const unexplainedAt = len(rules)

// add judges a frame, and returns its cause.
// A good frame has no misses, and counts only towards how common each sign is.
func (t *tally) add(c *clues, misses int64) *rule {
	found := unexplainedAt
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
			if present && found == unexplainedAt && (r.fits == nil || r.fits(c)) {
				found = i
			}
		}
	}
	if misses > 0 {
		e := &t[found]
		e.misses += misses
		e.incidents++
		if c.own > e.longest || e.evidence == "" {
			e.longest = c.own
			e.evidence = ruleAt(found).evidence(c)
		}
	}
	return ruleAt(found)
}

func ruleAt(i int) *rule {
	if i == unexplainedAt {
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
		e.misses += o.misses
		e.incidents += o.incidents
		e.inGood += o.inGood
		e.knownInGood += o.knownInGood
		e.seenInMiss = e.seenInMiss || o.seenInMiss
		e.knownInMiss = e.knownInMiss || o.knownInMiss
	}
}

// addHang counts misses behind a frame that never ended, and so has no stages.
func (t *tally) addHang(misses int64) {
	if misses > 0 {
		e := &t[unexplainedAt]
		e.misses += misses
		e.incidents++
		e.longest = math.MaxInt64
		e.evidence = "a frame never ended"
	}
}

func (t *tally) diagnosis(incidents []Incident) Diagnosis {
	d := Diagnosis{
		Causes:    []Cause{},
		Incidents: append([]Incident{}, incidents...),
		RuledOut:  []string{},
		Unseen:    []Unseen{},
	}
	missed := slices.ContainsFunc(t[:], func(e entry) bool { return e.misses > 0 })
	for i, e := range t {
		r := ruleAt(i)
		switch {
		case e.misses > 0:
			cause := Cause{
				Cause:     r.cause,
				Misses:    e.misses,
				Incidents: e.incidents,
				Evidence:  e.evidence,
				Remedy:    r.remedy,
			}
			if e.knownInGood > 0 {
				cause.InGood = new(math.Round(1000*float64(e.inGood)/float64(e.knownInGood)) / 10)
			}
			d.Causes = append(d.Causes, cause)
		case e.knownInMiss && !e.seenInMiss:
			d.RuledOut = append(d.RuledOut, r.cause)
		case missed && !e.knownInMiss && r.whyUnseen != "":
			d.Unseen = append(d.Unseen, Unseen{Cause: r.cause, Reason: r.whyUnseen})
		}
	}
	slices.SortStableFunc(d.Causes, func(a, b Cause) int { return cmp.Compare(b.Misses, a.Misses) })
	return d
}

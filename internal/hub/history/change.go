package history

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"jetlag/internal/analysis/compare"
	"jetlag/internal/hub/fleet"
	"jetlag/internal/sys/stats"
)

// A side of a board is compared only with so many frames, and with such a share of its batches.
const (
	fewestForMedian = 20
	fewestForTail   = 1000
	leastReceived   = 0.9
)

// The two sides of a change.
const (
	before = iota
	later
)

// A pair is one subject on one board. A side on which it never ran is nil.
type pair struct {
	board       fleet.ID
	sides       [2]*fleet.Figures
	definitions [2]uint64
	heardLater  bool // of the board, whatever it ran
}

// A measure is a percentile, with what counts as a change in it.
type measure struct {
	name   string
	fewest int64
	of     func(*fleet.Figures) *float64
	// margin is in percent. allowance is the factor by which one board must change, where too few others show how
	// much is chance. Where they do, the factor is at least floor.
	margin, allowance, floor float64
}

var measures = []measure{
	{
		name: fleet.ByMedian, fewest: fewestForMedian, of: func(f *fleet.Figures) *float64 { return f.P50US },
		margin: compare.DefaultMargins.Median, allowance: compare.MedianAllowance, floor: 1.15,
	},
	{
		name: fleet.ByTail, fewest: fewestForTail, of: func(f *fleet.Figures) *float64 { return f.P99US },
		margin: compare.DefaultMargins.Tail, allowance: compare.TailAllowance, floor: compare.TailAllowance,
	},
}

// Change holds each board against itself, and takes the boards as the samples of the fleet.
func (k *Book) Change(within fleet.Selection, by fleet.Property, from, to string) fleet.Change {
	whole, pairs := k.sides(within, by, [2]string{from, to})
	change := fleet.Change{Before: from, After: to, Subjects: []fleet.SubjectChange{}, Worse: []fleet.Worsening{}}
	compared := map[fleet.ID]bool{}
	for _, subject := range slices.SortedFunc(maps.Keys(pairs), compareSubjects) {
		c := fleet.SubjectChange{Subject: subject}
		if s := whole[before][subject]; s != nil && !s.isEmpty() {
			c.Before = s.of(subject)
		}
		if s := whole[later][subject]; s != nil && !s.isEmpty() {
			c.After = s.of(subject)
		}
		c.P50 = measures[0].shift(pairs[subject])
		c.P99 = measures[1].shift(pairs[subject])
		change.Worse = append(change.Worse, worsenings(subject, pairs[subject])...)
		for _, p := range pairs[subject] {
			switch {
			case p.sides[before] != nil && p.sides[later] != nil:
				c.Both++
				_, known := measures[0].logRatio(p)
				compared[p.board] = compared[p.board] || known
			case p.sides[later] == nil && p.heardLater:
				c.Gone++
			}
		}
		change.Subjects = append(change.Subjects, c)
	}
	for _, known := range compared {
		if known {
			change.Compared++
		} else {
			change.Uncompared++
		}
	}
	slices.SortFunc(change.Worse, compareWorsenings)
	change.Doubts = k.doubts(within, by, to)
	return change
}

// doubts goes by runs and not by pieces, since a program that crashes as it starts has no frames.
func (k *Book) doubts(within fleet.Selection, by fleet.Property, value string) map[fleet.ID]string {
	doubts := map[fleet.ID]string{}
	k.each(within.Board.Name, func(b *board) {
		b.eachWalker(scope{Selection: within}, func(w *walker) {
			end := w.run.Clock.Reached
			if doubt := w.run.Standing.Doubt; doubt != "" && w.begin(Interval{end, end}) && by(w.setting) == value {
				doubts[w.board] = max(doubts[w.board], doubt)
			}
		})
	})
	return doubts
}

// sides sums each subject under two values, over all boards and on each.
func (k *Book) sides(
	within fleet.Selection, by fleet.Property, values [2]string,
) (whole [2]sums, pairs map[fleet.Subject][]pair) {
	type key struct {
		board fleet.ID
		fleet.Subject
	}
	whole = [2]sums{{}, {}}
	pairs = map[fleet.Subject][]pair{}
	own := map[key]*[2]sum{}
	heardLater := map[fleet.ID]bool{}
	valueOf := remembering(by)
	k.walk(scope{Selection: within}, func(p *piece) {
		side := slices.Index(values[:], valueOf(p.setting))
		// An agent has sensors and often no labels or profile, which says nothing of what ran beside it.
		if side == later && (p.climate == nil || values[later] != "") {
			heardLater[p.board] = true
		}
		if p.climate != nil || side < 0 || !whole[side].add(p) {
			return
		}
		sides := own[key{p.board, p.Subject}]
		if sides == nil {
			sides = new([2]sum)
			own[key{p.board, p.Subject}] = sides
		}
		sides[side].add(p)
	}, func() {
		for key, sides := range own {
			p := pair{board: key.board, heardLater: heardLater[key.board]}
			for side := range sides {
				if s := &sides[side]; !s.isEmpty() {
					p.sides[side] = new(s.figures())
					p.definitions[side] = s.definitions
				}
			}
			if p.sides != [2]*fleet.Figures{} {
				pairs[key.Subject] = append(pairs[key.Subject], p)
			}
		}
		clear(own)
	})
	return whole, pairs
}

func isWhole(f *fleet.Figures) bool {
	return f != nil && (f.Received == nil || *f.Received >= leastReceived)
}

// log returns the logarithm of the measure, if a side has enough to give it.
func (m measure) log(f *fleet.Figures) (value float64, known bool) {
	if !isWhole(f) || f.Frames < m.fewest || m.of(f) == nil || *m.of(f) <= 0 {
		return 0, false
	}
	return math.Log(*m.of(f)), true
}

func (m measure) logRatio(p pair) (value float64, known bool) {
	old, hasOld := m.log(p.sides[before])
	fresh, hasFresh := m.log(p.sides[later])
	return fresh - old, hasOld && hasFresh && p.definitions[before] == p.definitions[later]
}

// logRatios returns those that are known, in rising order.
func (m measure) logRatios(pairs []pair) (all []float64) {
	for _, p := range pairs {
		if value, known := m.logRatio(p); known {
			all = append(all, value)
		}
	}
	slices.Sort(all)
	return all
}

// shift pairs the boards if two or more ran on both sides. Otherwise it takes each side's boards as a sample.
func (m measure) shift(pairs []pair) *fleet.Shift {
	if ratios := m.logRatios(pairs); len(ratios) >= 2 {
		return pairedShift(ratios, m.margin)
	}
	var logs [2][]float64
	var definitions [2]uint64
	for _, p := range pairs {
		for side, figures := range p.sides {
			if value, known := m.log(figures); known {
				logs[side] = append(logs[side], value)
				definitions[side] |= p.definitions[side]
			}
		}
	}
	if min(len(logs[before]), len(logs[later])) < 2 || definitions[before] != definitions[later] {
		return nil
	}
	return unpairedShift(logs, m.margin)
}

// threshold returns the logarithm of the ratio beyond which a board has got worse. With enough boards, that is 3.5
// standard deviations of their ratios, which one board in 4,000 passes by chance. Where the fleet as a whole has
// become slower, their spread is not all chance.
func (m measure) threshold(pairs []pair) float64 {
	const fewestBoards, deviations = 5, 3.5
	ratios := m.logRatios(pairs)
	if len(ratios) < fewestBoards {
		return math.Log(m.allowance)
	}
	most := 2 * math.Log(m.allowance)
	if pairedShift(ratios, m.margin).Verdict == string(compare.Slower) {
		most = math.Log(m.allowance)
	}
	return min(max(deviations*robustDeviation(ratios), math.Log(m.floor)), most)
}

func worsenings(subject fleet.Subject, pairs []pair) (all []fleet.Worsening) {
	var thresholds []float64
	for _, m := range measures {
		thresholds = append(thresholds, m.threshold(pairs))
	}
	for _, p := range pairs {
		by := ""
		for i, m := range slices.Backward(measures) {
			if ratio, known := m.logRatio(p); known && ratio > thresholds[i] {
				by = m.name
			}
		}
		if p.missesMore() {
			by = fleet.ByMisses
		}
		if by != "" {
			all = append(all, fleet.Worsening{
				Board: p.board, Subject: subject, By: by, Before: *p.sides[before], After: *p.sides[later],
			})
		}
	}
	return all
}

// missesMore asks for much, since misses come in bursts: twice the share and a thousandth more, and 20 of them.
func (p pair) missesMore() bool {
	const fewest, leastRise = 20, 0.001
	old, fresh := p.sides[before], p.sides[later]
	if !isWhole(old) || !isWhole(fresh) || old.MissShare == nil || fresh.MissShare == nil {
		return false
	}
	// Where the earlier side had few frames, it may have had no miss by luck.
	luck := 3 / float64(old.Frames+old.Missing)
	isAlike := p.definitions[before] == p.definitions[later]
	return isAlike && fresh.Misses+fresh.Missing >= fewest && *fresh.MissShare > 2**old.MissShare+max(leastRise, luck)
}

func compareWorsenings(x, y fleet.Worsening) int {
	rank := func(w *fleet.Worsening) int {
		return slices.Index([]string{fleet.ByMisses, fleet.ByMedian, fleet.ByTail}, w.By)
	}
	size := func(w *fleet.Worsening) float64 {
		if w.By == fleet.ByMisses {
			return *w.After.MissShare - *w.Before.MissShare
		}
		m := measures[rank(w)-1]
		return *m.of(&w.After) / *m.of(&w.Before)
	}
	return cmp.Or(cmp.Compare(rank(&x), rank(&y)), cmp.Compare(size(&y), size(&x)),
		cmp.Compare(x.Board.Name, y.Board.Name), cmp.Compare(x.Board.Twin, y.Board.Twin),
		compareSubjects(x.Subject, y.Subject))
}

// robustDeviation estimates the standard deviation of sorted values from the first quartile of their distances from
// each other (Rousseeuw and Croux's Qn). Boards that did change leave it small, even if they are half of all.
func robustDeviation(sorted []float64) float64 {
	const mostValues, normalFactor, quartile = 200, 2.2219, 250
	step := (len(sorted) + mostValues - 1) / mostValues
	var distances []float64
	for i := 0; i < len(sorted); i += step {
		for j := i + step; j < len(sorted); j += step {
			distances = append(distances, sorted[j]-sorted[i])
		}
	}
	slices.Sort(distances)
	return normalFactor * stats.Percentile(distances, quartile)
}

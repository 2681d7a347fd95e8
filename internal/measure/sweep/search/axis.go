package search

import (
	"cmp"
	"math"
	"slices"

	"jetlag/tegra"
)

// An axis is the settings that differ in one clock.
type axis struct {
	steps []tegra.Hertz
	at    func(tegra.Hertz) Setting
	first tegra.Hertz // where to begin, if none of them was tried yet
	// room is the most of the budget that a setting may take.
	room float64
	// isTooDear, if set, says of a screened setting that none above it is worth a trial.
	isTooDear func(Setting) bool
}

func (s *search) gpuAxis(of Setting) axis {
	at := func(step tegra.Hertz) Setting { return Setting{Base: of.Base, GPU: step, EMC: of.EMC, CPU: of.CPU} }
	return axis{steps: s.GPU, at: at, room: 1}
}

func (s *search) memoryAxis(of Setting) axis {
	at := func(step tegra.Hertz) Setting { return Setting{Base: of.Base, GPU: of.GPU, EMC: step, CPU: of.CPU} }
	return axis{steps: s.EMC, at: at, room: 1}
}

func (s *search) cpuAxis(of Setting) axis {
	at := func(step tegra.Hertz) Setting { return Setting{Base: of.Base, GPU: of.GPU, EMC: of.EMC, CPU: step} }
	return axis{steps: s.CPU, at: at, room: 1}
}

func (a axis) setting(i int) Setting { return a.at(a.steps[i]) }

// index returns that of the lowest step that is at least so fast, or the number of steps.
func (a axis) index(rate tegra.Hertz) int {
	i, _ := slices.BinarySearch(a.steps, rate)
	return i
}

// fittedTrials is how often the fit is followed on one axis. If it has not closed in by then, halving does.
const fittedTrials = 4

// lowest closes in until a step that holds lies next to one that fails, and returns the one that holds.
func (s *search) lowest(a axis) (Setting, bool) {
	for trials := 0; !s.isOver; trials++ {
		fails, holds := s.bracket(a)
		noneHolds := holds == len(a.steps)
		isClosed := fails+1 == holds || noneHolds && fails >= 0 && a.isTooDear != nil && a.isTooDear(a.setting(fails))
		if !isClosed {
			s.screen(a.setting(s.between(a, fails, holds, trials < fittedTrials)))
			continue
		}
		if i, isWorthIt := s.belowNearMiss(a, fails); isWorthIt {
			s.screen(a.setting(i))
			continue
		}
		if noneHolds {
			break
		}
		return a.setting(holds), true
	}
	return Setting{}, false
}

// bracket returns the lowest step that holds, and the highest below it that does not. Either may lie off the axis.
func (s *search) bracket(a axis) (fails, holds int) {
	fails = -1
	for i := range a.steps {
		setting := a.setting(i)
		if s.survives(setting) && (a.room >= 1 || s.screened[setting].Tail <= a.room) {
			return fails, i
		}
		if s.wasScreened(setting) {
			fails = i
		}
	}
	return fails, len(a.steps)
}

// between chooses the next step to try.
func (s *search) between(a axis, fails, holds int, followsFit bool) int {
	next := (fails + holds) / 2
	if followsFit {
		next = s.predict(a)
	}
	// A clock that is far too low would leave the program with a backlog, or make its watchdog bite.
	lowestSafe := top(a.steps) / 2
	if holds < len(a.steps) {
		lowestSafe = a.steps[holds] / 2
	}
	return min(max(next, a.index(lowestSafe), fails+1), holds-1)
}

// predict returns the lowest step that would hold if time were k/clock + b.
// The two trials that came nearest to the budget give k and b. With only one, b is taken to be zero.
func (s *search) predict(a axis) int {
	type point struct{ mhz, time float64 }
	var points []point
	for _, step := range a.steps {
		if r := s.screened[a.at(step)]; r.Tail > 0 {
			points = append(points, point{mhz: step.MHz(), time: r.Tail})
		}
	}
	if len(points) == 0 {
		return a.index(a.first)
	}
	distance := func(p point) float64 { return math.Abs(math.Log(p.time / a.room)) }
	slices.SortStableFunc(points, func(p, q point) int { return cmp.Compare(distance(p), distance(q)) })
	nearest := points[0]
	k := nearest.time * nearest.mhz
	if len(points) > 1 {
		k = max((nearest.time-points[1].time)/(1/nearest.mhz-1/points[1].mhz), 0)
	}
	b := nearest.time - k/nearest.mhz
	for i, step := range a.steps {
		if k/step.MHz()+b <= a.room {
			return i
		}
	}
	return len(a.steps)
}

// belowNearMiss returns an untried step below one that failed only just, since a faster clock is not always faster.
func (s *search) belowNearMiss(a axis, fails int) (int, bool) {
	const deepest = 2
	for i := fails; i > max(fails-deepest, 0); i-- {
		near := a.room
		if i == len(a.steps)-1 {
			near *= 1.1 // On an Orin, one network ran 8% slower at the top step than at the next.
		}
		if s.screened[a.setting(i)].Median > near {
			break
		}
		if !s.wasScreened(a.setting(i - 1)) {
			return i - 1, true
		}
	}
	return 0, false
}

// vary tries a step that is well apart from the given one, unless such a one was tried. It prefers a faster one.
func (s *search) vary(a axis, from tegra.Hertz) {
	const apart = 1.25
	next := -1
	for i, step := range a.steps {
		ratio := step.MHz() / from.MHz()
		if ratio > 1/apart && ratio < apart {
			continue
		}
		if s.wasScreened(a.setting(i)) {
			return
		}
		if next < 0 || a.steps[next] < from {
			next = i
		}
	}
	if next >= 0 {
		s.screen(a.setting(next))
	}
}

package history

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"jetlag/internal/hub/fleet"
)

const (
	mostPoints = 400
	mostMarks  = 30
)

type point struct {
	sum
	climate Climate
}

// Trend takes steps as long as the oldest intervals that it covers.
func (k *Book) Trend(within fleet.Selection, of fleet.Subject, now time.Time) fleet.Trend {
	first, boards, marks := k.survey(within, of)
	trend := fleet.Trend{Subject: of, Points: []fleet.Point{}, Marks: []fleet.Mark{}}
	if len(boards) == 0 {
		return trend
	}
	age := now.Sub(date(first))
	step := widthAt(age) * (1 + age/(mostPoints*widest))
	trend.StepS = step.Seconds()
	trend.Marks = gather(marks, step)

	points := map[int64]*point{}
	k.walk(scope{Selection: within, only: of}, func(p *piece) {
		if !boards[p.board] {
			return
		}
		at := p.from - p.from%int64(trend.StepS)
		if points[at] == nil {
			points[at] = new(point)
		}
		if p.climate != nil {
			points[at].climate.merge(p.climate)
		} else {
			points[at].add(p)
		}
	}, nil)
	for _, at := range slices.Sorted(maps.Keys(points)) {
		if p := points[at]; !p.isEmpty() {
			trend.Points = append(trend.Points, fleet.Point{
				At: date(at), Boards: p.boards.count, Figures: p.figures(), Climate: p.climate.figures(),
			})
		}
	}
	return trend
}

// A stint is the start of a run's frames under one setting.
type stint struct {
	board   fleet.ID
	setting *fleet.Setting
	began   int64 // in nanoseconds
}

// survey finds when the selection of a subject begins, its boards, and a mark for each change of each.
// It looks further back than that, for the setting with which a board came into the selection.
func (k *Book) survey(
	within fleet.Selection, of fleet.Subject,
) (first int64, boards map[fleet.ID]bool, marks []fleet.Mark) {
	boards = map[fleet.ID]bool{}
	var stints []stint
	k.walk(scope{Selection: fleet.Selection{Board: within.Board}, only: of, noClimate: true}, func(p *piece) {
		if p.isEmpty() {
			return
		}
		if last := len(stints) - 1; last >= 0 && stints[last].setting == p.setting {
			stints[last].began = min(stints[last].began, p.began())
		} else {
			stints = append(stints, stint{p.board, p.setting, p.began()})
		}
		if p.to >= within.Since.Unix() {
			first = min(cmp.Or(first, p.from), p.from)
			boards[p.board] = true
		}
	}, func() {
		marks = append(marks, changesIn(stints)...)
		stints = stints[:0]
	})
	return first, boards, slices.DeleteFunc(marks, func(m fleet.Mark) bool { return m.At.Unix() < first })
}

func changesIn(stints []stint) (marks []fleet.Mark) {
	slices.SortFunc(stints, func(x, y stint) int {
		return cmp.Or(cmp.Compare(x.board.Twin, y.board.Twin), cmp.Compare(x.began, y.began))
	})
	for i := 1; i < len(stints); i++ {
		if stints[i-1].board != stints[i].board {
			continue
		}
		for _, property := range stints[i-1].setting.ChangedTo(stints[i].setting) {
			value := fleet.PropertyNamed(property)(stints[i].setting)
			at := date(stints[i].began / 1e9)
			marks = append(marks, fleet.Mark{At: at, Property: property, Value: value, Boards: 1})
		}
	}
	return marks
}

// gather makes one mark of a rollout, in which boards go over to one value with no long pause. It keeps the largest.
func gather(marks []fleet.Mark, step time.Duration) []fleet.Mark {
	const pauseSteps = 5
	byTime := func(x, y fleet.Mark) int {
		return cmp.Or(x.At.Compare(y.At), cmp.Compare(x.Property, y.Property), cmp.Compare(x.Value, y.Value))
	}
	slices.SortFunc(marks, byTime)
	type rollout struct {
		place int
		last  time.Time
	}
	rollouts := map[[2]string]rollout{}
	gathered := []fleet.Mark{}
	for _, m := range marks {
		key := [2]string{m.Property, m.Value}
		r, begun := rollouts[key]
		if begun && m.At.Sub(r.last) <= pauseSteps*step {
			gathered[r.place].Boards++
		} else {
			r.place = len(gathered)
			gathered = append(gathered, m)
		}
		r.last = m.At
		rollouts[key] = r
	}
	slices.SortStableFunc(gathered, func(x, y fleet.Mark) int { return cmp.Or(y.Boards-x.Boards, byTime(y, x)) })
	gathered = gathered[:min(len(gathered), mostMarks)]
	slices.SortFunc(gathered, byTime)
	return gathered
}

package history

import (
	"cmp"
	"maps"
	"slices"

	"jetlag/internal/hub/fleet"
)

// mostGroups bounds an answer, since a label may have another value in each run.
const mostGroups = 100

type group struct {
	fleet.HistoryGroup
	// began is in nanoseconds, so that runs of one second keep their order.
	began, last int64
	boards      boardCount
	climate     Climate
	hasCells    bool
	subjects    sums // or nil, if it is not wanted
}

// Groups keeps those that were heard of last.
func (k *Book) Groups(within fleet.Selection, by fleet.Property) (all []fleet.HistoryGroup, omitted int) {
	groups := k.sumGroups(within, by, func(_ string, earlier int) bool { return earlier < mostGroups })
	if omitted = max(len(groups)-mostGroups, 0); omitted > 0 {
		slices.SortFunc(groups, func(x, y *group) int {
			return cmp.Or(cmp.Compare(y.last, x.last), cmp.Compare(y.Value, x.Value))
		})
		latest := map[string]bool{}
		for _, g := range groups[:mostGroups] {
			latest[g.Value] = true
		}
		groups = k.sumGroups(within, by, func(value string, _ int) bool { return latest[value] })
	}
	slices.SortFunc(groups, func(x, y *group) int {
		return cmp.Or(cmp.Compare(x.began, y.began), cmp.Compare(x.Value, y.Value))
	})
	all = []fleet.HistoryGroup{}
	for _, g := range groups {
		if g.subjects != nil {
			all = append(all, g.figures())
		}
	}
	return all, omitted
}

// sumGroups returns every group with its times, and those that are wanted with their sums too.
// Sensors alone make no group of what has no value.
func (k *Book) sumGroups(
	within fleet.Selection, by fleet.Property, wanted func(value string, earlier int) bool,
) []*group {
	groups := map[string]*group{}
	valueOf := remembering(by)
	k.walk(scope{Selection: within}, func(p *piece) {
		value := valueOf(p.setting)
		g := groups[value]
		if g == nil {
			g = &group{HistoryGroup: fleet.HistoryGroup{Value: value}, began: p.began()}
			if wanted(value, len(groups)) {
				g.subjects = sums{}
			}
			groups[value] = g
		}
		g.began = min(g.began, p.began())
		g.last = max(g.last, p.to)
		g.hasCells = g.hasCells || p.climate == nil
		if g.subjects != nil {
			g.add(p)
		}
	}, nil)
	if g := groups[""]; g != nil && !g.hasCells {
		delete(groups, "")
	}
	return slices.Collect(maps.Values(groups))
}

// remembering spares a walk from looking a label up for each piece of a run.
func remembering(property fleet.Property) fleet.Property {
	var last *fleet.Setting
	var value string
	return func(s *fleet.Setting) string {
		if s != last {
			last = s
			value = property(s)
		}
		return value
	}
}

func (g *group) add(p *piece) {
	g.boards.add(p.board)
	if p.climate != nil {
		g.climate.merge(p.climate)
		return
	}
	if !g.subjects.add(p) {
		g.Omitted += p.cell.frames
	}
	if p.Kind == fleet.Pipeline {
		g.Frames += p.cell.frames + p.unserved
		g.Misses += p.misses
		g.Missing += p.missing
	}
}

func (g *group) figures() fleet.HistoryGroup {
	g.Boards = g.boards.count
	g.First = date(g.began / 1e9)
	g.Last = date(g.last)
	g.Climate = g.climate.figures()
	g.Pipelines = []fleet.SubjectFigures{}
	for _, subject := range slices.SortedFunc(maps.Keys(g.subjects), compareSubjects) {
		switch s := g.subjects[subject]; {
		case s.isEmpty():
		case subject.Kind == fleet.Chain:
			g.Chains = append(g.Chains, *s.of(subject))
		default:
			g.Pipelines = append(g.Pipelines, *s.of(subject))
		}
	}
	return g.HistoryGroup
}

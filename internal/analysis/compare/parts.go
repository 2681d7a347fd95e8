package compare

import (
	"cmp"
	"errors"
	"slices"
	"strings"
)

// This file compares programs that have several pipelines or chains: each with its namesake, and never all together.

var errNothingShared = errors.New(
	"no pipeline or chain of one name is in all the runs: jetlag report lists their names")

// A partName tells a chain or a series from the others of its run.
type partName struct {
	name    string
	isChain bool
}

// partsOf returns the chains and series of a run, which may be its own only one.
func partsOf(run *Run) []*Run {
	if run.Parts == nil {
		return []*Run{run}
	}
	return run.Parts
}

// eachPart gives the result of the part with the worst verdict, and those of all the parts with it.
func (m method) eachPart(sides [][]*Run) (*Result, error) {
	sides = asOneProgram(sides)
	names, hasBudget := partNames(sides)
	m = m.among(cmp.Or(len(hasBudget), len(names)))
	var each []*Result
	var unmatched, onlyOld, onlyNew []string
	lacksOneThatCounts := false
	for _, name := range names {
		// Where any has a budget, those that have none are only shown.
		counts := hasBudget[name] || len(hasBudget) == 0
		parts, inAll := namesakes(sides, name)
		if !inAll {
			unmatched = append(unmatched, name.name)
			if len(parts[0]) == 0 {
				onlyNew = append(onlyNew, slices.Concat(parts...)[0].ownName())
			} else if len(slices.Concat(parts[1:]...)) == 0 {
				onlyOld = append(onlyOld, name.name)
			}
			lacksOneThatCounts = lacksOneThatCounts || counts
			continue
		}
		r := m.result(parts)
		r.Name = name.name
		r.IsChain = name.isChain
		r.NotJudged = !counts
		each = append(each, r)
	}
	if len(each) == 0 {
		return nil, errNothingShared
	}
	weight := func(r *Result) int {
		if r.NotJudged {
			return -1
		}
		return gravityOf(r.Change)
	}
	trend := func(r *Result) (gravest missTrend) {
		for _, c := range r.Comparisons {
			gravest = max(gravest, c.misses)
		}
		return gravest
	}
	whole := *slices.MaxFunc(each, func(x, y *Result) int {
		return cmp.Or(cmp.Compare(weight(x), weight(y)), cmp.Compare(trend(x), trend(y)))
	})
	whole.Each = each
	whole.Unmatched = unmatched
	whole.OnlyOld = onlyOld
	whole.OnlyNew = onlyNew
	if lacksOneThatCounts && (whole.Change != Slower || whole.NotJudged) {
		whole.Change = Inconclusive
		whole.LacksPart = true
	}
	return &whole, nil
}

// partNames returns those of all the runs, the chains first, and the set of those that have a budget in any run.
func partNames(sides [][]*Run) (names []partName, hasBudget map[partName]bool) {
	hasBudget = map[partName]bool{}
	for _, run := range slices.Concat(sides...) {
		for _, part := range partsOf(run) {
			name := partName{name: part.name, isChain: part.isChain}
			names = append(names, name)
			if part.BudgetUS > 0 {
				hasBudget[name] = true
			}
		}
	}
	slices.SortFunc(names, func(x, y partName) int {
		switch {
		case x.isChain == y.isChain:
			return cmp.Compare(x.name, y.name)
		case x.isChain:
			return -1
		}
		return 1
	})
	return slices.Compact(names), hasBudget
}

// namesakes returns the sides with one part in the place of each run that has it.
func namesakes(sides [][]*Run, name partName) (parts [][]*Run, inAll bool) {
	parts = make([][]*Run, len(sides))
	inAll = true
	for side, runs := range sides {
		for _, run := range runs {
			all := partsOf(run)
			i := slices.IndexFunc(all, func(p *Run) bool { return p.name == name.name && p.isChain == name.isChain })
			if i < 0 {
				inAll = false
				continue
			}
			parts[side] = append(parts[side], all[i])
		}
	}
	return parts, inAll
}

// asOneProgram lets robot-v1/camera meet robot-v2/camera. If the pipelines of each run are all of one program, it
// returns the sides with the first run's program in every name.
func asOneProgram(sides [][]*Run) [][]*Run {
	first := programOf(sides[0][0])
	renamed := make([][]*Run, len(sides))
	for side, runs := range sides {
		for _, run := range runs {
			program := programOf(run)
			if program == "" {
				return sides
			}
			whole := &Run{}
			for _, part := range partsOf(run) {
				namesake := *part
				if !part.isChain {
					namesake.renamedFrom = part.name
					namesake.name = first + strings.TrimPrefix(part.name, program)
				}
				whole.Parts = append(whole.Parts, &namesake)
			}
			renamed[side] = append(renamed[side], whole)
		}
	}
	return renamed
}

func (r *Run) ownName() string { return cmp.Or(r.renamedFrom, r.name) }

// programOf returns what the names of all of a run's pipelines have before the first slash, or nothing.
func programOf(run *Run) string {
	var programs []string
	for _, part := range partsOf(run) {
		if program, _, _ := strings.Cut(part.name, "/"); !part.isChain {
			programs = append(programs, program)
		}
	}
	if len(slices.Compact(programs)) != 1 {
		return ""
	}
	return programs[0]
}

package wording

import (
	"cmp"
	"fmt"
	"slices"

	"jetlag/internal/analysis"
	"jetlag/internal/analysis/causes"
	"jetlag/internal/analysis/sweepstats"
	"jetlag/internal/record"
	"jetlag/internal/report/block"
	"jetlag/internal/sys/termtext"
)

// Checks are a result for a CI system, with a case for each budget.
type Checks struct {
	Verdict analysis.Verdict
	Answer  []block.Block
	Cases   []Case // the gravest first
}

// A Case is one budget's verdict.
type Case struct {
	Group string // run, pipelines, chains or profiles
	Name  string
	// Verdict is empty only for an optional entry that is absent.
	Verdict analysis.Verdict
	Reason  string
	Figures *CaseFigures // if it has any
	Details []string     // sentences on what did not pass
}

// CaseFigures hold no text of a user's.
type CaseFigures struct{ Budget, Frames, Misses, Missing, P99 string }

// The groups of cases.
const (
	runGroup      = "run"
	seriesGroup   = "pipelines"
	chainsGroup   = "chains"
	profilesGroup = "profiles"
)

// RunChecks has a case for a plain run, or else for each pipeline, chain and absent entry. What has no verdict, for
// lack of a limit, is inconclusive.
func RunChecks(n termtext.Notation, s *analysis.Summary) Checks {
	whole := judgedCase(runGroup, "budget", s)
	c := Checks{Verdict: whole.Verdict, Answer: slices.Concat(RunAnswer(n, s), nextStep(s.Doubts))}
	if s.Kind != record.WatchRun {
		budget := s.Manifest.BudgetOf(new(record.Series))
		whole.describe(n, analysis.Subject{BudgetUS: budget, Summary: s})
		c.Cases = []Case{whole}
		return c
	}
	for _, b := range s.Budgeted() {
		own := judgedCase(seriesGroup, b.Name, b.Summary)
		if b.Chain != nil {
			own.Group = chainsGroup
		}
		own.describe(n, b)
		c.Cases = append(c.Cases, own)
	}
	c.addAbsent(s.Doubts)
	c.Cases = append(c.Cases, absentOptional(s)...)
	whole.addSteps(s.Doubts)
	c.finish(whole, "the whole run")
	return c
}

func judgedCase(group, name string, s *analysis.Summary) Case {
	c := Case{Group: group, Name: name, Verdict: analysis.Inconclusive}
	switch {
	case s.Gate != nil:
		c.Verdict = s.Verdict
		c.Reason = s.Gate.Reason
	case len(s.Doubts) > 0:
		c.Reason = s.Doubts[0].Text
	default:
		c.Reason = "a verdict needs a budget and a limit on misses: give --max-miss, or max_miss in a budgets file"
	}
	return c
}

func (c *Case) describe(n termtext.Notation, b analysis.Subject) {
	c.Figures = caseFigures(n, b.BudgetUS, b.Latency[record.EndToEnd.String()].P99, b.Frames, b.Misses, b.Missing())
	if c.Verdict == analysis.Pass {
		return
	}
	const mostCauses = 3
	for _, found := range b.Causes[:min(len(b.Causes), mostCauses)] {
		c.Details = append(c.Details, causeSentences(found))
	}
	c.addSteps(b.Doubts)
}

func (c *Case) addSteps(doubts []analysis.Doubt) {
	if len(doubts) > 0 {
		c.Details = append(c.Details, doubts[0].Next)
	}
}

func causeSentences(c causes.Cause) string {
	where := markIf(c.Hop != "", " in "+c.Hop)
	return fmt.Sprintf("%s%s: %s. %s %s", Cost(c.Misses, c.Missing), where, c.Cause, Evidence(c), c.Remedy)
}

func caseFigures(n termtext.Notation, budgetUS, p99US float64, frames, misses, missing int64) *CaseFigures {
	span := func(format func(float64) string, us float64) string {
		if us <= 0 {
			return notMeasured
		}
		return format(us)
	}
	return &CaseFigures{
		Budget:  span(n.ExactSpan, budgetUS),
		Frames:  termtext.Count(frames),
		Misses:  termtext.Count(misses),
		Missing: termtext.Count(missing),
		P99:     span(n.Span, p99US),
	}
}

// addAbsent adds the entries that must be there, and are not. A chain that lost all its messages has a case already.
func (c *Checks) addAbsent(doubts []analysis.Doubt) {
	for _, d := range doubts {
		absent := Case{Verdict: analysis.Inconclusive, Reason: d.Text, Details: []string{d.Next}}
		switch {
		case d.ID == record.DoubtNoSuchChain:
			absent.Group = chainsGroup
			absent.Name = d.Chain
		case d.Entry != "":
			absent.Group = seriesGroup
			absent.Name = d.Entry
		default:
			continue
		}
		isSame := func(other Case) bool { return other.Group == absent.Group && other.Name == absent.Name }
		if !slices.ContainsFunc(c.Cases, isSame) {
			c.Cases = append(c.Cases, absent)
		}
	}
}

func absentOptional(s *analysis.Summary) (cases []Case) {
	const reason = "it is optional, and this report has nothing of it"
	budgets := cmp.Or(s.Manifest.Budgets(), new(record.Budgets))
	for _, entry := range budgets.Series {
		answers := func(own *analysis.Series) bool {
			return own.Frames > 0 && (entry.Matches(own.Name) || entry.Matches(own.Owner))
		}
		if entry.Optional && !slices.ContainsFunc(s.Series, answers) {
			cases = append(cases, Case{Group: seriesGroup, Name: entry.Name, Reason: reason})
		}
	}
	for _, entry := range budgets.Chains {
		answers := func(c *analysis.Chain) bool { return c.Frames+c.Missing > 0 && c.Name == entry.Name }
		if entry.Optional && !slices.ContainsFunc(s.Chains, answers) {
			cases = append(cases, Case{Group: chainsGroup, Name: entry.Name, Reason: reason})
		}
	}
	return cases
}

// SweepChecks has a case for each profile.
func SweepChecks(n termtext.Notation, s *sweepstats.Summary) Checks {
	c := Checks{Verdict: s.Verdict, Answer: slices.Concat(SweepAnswer(n, s), nextStep(s.Doubts))}
	for _, p := range s.Profiles {
		own := Case{Group: profilesGroup, Name: p.Name, Verdict: analysis.Inconclusive, Reason: "it finished no round"}
		if p.Gate != nil {
			own.Verdict = p.Verdict
			own.Reason = p.Gate.Reason
			budget := s.Manifest.BudgetOf(new(record.Series))
			own.Figures = caseFigures(n, budget, p.Figures[sweepstats.P99].Value, p.Frames, p.Misses, p.Missing)
		}
		c.Cases = append(c.Cases, own)
	}
	whole := Case{Group: runGroup, Verdict: s.Verdict, Reason: "an incomplete or interrupted sweep never passes"}
	c.finish(whole, "the whole run")
	return c
}

// finish adds the whole as a case of that name, where the others look better than it was.
func (c *Checks) finish(whole Case, name string) {
	order := []analysis.Verdict{analysis.Fail, analysis.Inconclusive, analysis.Pass, ""}
	gravestFirst := func(x, y Case) int { return slices.Index(order, x.Verdict) - slices.Index(order, y.Verdict) }
	slices.SortStableFunc(c.Cases, gravestFirst)
	if len(c.Cases) == 0 || gravestFirst(whole, c.Cases[0]) < 0 {
		whole.Name = name
		c.Cases = slices.Insert(c.Cases, 0, whole)
	}
}

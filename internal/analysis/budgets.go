package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"jetlag/internal/record"
)

// This file says what a budgets file makes of a run's series and chains: which count, and which must be there.

// noSeries is the SeriesID of a doubt about a chain, or about an entry that nothing answers to.
const noSeries = -1

// StartUpGrace is how long a run that still goes on may lack an entry, since a robot takes a while to come up.
const StartUpGrace = time.Minute

// isJudged is false for a series that a budgets file leaves with no budget.
func (a *Analyzer) isJudged(d *record.Series) bool {
	return a.Manifest.Budgets() == nil || d.BudgetUS > 0
}

// excused returns the batch without what the budgets file lets a series or a chain do. It does not change b.
func (a *Analyzer) excused(b *record.Batch) *record.Batch {
	budgets := a.Manifest.Budgets()
	if budgets == nil || b.Series == nil && b.Chain == nil {
		return b
	}
	excused := *b
	if b.Series != nil {
		excused.Series = excusedSeries(*b.Series, budgets.For(b.Series.Name, b.Series.Owner))
	}
	if b.Chain != nil {
		excused.Chain = excusedChain(*b.Chain, budgets.ForChain(b.Chain.From, b.Chain.To))
	}
	return &excused
}

func excusedSeries(d record.Series, entry *record.SeriesBudget) *record.Series {
	if mayStop := d.BudgetUS == 0 || entry != nil && entry.Optional; !mayStop {
		return &d
	}
	if d.Ceased {
		d.Notes = slices.Concat(d.Notes, []string{"its frames ceased early, which the budgets file allows"})
	}
	d.Ceased = false
	d.MissingAtEnd = 0
	if d.BudgetUS == 0 {
		d.Doubts = WithoutDoubts(d.Doubts, record.DoubtUnknownEnd, record.DoubtOtherRate,
			record.DoubtHandedOn, record.DoubtUsedElsewhere, record.DoubtAwaitsReply, record.DoubtStoodStill)
	}
	return &d
}

func excusedChain(d record.Chain, entry *record.ChainBudget) *record.Chain {
	if entry != nil && entry.Optional {
		d.MissingAtEnd = 0
		d.Doubts = WithoutDoubts(d.Doubts, record.DoubtChainCeased, record.DoubtNoSuchChain)
	}
	return &d
}

// WithoutDoubts returns a copy that lacks those with these IDs.
func WithoutDoubts(doubts []record.Doubt, ids ...string) []record.Doubt {
	return slices.DeleteFunc(slices.Clone(doubts), func(d record.Doubt) bool { return slices.Contains(ids, d.ID) })
}

// chainDoubts returns those of the chains that have a budget. That a chain is absent is for [Analyzer.absences] to say.
func (a *Analyzer) chainDoubts() (doubts []Doubt) {
	for _, c := range a.sortedChains() {
		if d := &c.described; d.BudgetUS > 0 {
			for _, doubt := range WithoutDoubts(d.Doubts, record.DoubtNoSuchChain) {
				doubts = append(doubts, Doubt{Doubt: doubt, Chain: d.Name, SeriesID: noSeries})
			}
		}
	}
	return doubts
}

// absences returns a doubt for each entry that must be there, and is not. The end mark is nil while the run goes on.
func (a *Analyzer) absences(end *record.End) (doubts []Doubt) {
	budgets := a.Manifest.Budgets()
	isUp := end != nil || a.isSpan() || a.Standing != nil && a.Standing.AtUS >= StartUpGrace.Microseconds()
	if budgets == nil || !isUp {
		return nil
	}
	sorted := a.sortedSeries()
	for _, entry := range budgets.Series {
		answers := func(r *series) bool {
			return r.frames > 0 && (entry.Matches(r.described.Name) || entry.Matches(r.described.Owner))
		}
		if !entry.Optional && !slices.ContainsFunc(sorted, answers) {
			doubts = append(doubts, absentSeries(&entry, sorted))
		}
	}
	chains := a.sortedChains()
	for _, entry := range budgets.Chains {
		answers := func(c *chain) bool { return c.frames.frames > 0 && c.joins(&entry) }
		if !entry.Optional && !slices.ContainsFunc(chains, answers) {
			doubts = append(doubts, absentChain(&entry, chains))
		}
	}
	return doubts
}

func (c *chain) joins(entry *record.ChainBudget) bool {
	return c.described.From == entry.From && c.described.To == entry.To
}

func absentSeries(entry *record.SeriesBudget, all []*series) Doubt {
	var names []string
	for _, r := range all {
		if r.frames > 0 {
			names = append(names, fmt.Sprintf("%.80q", r.described.Name))
		}
	}
	return Doubt{Entry: entry.Name, SeriesID: noSeries, Doubt: record.Doubt{
		ID: DoubtNoSuchSeries,
		Text: fmt.Sprintf("the pipeline %q%s made no frame; those that did are: %s",
			entry.Name, onLine(entry.Line), someOf(names)),
		Next: "Find out why it did not run, or mend its name in the budgets file, or give it optional = true.",
	}}
}

func absentChain(entry *record.ChainBudget, all []*chain) Doubt {
	var ends []string
	for _, c := range all {
		if c.frames.frames > 0 {
			ends = append(ends, fmt.Sprintf("%.80s -> %.80s", c.described.From, c.described.To))
		}
		for _, recorded := range c.described.Doubts {
			if c.joins(entry) && recorded.ID == record.DoubtNoSuchChain {
				// The recorder saw the topics, and how far the messages got.
				return Doubt{Doubt: recorded, Chain: entry.Name, SeriesID: noSeries}
			}
		}
	}
	return Doubt{Chain: entry.Name, SeriesID: noSeries, Doubt: record.Doubt{
		ID: record.DoubtNoSuchChain,
		Text: fmt.Sprintf("the chain %q%s has no message from %s to %s; those that have any are: %s",
			entry.Name, onLine(entry.Line), entry.From, entry.To, someOf(ends)),
		Next: "Mend its from and to, or record it with --budgets, so that jetlag follows it.",
	}}
}

func onLine(line int) string {
	if line <= 0 {
		return ""
	}
	return fmt.Sprintf(", on line %d of the budgets file,", line)
}

// someOf lists as many names as a message can take.
func someOf(names []string) string {
	const most = 12
	if len(names) > most {
		first := strings.Join(names[:most], ", ")
		return fmt.Sprintf("%s and %d more, which jetlag budgets lists", first, len(names)-most)
	}
	return cmp.Or(strings.Join(names, ", "), "none")
}

// Budgeted returns the chains and the series that a watched program is judged by, the worst first.
func (s *Summary) Budgeted() (all []Subject) {
	for _, c := range s.Chains {
		all = append(all, c.subject())
	}
	for _, own := range s.Series {
		all = append(all, own.subject())
	}
	all = slices.DeleteFunc(all, func(b Subject) bool { return b.BudgetUS == 0 || b.periods() == 0 })
	slices.SortStableFunc(all, func(x, y Subject) int {
		return cmp.Or(cmp.Compare(gravity[y.Verdict], gravity[x.Verdict]), cmp.Compare(y.badPercent(), x.badPercent()))
	})
	return all
}

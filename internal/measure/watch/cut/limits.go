package cut

import (
	"cmp"
	"path"
	"time"

	"jetlag/internal/record"
)

// Limits are what a pipeline is held to: by its entry in the budgets file, or else by the options.
type Limits struct {
	Entry *record.SeriesBudget // or nil
	// Given is its period. Both are zero if there is none.
	Given, Budget time.Duration
}

func (c *Cutter) limitsOf(name, owner string) Limits {
	entry := c.options.Budgets.For(name, owner)
	if entry == nil {
		return Limits{Given: c.options.Period, Budget: c.options.Budget}
	}
	span := func(us float64) time.Duration { return time.Duration(us * float64(time.Microsecond)) }
	return Limits{Entry: entry, Given: span(entry.PeriodUS), Budget: span(cmp.Or(entry.BudgetUS, entry.PeriodUS))}
}

// limitsOfThread goes by the names that its pipeline may come to have, as far as those are known before it is cut.
func (c *Cutter) limitsOfThread(t *thread) Limits {
	l := labelOf(t)
	names := []string{path.Base(l.folder) + "/" + l.base, stem(l.base)}
	if t.callback != nil {
		names = []string{l.base + ":" + l.trigger()}
	}
	for _, name := range names {
		if limits := c.limitsOf(name, l.base); limits.Entry != nil {
			return limits
		}
	}
	return c.limitsOf(l.base, l.base)
}

func (c *Cutter) ruleFor(t *thread) Rule {
	entry := c.limitsOfThread(t).Entry
	if entry == nil {
		return c.options.Rule
	}
	rule, _ := ParseRule(cmp.Or(entry.Frame, "auto")) // the file has been checked
	return rule
}

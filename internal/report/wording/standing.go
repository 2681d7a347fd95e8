package wording

import (
	"fmt"

	"jetlag/internal/record"
	"jetlag/internal/sys/termtext"
)

// ChainStanding says in a clause how a chain has fared.
func ChainStanding(n termtext.Notation, c record.ChainStanding) string {
	messages := counted(c.Frames, "message")
	if c.BudgetUS == 0 {
		return fmt.Sprintf("%s had %s, and no budget", c.Name, messages)
	}
	text := fmt.Sprintf("%s met %s in %s", c.Name, n.ExactSpan(c.BudgetUS), messages)
	if c.Frames == 0 {
		text = c.Name + " had no message"
	} else if c.Misses > 0 {
		text = fmt.Sprintf("%s missed %s in %s of %s",
			c.Name, n.ExactSpan(c.BudgetUS), termtext.Count(c.Misses), messages)
	}
	text += markIf(c.Missing > 0, ", and "+termtext.Count(c.Missing)+" never arrived")
	return text + markIf(c.Hop != "", ", most often because of "+c.Hop)
}

package events

import "regexp"

// thousands matches a number that could have decimals or a thousands separator, such as 12,345.
var thousands = regexp.MustCompile(`^[1-9]\d{0,2}[.,]\d{3}$`)

const groupingAdvice = "save the file without them"

// groupingCheck finds the row at which times with thousands separators pass 999, which may be anywhere in a file.
// Read as decimals, they would fall there from 987 to 1.013.
type groupingCheck struct {
	hasDecimals bool   // some time had a mark that can be no thousands separator
	previous    uint64 // the time before this one if it had no mark, or else zero
}

// isGrouped takes the next time, and reports whether its mark must be a thousands separator.
func (g *groupingCheck) isGrouped(n number, written []byte) bool {
	previous := g.previous
	g.previous = 0
	switch {
	case g.hasDecimals || n.negative:
		return false
	case !n.marked:
		g.previous = n.digits
		return false
	case n.exponent != -3 || n.digits < 1000 || n.digits > 999_999:
		g.hasDecimals = true
		return false
	}
	// Times that are a little out of order, as in 2 and 1.999, are decimals.
	fallsByOneOrMore := previous < 1000 && previous*1000 >= n.digits+1000
	return fallsByOneOrMore && thousands.Match(written)
}

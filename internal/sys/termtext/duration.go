package termtext

import (
	"math"
	"strconv"
	"strings"
)

// A Unit is one that people read times in. Its value is its length in microseconds.
type Unit float64

// The units.
const (
	Microseconds Unit = 1
	Milliseconds Unit = 1e3
	Seconds      Unit = 1e6
)

// TableUnit returns one unit for times that are to be compared. A few long ones do not make fractions of all the
// others, unless they would have five digits.
func TableUnit(typicalUS, longestUS float64) Unit {
	if typicalUS >= 1e3 || longestUS >= 1e4 {
		return Milliseconds
	}
	return Microseconds
}

// unitOf returns the unit in which a time, once rounded, is from 1 to 999.
func unitOf(us float64) Unit {
	switch size := math.Abs(us); {
	case size >= 999.5e3:
		return Seconds
	case size >= 999.5:
		return Milliseconds
	}
	return Microseconds
}

// String gives the name in full, for the head of a table.
func (u Unit) String() string {
	switch u {
	case Seconds:
		return "seconds"
	case Milliseconds:
		return "milliseconds"
	}
	return "microseconds"
}

// Number gives a time in this unit, to three digits or all that are before the point. It keeps no more than three
// decimals, and nothing finer than the 0.1 µs to which times are stored.
func (u Unit) Number(us float64) string {
	if us == 0 {
		return "0"
	}
	value := us / float64(u)
	decimals := 0
	for _, limit := range []float64{99.95, 9.995, 0.9995} {
		if math.Abs(value) < limit {
			decimals++
		}
	}
	if u == Microseconds {
		decimals = min(decimals, 1)
	}
	return strconv.FormatFloat(value, 'f', decimals, 64)
}

// Symbol gives a unit's short name.
func (n Notation) Symbol(u Unit) string {
	switch u {
	case Seconds:
		return "s"
	case Milliseconds:
		return "ms"
	}
	return n.Sprintf("{us}")
}

// Span gives a measured time to three digits, in the unit that suits it.
func (n Notation) Span(us float64) string { return n.SpanIn(unitOf(us), us) }

// SpanIn is like [Notation.Span], in a given unit.
func (n Notation) SpanIn(u Unit, us float64) string {
	number := u.Number(us)
	if strings.Contains(number, ".") {
		number = strings.TrimSuffix(strings.TrimRight(number, "0"), ".")
	}
	return number + " " + n.Symbol(u)
}

// ExactSpan is like [Notation.Span] for a time that was set, such as a budget. It keeps the digits that were given.
func (n Notation) ExactSpan(us float64) string {
	u := unitOf(math.Trunc(us))
	return n.Sprintf("%.6g %s", us/float64(u), n.Symbol(u))
}

// Span is [Notation.Span] for a terminal.
func Span(us float64) string { return ASCIISigns.Span(us) }

// ExactSpan is [Notation.ExactSpan] for a terminal.
func ExactSpan(us float64) string { return ASCIISigns.ExactSpan(us) }

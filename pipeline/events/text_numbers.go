package events

import "bytes"

// number is a decimal kept exactly, as digits × 10^exponent. A float64 will not do: it cannot
// round Unix time in seconds to the right microsecond.
type number struct {
	digits   uint64 // the first 19 significant ones
	exponent int
	negative bool
	marked   bool // written with a decimal mark or an exponent
	inexact  bool // more digits followed, not all zero
}

// parseNumber reads a decimal with a point or a comma, and an optional exponent.
func parseNumber(text []byte) (n number, ok bool) {
	text, n.negative = cutSign(text)
	for i, b := range text {
		switch {
		case isDigit(b):
			ok = true
			if n.digits < 1e18 {
				n.digits = n.digits*10 + uint64(b-'0')
			} else {
				n.exponent++
				n.inexact = n.inexact || b != '0'
			}
			if n.marked {
				n.exponent--
			}
		case (b == '.' || b == ',') && !n.marked:
			n.marked = true
		case b == 'e' || b == 'E':
			exponent, valid := parseExponent(text[i+1:])
			n.exponent += exponent
			n.marked = true
			return n, ok && valid
		default:
			return n, false
		}
	}
	return n, ok
}

func cutSign(text []byte) (rest []byte, negative bool) {
	switch {
	case len(text) == 0 || isDigit(text[0]):
		return text, false
	case text[0] == '-' || text[0] == '+':
		return text[1:], text[0] == '-'
	}
	return bytes.CutPrefix(text, []byte("\u2212")) // the typographic minus
}

func parseExponent(text []byte) (exponent int, ok bool) {
	text, negative := cutSign(text)
	if len(text) == 0 || len(text) > 3 {
		return 0, false
	}
	for _, b := range text {
		if !isDigit(b) {
			return 0, false
		}
		exponent = exponent*10 + int(b-'0')
	}
	if negative {
		return -exponent, true
	}
	return exponent, true
}

var powersOfTen = [...]uint64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19,
}

// scaled returns n × 10^power, with halves rounded away from zero. It fails from maxTime on.
func (n number) scaled(power int) (value int64, ok bool) {
	const most = uint64(maxTime)
	magnitude := n.digits
	switch shift := n.exponent + power; {
	case shift <= -len(powersOfTen):
		magnitude = 0
	case shift < 0:
		magnitude = (magnitude + powersOfTen[-shift]/2) / powersOfTen[-shift]
	default:
		for ; shift > 0 && magnitude < most; shift-- {
			magnitude *= 10
		}
	}
	if n.negative {
		return -int64(magnitude), magnitude < most
	}
	return int64(magnitude), magnitude < most
}

func (n number) isWhole() bool {
	switch {
	case n.exponent >= 0 || n.digits == 0:
		return true
	case n.inexact || -n.exponent >= len(powersOfTen):
		return false
	}
	return n.digits%powersOfTen[-n.exponent] == 0
}

func parseInteger(text []byte) (int64, bool) {
	n, ok := parseNumber(text)
	if !ok || !n.isWhole() {
		return 0, false
	}
	return n.scaled(0)
}

func parseCoordinate(text []byte) (uint16, bool) {
	value, ok := parseInteger(text)
	return uint16(value), ok && value >= 0 && value < MaxSide
}

func parsePolarity(text []byte) (on, ok bool) {
	if value, isInteger := parseInteger(text); isInteger {
		return value == 1, value >= -1 && value <= 1
	}
	is := func(word string) bool { return bytes.EqualFold(text, []byte(word)) }
	on = is("true") || is("on")
	return on, on || is("false") || is("off")
}

package events

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
)

// timeUnit is the power of ten that turns a time into microseconds.
type timeUnit int

const (
	nanoseconds  timeUnit = -3
	microseconds timeUnit = 0
	milliseconds timeUnit = 3
	seconds      timeUnit = 6
)

const (
	unitPattern = `(?:milli|micro|nano|[mun])?(?:seconds?|secs?|s)|millis|micros|nanos`
	unitAdvice  = "give --time-unit s, ms, us or ns"
)

var unitName = regexp.MustCompile(`^(?:` + unitPattern + `)$`)

func parseUnit(name string) (timeUnit, bool) {
	name = strings.Trim(normalize(name), " ()[]")
	switch {
	case !unitName.MatchString(name):
		return 0, false
	case name[0] == 's':
		return seconds, true
	case name[0] == 'n':
		return nanoseconds, true
	case name[0] == 'u' || strings.HasPrefix(name, "micro"):
		return microseconds, true
	}
	return milliseconds, true
}

func parseUnitFlag(flag string) (timeUnit, error) {
	unit, ok := parseUnit(flag)
	if !ok {
		return 0, fmt.Errorf("--time-unit %s is not one of s, ms, us and ns", quote(flag))
	}
	return unit, nil
}

// timeSample describes the times in a file's first rows. It counts a run of equal times once.
type timeSample struct {
	whole, fractional int
	thousands         int // of the whole ones, those that end in 000
	firstFraction     sampleTime
	firstMarked       sampleTime
	// grouped is set if every time with a mark could be a whole number with a thousands
	// separator, such as 12,345.
	grouped       bool
	first, last   sampleTime
	firstUnmarked sampleTime
}

type sampleTime struct {
	number
	text []byte
	line int64
	noun string // what line counts: "line" or "row"
}

func (t sampleTime) String() string {
	return fmt.Sprintf("%s %d: the time %s", t.noun, t.line, quote(t.text))
}

func sampleTimes(rows []sampleRow, column int, noun string) timeSample {
	var s timeSample
	for _, row := range rows {
		if column >= len(row.fields) || bytes.Equal(row.fields[column], s.last.text) {
			continue
		}
		n, ok := parseNumber(row.fields[column])
		if !ok {
			continue
		}
		s.last = sampleTime{number: n, text: row.fields[column], line: row.line, noun: noun}
		if s.first.line == 0 {
			s.first = s.last
		}
		if n.marked && s.firstMarked.line == 0 {
			s.firstMarked = s.last
			s.grouped = true
		}
		if !n.marked && s.firstUnmarked.line == 0 {
			s.firstUnmarked = s.last
		}
		s.grouped = s.grouped && (!n.marked || thousands.Match(s.last.text))
		if n.isWhole() {
			s.whole++
			if value, ok := n.scaled(0); ok && value%1000 == 0 {
				s.thousands++
			}
			continue
		}
		if s.fractional == 0 {
			s.firstFraction = s.last
		}
		s.fractional++
	}
	return s
}

// hasDecimals reports whether some time has a mark that can be no thousands separator.
func (s timeSample) hasDecimals() bool { return s.firstMarked.line > 0 && !s.grouped }

// checkGrouping refuses times such as 12,345 where they are more likely thousands than decimals.
// In a longer unit they are the usual decimals, and only times with no mark among them raise a doubt.
func (s timeSample) checkGrouping(unit timeUnit, warnf warnFunc) error {
	if !s.grouped || s.fractional == 0 {
		return nil
	}
	if unit <= microseconds {
		return fmt.Errorf("%v seems to have a thousands separator; %s", s.firstFraction, groupingAdvice)
	}
	if s.firstUnmarked.line > 0 {
		warnf("%v is read with decimals, though line %d has none; if those are thousands separators, %s",
			s.firstFraction, s.firstUnmarked.line, groupingAdvice)
	}
	return nil
}

// NanosecondsWarning is among a reader's warnings if its times may be a thousand times too far apart.
const NanosecondsWarning = "the times are read as microseconds, but all end in 000 as nanoseconds would; " +
	"to settle it, " + unitAdvice

// enoughTimes is a number of times that do not all fall on whole seconds by chance.
const enoughTimes = 10

// guessUnit takes whole numbers for microseconds and fractions for seconds, and fails where the
// times speak against that.
func (s timeSample) guessUnit(separator byte, warnf warnFunc) (timeUnit, error) {
	const (
		year5000 = 1e17 // in µs of Unix time
		longGap  = 5000 // µs; sensor noise alone gives events far more often
	)
	unit := microseconds
	switch {
	case s.fractional > 0 && s.whole > 2*s.fractional+2:
		return 0, fmt.Errorf("%v has a fraction, but most times are whole numbers; correct it, or %s",
			s.firstFraction, unitAdvice)
	case s.grouped && s.fractional > 0 && (separator == ';' || bytes.ContainsRune(s.firstFraction.text, ',')):
		return 0, fmt.Errorf("%v could have decimals or a thousands separator; "+
			"save the file without separators, or %s", s.firstFraction, unitAdvice)
	case s.fractional > 0:
		unit = seconds
	case s.firstMarked.line > 0 && s.whole < enoughTimes:
		return 0, fmt.Errorf("%v could be in seconds or microseconds; %s", s.firstMarked, unitAdvice)
	case s.firstMarked.line > 0:
		warnf("the times have decimals but are all whole, so they are read as microseconds; if that is wrong, %s",
			unitAdvice)
	}

	first, ok := s.first.scaled(int(unit))
	if !ok || first >= year5000 {
		return 0, fmt.Errorf("%v is too large to be in the usual unit; %s", s.first, unitAdvice)
	}
	last, ok := s.last.scaled(int(unit))
	steps := int64(s.whole + s.fractional - 1)
	if !ok || steps < enoughTimes {
		return unit, nil
	}
	switch meanGap := (last - first) / steps; {
	case unit == seconds && meanGap > longGap:
		warnf("the times are read as seconds, which puts %d ms between events; if that is wrong, %s",
			meanGap/1000, unitAdvice)
	case unit == microseconds && s.thousands == s.whole:
		// Cameras count microseconds, so this is how their times look in nanoseconds.
		warnf("%s", NanosecondsWarning)
	}
	return unit, nil
}

// Package budgetdraft writes a budgets file that a watched program's run would have held.
// docs/reference/budgets.md describes it.
package budgetdraft

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"jetlag/internal/analysis"
	"jetlag/internal/record"
	"jetlag/internal/sys/termtext"
)

// These are the limits of a budgets file, in bytes.
const longestName, largestFile = 256, 64 << 10

// fewestFrames are needed to guess a budget. With fewer, no useful limit on misses could be shown to hold either.
const fewestFrames = 30

const preface = `# Drafted by jetlag budgets. Each budget is a round step above the slowest time in one run.
# Put your requirements in their place, and take out the entries that do not matter.
version = 1

# With a limit, in percent, jetlag exits with its verdict: 0 pass, 1 fail, 3 inconclusive.
# max_miss = 0.1
`

const leftOut = "\n# The rest is left out, since a budgets file has at most 64 KiB. A name with * can stand for many.\n"

// Draft returns the file. No name from the run is in a comment, and each is quoted, so none can add a setting.
func Draft(s *analysis.Summary) (string, error) {
	var entries []entry
	for _, c := range s.Chains {
		if !c.Part && c.Frames > 0 && canBeEnd(c.From) && canBeEnd(c.To) && c.From != c.To {
			entries = append(entries, chainEntry(c))
		}
	}
	for _, own := range s.Series {
		if len(own.Latency) > 0 && own.Name != "" {
			entries = append(entries, seriesEntry(own, s.Manifest))
		}
	}
	if len(entries) == 0 {
		return "", errors.New("the run has no frames and no chain to draft budgets from: jetlag report says why")
	}
	hasEnough := slices.ContainsFunc(entries, func(e entry) bool { return e.frames >= fewestFrames })
	text := preface
	written := map[string]bool{}
	for _, e := range entries {
		if slices.ContainsFunc(e.keys, func(key string) bool { return written[key] }) {
			continue
		}
		for _, key := range e.keys {
			written[key] = true
		}
		next := e.text(hasEnough && e.frames < fewestFrames)
		if len(text)+len(next)+len(leftOut) > largestFile {
			return text + leftOut, nil
		}
		text += next
	}
	return text, nil
}

type entry struct {
	keys   []string // No two entries may share one.
	frames int64
	seen   string
	lines  []string
}

func (e *entry) add(key, value, comment string) {
	line := key + " = " + value
	if comment != "" {
		line = fmt.Sprintf("%-22s # %s", line, comment)
	}
	e.lines = append(e.lines, line)
}

// addBudget allows for a time that the frames will show only once they are held to a period, and for one that they
// leave out.
func (e *entry) addBudget(s *analysis.Summary, lateUS, elsewhereUS float64) {
	seen := s.Latency[record.EndToEnd.String()]
	span := termtext.Span
	figures := fmt.Sprintf("p50 %s, p99 %s, max %s", span(seen.P50), span(seen.P99), span(seen.Max))
	if lateUS > seen.Max {
		figures += ", or " + span(lateUS) + " with a late start"
	}
	if elsewhereUS > seen.Max {
		figures += ", or " + span(elsewhereUS) + " with the later use of its results"
	}
	e.add("budget", timeOf(roundStepAbove(max(seen.Max, lateUS, elsewhereUS))), figures)
}

func (e *entry) text(tooFew bool) string {
	if tooFew {
		return "\n# " + e.seen + " Too few to judge.\n# " + strings.Join(e.lines, "\n# ") + "\n"
	}
	return "\n# " + e.seen + "\n" + strings.Join(e.lines, "\n") + "\n"
}

func chainEntry(c *analysis.Chain) entry {
	name := quote(patternFor(c.Name + markIf(c.Name == "", "chain")))
	e := entry{
		keys:   []string{"chain " + name, "ends " + quote(c.From) + quote(c.To)},
		frames: c.Frames,
		seen:   describe("Messages", c.Frames, c.Missing, c.Rhythm),
		lines:  []string{"[[chain]]"},
	}
	e.add("name", name, "")
	e.add("from", quote(c.From), "")
	e.add("to", quote(c.To), "")
	e.addBudget(c.Summary, 0, 0)
	return e
}

func seriesEntry(own *analysis.Series, m *record.Manifest) entry {
	name := quote(patternFor(own.Name))
	e := entry{
		keys:   []string{"pipeline " + name},
		frames: own.Frames,
		seen:   describe("Frames", own.Frames, own.Missing, own.Rhythm),
		lines:  []string{"[[pipeline]]"},
	}
	e.add("name", name, "")
	if own.PeriodUS >= 1 {
		e.add("period", timeOf(threeDigits(own.PeriodUS)), "")
	}
	e.addBudget(own.Summary, own.SlowestLateUS, own.SlowestUsedElsewhereUS)
	if rule, _ := m.CutOf(own.Name, own.Owner); rule != record.AutoRule {
		e.add("frame", quote(rule), "")
	}
	if old := m.Budgets().For(own.Name, own.Owner); old != nil && old.Optional {
		e.add("optional", "true", "")
	} else if own.Ceased {
		e.add("optional", "false", "It stopped early. Make this true if it may.")
	}
	return e
}

func describe(noun string, count, missing int64, r analysis.Rhythm) string {
	text := noun + ": " + termtext.Count(count)
	if r.OnDemand {
		text += ", on demand"
	} else if r.RateHz > 0 {
		text += ", at " + plain(threeDigits(r.RateHz)) + " Hz"
	}
	return text + markIf(missing > 0, ", and "+termtext.Count(missing)+" missing") + "."
}

func markIf(holds bool, mark string) string {
	if holds {
		return mark
	}
	return ""
}

func canBeEnd(end string) bool {
	isEnd := func(prefix string) bool { return strings.HasPrefix(end, prefix) && end != prefix }
	return (isEnd("/") || isEnd(record.NVTXPrefix)) && patternFor(end) == end
}

// patternFor returns a name that a file can hold. A * stands for bytes that are no UTF-8, and for what is too long.
func patternFor(name string) string {
	if len(name) > longestName {
		name = name[:longestName-1] + "*"
	}
	return strings.ToValidUTF8(name, "*")
}

// quote writes a string of TOML that is also safe on a terminal. Go's own quoting has escapes that TOML lacks.
func quote(text string) string {
	var quoted strings.Builder
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			quoted.WriteString(`\` + string(r))
		case !unicode.IsPrint(r):
			fmt.Fprintf(&quoted, `\U%08X`, r)
		default:
			quoted.WriteRune(r)
		}
	}
	return `"` + quoted.String() + `"`
}

// roundStepAbove leaves a margin of at least a tenth. It takes and returns µs.
func roundStepAbove(us float64) float64 {
	for decade := 1.0; ; decade *= 10 {
		for _, step := range []float64{10, 12, 15, 20, 25, 30, 40, 50, 60, 80} {
			if step*decade >= 1.1*us {
				return step * decade
			}
		}
	}
}

func threeDigits(x float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', 3, 64), 64) // It parses whatever was formatted.
	return rounded
}

func plain(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }

// timeOf quotes a time in µs that has at most three significant digits.
func timeOf(us float64) string {
	const longest = 1e15 // A time.Duration holds little more.
	us = math.Min(us, longest)
	switch {
	case us >= 1e6:
		return quote(plain(threeDigits(us/1e6)) + "s")
	case us >= 1e3:
		return quote(plain(threeDigits(us/1e3)) + "ms")
	}
	return quote(plain(us) + "us")
}

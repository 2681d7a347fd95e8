package fakeboard

import (
	"regexp"
	"strconv"
	"strings"
)

var (
	repeatGroup = regexp.MustCompile(`\{[^{}|]*\}`)
	turnGroup   = regexp.MustCompile(`\{[^{}]*\}`)
	series      = regexp.MustCompile(`(\d+)\.\.(\d+)(?:\+(\d+))?`)
)

// expand returns the lines that one line of a tree stands for.
func expand(line string) []string {
	lines := repeat(line)
	for i := range lines {
		lines[i] = turnGroup.ReplaceAllStringFunc(lines[i], func(group string) string {
			members := strings.Split(strings.Trim(group, "{}"), "|")
			return members[i%len(members)]
		})
		lines[i] = spellSeries(lines[i], " ")
	}
	return lines
}

func repeat(line string) []string {
	group := repeatGroup.FindString(line)
	if group == "" {
		return []string{line}
	}
	var lines []string
	for member := range strings.SplitSeq(spellSeries(strings.Trim(group, "{}"), ","), ",") {
		lines = append(lines, repeat(strings.ReplaceAll(line, group, member))...)
	}
	return lines
}

func spellSeries(text, separator string) string {
	return series.ReplaceAllStringFunc(text, func(match string) string {
		parts := series.FindStringSubmatch(match)
		var members []string
		for n := number(parts[1]); n <= number(parts[2]); n += max(number(parts[3]), 1) {
			members = append(members, decimal(n))
		}
		return strings.Join(members, separator)
	})
}

// number parses an integer. It returns 0 for any other text.
func number(text string) int64 {
	n, _ := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	return n
}

func decimal(n int64) string { return strconv.FormatInt(n, 10) }

package agent

import (
	"cmp"
	"slices"
	"strings"
)

// nearest returns the name that is most like a mistyped one. One that has the other within it comes first.
func nearest(typed string, names []string) string {
	typed = strings.ToLower(typed[:min(len(typed), 40)])
	unlikeness := func(name string) float64 {
		share := float64(edits(typed, name)) / float64(max(len(typed), len(name)))
		if min(len(typed), len(name)) > 3 && (strings.Contains(name, typed) || strings.Contains(typed, name)) {
			share--
		}
		return share
	}
	return slices.MinFunc(names, func(a, b string) int { return cmp.Compare(unlikeness(a), unlikeness(b)) })
}

// edits is the Levenshtein distance.
func edits(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}

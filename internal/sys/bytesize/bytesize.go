// Package bytesize reads a number of bytes as people write it.
package bytesize

import (
	"math"
	"regexp"
	"strconv"
	"strings"
)

var syntax = regexp.MustCompile(`^(\d+(?:\.\d+)?) *(?:([kmgt])(i?))?b?$`)

// Parse takes 20000, 20k, "1.5 MB" or 2GiB. It returns 0 for what is no size, or is over 10,000 TB.
func Parse(text string) int64 {
	parts := syntax.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if parts == nil {
		return 0
	}
	number, _ := strconv.ParseFloat(parts[1], 64) // at worst it is infinite
	step := map[string]float64{"": 1000, "i": 1024}[parts[3]]
	steps := map[string]float64{"k": 1, "m": 2, "g": 3, "t": 4}[parts[2]]
	if size := math.Round(number * math.Pow(step, steps)); size <= 1e16 {
		return int64(size)
	}
	return 0
}

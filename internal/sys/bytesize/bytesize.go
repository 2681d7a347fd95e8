// Package bytesize reads a number of bytes as people write it.
package bytesize

import (
	"math"
	"regexp"
	"strconv"
	"strings"
)

var syntax = regexp.MustCompile(`^(\d+(?:\.\d+)?) *(?:([kmgt])(i?))?b?$`)

// exponents holds the power of 1000 or 1024 that each prefix stands for.
var exponents = map[string]float64{"": 0, "k": 1, "m": 2, "g": 3, "t": 4}

const maxSize = 1e16

// Parse takes 20000, 20k, "1.5 MB" or 2GiB. It returns 0 for text that is not a size, or is over 10,000 TB.
func Parse(text string) int64 {
	parts := syntax.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if parts == nil {
		return 0
	}
	number, _ := strconv.ParseFloat(parts[1], 64) // The syntax is right, so at worst the number is infinite.
	base := 1000.0
	if parts[3] == "i" {
		base = 1024
	}
	size := math.Round(number * math.Pow(base, exponents[parts[2]]))
	if size > maxSize {
		return 0
	}
	return int64(size)
}

package tegra

import (
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Hertz is a frequency.
type Hertz int64

const (
	hertz     Hertz = 1
	kilohertz       = 1000 * hertz
	megahertz       = 1000 * kilohertz
	gigahertz       = 1000 * megahertz
)

// String gives the exact frequency in a form that [ParseHertz] reads, such as "76.8MHz".
func (h Hertz) String() string {
	digits := big.NewRat(int64(h), int64(megahertz)).FloatString(6)
	return strings.TrimSuffix(strings.TrimRight(digits, "0"), ".") + "MHz"
}

// MHz returns the frequency in megahertz.
func (h Hertz) MHz() float64 { return float64(h) / float64(megahertz) }

// times fails for a negative count, and on overflow.
func (h Hertz) times(count int64) (Hertz, bool) {
	return h * Hertz(count), count >= 0 && count <= math.MaxInt64/int64(h)
}

var (
	frequency = regexp.MustCompile(`^(\d{1,20}(?:\.\d{1,20})?)\s*([kmg]?hz)?$`)
	units     = map[string]Hertz{"hz": hertz, "khz": kilohertz, "mhz": megahertz, "ghz": gigahertz}
)

// ParseHertz reads a frequency above zero, such as "852MHz", "1.3 GHz" or "852000khz". A bare number
// is taken only in the one unit that makes it a clock from 10 MHz to below 10 GHz, and only as MHz
// or Hz: "2133" and "852000000" are read, "1.3" and "852000" are not.
func ParseHertz(text string) (Hertz, error) {
	match := frequency.FindStringSubmatch(strings.ToLower(trim(text)))
	if match == nil {
		return 0, fmt.Errorf("%q is not a frequency; write it like 852MHz or 1.3GHz", text)
	}
	number, _ := new(big.Rat).SetString(match[1])
	unit, ok := units[match[2]]
	if !ok {
		switch size, _ := number.Float64(); {
		case size >= 10 && size < 1e4:
			unit = megahertz
		case size >= 1e7 && size < 1e10:
			unit = hertz
		default:
			return 0, fmt.Errorf("%q needs a unit; add GHz, MHz, kHz or Hz", text)
		}
	}
	number.Mul(number, big.NewRat(int64(unit), 1))
	if !number.IsInt() || !number.Num().IsInt64() || number.Sign() == 0 {
		return 0, fmt.Errorf("no clock runs at %q; write a frequency like 852MHz or 1.3GHz", text)
	}
	return Hertz(number.Num().Int64()), nil
}

// parseSteps reads a kernel's table of rates, which may end in "(kHz)". One that it does not
// understand in full is no table.
func parseSteps(text string, unit Hertz) []Hertz {
	text, inKHz := strings.CutSuffix(trim(text), "(kHz)")
	if inKHz {
		unit = kilohertz
	}
	var steps []Hertz
	for field := range strings.FieldsSeq(text) {
		count, err := strconv.ParseInt(field, 10, 64)
		step, ok := unit.times(count)
		if err != nil || !ok {
			return nil
		}
		if step > 0 {
			steps = append(steps, step)
		}
	}
	slices.Sort(steps)
	return slices.Compact(steps)
}

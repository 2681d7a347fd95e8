package fleet

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

// ParseAge reads a duration. It takes days too, which Go's own syntax lacks.
func ParseAge(text string) (time.Duration, error) {
	age, err := time.ParseDuration(text)
	if days, found := strings.CutSuffix(text, "d"); found {
		var n uint64
		n, err = strconv.ParseUint(days, 10, 16)
		age = time.Duration(n) * 24 * time.Hour
	}
	if err != nil || age < time.Second {
		return 0, errors.New("give a time of at least 1s with its unit, such as 12h or 30d")
	}
	return age, nil
}

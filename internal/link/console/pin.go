package console

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Pin says how far a dump's runs had grown when it was first printed. It reads like "a1b2c3,3,1:450,3:88".
type Pin struct {
	ID      string
	Runs    int            // how many there were; 0 if no more can come
	Batches map[int]uint64 // of each run that could still grow, by its place from 1
}

var pinText = regexp.MustCompile(`^[0-9a-f]{6}(,\d{1,9}(,\d{1,9}:\d{1,18})*)?$`)

// ParsePin reads what [Pin.String] gives.
func ParsePin(text string) (Pin, error) {
	text = strings.ToLower(strings.TrimSpace(text))
	if !pinText.MatchString(text) {
		return Pin{}, errors.New("give the code as the first dump printed it at its end")
	}
	parts := strings.Split(text, ",")
	p := Pin{ID: parts[0], Batches: map[int]uint64{}}
	for _, part := range parts[1:] { // all are digits
		place, batches, isRun := strings.Cut(part, ":")
		n, _ := strconv.Atoi(place)
		if isRun {
			p.Batches[n], _ = strconv.ParseUint(batches, 10, 64)
		} else {
			p.Runs = n
		}
	}
	return p, nil
}

func (p Pin) String() string {
	if p.Runs == 0 && len(p.Batches) == 0 {
		return p.ID
	}
	text := fmt.Sprintf("%s,%d", p.ID, p.Runs)
	for _, place := range slices.Sorted(maps.Keys(p.Batches)) {
		text += fmt.Sprintf(",%d:%d", place, p.Batches[place])
	}
	return text
}

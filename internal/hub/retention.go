package hub

import (
	"errors"
	"strconv"
	"time"

	"jetlag/internal/sys/bytesize"
)

// Retention says how the streams keep batches. A field that is zero leaves
// the streams as they are, so that a restart without it discards nothing.
type Retention struct {
	Replicas int
	KeepFor  time.Duration
	KeepSize int64
	// KeepHistory is the size of the history, which is in each hub's memory too.
	KeepHistory int64
}

// What new streams get, unless the [Retention] says otherwise.
const (
	DefaultKeepFor     = 30 * 24 * time.Hour
	DefaultKeepSize    = 10e9
	DefaultKeepHistory = 200e6
)

// ParseReplicas reads a number of replicas that JetStream allows.
func ParseReplicas(text string) (int, error) {
	replicas, err := strconv.Atoi(text)
	if err != nil || replicas < 1 || replicas > 5 {
		return 0, errors.New("give a number from 1 to 5")
	}
	return replicas, nil
}

// ParseKeepSize reads a size with its unit.
func ParseKeepSize(text string) (int64, error) {
	size := bytesize.Parse(text)
	if size < 4e6 {
		return 0, errors.New("give a size of at least 4MB with its unit, such as 500MB or 2TB")
	}
	return size, nil
}

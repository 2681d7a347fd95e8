package termtext

import "time"

// TimeOfDay gives a moment with its date and zone, and with its milliseconds if it has a fraction.
func TimeOfDay(t time.Time) string {
	if t.Nanosecond() == 0 {
		return t.Format("2006-01-02 15:04:05 MST")
	}
	return t.Format("2006-01-02 15:04:05.000 MST")
}

// Stretch gives two moments to the second, with the date and the zone once if both have the same.
func Stretch(from, until time.Time) string {
	const dayAndZone = "2006-01-02 MST"
	if from.Format(dayAndZone) == until.Format(dayAndZone) {
		return from.Format(time.DateTime) + " to " + until.Format("15:04:05 MST")
	}
	return TimeOfDay(from.Truncate(time.Second)) + " to " + TimeOfDay(until.Truncate(time.Second))
}

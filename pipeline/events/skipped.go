package events

import "fmt"

// Skipped counts the records that gave no event. A record is a word, or in AEDAT 4 a packet.
type Skipped struct {
	// Unplaced counts the pixel events at the start of a RAW file whose time or position was not yet known.
	Unplaced int64 `json:"unplaced,omitempty"`
	// Triggers counts external triggers and sync marks.
	Triggers int64 `json:"triggers,omitempty"`
	// Other counts the records of frames, IMU samples, monitoring data and further event streams.
	Other int64 `json:"other,omitempty"`
	// Unknown counts the records of a type that the format or the header does not define.
	Unknown int64 `json:"unknown,omitempty"`
}

// Warnings leaves out what a sound recording holds beside its events.
func (s Skipped) Warnings() []string {
	var warnings []string
	if s.Unplaced > 0 {
		warnings = append(warnings, fmt.Sprintf(
			"events at the start are skipped, since their time or position was not yet known: %d", s.Unplaced))
	}
	if s.Unknown > 0 {
		warnings = append(warnings, fmt.Sprintf(
			"records of unknown type are skipped: %d; the recording may be damaged, or in another --format", s.Unknown))
	}
	return warnings
}

package wording

import (
	"strings"

	"jetlag/internal/report/block"
	"jetlag/internal/sys/termtext"
	"jetlag/pipeline/events"
)

// Recording says what an event-camera file holds.
func Recording(n termtext.Notation, s events.Summary) []block.Block {
	var l list
	format := s.Format
	if s.Compression != "" {
		format += " in " + s.Compression
	}
	l.field("format", "%s, %s", format, counted(s.Bytes, "byte"))
	l.field("sensor", "%dx%d (from: %s); the largest x is %d and y %d", s.Width, s.Height, s.SizeFrom, s.MaxX, s.MaxY)
	l.field("events", "%s, of which %s ON; at most %s in a millisecond",
		termtext.Count(s.Events), termtext.Count(s.OnEvents), termtext.Count(int64(s.MaxEventsPerMS)))
	ends := n.Sprintf("from %d to %d {us}", s.FirstT, s.MaxT)
	l.field("time", "%s, %s on the camera's clock", n.Span(float64(s.MaxT-s.FirstT)), ends)
	if s.BackwardSteps > 0 {
		l.field("order", "%s earlier than the one before", counted(s.BackwardSteps, "event"))
	}
	if s.Skipped != (events.Skipped{}) {
		l.field("skipped", "%s", skippedRecords(s))
	}
	l.field("sha256", "%s", s.SHA256)
	return l
}

func skippedRecords(s events.Summary) string {
	record := "record"
	if s.Format == "aedat4" {
		record = "packet"
	}
	var parts []string
	add := func(n int64, noun, kind string) {
		if n > 0 {
			parts = append(parts, counted(n, noun)+" "+kind)
		}
	}
	add(s.Skipped.Unplaced, "event", "of unknown time or position")
	add(s.Skipped.Triggers, record, "of triggers")
	add(s.Skipped.Other, record, "of frames, IMU samples or other data")
	add(s.Skipped.Unknown, record, "of unknown type")
	return strings.Join(parts, "; ")
}

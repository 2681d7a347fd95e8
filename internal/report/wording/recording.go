package wording

import (
	"jetlag/internal/report/block"
	"jetlag/internal/sys/termtext"
	"jetlag/pipeline/events"
)

// Recording says what an event-camera file holds.
func Recording(n termtext.Notation, s events.Summary) []block.Block {
	var l list
	l.field("format", "%s, %s", s.Format, counted(s.Bytes, "byte"))
	l.field("sensor", "%dx%d (from: %s); the largest x is %d and y %d", s.Width, s.Height, s.SizeFrom, s.MaxX, s.MaxY)
	l.field("events", "%s, of which %s ON; at most %s in a millisecond",
		termtext.Count(s.Events), termtext.Count(s.OnEvents), termtext.Count(int64(s.MaxEventsPerMS)))
	ends := n.Sprintf("from %d to %d {us}", s.FirstT, s.MaxT)
	l.field("time", "%s, %s on the camera's clock", n.Span(float64(s.MaxT-s.FirstT)), ends)
	if s.BackwardSteps > 0 {
		l.field("order", "%s earlier than the one before", counted(s.BackwardSteps, "event"))
	}
	l.field("sha256", "%s", s.SHA256)
	return l
}

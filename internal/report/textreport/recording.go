package textreport

import (
	"io"

	"jetlag/internal/sys/termtext"
	"jetlag/pipeline/events"
)

// Recording writes what an event-camera file holds.
func Recording(w io.Writer, s events.Summary) error {
	var p page
	p.field("format", "%s, %s", s.Format, counted(s.Bytes, "byte"))
	p.field("sensor", "%dx%d (from: %s); the largest x is %d and y %d", s.Width, s.Height, s.SizeFrom, s.MaxX, s.MaxY)
	p.field("events", "%s, of which %s ON; at most %s in a millisecond", termtext.Count(s.Events), termtext.Count(s.OnEvents), termtext.Count(int64(s.MaxEventsPerMS)))
	p.field("time", "%s, from %d to %d us on the camera's clock", termtext.Span(float64(s.MaxT-s.FirstT)), s.FirstT, s.MaxT)
	if s.BackwardSteps > 0 {
		p.field("order", "%s earlier than the one before", counted(s.BackwardSteps, "event"))
	}
	p.field("sha256", "%s", s.SHA256)
	return p.writeTo(w)
}

package perfetto

import (
	"strings"

	"jetlag/internal/record"
)

// drawCalls draws the single calls of a frame that was kept with them.
func (s *series) drawCalls(e record.Example) {
	if s.callsDrawn[e.Frame] {
		return
	}
	// A file repeats only a few examples, so forgetting costs no more than that those are drawn twice.
	const mostExamples = 4096
	if len(s.callsDrawn) == mostExamples {
		clear(s.callsDrawn)
	}
	s.callsDrawn[e.Frame] = true
	clear(s.calls.busy) // examples come in no order of time
	for _, c := range e.Calls {
		args := []arg{number("frame", e.Frame)}
		if c.Bytes > 0 {
			args = append(args, number("bytes", c.Bytes))
		}
		if c.DeviceUS != nil {
			args = append(args, decimal("device_us", record.Microseconds(fromUS(*c.DeviceUS))))
		}
		from := fromUS(e.StartUS) + fromUS(c.AtUS)
		length := fromUS(c.TookUS)
		name := quote(strings.TrimSpace(c.API + " " + c.Name))
		s.slice(s.calls.take(from, from+length), name, from, length, args...)
	}
	if e.Omitted > 0 {
		end := fromUS(e.StartUS + e.WorkUS)
		s.calls.mark(`"more calls, not kept"`, end, number("frame", e.Frame), number("calls", e.Omitted))
	}
}

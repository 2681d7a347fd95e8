package perfetto

import (
	"strings"

	"jetlag/internal/record"
)

// drawCalls draws the single calls of a frame that was kept with them.
func (p *pipeline) drawCalls(e record.Example) {
	if p.callsDrawn[e.Frame] {
		return
	}
	p.callsDrawn[e.Frame] = true
	clear(p.calls.busy) // examples come in no order of time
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
		p.slice(p.calls.take(from, from+length), quote(strings.TrimSpace(c.API+" "+c.Name)), from, length, args...)
	}
	if e.Omitted > 0 {
		p.calls.mark(`"more calls, not kept"`, fromUS(e.StartUS+e.WorkUS), number("frame", e.Frame), number("calls", e.Omitted))
	}
}

package perfetto

import (
	"time"

	"jetlag/internal/record"
)

// A pipeline is the tracks of one series of frames.
type pipeline struct {
	*events
	group                                int
	budget                               time.Duration
	causes, misses, frames, calls, onGPU lanes

	previousEnd time.Duration
	nextIndex   int64
	callsDrawn  map[int64]bool // by frame, since a file repeats its examples
	args        []arg
}

func newPipeline(e *events, group int, name string, budget time.Duration) *pipeline {
	e.nameGroup(group, name)
	named := func(name string) lanes { return lanes{events: e, group: group, name: name} }
	return &pipeline{
		events: e, group: group, budget: budget, callsDrawn: map[int64]bool{},
		causes: named("causes of the worst misses"), misses: named("misses"), frames: named("host"),
		calls: named("host calls of kept frames"), onGPU: named("GPU (start not measured)"),
	}
}

// pass notes a frame, drawn or not, for the sake of the next.
func (p *pipeline) pass(f *record.Frame) {
	p.previousEnd = f.End()
	if !f.Warmup {
		p.nextIndex = f.Index + 1
	}
}

func (p *pipeline) draw(f *record.Frame) {
	figures := f.Figures()
	p.drawHost(f, &figures)
	p.drawDevice(f, &figures)
	p.counter(p.group, `"end_to_end"`, f.Due, decimal("us", record.Microseconds(figures[record.EndToEnd])))
	if f.Warmup {
		return
	}
	if f.Has(record.Miss) {
		p.misses.mark(`"miss"`, min(f.Due+p.budget, f.End()), number("frame", f.Index))
	}
	if f.Missing > 0 {
		p.misses.mark(`"missing before this"`, f.Due, number("periods", f.Missing))
	}
	if f.Index > p.nextIndex {
		p.misses.mark(`"lost before this"`, f.Due, number("frames", f.Index-p.nextIndex))
	}
}

func (p *pipeline) drawHost(f *record.Frame, figures *[record.FigureCount]time.Duration) {
	// A backlog of a thousand frames would take as many rows, so the time behind another frame is left out.
	start := f.Due + f.Wake
	from := min(max(f.Due, p.previousEnd), start)
	t := p.frames.take(from, f.End())
	p.slice(t, frameName(f, from > f.Due), from, f.End()-from, p.details(f, figures)...)
	p.parts(t, from, part{`"wake"`, start - from})
	// A watched frame's parts are sums, which have no place in time.
	if f.Series == 0 && f.Split {
		p.parts(t, start, part{`"stage"`, f.Stage}, part{`"submit"`, f.Submit}, part{`"wait"`, figures[record.Wait]})
	} else {
		p.parts(t, start, part{`"work"`, f.Work})
	}
}

func frameName(f *record.Frame, queued bool) string {
	name := `frame"`
	if queued {
		name = "queued " + name
	}
	switch {
	case f.Warmup:
		return `"warm-up ` + name
	case f.Has(record.Miss):
		return `"missed ` + name
	}
	return `"` + name
}

func (p *pipeline) details(f *record.Frame, figures *[record.FigureCount]time.Duration) []arg {
	p.args = append(p.args[:0], number("frame", f.Index))
	if f.Series == 0 {
		p.args = append(p.args, number("events", f.Events))
	}
	for figure, value := range figures {
		if value >= 0 {
			p.args = append(p.args, decimal(record.Figure(figure).String()+"_us", record.Microseconds(value)))
		}
	}
	for _, label := range record.AllFlags {
		if f.Has(label) {
			p.args = append(p.args, arg{label.String(), "true"})
		}
	}
	return p.args
}

// drawDevice has lengths by the GPU's clock, and no instant by the host's. It draws them as late as they can have been.
func (p *pipeline) drawDevice(f *record.Frame, figures *[record.FigureCount]time.Duration) {
	length := figures[record.Device]
	name := `"device"`
	if length < 0 {
		return
	} else if f.Series > 0 {
		name = `"device, sum of its calls"`
	}
	from := max(f.End()-length, 0)
	t := p.onGPU.take(from, from+length)
	p.slice(t, name, from, length, number("frame", f.Index), arg{"start", `"not measured: drawn to end with the frame"`})
	p.parts(t, from, part{`"copy_in"`, figures[record.CopyIn]}, part{`"kernels"`, figures[record.Kernels]}, part{`"copy_out"`, figures[record.CopyOut]})
}

type part struct {
	name   string
	length time.Duration
}

// parts draws spans that follow one another.
func (p *pipeline) parts(t track, from time.Duration, parts ...part) {
	for _, part := range parts {
		if part.length > 0 {
			p.slice(t, part.name, from, part.length)
			from += part.length
		}
	}
}

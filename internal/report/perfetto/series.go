package perfetto

import (
	"time"

	"jetlag/internal/record"
)

// A series draws the tracks of one series of frames.
type series struct {
	*events
	group                                int
	budget                               time.Duration
	causes, misses, frames, calls, onGPU lanes

	missingFrom int64 // the first frame whose missing periods count
	previousEnd time.Duration
	nextIndex   int64
	callsDrawn  map[int64]bool // by frame, since a file repeats its examples
	args        []arg

	// The latest frames are kept only of a series through which a chain goes.
	isHop bool
	drawn []drawnSlice
	unit  time.Duration
}

func newSeries(e *events, group int, name string, budget time.Duration) *series {
	e.nameGroup(group, name)
	named := func(name string) lanes { return lanes{events: e, group: group, name: name} }
	return &series{
		events:     e,
		group:      group,
		budget:     budget,
		causes:     named("causes of the worst misses"),
		misses:     named("misses"),
		frames:     named("host"),
		calls:      named("host calls of kept frames"),
		onGPU:      named("GPU (start not measured)"),
		callsDrawn: map[int64]bool{},
	}
}

// note remembers what the next frame needs to know of this one, whether or not it was drawn.
func (s *series) note(f *record.Frame) {
	s.previousEnd = f.End()
	if !f.Warmup {
		s.nextIndex = f.Index + 1
	}
}

func (s *series) draw(f *record.Frame) {
	figures := f.Figures()
	s.drawHost(f, &figures)
	s.drawDevice(f, &figures)
	s.counter(s.group, `"end_to_end"`, f.Due, decimal("us", record.Microseconds(figures[record.EndToEnd])))
	if f.Warmup {
		return
	}
	if f.Has(record.Miss) {
		s.misses.mark(`"miss"`, min(f.Due+s.budget, f.End()), number("frame", f.Index))
	}
	if f.Missing > 0 && f.Index >= s.missingFrom {
		s.misses.mark(`"missing before this"`, f.Due, number("periods", f.Missing))
	}
	if f.Index > s.nextIndex {
		s.misses.mark(`"lost before this"`, f.Due, number("frames", f.Index-s.nextIndex))
	}
}

func (s *series) drawHost(f *record.Frame, figures *[record.FigureCount]time.Duration) {
	// A backlog of a thousand frames would take as many rows, so the time behind another frame is left out.
	start := f.Due + f.Wake
	from := min(max(f.Due, s.previousEnd), start)
	t := s.frames.take(from, f.End())
	s.slice(t, frameName(f, from > f.Due), from, f.End()-from, s.details(f, figures)...)
	s.remember(drawnSlice{track: t, from: start, to: f.End()})
	s.parts(t, from, part{`"wake"`, start - from})
	// A watched frame's parts are sums, which have no place in time.
	if f.Kind() != record.WatchRun && f.Split {
		s.parts(t, start,
			part{`"stage"`, f.Stage}, part{`"submit"`, f.Submit}, part{`"wait"`, figures[record.Wait]})
	} else {
		s.parts(t, start, part{`"work"`, f.Work})
	}
}

// frameName returns the name quoted.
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

func (s *series) details(f *record.Frame, figures *[record.FigureCount]time.Duration) []arg {
	s.args = append(s.args[:0], number("frame", f.Index))
	if f.Kind() != record.WatchRun {
		s.args = append(s.args, number("events", f.Events))
	}
	for figure, value := range figures {
		if value >= 0 {
			s.args = append(s.args, decimal(record.Figure(figure).String()+"_us", record.Microseconds(value)))
		}
	}
	if f.BlockedOn != record.NotBlocked {
		s.args = append(s.args, text("blocked_on", f.BlockedOn.String()))
	}
	for _, flag := range record.AllFlags {
		if f.Has(flag) {
			s.args = append(s.args, arg{flag.String(), "true"})
		}
	}
	return s.args
}

// drawDevice knows how long the GPU's stages took, but not when they began.
// It draws them as late as they can have been.
func (s *series) drawDevice(f *record.Frame, figures *[record.FigureCount]time.Duration) {
	length := figures[record.Device]
	if length < 0 {
		return
	}
	name := `"device"`
	if f.Kind() == record.WatchRun {
		name = `"device, sum of its calls"`
	}
	from := max(f.End()-length, 0)
	t := s.onGPU.take(from, from+length)
	start := arg{"start", `"not measured: drawn to end with the frame"`}
	s.slice(t, name, from, length, number("frame", f.Index), start)
	s.parts(t, from,
		part{`"copy_in"`, figures[record.CopyIn]},
		part{`"kernels"`, figures[record.Kernels]},
		part{`"copy_out"`, figures[record.CopyOut]},
	)
}

type part struct {
	name   string
	length time.Duration
}

// parts draws spans that follow one another.
func (s *series) parts(t track, from time.Duration, parts ...part) {
	for _, part := range parts {
		if part.length > 0 {
			s.slice(t, part.name, from, part.length)
			from += part.length
		}
	}
}

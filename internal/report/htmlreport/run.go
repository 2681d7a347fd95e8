package htmlreport

import (
	"fmt"
	"io"
	"slices"

	"jetlag/internal/analysis"
	"jetlag/internal/record"
	"jetlag/internal/report/wording"
	"jetlag/internal/sys/sensorname"
	"jetlag/internal/sys/termtext"
)

const (
	notesNote    = "What jetlag noted, in seconds since the start. Dotted lines mark these times in the charts."
	readingsNote = "Where readings are many, they are shown in groups, each from its least to its most."
	tailNote     = "The share of frames whose end_to_end was at least so long. Both scales are logarithmic."
	stagesNote   = "An indented stage is part of the one above it; percentiles do not add up."
)

// mostLanes is how many series and chains the charts show unasked. It is also how many colours there are.
const mostLanes = 6

// Run writes the page of a run or a watched program, under a name such as its file's.
// The summary and the timeline are of the same batches.
func Run(w io.Writer, name string, s *analysis.Summary, t *Timeline) error {
	return runDocument(name, s, t).writeTo(w)
}

func runDocument(name string, s *analysis.Summary, t *Timeline) *document {
	d := &document{
		Kind:     record.PlainRun.Command(),
		Name:     name,
		Manifest: s.Manifest,
		Date:     s.Date,
		Answer:   wording.RunAnswer(notation, s),
		Steps:    wording.RunSteps(notation, s),
		Tiles:    runTiles(s),
	}
	d.setOutcome(wording.RunOutcome(s))
	switch {
	case s.TelemetryOnly():
		d.Kind = record.AgentRun.Command()
		d.Tiles = sensorTiles(s.Conditions)
	case s.Kind == record.WatchRun:
		d.Kind = record.WatchRun.Command()
	}
	d.add(section{Title: "What happened", Note: notesNote, Parts: partsOf(wording.Notes(s))})
	if s.HasSeveral() {
		d.add(overviewSection(s.Subjects()))
		d.addChains(s.MainChains())
	}
	d.addCharts(s, t)
	d.add(causesSection(s))
	d.add(incidentsSection(s))
	if !s.HasSeveral() {
		d.add(worstSection(s))
	}
	if s.Kind == record.WatchRun {
		d.addSeries(s)
	} else {
		d.add(section{Title: "Where the time went", Note: stagesNote, Parts: partsOf(wording.Stages(s))})
	}
	d.addSetup("What was measured", wording.RunSetup(notation, s), s.Manifest)
	d.add(section{Title: "Sensors", Parts: partsOf(wording.Sensors(s.Conditions))})
	return d
}

// budgetOf returns that of a run's only series or chain. It is zero if it has none, or several.
func budgetOf(s *analysis.Summary) float64 {
	if all := s.Subjects(); len(all) == 1 {
		return all[0].BudgetUS
	}
	return 0
}

// runTiles shows the whole run as it was recorded, even if the file has only a part of it.
// Where that has several latencies, it has no tiles, and the overview takes their place.
func runTiles(s *analysis.Summary) []tile {
	if s.HasSeveral() || s.AsRecorded != nil && (s.AsRecorded.Series != "" || s.AsRecorded.Chains != nil) {
		return nil
	}
	frames := s.Frames
	misses := s.Misses
	missing := s.MissingFrames()
	var times [4]*float64
	if whole := s.AsRecorded; whole != nil {
		frames = whole.Frames
		misses = whole.Misses
		missing = whole.Missing
		times = [4]*float64{whole.P50US, whole.P99US, nil, whole.MaxUS}
	} else if l, ok := s.Latency[record.EndToEnd.String()]; ok {
		times = [4]*float64{&l.P50, &l.P99, &l.P999, &l.Max}
	}
	budget := budgetOf(s)
	tiles := []tile{{Name: "frames", Value: termtext.Count(frames)}}
	if budget > 0 || misses > 0 {
		tiles = append(tiles, tile{Name: "misses", Value: termtext.Count(misses), Tone: badIf(misses > 0)})
	}
	if missing > 0 {
		tiles = append(tiles, tile{Name: "missing", Value: termtext.Count(missing), Tone: bad})
	}
	for i, name := range []string{"p50", "p99", "p99.9", "max"} {
		if us := times[i]; us != nil {
			overBudget := budget > 0 && *us > budget && misses > 0
			tiles = append(tiles, tile{Name: name, Value: notation.Span(*us), Tone: badIf(overBudget)})
		}
	}
	if s.AsRecorded != nil {
		tiles = append(tiles, tile{Name: "frames in this file", Value: termtext.Count(s.Frames), Tone: unclear})
	}
	return tiles
}

func badIf(holds bool) tone {
	if holds {
		return bad
	}
	return ""
}

func sensorTiles(c analysis.Conditions) []tile {
	var tiles []tile
	add := func(name, format string, args ...any) {
		tiles = append(tiles, tile{Name: name, Value: fmt.Sprintf(format, args...)})
	}
	if celsius, ok := c.Hottest(); ok {
		add("hottest", "%.1f °C", celsius)
	}
	if r, ok := c.Telemetry[sensorname.TotalPower]; ok {
		add("mean power", "%.2f W", r.Mean)
		add("most power", "%.2f W", r.Max)
	}
	if r, ok := c.Telemetry[sensorname.SupplyVoltage]; ok {
		add("lowest supply", "%.5g %s", r.Min, r.Unit)
	}
	if r, ok := c.Telemetry[sensorname.GPUClock]; ok {
		add("lowest GPU clock", "%.5g %s", r.Min, r.Unit)
	}
	return tiles
}

func (d *document) addCharts(s *analysis.Summary, t *Timeline) {
	chart := &timelineChart{Tracks: []trackChart{}, Lanes: t.sensors.charts()}
	for _, n := range s.Notes {
		chart.Notes = append(chart.Notes, n.AtUS)
	}
	for _, subject := range s.Subjects() {
		own := t.trackOf(subject)
		if own == nil {
			continue
		}
		if len(chart.Tracks) < mostLanes {
			d.Charts.Tail = append(d.Charts.Tail, own.tail.curve(subject.Name, subject.BudgetUS))
		}
		chart.Tracks = append(chart.Tracks, own.chartOf(subject))
	}
	chart.Shown = mostLanes
	if len(chart.Tracks)+len(chart.Lanes) == 0 {
		return
	}
	d.Charts.Timeline = chart
	if len(chart.Tracks) == 0 {
		d.add(section{Title: "Sensors over time", Note: readingsNote, Chart: "timeline"})
		return
	}
	note := "Each frame's end_to_end at the time it was due, without warm-up."
	if slices.ContainsFunc(chart.Tracks, func(c trackChart) bool { return c.IsChain }) {
		note = "Each message's end_to_end at the time it was sent, and each frame's at the time it was due."
	}
	if slices.ContainsFunc(chart.Tracks, func(c trackChart) bool { return len(c.Buckets) > 0 }) {
		note += " Frames are kept singly around the worst ones." +
			" The others, and the sensors, are shown in groups, each from its least to its most."
	}
	leftOut := ""
	if s.Unserved > 0 {
		leftOut = " Misses that never ended have no time, and are not drawn: " + termtext.Count(s.Unserved) + "."
	}
	d.add(section{Title: "Latency over time", Note: note + leftOut, Chart: "timeline"})
	d.add(section{Title: "The tail", Note: tailNote + leftOut, Chart: "tail"})
}

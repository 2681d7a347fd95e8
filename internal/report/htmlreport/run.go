package htmlreport

import (
	"fmt"
	"io"
	"slices"

	"jetlag/internal/analysis"
	"jetlag/internal/record"
	"jetlag/internal/report/textreport"
	"jetlag/internal/sys/sensorname"
	"jetlag/internal/sys/termtext"
)

// Run writes the page of a run or a watched program, under a name such as its file's.
// The summary and the timeline are of the same batches.
func Run(w io.Writer, name string, s *analysis.Summary, t *Timeline) error {
	d := &document{
		Kind: "run", Name: name, Manifest: s.Manifest,
		Warnings: textreport.Warnings(s.Integrity), Answer: textreport.RunAnswer(s), Steps: runSteps(s), Tiles: runTiles(s),
	}
	d.Badge, d.Tone = runBadge(s)
	if s.Manifest != nil {
		d.Charts.Budget = s.Manifest.BudgetUS
	}
	pipelines := []*analysis.Series{{Summary: s}}
	if s.Watched != nil {
		d.Kind = "watch"
		pipelines = s.Series
	}
	if s.TelemetryOnly() {
		d.Kind, d.Tiles = "agent", sensorTiles(s.Conditions)
	}
	d.add(section{Title: "What happened", Note: notesNote, Parts: partsOf(textreport.Notes(s.Notes))})
	d.addCharts(t, pipelines, s)
	d.add(causesSection(s))
	d.add(incidentsSection(s))
	d.add(worstSection(s))
	if s.Watched == nil {
		d.add(section{Title: "Where the time went", Note: stagesNote, Parts: stageTable(s)})
	} else {
		for _, p := range pipelines {
			d.add(pipelineSection(p, s.Findings))
		}
	}
	d.addSetup("What was measured", textreport.RunSetup(s), s.Manifest)
	d.add(section{Title: "Sensors", Parts: partsOf(textreport.Sensors(s.Conditions))})
	return d.writeTo(w)
}

func runBadge(s *analysis.Summary) (string, tone) {
	switch {
	case s.Wrong > 0:
		return "wrong results", bad
	case s.Gate != nil:
		return string(s.Verdict), verdictTones[s.Verdict]
	case s.Misses > 0 || s.AsRecorded != nil && s.AsRecorded.Misses > 0:
		return "missed", bad
	case s.TelemetryOnly() && len(s.Throttled) > 0:
		return "throttled", bad
	case s.TelemetryOnly():
		return "telemetry", ""
	case !s.Complete || s.Frames == 0:
		return "incomplete", unclear
	case s.Watched != nil && (s.Missing > 0 || s.HasCeased()):
		return "frames missing", unclear
	case s.Manifest == nil || s.Manifest.BudgetUS == 0:
		return "no budget", ""
	}
	return "held", good
}

var verdictTones = map[analysis.Verdict]tone{analysis.Pass: good, analysis.Fail: bad, analysis.Inconclusive: unclear}

func runSteps(s *analysis.Summary) (steps []step) {
	if len(s.Causes) > 0 {
		c := s.Causes[0]
		steps = append(steps, step{Text: c.Remedy, Because: fmt.Sprintf("%s of %s misses: %s. %s", termtext.Count(c.Misses), termtext.Count(s.Misses), c.Cause, inTheWorst(c))})
	}
	if s.Watched != nil && len(s.Findings) > 0 {
		f := s.Findings[0]
		steps = append(steps, step{Text: f.Change, Because: "In " + f.Series + ", " + textreport.Finding(f.Finding)[0].Text})
	}
	switch badge, _ := runBadge(s); {
	case s.AsRecorded != nil:
		steps = append(steps, step{Text: "For every frame, let the rest arrive, or fetch the board's own file if it still has that."})
	case badge == "throttled":
		steps = []step{{Text: "Find the time in the charts below, and see whether heat or the supply went with it. jetlag doctor checks both on the board."}}
	case len(steps) > 0 || s.Wrong > 0:
	case s.Misses > 0:
		steps = []step{{Text: "Zoom in on the worst frames below, and see which stage grew."}}
	case badge == "incomplete" || s.Verdict == analysis.Inconclusive:
		steps = []step{{Text: "Record a longer run, and let it reach its end."}}
	case badge == "no budget":
		steps = []step{{Text: "Record it again with --budget, to see which frames miss and why."}}
	case badge == "held":
		steps = []step{{Text: "No miss is not yet proof. Give --max-miss to see whether the run was long enough to show your limit."}}
	case s.Verdict == analysis.Pass:
		steps = []step{{Text: "Nothing needs fixing. To see whether cheaper clocks hold the budget too, use jetlag sweep."}}
	}
	return steps
}

func runTiles(s *analysis.Summary) []tile {
	frames := s.Frames
	misses := s.Misses
	times := [4]*float64{}
	if whole := s.AsRecorded; whole != nil {
		frames = whole.Frames
		misses = whole.Misses
		times = [4]*float64{whole.P50US, whole.P99US, nil, whole.MaxUS}
	} else if l, ok := s.Latency[record.EndToEnd.String()]; ok {
		times = [4]*float64{&l.P50, &l.P99, &l.P999, &l.Max}
	}
	var budget float64
	if s.Manifest != nil {
		budget = s.Manifest.BudgetUS
	}
	badIf := func(holds bool) tone { return map[bool]tone{true: bad}[holds] }
	tiles := []tile{{Name: "frames", Value: termtext.Count(frames)}}
	if budget > 0 || misses > 0 {
		tiles = append(tiles, tile{"misses", termtext.Count(misses), badIf(misses > 0)})
	}
	for i, name := range []string{"p50", "p99", "p99.9", "max"} {
		if us := times[i]; us != nil {
			tiles = append(tiles, tile{name, roughly(*us), badIf(budget > 0 && *us > budget && misses > 0)})
		}
	}
	if s.AsRecorded != nil {
		tiles = append(tiles, tile{"frames in this file", termtext.Count(s.Frames), unclear})
	}
	return tiles
}

func sensorTiles(c analysis.Conditions) (tiles []tile) {
	if celsius, ok := c.Hottest(); ok {
		tiles = append(tiles, tile{Name: "hottest", Value: fmt.Sprintf("%.1f °C", celsius)})
	}
	if r, ok := c.Telemetry[sensorname.TotalPower]; ok {
		tiles = append(tiles, tile{Name: "mean power", Value: fmt.Sprintf("%.2f W", r.Mean)}, tile{Name: "most power", Value: fmt.Sprintf("%.2f W", r.Max)})
	}
	for _, least := range []struct{ sensor, name string }{{sensorname.SupplyVoltage, "lowest supply"}, {sensorname.GPUClock, "lowest GPU clock"}} {
		if r, ok := c.Telemetry[least.sensor]; ok {
			tiles = append(tiles, tile{Name: least.name, Value: fmt.Sprintf("%.5g %s", r.Min, r.Unit)})
		}
	}
	return tiles
}

func (d *document) addCharts(t *Timeline, pipelines []*analysis.Series, s *analysis.Summary) {
	chart := &timelineChart{Tracks: []trackChart{}, Lanes: t.sensors.charts()}
	for _, n := range s.Notes {
		chart.Notes = append(chart.Notes, n.AtUS)
	}
	for _, p := range pipelines {
		if own := t.tracks[p.ID]; own != nil {
			chart.Tracks, d.Charts.Tail = append(chart.Tracks, own.chart(p.Name)), append(d.Charts.Tail, own.tail.curve(p.Name))
		}
	}
	if len(chart.Tracks)+len(chart.Lanes) == 0 {
		return
	}
	d.Charts.Timeline = chart
	if len(chart.Tracks) == 0 {
		d.add(section{Title: "Sensors over time", Note: "Where readings are many, they are shown in groups, each from its least to its most.", Chart: "timeline"})
		return
	}
	note := "Each frame's end_to_end at the time it was due, without warm-up."
	leftOut := ""
	if slices.ContainsFunc(chart.Tracks, func(c trackChart) bool { return len(c.Buckets) > 0 }) {
		note += " Frames are kept singly around the worst ones. The others, and the sensors, are shown in groups, each from its least to its most."
	}
	if s.Unserved > 0 {
		leftOut = " Misses that never ended have no time, and are not drawn: " + termtext.Count(s.Unserved) + "."
	}
	d.add(section{Title: "Latency over time", Note: note + leftOut, Chart: "timeline"})
	d.add(section{Title: "The tail", Note: tailNote + leftOut, Chart: "tail"})
}

const (
	notesNote  = "What the agent noted, in seconds since the start. Dotted lines mark these times in the charts."
	tailNote   = "The share of frames whose end_to_end was at least so long. Both scales are logarithmic."
	stagesNote = "In microseconds. An indented stage is part of the one above it; percentiles do not add up."
)

func stageTable(s *analysis.Summary) []part {
	t := &table{Head: []string{"stage", "p50", "p99", "p99.9", "max", "frames"}, BarHead: "p50 and p99"}
	var longest float64
	for _, l := range s.Latency {
		longest = max(longest, l.P99)
	}
	for figure := range record.FigureCount {
		if l, ok := s.Latency[figure.String()]; ok {
			t.Rows = append(t.Rows, row{
				Cells: []string{figure.String(), tenths(l.P50), tenths(l.P99), tenths(l.P999), tenths(l.Max), termtext.Count(l.Count)},
				Depth: textreport.Depth(figure), Bars: spreadBars(l.P50, l.P99, longest),
			})
		}
	}
	if len(t.Rows) == 0 {
		return nil
	}
	return []part{{Table: t}}
}

func pipelineSection(p *analysis.Series, findings []analysis.Finding) section {
	parts := append(partsOf(textreport.PipelineFacts(p)), stageTable(p.Summary)...)
	for _, f := range findings {
		if f.Series == p.Name {
			parts = append(parts, partsOf(textreport.Finding(f.Finding))...)
		}
	}
	return section{Title: "Where the time went in " + p.Name, Note: stagesNote, Parts: append(parts, partsOf(textreport.Examples(p.Examples))...)}
}

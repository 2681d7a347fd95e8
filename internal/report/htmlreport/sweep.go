package htmlreport

import (
	"fmt"
	"io"
	"slices"

	"jetlag/internal/analysis"
	"jetlag/internal/analysis/sweepstats"
	"jetlag/internal/record"
	"jetlag/internal/report/wording"
	"jetlag/internal/sys/termtext"
)

var verdictTones = map[analysis.Verdict]tone{analysis.Pass: good, analysis.Fail: bad, analysis.Inconclusive: unclear}

// Sweep writes the page of a sweep, under a name such as its file's.
func Sweep(w io.Writer, name string, s *sweepstats.Summary) error {
	d := &document{
		Kind:     record.SweepRun.Command(),
		Name:     name,
		Manifest: s.Manifest,
		Badge:    string(s.Verdict),
		Tone:     verdictTones[s.Verdict],
		Answer:   wording.SweepAnswer(notation, s),
		Steps:    []wording.Step{wording.SweepStep(s)},
	}
	if i := slices.IndexFunc(s.Profiles, func(p *sweepstats.Profile) bool { return wording.IsPick(s, p) }); i >= 0 {
		d.Tiles = pickTiles(s.Profiles[i], s)
	}
	d.addSweepChart(s)
	d.add(section{
		Title: "The profiles",
		Note:  "± is a 95% interval from the spread of the rounds.",
		Parts: partsOf(wording.SweepProfiles(notation, s)),
	})
	d.add(section{Title: "Round by round", Parts: partsOf(wording.SweepRounds(notation, s))})
	d.addSetup("What was measured", wording.SweepSetup(notation, s), s.Manifest)
	return d.writeTo(w)
}

func pickTiles(p *sweepstats.Profile, s *sweepstats.Summary) []tile {
	tiles := []tile{
		{Name: "pick", Value: p.Name, Tone: good},
		{Name: "misses", Value: termtext.Count(p.Misses) + " of " + termtext.Count(p.Frames)},
	}
	if p.Missing > 0 {
		tiles = append(tiles, tile{Name: "missing", Value: termtext.Count(p.Missing)})
	}
	if e, ok := p.Figures[sweepstats.P99]; ok {
		tiles = append(tiles, tile{Name: "p99", Value: notation.Span(e.Value)})
	}
	if e, ok := p.Figures[sweepstats.SyncCost]; ok {
		tiles = append(tiles, tile{Name: "sync_cost", Value: notation.Span(e.Value)})
	}
	if e, ok := p.Figures[sweepstats.Power]; ok {
		tiles = append(tiles, tile{Name: "power", Value: fmt.Sprintf("%.2f W", e.Value)})
	}
	for _, saving := range s.Pick.Savings {
		if saving.Watts != nil {
			against := "against " + saving.Against
			tiles = append(tiles, tile{Name: against, Value: fmt.Sprintf("%+.2f W", -*saving.Watts)})
		}
	}
	if p.Margin != nil {
		tiles = append(tiles, tile{Name: "margin", Value: fmt.Sprintf("%.1f%%", p.Margin.Percent)})
	}
	return tiles
}

type sweepChart struct {
	Budget   float64        `json:"budget"`
	Unit     string         `json:"unit"` // of the costs; none if they are only places in a row
	Profiles []profileChart `json:"profiles"`
}

type profileChart struct {
	Name    string              `json:"name"`
	Cost    sweepstats.Estimate `json:"cost"`
	Latency [3]float64          `json:"latency"` // p50, p99 and p99.9
	Tone    tone                `json:"tone"`
	Pick    bool                `json:"pick"`
}

// costs are what a sweep's latency may be drawn against. The first that every profile has is taken.
var costs = []struct {
	title, unit string
	of          func(*sweepstats.Profile) sweepstats.Estimate
}{
	{"Latency against power", "W", powerOf},
	{"Latency against the GPU clock", "MHz", gpuClockOf},
}

func toneOf(p *sweepstats.Profile) tone {
	if p.IsDropped() {
		return bad
	}
	return verdictTones[p.Verdict]
}

func powerOf(p *sweepstats.Profile) sweepstats.Estimate { return p.Figures[sweepstats.Power] }

// gpuClockOf returns the measured clock, or else the one that was pinned, or else zero.
func gpuClockOf(p *sweepstats.Profile) sweepstats.Estimate {
	c := p.Clocks["gpu"]
	switch {
	case c.Achieved != nil:
		return sweepstats.Estimate{Value: c.Achieved.Mean}
	case c.Requested != nil && c.Requested.Min == c.Requested.Max:
		return sweepstats.Estimate{Value: c.Requested.Min}
	}
	return sweepstats.Estimate{}
}

func (d *document) addSweepChart(s *sweepstats.Summary) {
	measured := slices.DeleteFunc(slices.Clone(s.Profiles), func(p *sweepstats.Profile) bool {
		_, ok := p.Figures[sweepstats.P99]
		return !ok
	})
	if len(measured) == 0 {
		return
	}
	title := "Latency under each profile"
	chart := &sweepChart{}
	for i, p := range measured {
		of := func(f sweepstats.Figure) float64 { return p.Figures[f].Value }
		chart.Profiles = append(chart.Profiles, profileChart{
			Name:    termtext.Line(wording.ShortName(s, p)),
			Cost:    sweepstats.Estimate{Value: float64(i)},
			Latency: [3]float64{of(sweepstats.P50), of(sweepstats.P99), of(sweepstats.P999)},
			Tone:    toneOf(p),
			Pick:    wording.IsPick(s, p),
		})
	}
	for _, cost := range costs {
		if !slices.ContainsFunc(measured, func(p *sweepstats.Profile) bool { return cost.of(p).Value <= 0 }) {
			title = cost.title
			chart.Unit = cost.unit
			for i, p := range measured {
				chart.Profiles[i].Cost = cost.of(p)
			}
			break
		}
	}
	d.Charts = charts{Sweep: chart}
	if s.Manifest.Budgets() == nil {
		chart.Budget = s.Manifest.BudgetUS
	}
	d.add(section{
		Title: title,
		Note:  "Each mark is a profile's p99 of end_to_end, and its upright line runs from p50 to p99.9.",
		Chart: "sweep",
	})
}

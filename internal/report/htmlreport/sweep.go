package htmlreport

import (
	"fmt"
	"io"
	"slices"

	"jetlag/internal/analysis"
	"jetlag/internal/analysis/sweepstats"
	"jetlag/internal/report/textreport"
	"jetlag/internal/sys/termtext"
)

// Sweep writes the page of a sweep, under a name such as its file's.
func Sweep(w io.Writer, name string, s *sweepstats.Summary) error {
	words := textreport.SweepParts(s)
	d := &document{
		Kind: "sweep", Name: name, Manifest: s.Manifest, Badge: string(s.Verdict), Tone: verdictTones[s.Verdict],
		Warnings: textreport.Warnings(s.Integrity), Answer: words.Answer, Steps: []step{sweepStep(s)},
	}
	d.addSweepChart(s)
	profiles := partsOf(words.Profiles)
	if at := slices.IndexFunc(s.Profiles, func(p *sweepstats.Profile) bool { return isPick(s, p.Name) }); at >= 0 {
		d.Tiles = pickTiles(s.Profiles[at])
	}
	for _, p := range profiles {
		for i := 0; p.Table != nil && i < len(p.Table.Rows); i++ {
			if r := &p.Table.Rows[i]; isPick(s, r.Cells[0]) {
				r.Tone = good
			}
		}
	}
	d.add(section{Title: "The profiles", Note: "Times are in microseconds; ± is a 95% interval from the spread of the rounds.", Parts: profiles})
	if s.Rounds > 0 {
		d.add(section{Title: "Round by round", Parts: partsOf(words.Rounds)})
	}
	d.addSetup("What was measured", words.Setup, s.Manifest)
	return d.writeTo(w)
}

func isPick(s *sweepstats.Summary, name string) bool { return s.Pick != nil && s.Pick.Name == name }

func sweepStep(s *sweepstats.Summary) step {
	switch {
	case s.Pick != nil && !s.Interrupted:
		// The command holds nothing from the file, so it is safe to paste.
		return step{Text: "Save this profile as pick.toml, and apply it.", File: s.Pick.TOML, Command: "sudo jetlag clocks apply pick.toml"}
	case s.Verdict == analysis.Fail:
		return step{Text: "These clocks are not enough. Record a run under the fastest profile, and ask jetlag why about its misses."}
	}
	return step{Text: "Sweep again with longer rounds (--for) or more of them (--rounds), and let it reach its end."}
}

func pickTiles(p *sweepstats.Profile) []tile {
	tiles := []tile{{"pick", p.Name, good}, {Name: "misses", Value: termtext.Count(p.Misses) + " of " + termtext.Count(p.Frames)}}
	if e, ok := p.Figures[sweepstats.P99]; ok {
		tiles = append(tiles, tile{Name: "p99", Value: roughly(e.Value)})
	}
	if e, ok := p.Figures[sweepstats.Power]; ok {
		tiles = append(tiles, tile{Name: "power", Value: fmt.Sprintf("%.2f W", e.Value)})
	}
	return tiles
}

type sweepChart struct {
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
	{"Latency against power", "W", func(p *sweepstats.Profile) sweepstats.Estimate { return p.Figures[sweepstats.Power] }},
	{"Latency against the GPU clock", "MHz", func(p *sweepstats.Profile) (e sweepstats.Estimate) {
		if c := p.Clocks["gpu"]; c.Achieved != nil {
			e.Value = c.Achieved.Mean
		} else if c.Requested != nil && c.Requested.Min == c.Requested.Max {
			e.Value = c.Requested.Min
		}
		return e
	}},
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
		chart.Profiles = append(chart.Profiles, profileChart{
			termtext.Printable(p.Name), sweepstats.Estimate{Value: float64(i)},
			[3]float64{p.Figures[sweepstats.P50].Value, p.Figures[sweepstats.P99].Value, p.Figures[sweepstats.P999].Value}, verdictTones[p.Verdict], isPick(s, p.Name),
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
	d.Charts = charts{Budget: s.Manifest.BudgetUS, Sweep: chart}
	d.add(section{Title: title, Chart: "sweep", Note: "Each mark is a profile's p99 of end_to_end, and its upright line runs from p50 to p99.9."})
}

package htmlreport

import (
	"fmt"
	"math"
	"strings"

	"jetlag/internal/analysis"
	"jetlag/internal/report/wording"
)

// legParts name the parts of a leg, each by its class in the style sheet and in words.
var legParts = [...]struct{ class, short, long string }{
	{analysis.HopQueue, "queue", "queue and transport"},
	{analysis.HopHost, "host", "host"},
	{analysis.HopGPU, "GPU", "waiting for the GPU"},
}

func partsOfLeg(leg analysis.Leg) [len(legParts)]float64 {
	return [...]float64{leg.QueueUS, leg.HostUS, leg.GPUUS}
}

func lengthOf(leg analysis.Leg) float64 { return leg.QueueUS + leg.HostUS + leg.GPUUS }

// A waterfall shows one message, with each hop beginning where the one before it ends.
type waterfall struct {
	Title, Total, When string
	Tone               tone
	Frame              *framePlace
	Steps              []waterfallStep
	// Places are in percent of the scale. Budget is zero if there is none on it.
	Ticks  []tick
	Budget float64
}

type waterfallStep struct {
	Name, Topics, Time, Parts string
	Grew                      string // how much longer it took than typically, if that is the most of any step
	Assumed                   bool
	Bars                      []bar
}

type tick struct {
	X     float64
	Label string
}

// waterfalls are those of a chain's typical message and of its slowest.
type waterfalls struct {
	Budget     string
	HasAssumed bool
	Each       []waterfall
}

// farBeyond is the factor past which one time would squeeze another out of sight on the same scale.
const farBeyond = 6

func waterfallsOf(c *analysis.Chain) *waterfalls {
	if c.Typical == nil || c.Slowest == nil {
		return nil
	}
	longest := c.Slowest.EndToEndUS
	scale := withBudget(longest, c.BudgetUS)
	typicalScale := withBudget(c.Typical.EndToEndUS, c.BudgetUS)
	if scale < farBeyond*c.Typical.EndToEndUS || scale < 2*typicalScale {
		typicalScale = scale
	}
	typical := newWaterfall("A typical message", c, c.Typical, typicalScale)
	slowest := newWaterfall("The slowest message", c, c.Slowest, scale)
	if place, growth := grewMost(c.Slowest, c.Typical); growth > longest/20 {
		slowest.Steps[place].Grew = "+" + notation.Span(growth)
	}
	all := &waterfalls{Each: []waterfall{typical, slowest}}
	if c.BudgetUS > 0 {
		all.Budget = "budget " + notation.ExactSpan(c.BudgetUS)
		if slowest.Budget == 0 {
			all.Budget += ", far beyond the scale"
		}
	}
	for _, hop := range c.Hops {
		all.HasAssumed = all.HasAssumed || hop.Assumed
	}
	return all
}

// withBudget returns the end of a scale for a message, which has the budget on it unless that is far beyond.
func withBudget(us, budget float64) float64 {
	const margin = 1.03
	if budget < farBeyond*us {
		us = max(us, budget)
	}
	return margin * max(us, 1)
}

// grewMost returns the place of the leg that is the most longer than in another message, and by how many µs.
func grewMost(j, than *analysis.Journey) (place int, growth float64) {
	for i, leg := range j.Legs {
		longer := lengthOf(leg)
		for _, other := range than.Legs {
			if other.Hop == leg.Hop {
				longer -= lengthOf(other)
			}
		}
		if longer > growth {
			place = i
			growth = longer
		}
	}
	return place, growth
}

func newWaterfall(title string, c *analysis.Chain, j *analysis.Journey, scale float64) waterfall {
	w := waterfall{
		Title: title,
		Total: notation.Span(j.EndToEndUS),
		When:  fmt.Sprintf("message %d, at %s", j.Frame, wording.When(j.Time, j.Start)),
		Tone:  badIf(c.BudgetUS > 0 && j.EndToEndUS > c.BudgetUS),
		Frame: placeOf(c.Name, j.Start),
		Ticks: ticksTo(scale),
	}
	if c.BudgetUS < scale {
		w.Budget = percentOf(c.BudgetUS, scale)
	}
	var at float64
	for _, leg := range j.Legs {
		step := waterfallStep{
			Name:    leg.Name,
			Topics:  leg.Hop.Input + " → " + leg.Hop.Output,
			Time:    notation.Span(lengthOf(leg)),
			Assumed: leg.Hop.Assumed,
		}
		var words []string
		for i, us := range partsOfLeg(leg) {
			if us > 0 {
				step.Bars = append(step.Bars, newBar(legParts[i].class, at, at+us, scale))
				words = append(words, legParts[i].short+" "+notation.Span(us))
				at += us
			}
		}
		step.Parts = strings.Join(words, " · ")
		w.Steps = append(w.Steps, step)
	}
	return w
}

// ticksTo returns up to seven round times from zero, which leave room for their labels before the scale's end.
func ticksTo(scale float64) (ticks []tick) {
	power := math.Pow(10, math.Floor(math.Log10(scale/7)))
	step := 10 * power
	for _, factor := range []float64{5, 2, 1} {
		if 7*factor*power >= scale {
			step = factor * power
		}
	}
	for at := step; at < 0.96*scale; at += step {
		ticks = append(ticks, tick{X: percentOf(at, scale), Label: notation.Span(at)})
	}
	return ticks
}

func (m *markup) waterfalls(all *waterfalls) {
	m.put(`<div class="waterfalls"><p class="legend">`)
	for _, part := range legParts {
		m.put(`<span class="key %v">%v</span>`, part.class, part.long)
	}
	m.putIf(`<span class="key dashed bad">%v</span>`, all.Budget)
	m.put("</p>\n")
	for _, w := range all.Each {
		m.waterfall(w)
	}
	if all.HasAssumed {
		m.put(`<p class="note"><span class="tag">assumed</span> %v</p>`,
			"Its output comes from a timer or another thread, which is taken to use the latest input.")
	}
	m.put("</div>")
}

func (m *markup) waterfall(w waterfall) {
	m.put(`<div class="waterfall"><h3>%v <b class="%v">%v</b> `, w.Title, w.Tone, w.Total)
	m.frameLink(w.Frame, w.When)
	m.put("</h3>\n")
	for _, step := range w.Steps {
		m.put(`<div class="step"><p><b>%v</b> `, step.Name)
		if step.Assumed {
			m.put(`<span class="tag">assumed</span>`)
		}
		m.put(`<small>%v</small></p><svg aria-hidden="true">`, step.Topics)
		m.grid(w)
		for _, b := range step.Bars {
			m.put(`<rect class="%v" x="%v%%" width="%v%%" y="25%%" height="50%%"/>`, b.Class, b.X, b.Width)
		}
		if w.Budget > 0 {
			m.put(`<line class="budget bad" x1="%v%%" x2="%[1]v%%" y2="100%%"/>`, w.Budget)
		}
		m.put("</svg><p>")
		m.putIf(`<b class="unclear">%v</b> `, step.Grew)
		m.put("<b>%v</b><small>%v</small></p></div>\n", step.Time, step.Parts)
	}
	m.put(`<div class="axis"><svg aria-hidden="true"><text y="13">0</text>`)
	for _, t := range w.Ticks {
		m.put(`<text x="%v%%" y="13" text-anchor="middle">%v</text>`, t.X, t.Label)
	}
	m.put("</svg></div></div>\n")
}

func (m *markup) grid(w waterfall) {
	m.put(`<line y2="100%%"/>`)
	for _, t := range w.Ticks {
		m.put(`<line x1="%v%%" x2="%[1]v%%" y2="100%%"/>`, t.X)
	}
}

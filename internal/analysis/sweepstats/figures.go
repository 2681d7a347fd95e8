package sweepstats

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"jetlag/internal/analysis"
	"jetlag/internal/record"
	"jetlag/internal/sys/sensorname"
)

// Figure names a measure of a round, with its unit.
type Figure string

// The figures.
const (
	Sync        Figure = "sync_us"      // the median of wait
	SyncCost    Figure = "sync_cost_us" // the median of sync_cost, which only a watched program has
	Overhead    Figure = "overhead_us"  // the median of overhead
	Work        Figure = "work_us"      // the median of work
	P50         Figure = "p50_us"       // of end_to_end, like the next two
	P99         Figure = "p99_us"
	P999        Figure = "p999_us"
	Power       Figure = "watts"
	Energy      Figure = "millijoules_per_frame"
	Temperature Figure = "celsius" // of the hottest zone
)

// medians are the figures that are the median of a frame's figure.
var medians = map[Figure]record.Figure{
	Sync: record.Wait, SyncCost: record.SyncCost, Overhead: record.Overhead, Work: record.Work,
}

// Estimate is a figure over all of a profile's rounds. With two or more, their spread gives a 95% interval.
type Estimate struct {
	Value float64  `json:"value"`
	Low   *float64 `json:"low,omitempty"`
	High  *float64 `json:"high,omitempty"`
}

func timeFigures(s *analysis.Summary) map[Figure]float64 {
	figures := map[Figure]float64{}
	if l, ok := s.Latency[record.EndToEnd.String()]; ok {
		figures[P50] = l.P50
		figures[P99] = l.P99
		figures[P999] = l.P999
	}
	for figure, stage := range medians {
		if l, ok := s.Latency[stage.String()]; ok {
			figures[figure] = l.P50
		}
	}
	return figures
}

// seriesFigures returns those of one series in a round.
func seriesFigures(own *analysis.Series, round *analysis.Summary, periodUS float64) map[Figure]float64 {
	figures := timeFigures(own.Summary)
	if power, ok := round.Telemetry[sensorname.TotalPower]; ok && own.Frames > own.Unserved {
		// A loop that falls behind spends more than a period on each frame.
		frameUS := max(cmp.Or(own.PeriodUS, periodUS), own.Span/float64(own.Frames-own.Unserved))
		figures[Energy] = rounded(power.Mean * frameUS / 1000)
	}
	return figures
}

// boardFigures returns those of a round that are of no series.
func boardFigures(round *analysis.Summary) map[Figure]float64 {
	figures := map[Figure]float64{}
	if celsius, ok := round.Hottest(); ok {
		figures[Temperature] = celsius
	}
	if power, ok := round.Telemetry[sensorname.TotalPower]; ok {
		figures[Power] = power.Mean
	}
	return figures
}

// estimates gives each figure's mean over the rounds, except that percentiles are those of all the frames.
func estimates(rounds []Round, percentiles map[Figure]float64) map[Figure]Estimate {
	values := map[Figure][]float64{}
	for _, round := range rounds {
		for figure, value := range round.Figures {
			values[figure] = append(values[figure], value)
		}
	}
	all := map[Figure]Estimate{}
	for figure, list := range values {
		value := stat.Mean(list, nil)
		if figure == P50 || figure == P99 || figure == P999 {
			value = percentiles[figure]
		}
		all[figure] = estimate(value, list, figure != Temperature)
	}
	return all
}

// estimate takes Student's interval. Times and powers vary by factors, so theirs is of the logarithm.
func estimate(value float64, rounds []float64, byFactors bool) Estimate {
	e := Estimate{Value: rounded(value)}
	if len(rounds) < 2 {
		return e
	}
	scale := func(x float64) float64 { return x }
	back := func(x float64) float64 { return x }
	if byFactors {
		const floor = 0.001 // A stored time may be 0.
		scale = func(x float64) float64 { return math.Log(max(x, floor)) }
		back = math.Exp
	}
	scaled := make([]float64, len(rounds))
	for i, x := range rounds {
		scaled[i] = scale(x)
	}
	n := float64(len(rounds))
	student := distuv.StudentsT{Sigma: 1, Nu: n - 1}
	halfWidth := student.Quantile(0.975) * stat.StdDev(scaled, nil) / math.Sqrt(n)
	e.Low = new(rounded(back(scale(value) - halfWidth)))
	e.High = new(rounded(back(scale(value) + halfWidth)))
	return e
}

func rounded(x float64) float64 { return math.Round(x*1000) / 1000 }

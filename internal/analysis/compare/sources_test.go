package compare

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"jetlag/internal/record"
)

// A source starts a run, and returns the work of one frame after another, in µs.
type source func(random *rand.Rand) func() float64

// correlated is AR(1) in the logarithm, with the given spread and correlation between neighbours.
func correlated(spread, correlation float64) source {
	return func(random *rand.Rand) func() float64 {
		level := random.NormFloat64()
		innovation := math.Sqrt(1 - correlation*correlation)
		return func() float64 {
			level = correlation*level + innovation*random.NormFloat64()
			return 200 * math.Exp(spread*level)
		}
	}
}

// slowStretches is 50% slower for a share of the time, in stretches of so many frames on average.
func slowStretches(share, frames float64) source {
	return func(random *rand.Rand) func() float64 {
		slow := random.Float64() < share
		return func() float64 {
			if chance := random.Float64() * frames; slow && chance < 1 || !slow && chance < share/(1-share) {
				slow = !slow
			}
			work := 200 * math.Exp(0.05*random.NormFloat64())
			if slow {
				work *= 1.5
			}
			return work
		}
	}
}

// stalls holds one frame in 300 up for a Pareto time of infinite variance, from 1 ms up.
func stalls(random *rand.Rand) func() float64 {
	return func() float64 {
		work := 200 * math.Exp(0.2*random.NormFloat64())
		if random.IntN(300) == 0 {
			work += 1000 * math.Pow(1-random.Float64(), -1/1.2)
		}
		return work
	}
}

// drifting adds jitter to a level that wanders by 2% within about a second.
func drifting(random *rand.Rand) func() float64 {
	level := correlated(0.02, 0.999)(random)
	return func() float64 { return level() * math.Exp(0.1*random.NormFloat64()) }
}

// waves follows an input whose load rises and falls fourfold, alike in every run.
func waves(random *rand.Rand) func() float64 {
	noise := correlated(0.1, 0.9)(random)
	frame := 0.0
	return func() float64 {
		frame++
		return noise() * math.Pow(2, math.Sin(frame/300))
	}
}

// perProcess gives each run a level of its own, which nothing within the run shows.
func perProcess(spread float64) source {
	return func(random *rand.Rand) func() float64 {
		return scaled(correlated(0.1, 0.5), math.Exp(spread*random.NormFloat64()))(random)
	}
}

func scaled(s source, factor float64) source {
	return func(random *rand.Rand) func() float64 {
		next := s(random)
		return func() float64 { return factor * next() }
	}
}

// simulate serves a source's frames in order at 1 kHz, so that a slow one leaves a backlog.
func simulate(s source, frames int, random *rand.Rand) *Run {
	const period = time.Millisecond
	r := newReader("")
	batch := &record.Batch{
		Run:      fmt.Sprint(random.Uint64()),
		Frames:   record.NewColumns(time.Microsecond),
		Manifest: &record.Manifest{},
	}
	next := s(random)
	backlog := time.Duration(0)
	for i := range frames {
		f := record.Frame{
			Index: int64(i),
			Due:   time.Duration(i) * period,
			Wake:  backlog,
			Work:  time.Duration(1000 * next()),
		}
		backlog = max(f.Wake+f.Work-period, 0)
		if backlog > 0 {
			f.Flags = record.Miss
		}
		if !batch.Frames.Takes(&f) {
			r.add(batch)
			batch.Frames.Reset()
			batch.Seq++
		}
		batch.Frames.Append(&f)
	}
	batch.End = &record.End{}
	r.add(batch)
	run, _ := r.finish("run") // it has frames
	// Each stage is judged alike, and only this one counts, so the others would be a waste of time.
	run.blocks = [record.FigureCount][]histogram{record.EndToEnd: run.blocks[record.EndToEnd]}
	return run
}

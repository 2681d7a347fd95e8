package main

import (
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
	"gonum.org/v1/gonum/stat/distuv"
)

// A variant is one way to run something. The first of a set is the base.
type variant struct {
	name   string
	start  starter
	limits []float64 // on each figure's median ratio to the base; nil is no target
	calls  int       // in a frame; if set, the limit is on the time added to each
	mostNS float64
}

// A starter gets a trial ready. Starters run side by side, and trials in turn.
type starter func() (trial, error)

type trial struct {
	measure func() (microseconds []float64, err error) // one for each figure
	end     func() error
}

// atOnce is the starter of a trial that needs no preparation.
func atOnce(measure func() ([]float64, error)) starter {
	return func() (trial, error) { return trial{measure, func() error { return nil }}, nil }
}

// onOff measures small costs. Each round starts the base, the base again as a control, and each variant. They take
// so many turns, each in a new order, and a variant's ratio in the round is the median over those.
// No process serves two rounds, since each has a speed of its own, by a percent or two.
func (b *bench) onOff(figures []string, turns int, variants ...variant) error {
	variants = slices.Insert(variants, 1, variant{name: variants[0].name + " again", start: variants[0].start})
	var rounds []round
	for len(rounds) < b.pairs {
		// A start may take seconds, so several rounds start together.
		more, err := playRounds(variants, min(max(runtime.NumCPU()/len(variants), 1), b.pairs-len(rounds)), turns)
		if err != nil {
			return err
		}
		rounds = append(rounds, more...)
		if len(rounds)%5 < len(more) {
			log.Printf("%s: %d of %d rounds", figures[0], len(rounds), b.pairs)
		}
	}
	for figure, title := range figures {
		fmt.Printf("\n%s: medians of %d rounds, with the 95%% interval of each ratio to %q\n",
			title, len(rounds), variants[0].name)
		for i, v := range variants {
			b.printVariant(rounds, i, v, figure)
		}
	}
	return nil
}

// printVariant prints the line of one figure of the variant at an index.
func (b *bench) printVariant(rounds []round, index int, v variant, figure int) {
	each := func(value func(own, base float64) float64) (values []float64) {
		for _, r := range rounds {
			values = append(values, r.median(index, figure, value))
		}
		return values
	}
	fmt.Printf("%-12s %8.2f us", v.name, median(each(func(own, _ float64) float64 { return own })))
	if index > 0 {
		ratios := each(func(own, base float64) float64 { return own / base })
		low, high := medianInterval(ratios)
		holds := v.limits == nil || median(ratios) <= v.limits[figure]
		fmt.Print("  ", b.check(holds, "x%.3f [%.3f, %.3f]", median(ratios), low, high))
	}
	if v.calls > 0 {
		added := each(func(own, base float64) float64 { return 1000 * (own - base) / float64(v.calls) })
		low, high := medianInterval(added)
		fmt.Print("  ", b.check(median(added) <= v.mostNS, "%.1f ns each [%.1f, %.1f]", median(added), low, high))
	}
	fmt.Println()
}

// A round has microseconds by turn, variant and figure.
type round [][][]float64

func (r round) median(variant, figure int, value func(own, base float64) float64) float64 {
	var values []float64
	for _, turn := range r {
		values = append(values, value(turn[variant][figure], turn[0][figure]))
	}
	return median(values)
}

func playRounds(variants []variant, count, turns int) (rounds []round, err error) {
	trials := make([]trial, count*len(variants))
	each := func(do func(i int) error) error {
		var group errgroup.Group
		for _, i := range rand.Perm(len(trials)) {
			group.Go(func() error { return do(i) })
		}
		return group.Wait()
	}
	if err := each(func(i int) (err error) {
		trials[i], err = variants[i%len(variants)].start()
		return err
	}); err != nil {
		return nil, err
	}
	for own := range slices.Chunk(trials, len(variants)) {
		r := make(round, turns)
		for turn := range r {
			r[turn] = make([][]float64, len(own))
			for _, i := range rand.Perm(len(own)) {
				if r[turn][i], err = own[i].measure(); err != nil {
					return nil, err
				}
			}
		}
		rounds = append(rounds, r)
	}
	return rounds, each(func(i int) error { return trials[i].end() })
}

// medianInterval returns the 95% interval of the median by the sign test, which a few outliers do not sway.
func medianInterval(values []float64) (low, high float64) {
	sorted := slices.Sorted(slices.Values(values))
	signs := distuv.Binomial{N: float64(len(values)), P: 0.5}
	outside := -1
	for signs.CDF(float64(outside+1)) <= 0.025 {
		outside++
	}
	if outside < 0 {
		return math.NaN(), math.NaN()
	}
	return sorted[outside], sorted[len(sorted)-1-outside]
}

// median averages the two middle values of an even count, which a nearest-rank percentile would not.
func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

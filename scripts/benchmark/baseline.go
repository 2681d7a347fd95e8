package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"text/tabwriter"
)

var errNoBaseline = errors.New("this part needs an earlier build of jetlag: give it with -baseline")

// A frameCase is a way to run the pipeline, in this build and in the baseline.
type frameCase struct {
	flags string
	limit float64 // on the ratio of the p50s; zero is no target
}

func (b *bench) cpuFrame() error {
	return b.besideBaseline([]frameCase{
		{"--backend cpu --rate 10000", 0.50},
		{"--backend cpu --rate 2000", 0},
	})
}

func (b *bench) gpuFrame() error {
	const common = "--backend cuda --pace busy "
	return b.besideBaseline([]frameCase{
		{common + "--rate 10000 --submit resident", 0.70},
		{common + "--rate 2000 --submit resident", 0},
		{common + "--rate 10000 --submit resident --work surface", 0},
		{common + "--rate 10000", 0},
	})
}

func (b *bench) besideBaseline(cases []frameCase) error {
	if b.baseline == "" {
		return errNoBaseline
	}
	fmt.Printf("\np50 of work in us, beside %s: medians of %d rounds of %d frames\n", b.baseline, b.rounds, b.frames)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "flags\tthis build\tbaseline\tratio\trounds")
	for _, c := range cases {
		var own, base, ratios []float64
		for range b.rounds {
			p50s, err := b.runInTurn(c.flags, b.jetlag, b.baseline)
			if err != nil {
				return err
			}
			own = append(own, p50s[0])
			base = append(base, p50s[1])
			ratios = append(ratios, p50s[0]/p50s[1])
		}
		fmt.Fprintf(table, "%s\t%.1f\t%.1f\t%s\t%.2f-%.2f\n", c.flags, median(own), median(base),
			b.against(median(ratios), c.limit), slices.Min(ratios), slices.Max(ratios))
	}
	return table.Flush()
}

// runInTurn runs each binary once, in a random order, and returns the p50 of each one's work.
func (b *bench) runInTurn(flags string, binaries ...string) ([]float64, error) {
	p50s := make([]float64, len(binaries))
	for _, i := range rand.Perm(len(binaries)) {
		other := bench{jetlag: binaries[i], dir: b.dir}
		s, err := other.runJetlag(fmt.Sprintf("--frames %d %s", b.frames, flags))
		if err != nil {
			return nil, err
		}
		p50s[i] = s.Latency["work"].P50
	}
	return p50s, nil
}

package main

import (
	"fmt"
	"os"
	"slices"
	"text/tabwriter"
)

// A comparison sets one of jetlag's cases against a case of the reference, or an earlier one of its own.
type comparison struct {
	name, flags string
	base        string
	limit       timing // of the ratios; zero is no target
}

// referenceBest stands for the lowest p50, and the lowest p99, of the reference's cases in a round.
const referenceBest = "the reference's best"

var pinned = []comparison{
	{"pinned", "--work surface", "frame/pinned-stream", timing{1.10, 1.25}},
	{"pinned, flow", "--work flow", "pinned", timing{2, 0}},
}

// comparisons holds those for each pace. Rows of one name share their measurement.
var comparisons = map[string][]comparison{
	"sleep": pinned,
	"busy": slices.Concat(pinned, []comparison{
		{"pageable", "--work surface --memory pageable --wait device", "frame/pageable", timing{1.10, 0}},
		{"graph", "--work surface --submit graph", "frame/pinned-graph", timing{1.10, 0}},
		{"mapped, flag", "--work surface --memory mapped --wait flag", "frame/mapped-flag", timing{1.10, 0}},
		{"resident", "--work surface --submit resident", "frame/resident", timing{1.10, 0}},
		{"resident", "", referenceBest, timing{0.60, 0.75}},
		{"resident, flow", "--work flow --submit resident", "resident", timing{}},
	}),
}

func (b *bench) speed(pace string) error {
	var rounds []map[string]timing
	var card string
	for range b.rounds {
		round, err := b.runReference(pace)
		if err != nil {
			return err
		}
		for _, c := range comparisons[pace] {
			if _, measured := round[c.name]; measured {
				continue
			}
			flags := fmt.Sprintf("--backend cuda --rate 10000 --frames %d --pace %s %s", b.frames, pace, c.flags)
			s, err := b.runJetlag(flags)
			if err != nil {
				return err
			}
			round[c.name] = timing{s.Latency["work"].P50, s.Latency["work"].P99}
			card = fmt.Sprintf("%s, driver %s, %s", s.Manifest.GPU.Name, s.Manifest.GPU.Driver, s.Manifest.Host.CPU)
		}
		rounds = append(rounds, round)
	}
	return b.printSpeed(pace, card, rounds)
}

func (b *bench) printSpeed(pace, card string, rounds []map[string]timing) error {
	fmt.Printf("\nwork in us at 10,000 events, pace %s: medians of %d rounds of %d frames\n%s\n",
		pace, b.rounds, b.frames, card)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "case\tp50\tp99\tagainst\tp50\tp99\tp50 ratio\trounds\tp99 ratio\trounds")
	for _, c := range comparisons[pace] {
		var own, base, ratios [2][]float64
		for _, round := range rounds {
			for p := range 2 {
				own[p] = append(own[p], round[c.name][p])
				base[p] = append(base[p], round[c.base][p])
				ratios[p] = append(ratios[p], round[c.name][p]/round[c.base][p])
			}
		}
		fmt.Fprintf(table, "%s\t%.1f\t%.1f\t%s\t%.1f\t%.1f",
			c.name, median(own[0]), median(own[1]), c.base, median(base[0]), median(base[1]))
		for p, r := range ratios {
			fmt.Fprintf(table, "\t%s\t%.2f-%.2f", b.against(median(r), c.limit[p]), slices.Min(r), slices.Max(r))
		}
		fmt.Fprintln(table)
	}
	return table.Flush()
}

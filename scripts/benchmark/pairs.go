package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat/distuv"

	"jetlag/internal/fakeboard"
)

// A variant is one way to run something. The first of a set is the base.
type variant struct {
	name  string
	run   func() (timing, error)
	limit timing // on the median ratio to the base; zero is no target
}

// onOff measures small costs. Each round runs the base, the base again as a control, and each variant, in a new order.
func (b *bench) onOff(title string, variants ...variant) error {
	variants = slices.Insert(variants, 1, variant{name: variants[0].name + " again", run: variants[0].run})
	timings := make([][]timing, len(variants))
	for range b.pairs {
		for _, i := range rand.Perm(len(variants)) {
			t, err := variants[i].run()
			if err != nil {
				return err
			}
			timings[i] = append(timings[i], t)
		}
	}
	fmt.Printf("\n%s: medians of %d rounds, with the 95%% interval of each ratio to %q\n", title, b.pairs, variants[0].name)
	for i, v := range variants {
		fmt.Printf("%-22s", v.name)
		for p, name := range []string{"p50", "p99"} {
			var own, ratios []float64
			for round, t := range timings[i] {
				own, ratios = append(own, t[p]), append(ratios, t[p]/timings[0][round][p])
			}
			if fmt.Printf("  %s %8.2f us", name, median(own)); i > 0 {
				low, high := medianInterval(ratios)
				fmt.Printf(" x%.3f [%.3f, %.3f]", median(ratios), low, high)
			}
			if v.limit[p] > 0 {
				fmt.Print(" ", b.against(median(ratios), v.limit[p]))
			}
		}
		fmt.Println()
	}
	return nil
}

// medianInterval is the sign test's, which a few wild rounds do not sway.
func medianInterval(values []float64) (low, high float64) {
	sorted, signs, outside := slices.Sorted(slices.Values(values)), distuv.Binomial{N: float64(len(values)), P: 0.5}, -1
	for signs.CDF(float64(outside+1)) <= 0.025 {
		outside++
	}
	if outside < 0 {
		return math.NaN(), math.NaN()
	}
	return sorted[outside], sorted[len(sorted)-1-outside]
}

// telemetry measures what sampling costs. A machine with no sensors of its own would flatter it, so it
// reads an Orin Nano's files from a folder. That shows jetlag's own work, and not a real board's I2C bus.
func (b *bench) telemetry() error {
	root := filepath.Join(b.dir, "board")
	if err := os.Mkdir(root, 0o700); err != nil {
		return err
	}
	if err := fakeboard.WritePlain("orin-nano-jp6", root); err != nil {
		return err
	}
	run := func(flags string) func() (timing, error) {
		return func() (timing, error) {
			s, err := b.runJetlag(fmt.Sprintf("--backend cuda --rate 10000 --frames %d --pace busy --warmup 50ms --device-time off --sysroot %s %s", b.frames, root, flags))
			if err != nil {
				return timing{}, err
			}
			return timing{s.Latency["work"].P50, s.Latency["work"].P99}, nil
		}
	}
	return b.onOff("work with telemetry", variant{name: "off", run: run("--telemetry 0")}, variant{"on", run(""), timing{0, 1.05}})
}

// twins shows how compare judges pairs of identical runs with the default flags.
func (b *bench) twins() error {
	fmt.Println("\nten pairs of identical runs")
	for range 10 {
		var files []string
		for _, name := range []string{"old", "new"} {
			files = append(files, filepath.Join(b.dir, name))
			if _, err := output(b.command("run --backend cuda --force --out", files[len(files)-1])); err != nil {
				return err
			}
		}
		judged, err := summaryOf[struct {
			Change      string
			Comparisons []struct{ Reason string }
		}](b.command("compare --json", files...))
		if err != nil {
			return err
		}
		fmt.Printf("%-13s %s\n", judged.Change, strings.TrimSpace(judged.Comparisons[0].Reason))
	}
	return nil
}

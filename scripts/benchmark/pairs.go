package main

import (
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"gonum.org/v1/gonum/stat/distuv"

	"jetlag/internal/analysis"
	"jetlag/internal/fakeboard"
)

// A variant is one way to run something. The first of a set is the base.
type variant struct {
	name  string
	start starter
	limit float64 // on the median ratio to the base; zero is no target
	calls int     // in a frame; if set, the target is on the time added to each
}

// A starter gets a trial ready. A round's starters run side by side, and its trials in turn.
type starter func() (trial, error)

type trial struct {
	measure func() (microseconds float64, err error)
	end     func() error
}

func atOnce(measure func() (float64, error)) starter {
	return func() (trial, error) { return trial{measure, func() error { return nil }}, nil }
}

// onOff measures small costs. Each round runs the base, the base again as a control, and each variant, in a new order.
func (b *bench) onOff(title string, variants ...variant) error {
	variants = slices.Insert(variants, 1, variant{name: variants[0].name + " again", start: variants[0].start})
	var rounds [][]float64
	for len(rounds) < b.pairs {
		more, err := playRounds(variants)
		if rounds = append(rounds, more...); err != nil {
			return err
		}
		log.Printf("%s, after %d rounds: %.2f", title, len(rounds), more)
	}
	fmt.Printf("\n%s: medians of %d rounds, with the 95%% interval of each ratio to %q\n", title, len(rounds), variants[0].name)
	for i, v := range variants {
		var own, ratios, added []float64
		for _, round := range rounds {
			own, ratios, added = append(own, round[i]), append(ratios, round[i]/round[0]), append(added, 1000*(round[i]-round[0])/float64(max(v.calls, 1)))
		}
		if fmt.Printf("%-12s %8.2f us", v.name, median(own)); i > 0 {
			low, high := medianInterval(ratios)
			fmt.Print("  ", b.check(v.limit == 0 || median(ratios) <= v.limit, "x%.3f [%.3f, %.3f]", median(ratios), low, high))
		}
		if v.calls > 0 {
			low, high := medianInterval(added)
			fmt.Print("  ", b.check(median(added) <= 250, "%.0f ns a call [%.0f, %.0f]", median(added), low, high))
		}
		fmt.Println()
	}
	return nil
}

// playRounds takes three rounds from one start, since a start may take seconds.
func playRounds(variants []variant) (rounds [][]float64, err error) {
	trials := make([]trial, len(variants))
	each := func(do func(i int) error) error {
		var group errgroup.Group
		for i := range variants {
			group.Go(func() error { return do(i) })
		}
		return group.Wait()
	}
	if err := each(func(i int) (err error) {
		trials[i], err = variants[i].start()
		return err
	}); err != nil {
		return nil, err
	}
	for range 3 {
		round := make([]float64, len(variants))
		for _, i := range rand.Perm(len(variants)) {
			if round[i], err = trials[i].measure(); err != nil {
				return nil, err
			}
		}
		rounds = append(rounds, round)
	}
	return rounds, each(func(i int) error { return trials[i].end() })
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

// telemetry measures what the sensors and the evidence together do to one percentile of work. A machine with no sensors
// of its own would flatter that, so it reads an Orin Nano's files from a folder. That leaves out a real board's I2C bus.
func (b *bench) telemetry(title string, percentile func(analysis.Percentiles) float64, limit float64) error {
	root, err := os.MkdirTemp(b.dir, "board")
	if err != nil {
		return err
	}
	if err := fakeboard.WritePlain("orin-nano-jp6", root); err != nil {
		return err
	}
	run := func(flags string) starter {
		return atOnce(func() (float64, error) {
			s, err := b.runJetlag(fmt.Sprintf("--backend cuda --rate 10000 --frames %d --pace busy --warmup 50ms --device-time off --sysroot %s %s", b.frames, root, flags))
			if err != nil {
				return 0, err
			}
			return percentile(s.Latency["work"]), nil
		})
	}
	return b.onOff(title+" of work, with telemetry and evidence", variant{name: "off", start: run("--telemetry 0")}, variant{name: "on", start: run(""), limit: limit})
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

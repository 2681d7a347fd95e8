package main

import (
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"gonum.org/v1/gonum/stat/distuv"

	"jetlag/internal/testkit/fakeboard"
)

// A variant is one way to run something. The first of a set is the base.
type variant struct {
	name   string
	start  starter
	limits []float64 // on each figure's median ratio to the base; nil is no target
	calls  int       // in a frame; if set, the target is on the time added to each
}

// A starter gets a trial ready. Starters run side by side, and trials in turn.
type starter func() (trial, error)

type trial struct {
	measure func() (microseconds []float64, err error) // one for each figure
	end     func() error
}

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
		log.Printf("%s: %d of %d rounds", figures[0], len(rounds), b.pairs)
	}
	for figure, title := range figures {
		fmt.Printf("\n%s: medians of %d rounds, with the 95%% interval of each ratio to %q\n", title, len(rounds), variants[0].name)
		for i, v := range variants {
			each := func(value func(own, base float64) float64) (values []float64) {
				for _, r := range rounds {
					values = append(values, r.median(i, figure, value))
				}
				return values
			}
			fmt.Printf("%-12s %8.2f us", v.name, median(each(func(own, _ float64) float64 { return own })))
			if i > 0 {
				ratios := each(func(own, base float64) float64 { return own / base })
				low, high := medianInterval(ratios)
				fmt.Print("  ", b.check(v.limits == nil || median(ratios) <= v.limits[figure], "x%.3f [%.3f, %.3f]", median(ratios), low, high))
			}
			if v.calls > 0 {
				added := each(func(own, base float64) float64 { return 1000 * (own - base) / float64(v.calls) })
				low, high := medianInterval(added)
				fmt.Print("  ", b.check(median(added) <= 250, "%.0f ns a call [%.0f, %.0f]", median(added), low, high))
			}
			fmt.Println()
		}
	}
	return nil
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

// medianInterval is the sign test's, which a few wild rounds do not sway.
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

// telemetry measures what the sensors and the evidence together do to work. A machine with no sensors
// of its own would flatter that, so it reads an Orin Nano's files from a folder. That leaves out a real board's I2C bus.
func (b *bench) telemetry() error {
	root, err := os.MkdirTemp(b.dir, "board")
	if err != nil {
		return err
	}
	if err := fakeboard.WritePlain("orin-nano-jp6", root); err != nil {
		return err
	}
	run := func(flags string) starter {
		return atOnce(func() ([]float64, error) {
			s, err := b.runJetlag(fmt.Sprintf("--backend cuda --rate 10000 --frames %d --pace busy --warmup 50ms --device-time off --sysroot %s %s", b.frames, root, flags))
			if err != nil {
				return nil, err
			}
			return []float64{s.Latency["work"].P50, s.Latency["work"].P99}, nil
		})
	}
	return b.onOff([]string{"p50 of work, with telemetry and evidence", "p99 of the same runs"}, 1,
		variant{name: "off", start: run("--telemetry 0")}, variant{name: "on", start: run(""), limits: []float64{1.02, 1.05}})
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

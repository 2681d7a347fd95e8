package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"text/tabwriter"
	"time"
)

const readingFrames = 10_000_000

// readFigures are what both builds must find in the file.
type readFigures struct {
	Frames    int64          `json:"frames"`
	Events    int64          `json:"events"`
	Misses    int64          `json:"misses"`
	Latency   map[string]any `json:"latency_us"`
	Histogram []any          `json:"histogram"`
	Telemetry map[string]any `json:"telemetry"`
	Worst     []struct {
		Frame int64 `json:"frame"`
	} `json:"worst"`
}

// reading times `report` on one file, in this build and in the baseline.
func (b *bench) reading() error {
	if b.baseline == "" {
		return errNoBaseline
	}
	if err := writeLongRun(b.runFile(), readingFrames); err != nil {
		return err
	}
	binaries := [...]string{b.jetlag, b.baseline}
	var wall, cpu [len(binaries)][]float64
	var figures [len(binaries)]*readFigures
	for range b.rounds {
		for _, i := range rand.Perm(len(binaries)) {
			command := exec.Command(binaries[i], "report", "--json", b.runFile())
			start := time.Now()
			var err error
			if figures[i], err = summaryOf[readFigures](command); err != nil {
				return err
			}
			wall[i] = append(wall[i], time.Since(start).Seconds())
			cpu[i] = append(cpu[i], (command.ProcessState.UserTime() + command.ProcessState.SystemTime()).Seconds())
		}
	}

	fmt.Printf("\nseconds to report on %d frames, beside %s: medians of %d rounds\n",
		readingFrames, b.baseline, b.rounds)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "time\tthis build\tbaseline\tratio\trounds")
	row := func(name string, own, base []float64, limit float64) {
		var ratios []float64
		for i := range own {
			ratios = append(ratios, own[i]/base[i])
		}
		fmt.Fprintf(table, "%s\t%.2f\t%.2f\t%s\t%.2f-%.2f\n", name, median(own), median(base),
			b.against(median(ratios), limit), slices.Min(ratios), slices.Max(ratios))
	}
	row("on the clock", wall[0], wall[1], 0.40)
	row("of CPU", cpu[0], cpu[1], 0)
	same := figures[0].Frames == readingFrames && reflect.DeepEqual(figures[0], figures[1])
	fmt.Fprintln(table, b.check(same, "the same figures: %v", same))
	return table.Flush()
}

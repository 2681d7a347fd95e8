package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"

	"jetlag/internal/analysis"
	"jetlag/internal/analysis/probestats"
	"jetlag/internal/measure/run/convert"
	"jetlag/internal/record"
	"jetlag/pipeline"
)

// verify checks ten minutes' worth of frames, spread over every strategy. Several runs go at once,
// because checking takes far longer than the GPU does, and so that they also preempt each other.
func (b *bench) verify() error {
	strategies := pipeline.Strategies()
	for _, s := range strategies {
		if s.Wait == pipeline.WaitStream && s.Sched == pipeline.Spin {
			s.Streams = 3
			strategies = append(strategies, s)
		}
	}
	frames := 600_000/len(strategies) + 1
	summaries := make([]*analysis.Summary, len(strategies))
	errs := make([]error, len(strategies))
	var runs sync.WaitGroup
	slots := make(chan struct{}, max(runtime.NumCPU()/2, 1))
	for i, s := range strategies {
		slots <- struct{}{}
		runs.Go(func() {
			defer func() { <-slots }()
			flags := fmt.Sprintf("run --json --backend cuda --verify --period 0 --warmup 0 --out /dev/null "+
				"--frames %d --seed %d --burst 60000 %s", frames, i, convert.Strategy(s).Flags())
			summaries[i], errs[i] = summaryOf[analysis.Summary](b.command(flags))
		})
	}
	runs.Wait()
	if err := errors.Join(errs...); err != nil { // a wrong result fails its run too
		return err
	}
	var checked, wrong, events int64
	for _, s := range summaries {
		checked += s.Checked
		wrong += s.Wrong
		events += s.Events
	}
	fmt.Printf("\n%d strategies with flow: %d events, %d frames checked, %d wrong\n",
		len(strategies), events, checked, wrong)
	if checked < 600_000 {
		b.missed++
	}
	return nil
}

func (b *bench) probeCommand(flags string) *exec.Cmd {
	return b.command("probe --json --force --backend cuda "+flags, "--out", b.runFile())
}

// timer compares the probe's times for its long kernel with CUPTI's for the same launches.
func (b *bench) timer() error {
	s, err := summaryOf[probestats.Summary](b.traced(b.traceFile(), b.probeCommand("--sections steady --pace busy")))
	if err != nil {
		return err
	}
	text, err := os.ReadFile(b.traceFile())
	if err != nil {
		return err
	}
	var durations []float64
	for line := range strings.Lines(string(text)) {
		var nanoseconds float64
		if _, err := fmt.Sscanf(line, "scan %f", &nanoseconds); err == nil && nanoseconds >= 100_000 {
			durations = append(durations, nanoseconds/1000)
		}
	}
	if len(durations) == 0 {
		return errors.New("CUPTI saw no kernel of 100 us or more")
	}
	cupti := median(durations)
	fmt.Printf("\na long kernel: %.1f us by CUPTI, the median of %d launches\n", cupti, len(durations))
	for _, c := range s.Sections[0].Cases {
		if !strings.HasPrefix(c.Name, "long") {
			continue
		}
		for _, figure := range []record.Figure{record.Running, record.Device} {
			limit := 3.0
			if figure == record.Device && c.HoldUS == 0 {
				limit = 0 // this span includes the wait for the launch, by definition
			}
			apart := b.against(100*math.Abs(c.P50(figure)/cupti-1), limit)
			fmt.Printf("%-21s %-8s %.1f us, percent apart: %s\n", c.Name, figure, c.P50(figure), apart)
		}
	}
	return nil
}

// probes runs two whole probes in a row. Each one's best must be the other's, or tied with it.
func (b *bench) probes() error {
	var best [2]*probestats.Best
	fmt.Println()
	for i := range best {
		s, err := summaryOf[probestats.Summary](b.probeCommand(""))
		if err != nil {
			return err
		}
		best[i] = s.Best
		fmt.Printf("probe %d: the best is %s, tied with %d others\n", i+1, s.Best.Name, len(s.Best.TiedWith))
	}
	admits := func(a, other *probestats.Best) bool {
		return a.Name == other.Name || slices.Contains(a.TiedWith, other.Name)
	}
	if !admits(best[0], best[1]) || !admits(best[1], best[0]) {
		fmt.Println("MISSED: they disagree")
		b.missed++
	}
	// The last probe is worth reading.
	report, err := output(exec.Command(b.jetlag, "report", b.runFile()))
	if err != nil {
		return err
	}
	return os.WriteFile("probe.txt", report, 0o644)
}

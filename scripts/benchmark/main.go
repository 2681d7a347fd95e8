// Command benchmark measures jetlag beside a hand-written CUDA loop, and measures its memory and
// its files. Every figure is a ratio or a size from one sitting on one machine.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"strings"
	"time"
)

type bench struct {
	jetlag, reference, tracer string
	baseline, recording       string
	rounds, pairs, frames     int
	jobs                      int
	fleetFor                  time.Duration
	twinsFlags                string
	twinsFor                  time.Duration
	soak                      time.Duration
	dir                       string // for run files
	missed                    int    // how many figures were beyond their limits
}

func main() {
	log.SetFlags(0)
	var b bench
	flag.StringVar(&b.jetlag, "jetlag", "./jetlag", "the binary to measure")
	flag.StringVar(&b.baseline, "baseline", "", "an earlier release's binary, for the parts that measure beside one")
	flag.StringVar(&b.reference, "reference", "./reference", "the compiled reference.cu")
	flag.StringVar(&b.tracer, "tracer", "./tracer.so", "the compiled tracer.c")
	flag.IntVar(&b.rounds, "rounds", 5, "interleaved rounds")
	flag.IntVar(&b.pairs, "pairs", 30, "on/off pairs for a cost of a few percent")
	flag.IntVar(&b.frames, "frames", 1000, "frames for each case in a round")
	flag.IntVar(&b.jobs, "jobs", 4, "how many programs share the GPU in shapes")
	flag.StringVar(&b.recording, "recording", "test/testdata/h100-1khz.jetlag", "the run that simulated boards send")
	flag.DurationVar(&b.soak, "soak", 30*time.Minute, "how long the agents run")
	flag.DurationVar(&b.fleetFor, "fleet-for", 5*time.Minute, "how long the boards of fleet send")
	flag.StringVar(&b.twinsFlags, "twins-flags", "--backend cuda", "for each jetlag run in twins")
	flag.DurationVar(&b.twinsFor, "twins-for", 105*time.Second, "how long twins may take")
	parts := flag.String("parts",
		"busy,sleep,memory,size,long,verify,timer,probes,telemetry,twins,programs,shapes,sync-cost,"+
			"nvtx-chain,picked-up,findings,overhead",
		"what to measure; memory, size and long need no GPU, "+
			"nor do agent, always-on, cpu-frame, dormant, fleet, history, reading, ros, ros-cost, ros-scale, "+
			"saturation, since, start, watch-cpu and watch-serial")
	flag.Parse()
	if err := b.run(strings.Split(*parts, ",")); err != nil {
		log.Fatal(err)
	}
}

func (b *bench) run(parts []string) (err error) {
	if b.dir, err = os.MkdirTemp("", "jetlag-benchmark"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	measures := map[string]func() error{
		"busy":         func() error { return b.speed("busy") },
		"sleep":        func() error { return b.speed("sleep") },
		"cpu-frame":    b.cpuFrame,
		"gpu-frame":    b.gpuFrame,
		"memory":       b.memory,
		"size":         b.size,
		"reading":      b.reading,
		"long":         b.long,
		"verify":       b.verify,
		"timer":        b.timer,
		"probes":       b.probes,
		"telemetry":    b.telemetry,
		"twins":        b.twins,
		"programs":     b.programs,
		"shapes":       b.shapes,
		"sync-cost":    b.syncCost,
		"nvtx-chain":   b.nvtxChain,
		"watch-cpu":    b.watchCPU,
		"watch-serial": b.watchSerial,
		"ros":          b.ros,
		"ros-cost":     b.rosCost,
		"ros-scale":    b.rosScale,
		"dormant":      b.dormant,
		"always-on":    b.alwaysOn,
		"picked-up":    b.pickedUp,
		"findings":     b.findings,
		"overhead":     b.overhead,
		"agent":        b.agent,
		"fleet":        b.fleet,
		"history":      b.history,
		"saturation":   b.saturation,
		"start":        b.start,
		"since":        b.since,
	}
	for _, part := range parts {
		measure := measures[part]
		if measure == nil {
			return fmt.Errorf("unknown part %q", part)
		}
		if err := measure(); err != nil {
			return err
		}
	}
	if b.missed > 0 {
		return fmt.Errorf("targets missed: %d", b.missed)
	}
	return nil
}

// against formats a figure with its limit, and counts a miss if it is beyond that. A limit of zero is none.
func (b *bench) against(value, limit float64) string {
	switch {
	case limit == 0:
		return fmt.Sprintf("%.2f", value)
	case value <= limit:
		return fmt.Sprintf("%.2f (<= %.2f)", value, limit)
	}
	b.missed++
	return fmt.Sprintf("%.2f (MISSED %.2f)", value, limit)
}

// check formats a condition, and counts it as a missed target if it does not hold.
func (b *bench) check(holds bool, format string, args ...any) string {
	if holds {
		return fmt.Sprintf(format, args...)
	}
	b.missed++
	return fmt.Sprintf(format+" (MISSED)", args...)
}

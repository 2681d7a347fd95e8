// Package orinreplay gives tests an Orin Nano Super that replays a real one, in virtual time or behind a fake board.
//
// The data is Kang's, from github.com/dankang21/jetson-latency-lab (arXiv 2606.16106, Apache-2.0). It is read in place
// from orin/ in the shared folder. What it lacks is modelled, and each figure says which of the two it is:
//
//	frames   measured at 8 GPU clocks × 3 memory clocks, and at the top GPU clock with the memory at 204 MHz, always
//	         with the CPU at its top. Modelled: the other GPU clocks at 204 MHz, and all lower CPU clocks.
//	power    measured for each memory clock, with the GPU and the CPU at their tops. Modelled: all their lower clocks.
//	writes   take as long as those that were measured, for each of the three clocks.
//
// No governor is replayed. Behind a fake board, a clock that nothing pins runs at its floor.
package orinreplay

import (
	"compress/gzip"
	"encoding/csv"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"jetlag/internal/testkit/testenv"
)

// Networks are the workloads that were measured.
var Networks = []string{"mobilenet", "vit", "proxy", "cproxyv2"}

// The steps at which all frames were measured, in MHz.
var (
	GPUSteps = []float64{306, 408, 510, 612, 714, 816, 918, 1020}
	EMCSteps = []float64{665.6, 2133, 3199}
)

// The CPU was at its top throughout, and the GPU while the power was logged.
const (
	TopCPU    = 1728
	topGPU    = 1020
	lowestEMC = 204
)

// These are the models' figures.
const (
	// hostTime is the part of a frame that is taken to scale with the CPU's clock. It is a guess.
	hostTime = 500 * time.Microsecond
	// gpuWatts is for each MHz: an Orin NX took about 0.4 W less at 816 MHz than at 1173.
	gpuWatts = 0.4 / (1173 - 816)
	// cpuWatts is for each MHz. It is a guess.
	cpuWatts = 0.0003
)

// Clocks are in MHz.
type Clocks struct{ GPU, EMC, CPU float64 }

// Origin says what a figure rests on.
type Origin string

// The origins.
const (
	Measured Origin = "measured"
	Modelled Origin = "modelled"
)

// Orin replays one network.
type Orin struct {
	t      testing.TB
	dir    string
	traces map[Clocks][]time.Duration
	watts  map[float64]float64 // by the memory's clock
	played map[Clocks]int      // frames
}

// Load reads the data of one of the [Networks]. Without that, it skips the test.
func Load(t testing.TB, network string) *Orin {
	t.Helper()
	o := &Orin{
		t:      t,
		dir:    testenv.Shared(t, "orin/results"),
		traces: map[Clocks][]time.Duration{},
		watts:  map[float64]float64{},
		played: map[Clocks]int{},
	}
	for _, emc := range EMCSteps {
		for _, gpu := range GPUSteps {
			name := fmt.Sprintf("estimator_break/emc%d_gpu%g_%s.csv", int(emc), gpu, network)
			o.traces[Clocks{gpu, emc, TopCPU}] = o.readTimes(name, "response_us")
		}
	}
	const campaign = "campaign_g2/partA/emc%d_%s.%s"
	slowest := fmt.Sprintf(campaign, lowestEMC, network, "csv")
	o.traces[Clocks{topGPU, lowestEMC, TopCPU}] = o.readTimes(slowest, "response_us")
	for _, emc := range append([]float64{lowestEMC}, EMCSteps...) {
		o.watts[emc] = o.readPower(fmt.Sprintf(campaign, int(emc), network, "tegra"))
	}
	return o
}

// HogClocks are those of [BesideAMemoryHog].
var HogClocks = Clocks{topGPU, 2133, TopCPU}

// BesideAMemoryHog is like [Load] of MobileNetV2, but at the [HogClocks] it has the 100,000 frames that were measured
// beside a program that loaded the memory. Their misses come in bursts.
func BesideAMemoryHog(t testing.TB) *Orin {
	t.Helper()
	o := Load(t, "mobilenet")
	o.traces[HogClocks] = o.readTimes("campaign_g2/partB/emc2133_adv2_mobilenet.csv.gz", "response_us")
	return o
}

// Trace returns the frames' times under some clocks, in the order in which they came.
func (o *Orin) Trace(c Clocks) ([]time.Duration, Origin) {
	if trace := o.traces[c]; trace != nil {
		return trace, Measured
	}
	trace := o.traces[Clocks{c.GPU, c.EMC, TopCPU}]
	extra := time.Duration(float64(hostTime) * (TopCPU/c.CPU - 1))
	if c.EMC == lowestEMC {
		// A lower GPU clock is taken to add what it adds at the next step of the memory.
		trace = o.traces[Clocks{topGPU, lowestEMC, TopCPU}]
		extra += max(o.median(c.GPU, EMCSteps[0])-o.median(topGPU, EMCSteps[0]), 0)
	}
	if trace == nil {
		panic(fmt.Sprintf("an Orin Nano has no such steps: %+v", c))
	}
	modelled := make([]time.Duration, len(trace))
	for i, d := range trace {
		modelled[i] = d + extra
	}
	return modelled, Modelled
}

func (o *Orin) median(gpu, emc float64) time.Duration {
	sorted := slices.Sorted(slices.Values(o.traces[Clocks{gpu, emc, TopCPU}]))
	return sorted[len(sorted)/2]
}

// Play returns the times of the next frames under some clocks. A trace goes on where it was left, and round again,
// so that its slow frames stay together.
func (o *Orin) Play(c Clocks, frames int) []time.Duration {
	trace, _ := o.Trace(c)
	times := make([]time.Duration, frames)
	for i := range times {
		times[i] = trace[(o.played[c]+i)%len(trace)]
	}
	o.played[c] += frames
	return times
}

// Watts returns the board's mean power under some clocks.
func (o *Orin) Watts(c Clocks) (float64, Origin) {
	if c.GPU == topGPU && c.CPU == TopCPU {
		return o.watts[c.EMC], Measured
	}
	return o.watts[c.EMC] - gpuWatts*(topGPU-c.GPU) - cpuWatts*(TopCPU-c.CPU), Modelled
}

// readTimes returns a column of microseconds.
func (o *Orin) readTimes(name, column string) (times []time.Duration) {
	o.t.Helper()
	file, err := os.Open(filepath.Join(o.dir, name))
	if err != nil {
		o.t.Fatal(err)
	}
	defer file.Close()
	var text io.Reader = file
	if filepath.Ext(name) == ".gz" {
		if text, err = gzip.NewReader(file); err != nil {
			o.t.Fatal(err)
		}
	}
	rows, err := csv.NewReader(text).ReadAll()
	if err != nil || len(rows) < 2 || !slices.Contains(rows[0], column) {
		o.t.Fatalf("%s has no %s: %v", name, column, err)
	}
	for _, row := range rows[1:] {
		d, err := time.ParseDuration(row[slices.Index(rows[0], column)] + "us")
		if err != nil {
			o.t.Fatalf("%s: %v", name, err)
		}
		times = append(times, d)
	}
	return times
}

var inputPower = regexp.MustCompile(`VDD_IN (\d+)mW`)

// readPower returns the mean of a tegrastats log, without its first quarter, in which the network was being loaded.
func (o *Orin) readPower(name string) (watts float64) {
	o.t.Helper()
	log, err := os.ReadFile(filepath.Join(o.dir, name))
	readings := inputPower.FindAllSubmatch(log, -1)
	if len(readings) == 0 {
		o.t.Fatalf("%s has no power readings: %v", name, err)
	}
	readings = readings[len(readings)/4:]
	for _, reading := range readings {
		milliwatts, _ := strconv.Atoi(string(reading[1])) // these are digits
		watts += float64(milliwatts) / 1000 / float64(len(readings))
	}
	return watts
}

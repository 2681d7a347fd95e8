package main

import (
	"errors"
	"math"
	"math/rand/v2"
	"time"

	"jetlag/internal/record"
	"jetlag/internal/sys/sensorname"
)

const (
	longFrames     = 29_000_000
	longWorstFrame = 17_654_321
	longPeriod     = time.Millisecond // and the budget
)

// writeLongRun makes up the file of a run on an Orin, in the batches that jetlag run would write.
func writeLongRun(path string, frames int64) error {
	file, err := record.NewFile(path, record.Overwrite)
	if err != nil {
		return err
	}
	manifest := &record.Manifest{
		Command:      "run",
		Backend:      "cuda",
		Work:         "flow",
		Pace:         "sleep",
		Boundary:     "made up by the benchmark",
		PeriodUS:     record.Microseconds(longPeriod),
		BudgetUS:     record.Microseconds(longPeriod),
		ResolutionUS: 1,
		TelemetryUS:  250_000,
	}
	out := record.NewStream(file.Write)
	columns := record.NewColumns(time.Microsecond)
	random := rand.New(rand.NewPCG(1, 0))
	out.Send(record.Batch{Kind: record.KindManifest, Manifest: manifest})
	var backlog record.Backlog
	var evidence []record.Evidence
	var free time.Duration // when the frame before ended
	for index := range frames {
		f := madeUpFrame(random, index, free)
		free = f.End()
		for _, charge := range backlog.Take(&f) {
			if charge.Role != record.Follows {
				evidence = append(evidence, madeUpEvidence(random, charge.To.Index))
			}
		}
		columns.Append(&f)
		if columns.Len() == int(time.Second/longPeriod) {
			out.Send(record.Batch{Kind: record.KindFrames, Frames: columns})
			out.Send(record.Batch{Kind: record.KindEvidence, Evidence: evidence})
			evidence = nil
			telemetry := madeUpTelemetry(random, f.Due.Truncate(time.Second))
			out.Send(record.Batch{Kind: record.KindTelemetry, Telemetry: telemetry})
			out.Send(record.Batch{Kind: record.KindTally, Tally: &record.Tally{Served: index + 1}})
			columns.Reset()
		}
	}
	out.Send(record.Batch{
		Kind:     record.KindEnd,
		End:      &record.End{},
		Tally:    &record.Tally{Served: frames},
		Manifest: manifest,
	})
	return errors.Join(out.Err(), file.Close())
}

// madeUpFrame stalls about twice a minute, for up to 20 ms. The worst frame stalls for 80.
func madeUpFrame(random *rand.Rand, index int64, free time.Duration) record.Frame {
	about := func(us float64) time.Duration { return time.Duration(1e3 * us * math.Exp(0.2*random.NormFloat64())) }
	f := record.Frame{
		Index:  index,
		Due:    time.Duration(index) * longPeriod,
		Events: 2000 + random.Int64N(6000),
		Split:  true,
		Stage:  about(15),
		Submit: about(40),
	}
	f.Wake = max(about(55), free-f.Due)
	f.Work = f.Stage + f.Submit + about(120)
	if index == longWorstFrame {
		f.Work += 80 * time.Millisecond
	} else if random.IntN(30_000) == 0 {
		f.Work += time.Duration(math.Pow(40, random.Float64()) * float64(500*time.Microsecond))
	}
	if index%101 == 0 {
		f.Flags = record.Stamped
		f.CopyIn = about(15)
		f.Kernels = about(50)
		f.Running = about(20)
		f.CopyOut = about(10)
	}
	if f.Latency() > longPeriod {
		f.Flags |= record.Miss
	}
	return f
}

func madeUpEvidence(random *rand.Rand, frame int64) record.Evidence {
	e := record.Evidence{
		Frame:   frame,
		Counts:  map[string]int64{record.CountSpan: 20_000, record.CountStopped: 0},
		Busiest: []string{"rosbag2 (40%)"},
	}
	for _, key := range []string{
		record.CountCPU, record.CountRunQueue, record.CountSleeps, record.CountPreemptions,
		record.CountMinorFaults, record.CountDiskBytes, record.CountThrottled,
		record.CountCPUPressure, record.CountMemoryPressure, record.CountIOPressure, record.CountInterrupts,
	} {
		e.Counts[key] = random.Int64N(300)
	}
	return e
}

var longSensors = []struct {
	unit         string
	level, noise float64
	names        []string
}{
	{"MHz", 612, 0, []string{sensorname.GPUClock, sensorname.GPULimit}},
	{"MHz", 2133, 0, []string{sensorname.MemoryClock}},
	{"MHz", 1200, 300, []string{"cpu0.requested", "cpu0.limit", "cpu4.requested", "cpu4.limit"}},
	{"C", 55, 0.5, []string{"temp.gpu", "temp.cpu", "temp.tj", "temp.soc0", "temp.soc1", "temp.soc2"}},
	{"W", 7, 0.4, []string{sensorname.TotalPower, "power.VDD_IN", "power.VDD_CPU_GPU_CV", "power.VDD_SOC"}},
	{"V", 5, 0.02, []string{sensorname.SupplyVoltage}},
	{"count", 0, 0, []string{"overcurrent.oc1", "overcurrent.oc2", "overcurrent.oc3"}},
	{"state", 0, 0, []string{"throttle.cpufreq-cpu0", "throttle.cpufreq-cpu4", "throttle.devfreq-gpu"}},
	{"%", 40, 5, []string{sensorname.FanDrive}},
	{"cores", 0.6, 0.2, []string{sensorname.HostCPU, sensorname.HostIOWait, sensorname.ProcessCPU}},
	{"MB", 4000, 50, []string{sensorname.MemoryAvailable, sensorname.SwapUsed, sensorname.ProcessMemory}},
}

// madeUpTelemetry is one second of readings, four of each sensor. The noisy ones drift too.
func madeUpTelemetry(random *rand.Rand, from time.Duration) (all []record.Readings) {
	for _, kind := range longSensors {
		for i, name := range kind.names {
			readings := record.Readings{Name: name, Unit: kind.unit}
			for at := from; at < from+time.Second; at += time.Second / 4 {
				value := kind.level + kind.noise*(random.Float64()+2*math.Sin(at.Hours()+float64(i)))
				readings.AtUS = append(readings.AtUS, at.Microseconds())
				readings.Values = append(readings.Values, math.Round(1000*value)/1000)
			}
			all = append(all, readings)
		}
	}
	return all
}

package recorder

import (
	"math"
	"slices"
	"strings"
	"time"

	"jetlag/internal/measure/evidence"
	"jetlag/internal/record"
	"jetlag/internal/sys/mono"
)

// Observe begins to read the sensors, and the counters of a process's first thread. Zero is no process.
func (r *Recorder) Observe(pid int) {
	r.observedFrom = mono.Now()
	r.cpuBefore = mono.ProcessCPU()
	r.sampler.Start(pid)
	r.evidence = evidence.Start(r.options.Telemetry.Interval > 0 && !r.options.NoEvidence, r.origin)
	if pid != 0 {
		r.evidence.Follow(pid, pid)
	}
}

// Follow reads the counters of another thread too, since it may turn out to make frames.
func (r *Recorder) Follow(pid, tid int) { r.evidence.Follow(pid, tid) }

// StopObserving takes the last readings. Call it once, when the frames have ended.
func (r *Recorder) StopObserving() {
	r.evidence.Stop()
	r.sampler.Stop()
}

// Gather takes the sensors' readings since the last call, keeps them for the file, and returns them.
func (r *Recorder) Gather() []record.Readings {
	taken := r.sampler.Take()
	for _, fresh := range taken {
		i, found := slices.BinarySearchFunc(r.gathered, fresh.Name, func(kept record.Readings, name string) int {
			return strings.Compare(kept.Name, name)
		})
		if !found {
			r.gathered = slices.Insert(r.gathered, i, fresh)
			continue
		}
		r.gathered[i].AtUS = append(r.gathered[i].AtUS, fresh.AtUS...)
		r.gathered[i].Values = append(r.gathered[i].Values, fresh.Values...)
	}
	return taken
}

// WriteGathered writes the evidence that has come in, and the readings that were gathered, each if there is any.
func (r *Recorder) WriteGathered() {
	if found := r.evidence.Take(); len(found) > 0 {
		r.Write(record.Batch{Kind: record.KindEvidence, Evidence: found})
	}
	if len(r.gathered) > 0 {
		r.Write(record.Batch{Kind: record.KindTelemetry, Telemetry: r.gathered})
		r.gathered = nil
	}
}

// FlushReadings writes all that has been read so far.
func (r *Recorder) FlushReadings() {
	r.Gather()
	r.WriteGathered()
}

// ObserverCPU returns what this process has used since [Recorder.Observe], in percent of one core.
func (r *Recorder) ObserverCPU() float64 {
	return PercentOfCore(mono.ProcessCPU()-r.cpuBefore, mono.Now()-r.observedFrom)
}

// PercentOfCore returns CPU time as a run file has it, to a tenth of a percent.
func PercentOfCore(cpu, wall time.Duration) float64 {
	return math.Round(1000*cpu.Seconds()/max(wall, 1).Seconds()) / 10
}

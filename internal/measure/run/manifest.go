package run

import (
	"cmp"
	"slices"

	"jetlag/internal/measure/run/convert"
	"jetlag/internal/measure/run/worker"
	"jetlag/internal/measure/telemetry"
	"jetlag/internal/record"
	"jetlag/internal/sys/mono"
	"jetlag/pipeline"
)

const boundary = "from the frame being due, with its events decoded in host memory, to the host being able to read the result"

// newManifest fills in what is known before the worker starts.
func newManifest(o Options, plan worker.Plan) *record.Manifest {
	m := telemetry.NewManifest(o.Telemetry, cmp.Or(o.Origin, mono.Now()))
	m.Command = "run"
	m.Version = o.Version
	m.Boundary = boundary
	m.PeriodUS = record.Microseconds(o.Pipeline.Period)
	m.BudgetUS = record.Microseconds(plan.Budget)
	m.ResolutionUS = record.Microseconds(o.Resolution)
	m.MaxMiss, m.VerifyEvery, m.Requested = o.MaxMiss, verifyEvery, record.Thread(o.Pipeline.Thread)
	m.Input, m.Notes = o.Input.description, slices.Clone(o.Input.notes)
	if plan.Frames != endless {
		m.PlannedFrames = plan.Frames
	}
	if o.Pipeline.Work == pipeline.Empty {
		m.VerifyEvery = 0
	} else if o.VerifyAll {
		m.VerifyEvery = 1
	}
	return m
}

// addSetup fills in what the worker found.
func addSetup(m *record.Manifest, s worker.Setup) {
	m.Probe = s.Probe
	m.Backend = string(s.Backend)
	m.Work = string(s.Work)
	m.Pace = string(s.Pace)
	m.DeviceTime = string(s.DeviceTime)
	m.MarginUS, m.Granted = record.Microseconds(s.Margin), record.Thread(s.Granted.Thread)
	if g := s.GPU; g != nil {
		if s.Probe == nil {
			m.Strategy = convert.Strategy(s.Strategy)
		}
		m.GPU = &record.GPU{
			Name: g.Name, Capability: g.Capability.String(), Multiprocessors: g.Multiprocessors, ClockMHz: g.ClockMHz, Integrated: g.Integrated,
			CUDA: g.CUDA.String(), Driver: telemetry.Driver(),
			TimerStepNS: int64(g.Timer.Step), TimerTickNS: g.Timer.Tick,
		}
	}
	if s.NoDriver {
		m.Notes = append(m.Notes, "no NVIDIA driver is installed, so this run is on the CPU back end and says nothing about a GPU")
	}
	if m.Granted.Priority > 0 && m.Host.Cores == 1 {
		m.Notes = append(m.Notes, "the real-time loop shares its only core with the rest of jetlag, which it starves if it runs late")
	}
	if why := s.Granted.PriorityDenied; why != "" {
		m.Notes = append(m.Notes, "real-time priority was denied: "+why)
	}
	if why := s.Granted.LockMemoryDenied; why != "" {
		m.Notes = append(m.Notes, "locked memory was denied: "+why)
	}
}

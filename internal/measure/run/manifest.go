package run

import (
	"cmp"
	"slices"

	"jetlag/internal/measure/recorder"
	"jetlag/internal/measure/run/convert"
	"jetlag/internal/measure/run/worker"
	"jetlag/internal/record"
	"jetlag/internal/sys/mono"
	"jetlag/pipeline"
)

const (
	runBoundary = "from the frame being due, with its events decoded in host memory, " +
		"to the host being able to read the result"
	streamBoundary = "from the frame being due, with the events that have arrived decoded in host memory, " +
		"to the host being able to read the result"
	probeBoundary = "from the host starting on a sample to its being able to read the result"
)

// newManifest fills in what is known before the worker starts.
func newManifest(kind record.RunKind, o Options, plan worker.Plan) *record.Manifest {
	m := recorder.NewManifest(kind, o.Options, cmp.Or(o.Origin, mono.Now()))
	m.PeriodUS = record.Microseconds(o.Pipeline.Period)
	m.BudgetUS = record.Microseconds(plan.Budget)
	m.Requested = record.Thread(o.Pipeline.Thread)
	m.Input = o.Input.description
	if scene := o.Input.scene; scene != nil {
		m.Input.Name = sceneName(*scene, plan.Frames)
	}
	m.Notes = slices.Clone(o.Input.notes)
	if kind == record.ProbeRun {
		m.Boundary = probeBoundary
		m.VerifyEvery = 1
		return m
	}
	m.Boundary = runBoundary
	if plan.Stream {
		m.Boundary = streamBoundary
	}
	m.VerifyEvery = o.verifyEvery()
	if plan.Frames != endless {
		m.PlannedFrames = plan.Frames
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
	m.MarginUS = record.Microseconds(s.Margin)
	m.Granted = record.Thread(s.Granted.Thread)
	if s.GPU != nil {
		m.GPU = describeGPU(s.GPU)
	}
	if s.GPU != nil && m.Kind() != record.ProbeRun {
		m.Strategy = convert.Strategy(s.Strategy)
	}
	if s.NoDriver {
		m.Notes = append(m.Notes,
			"no NVIDIA driver is installed, so this run is on the CPU back end and says nothing about a GPU")
	}
	if m.Granted.Priority > 0 && m.Host.Cores == 1 {
		m.Notes = append(m.Notes,
			"the real-time loop shares its only core with the rest of jetlag, which it starves if it runs late")
	}
	if why := s.Granted.PriorityDenied; why != "" {
		m.Notes = append(m.Notes, "real-time priority was denied: "+why)
	}
	if why := s.Granted.LockMemoryDenied; why != "" {
		m.Notes = append(m.Notes, "locked memory was denied: "+why)
	}
}

func describeGPU(g *pipeline.GPU) *record.GPU {
	return &record.GPU{
		Name:            g.Name,
		Capability:      g.Capability.String(),
		Multiprocessors: g.Multiprocessors,
		ClockMHz:        g.ClockMHz,
		Integrated:      g.Integrated,
		CUDA:            g.CUDA.String(),
		Driver:          recorder.Driver(),
		TimerStepNS:     int64(g.Timer.Step),
		TimerTickNS:     g.Timer.Tick,
	}
}

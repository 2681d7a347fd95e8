package pipeline

import (
	"errors"

	"jetlag/cudaops"
	"jetlag/internal/sys/mono"
)

// An engine is a back end.
type engine interface {
	// process computes a frame, and fills in its result and its times from Start on.
	// It takes device stamps if f.Stamped is set.
	process(in Input, f *Frame) error
	// reset returns to the start of a run, with the GPU idle.
	reset() error
	// maintain is called while the loop waits for a frame: at first, and then after each longestSleep.
	maintain() error
	// quiesce leaves the GPU idle.
	quiesce() error
	close() error
}

// openEngine opens the configured back end, and describes it in the setup.
func openEngine(s *Setup) (engine, error) {
	if s.Backend != CPU && s.Driver == nil {
		var err error
		s.Driver, err = cudaops.Load("")
		if s.Backend == "" && errors.Is(err, cudaops.ErrNoDriver) {
			s.Backend = CPU
			s.NoDriver = true
		} else if err != nil {
			return nil, err
		}
	}
	if s.Backend == CPU {
		s.Strategy = Strategy{}
		s.DeviceTime = StampOff
		reference, err := NewReference(s.Sensor, s.Work)
		return cpuEngine{reference}, err
	}
	s.Backend = CUDA
	return openGPU(s)
}

type cpuEngine struct{ reference *Reference }

func (e cpuEngine) process(in Input, f *Frame) error {
	f.Host.Start = mono.Now()
	f.Digest, f.Outside, f.Flow = e.reference.compute(in)
	f.Host.Done = mono.Now()
	return nil
}

func (e cpuEngine) reset() error {
	e.reference.reset()
	return nil
}

func (cpuEngine) maintain() error { return nil }
func (cpuEngine) quiesce() error  { return nil }
func (cpuEngine) close() error    { return nil }

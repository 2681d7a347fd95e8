package pipeline

import (
	"context"
	"errors"
	"io"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"jetlag/cudaops"
	"jetlag/internal/sys/mono"
)

// Setup is how a pipeline really runs: its configuration with every default resolved,
// and what the machine supplied.
type Setup struct {
	Config
	NoDriver bool // the CPU stands in, because no NVIDIA driver is installed
	GPU      *GPU // nil on the CPU back end
	Granted  Granted
	Margin   time.Duration // of the hybrid pace
}

// GPU describes the device of the CUDA back end.
type GPU struct {
	cudaops.Device
	CUDA  cudaops.Version
	Timer Timer
}

// Timer describes the clock by which kernels time themselves (%globaltimer).
// It is zero if it was not measured, or stands still.
type Timer struct {
	Step time.Duration // its resolution
	Tick float64       // nanoseconds per count: 1, except where a board feeds it the wrong clock
}

// Pipeline is a back end and a thread, ready to run frames.
// Only the goroutine that opened it may use it.
type Pipeline struct {
	setup  Setup
	engine engine
	before threadState
	warmup *warmupSource
	frame  Frame
	closed bool
}

// Open prepares a pipeline. It locks the calling goroutine to its thread, and gives that thread
// the configured core and priority, until [Pipeline.Close].
func Open(config Config) (*Pipeline, error) {
	config, err := config.withDefaults()
	if err != nil {
		return nil, err
	}
	runtime.LockOSThread()
	p := &Pipeline{setup: Setup{Config: config}}
	if p.before, err = readThreadState(); err != nil {
		runtime.UnlockOSThread()
		return nil, err
	}
	if err := p.open(); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

func (p *Pipeline) open() error {
	s := &p.setup
	if err := refuseRealTimeSpin(s.Config, p.before, kernelSysctl); err != nil {
		return err
	}
	// The default slack would make every frame up to 50 µs late.
	setTimerSlack(1)
	// The driver starts its threads first, so that they inherit neither core nor priority.
	engine, err := openEngine(s)
	if err != nil {
		return err
	}
	p.engine = engine
	if s.Warmup > 0 {
		p.warmup = newWarmupSource(s.Sensor)
	}
	if s.Granted, err = s.Thread.apply(); err != nil {
		return err
	}
	if s.Pace == Hybrid && s.Period > 0 {
		s.Margin = calibrateMargin(s.Period)
	}
	return nil
}

// Setup returns how the pipeline runs.
func (p *Pipeline) Setup() Setup { return p.setup }

// Run warms up, then serves the source's frames from an empty surface, and passes each finished
// frame to sink. Frame k is due k periods after the first. Late frames are served in order, so
// the time that source and sink take shows in the next frame if it makes that late.
//
// Run returns nil at the end of the source, and otherwise the error of the context, the source,
// the sink or the driver.
func (p *Pipeline) Run(ctx context.Context, source Source, sink func(*Frame) error) error {
	if p.closed {
		return errors.New("the pipeline is closed")
	}
	if p.warmup != nil {
		p.warmup.until = mono.Now() + p.setup.Warmup
		if err := p.serve(ctx, p.warmup, sink, true); err != nil {
			return err
		}
	}
	return p.serve(ctx, source, sink, false)
}

func (p *Pipeline) serve(ctx context.Context, source Source, sink func(*Frame) error, warmup bool) (err error) {
	if err := p.engine.reset(); err != nil {
		return err
	}
	defer func() {
		// The GPU is left idle however the run ends. An earlier error is the one to report.
		quiesceErr := p.engine.quiesce()
		if err == nil {
			err = quiesceErr
		}
	}()
	s := &p.setup
	f := &p.frame
	pacer := pacer{pace: s.Pace, margin: s.Margin}
	period := s.Period
	if warmup {
		const fewestFrames = 10
		period = min(period, max(s.Warmup/fewestFrames, time.Millisecond))
	}
	live, isLive := source.(LiveSource)
	var due time.Duration
	for index := int64(0); ; index++ {
		in, err := source.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		*f = Frame{Index: index, Warmup: warmup}
		f.Stamped = s.DeviceTime == StampAll || s.DeviceTime == StampSample && index%StampEvery == 0

		due += period
		if index == 0 || period == 0 {
			due = mono.Now() + period
		}
		f.Host.Due = due
		if err := pacer.waitUntil(ctx, due, p.engine.maintain); err != nil {
			return err
		}
		if isLive {
			in = live.TopUp(in, due)
		}
		in = in.capped()
		f.Start = in.Start
		f.Events = len(in.Events)
		f.Excess = in.Excess
		if err := p.engine.process(in, f); err != nil {
			return err
		}
		f.Digest += digestOf(f.Flow)
		if err := sink(f); err != nil {
			return err
		}
	}
}

// Close releases the back end, and returns the thread to its earlier state.
func (p *Pipeline) Close() (err error) {
	if p.closed {
		return nil
	}
	p.closed = true
	defer runtime.UnlockOSThread()
	p.before.restore()
	if p.setup.Granted.LockMemory {
		err = unix.Munlockall()
	}
	if p.engine != nil {
		err = errors.Join(err, p.engine.close())
	}
	return err
}

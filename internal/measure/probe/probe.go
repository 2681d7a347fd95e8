// Package probe measures what launching, copying and synchronizing cost on this machine.
// It runs in the worker process and only takes samples; package probestats reads them.
package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"jetlag/cudaops"
	"jetlag/internal/record"
	"jetlag/internal/sys/kernels"
	"jetlag/pipeline"
	"jetlag/pipeline/events"
)

// Plan says what to probe. The period, pace, work and thread come from a [pipeline.Config].
type Plan struct {
	Sections []string // all, if empty
	Rounds   int
	Rate     int // events in the user's frame
	Resident bool
}

// LongestPause is the most time from one sample to the next, beyond five periods.
const LongestPause = 600 * time.Millisecond

// Check reports the first setting that a probe cannot take.
func (p Plan) Check(c pipeline.Config) error {
	for _, section := range p.Sections {
		if !slices.Contains(record.Sections, section) {
			return fmt.Errorf("unknown section %q: choose from %s", section, strings.Join(record.Sections, ", "))
		}
	}
	switch {
	case p.Rounds < 1 || p.Rounds > 50:
		return fmt.Errorf("rounds %d: give 1 to 50", p.Rounds)
	case p.Rate < 1 || p.Rate > pipeline.MaxEvents:
		return fmt.Errorf("rate %d: give 1 to %d events a frame", p.Rate, pipeline.MaxEvents)
	case c.Period < 100*time.Microsecond || c.Period > time.Second:
		return fmt.Errorf("period %v: a probe takes 100us to 1s", c.Period)
	case c.Work == pipeline.Empty:
		return errors.New("a probe's work is flow or surface: for an empty kernel, give --sections empty")
	case c.Pace == pipeline.Hybrid:
		return errors.New("a probe's pace is sleep or busy")
	}
	return nil
}

// A trial is a case, with the way to measure it.
type trial struct {
	record.Case
	sched    pipeline.Sched // empty is spin
	samples  int            // in a round, at a period of 1 ms or less
	perVisit int            // of those, how many in a row; zero is all
	run      func(*visit) error

	measured, warmups int64 // samples so far
}

// Probe is ready to measure. Only the goroutine that opened it may use it.
type Probe struct {
	plan         Plan
	config       pipeline.Config
	contexts     map[pipeline.Sched]*cudaops.Context // empty on the CPU back end
	device       cudaops.Device
	timer        kernels.Timer
	threadHolder *pipeline.Pipeline // runs no frame, but keeps the thread's core and priority while it is open
	setup        pipeline.Setup
	inputs       map[int]*input // by rate
	pageable     []byte

	trials  []*trial
	skipped []record.Skipped
	served  int64
}

// Open prepares the cases, and tries each once to find those that this machine cannot do.
func Open(config pipeline.Config, plan Plan) (*Probe, error) {
	config.Sensor = events.Size{Width: 320, Height: 240}
	config.Warmup = 0
	p := &Probe{plan: plan, config: config, contexts: map[pipeline.Sched]*cudaops.Context{}, inputs: map[int]*input{}}
	p.config.Thread = pipeline.Thread{}
	if err := p.open(config); err != nil {
		_ = p.Close() // the error of opening says more
		return nil, err
	}
	return p, nil
}

func (p *Probe) open(config pipeline.Config) (err error) {
	if err := p.openGPU(); err != nil {
		return err
	}
	config.Driver = p.config.Driver
	config.Context = p.contexts[pipeline.Spin]
	config.DeviceTime = pipeline.StampOff
	config.Timer = pipeline.Timer(p.timer)
	p.threadHolder, err = pipeline.Open(config)
	if err != nil {
		return err
	}
	p.setup = p.threadHolder.Setup()
	p.config.Backend = p.setup.Backend
	if p.setup.GPU != nil {
		p.config.Timer = config.Timer
		p.setup.DeviceTime = pipeline.StampSample
	}
	for _, section := range record.Sections {
		if len(p.plan.Sections) > 0 && !slices.Contains(p.plan.Sections, section) {
			continue
		}
		if err := p.addSection(section); err != nil {
			return err
		}
	}
	return nil
}

// openGPU makes a context for each wait policy, because a context cannot change its own.
func (p *Probe) openGPU() (err error) {
	if p.config.Backend == pipeline.CPU {
		return nil
	}
	p.config.Driver, err = cudaops.Load("")
	if errors.Is(err, cudaops.ErrNoDriver) {
		return nil // opening the pipeline decides whether that is an error
	}
	if err != nil {
		return err
	}
	for _, sched := range []pipeline.Sched{pipeline.Block, pipeline.Yield, pipeline.Spin} {
		context, err := p.config.Driver.NewContext(0, sched.Policy())
		if err != nil {
			return err
		}
		p.contexts[sched] = context
	}
	context := p.contexts[pipeline.Spin]
	p.device = context.Device()
	stream, err := context.NewStream()
	if err != nil {
		return err
	}
	p.timer, err = kernels.Calibrate(context, stream)
	return err
}

func (p *Probe) addSection(section string) error {
	if len(p.contexts) == 0 && section != record.SectionStrategy && section != record.SectionBatch {
		p.skipped = append(p.skipped, record.Skipped{Section: section, Reason: "it needs an NVIDIA GPU"})
		return nil
	}
	list := map[string]func() []*trial{
		record.SectionEmpty:    emptyTrials,
		record.SectionIdle:     p.idleTrials,
		record.SectionCopy:     copyTrials,
		record.SectionOverlap:  overlapTrials,
		record.SectionLaunch:   launchTrials,
		record.SectionSteady:   p.steadyTrials,
		record.SectionStrategy: p.strategyTrials,
		record.SectionBatch:    p.batchTrials,
	}[section]
	for _, t := range list() {
		t.Section = section
		err := p.visit(&visit{ctx: context.Background(), trial: t})
		if isBeyondMachine(err) {
			reason := strings.TrimPrefix(err.Error(), errors.ErrUnsupported.Error()+": ")
			p.skipped = append(p.skipped, record.Skipped{Section: section, Name: t.Name, Reason: reason})
			continue
		}
		if err != nil {
			return fmt.Errorf("%s, %s: %w", section, t.Name, err)
		}
		p.trials = append(p.trials, t)
	}
	return nil
}

// isBeyondMachine reports whether a case failed because the machine lacks a feature or the memory for it.
func isBeyondMachine(err error) bool {
	const outOfMemory = 2 // CUDA_ERROR_OUT_OF_MEMORY
	failure, ok := errors.AsType[*cudaops.Error](err)
	return errors.Is(err, errors.ErrUnsupported) || ok && failure.Code == outOfMemory
}

// Setup returns the machine and the thread.
func (p *Probe) Setup() pipeline.Setup { return p.setup }

// Cases returns what will be measured, and what will not.
func (p *Probe) Cases() *record.Probe {
	cases := &record.Probe{Rounds: p.plan.Rounds, Visits: p.plan.Rounds * len(p.round()), Skipped: p.skipped}
	for _, t := range p.trials {
		cases.Cases = append(cases.Cases, t.Case)
	}
	return cases
}

// round lists a round's visits. They are short, because a host is now and then slow for a tenth of a
// second or so, and a case that met that in a long visit would look slow itself.
func (p *Probe) round() (visits []visit) {
	for i, t := range p.trials {
		// At a longer period a round takes fewer samples.
		scaled := int(time.Duration(t.samples) * time.Millisecond / max(p.config.Period, time.Millisecond))
		samples := max(scaled, min(t.samples, 2))
		perVisit := min(cmp.Or(t.perVisit, samples), samples)
		for range samples / perVisit {
			visits = append(visits, visit{trial: t, number: i + 1, samples: perVisit})
		}
	}
	return visits
}

// Run makes each round's visits in a new order, so that drift falls on all cases alike.
// Samples are due on the monotonic clock.
func (p *Probe) Run(ctx context.Context, sink func(*record.Frame)) (served int64, err error) {
	random := rand.New(rand.NewPCG(1, 1))
	visits := p.round()
	for range p.plan.Rounds {
		for _, i := range random.Perm(len(visits)) {
			v := visits[i]
			v.ctx = ctx
			v.sink = sink
			if err := p.visit(&v); err != nil {
				return p.served, fmt.Errorf("%s, %s: %w", v.trial.Section, v.trial.Name, err)
			}
		}
	}
	return p.served, nil
}

// Close releases the thread and every context, even if one fails. It returns the first error.
func (p *Probe) Close() (err error) {
	if p.threadHolder != nil {
		err = p.threadHolder.Close()
	}
	for _, context := range p.contexts {
		closeInto(&err, context)
	}
	return err
}

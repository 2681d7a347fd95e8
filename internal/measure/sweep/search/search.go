// Package search decides what a sweep measures next. It has no clock, file or board in it, so the same code runs on a
// board and in virtual time.
//
// It screens settings in short trials, to which it is led by a fit, and then confirms the cheapest survivor on fresh
// frames. A fit only chooses what to try, and a screening can only drop a setting. Neither passes one.
package search

import (
	"cmp"
	"slices"

	"jetlag/internal/record"
	"jetlag/tegra"
)

// Space has the steps of each clock, lowest first. The GPU has some. Another clock that has none is left alone.
type Space struct{ GPU, EMC, CPU []tegra.Hertz }

// Base is what a setting's clocks are set on top of.
type Base int

// The bases.
const (
	AsFound   Base = iota
	Max            // all clocks at their caps, and no idling
	Governors      // the board's own choice of clocks
)

// A Setting pins some clocks. Those that are zero are as its base has them.
type Setting struct {
	Base          Base
	GPU, EMC, CPU tegra.Hertz
}

// The references are always measured.
var (
	fastest   = Setting{Base: Max}
	governors = Setting{Base: Governors}
)

// A Trial is one round to be measured.
type Trial struct {
	Setting
	Frames     int64
	Stage      string  // as in [record.Trial], like the next
	Strictness float64 // only of a confirming round
	RoundsLeft int     // of a confirmation, this one included
}

// A Result is how a setting stands: by its screening until it has other rounds, and from then on by those alone.
type Result struct {
	Passed, Failed bool // by the verdict
	// Doubted says that no setting can pass, whatever its frames are.
	Doubted bool
	// These are of the pipeline or chain that takes longest to prove. The limit is a share of its frames.
	Frames      int64
	Limit, Rate float64
	// Bad counts all that missed or is missing, and OverLimit says that the share of it is above some limit.
	Bad       int64
	OverLimit bool
	// Median and Tail are the tightest pipeline's or chain's latency, as shares of its budget.
	Median, Tail float64
	// These are zero where they are not known.
	Watts, GPUMHz float64
}

// Options says what to search.
type Options struct {
	Space
	Rounds int // of a confirmation
	// FixedLength says that the user has set the length of a round, so that asking for more frames is no use.
	FixedLength bool
	// Measure runs a trial. If it returns false, the search ends.
	Measure func(Trial) (Result, bool)
}

const (
	// ScreenFrames is enough to tell a median, and a setting that misses often.
	ScreenFrames = 60
	// mostCandidates are tried before max. If so many survive and then fail, the clocks are not what they fail by.
	mostCandidates = 6
	// mostSettings fit into a run file. No board has the steps to come near that.
	mostSettings = 250
)

type search struct {
	Options
	screened map[Setting]Result
	latest   map[Setting]Result
	rejected map[Setting]bool // by a confirmation
	// cpuRoom is the share of the budget up to which the CPU's clock is lowered.
	cpuRoom  float64
	attempts int // the chances to pass that were given so far
	isOver   bool
}

// Run searches until a setting has passed, or none is left that could.
func Run(o Options) {
	s := &search{Options: o, cpuRoom: 1}
	s.screened = map[Setting]Result{}
	s.latest = map[Setting]Result{}
	s.rejected = map[Setting]bool{}
	s.screen(fastest)
	s.screen(governors)
	for !s.isOver {
		candidate, found := s.nextCandidate()
		if !found {
			return
		}
		if s.confirm(candidate) {
			s.varyEachClock(candidate)
			return
		}
		s.rejected[candidate] = true
		// Its screening did not show how near the edge it was, so the next keeps further away.
		s.cpuRoom = min(s.cpuRoom, 0.97*s.screened[candidate].Tail)
	}
}

func (s *search) measure(t Trial) Result {
	if s.isOver {
		return Result{Failed: true}
	}
	r, goesOn := s.Measure(t)
	s.isOver = !goesOn || r.Doubted
	s.latest[t.Setting] = r
	return r
}

// screen gives a setting a short trial, unless it has had one.
func (s *search) screen(setting Setting) {
	if s.wasScreened(setting) {
		return
	}
	s.isOver = s.isOver || len(s.screened) >= mostSettings
	trial := Trial{Setting: setting, Frames: ScreenFrames, Stage: record.StageScreen}
	r := s.measure(trial)
	// Misses come in bursts, so a few of them may be bad luck. A few too few to fail by may also be the rule.
	if r.Bad > 0 && (!r.Failed || r.Bad <= r.Frames/10) {
		trial.Frames = 4 * ScreenFrames
		r = s.measure(trial)
	}
	s.screened[setting] = r
}

func (s *search) wasScreened(setting Setting) bool {
	_, known := s.screened[setting]
	return known
}

func (s *search) survives(setting Setting) bool {
	return s.wasScreened(setting) && !s.latest[setting].Failed && !s.rejected[setting]
}

// nextCandidate returns the cheapest setting that has survived so far.
func (s *search) nextCandidate() (Setting, bool) {
	if len(s.rejected) >= mostCandidates {
		return fastest, s.survives(fastest)
	}
	pinned, found := s.cheapestOn(AsFound)
	if !found {
		// This tells what bounds the program, and may find that a lower clock is faster.
		s.varyEachClock(fastest)
		pinned, found = s.cheapestOn(AsFound)
	}
	if !found && s.survives(fastest) {
		// What max has and those lack is no idling, and perhaps a faster memory.
		pinned, found = s.cheapestOn(Max)
	}
	switch {
	case s.survives(governors) && (!found || s.governorsCostLess(pinned)):
		return governors, true
	case found:
		return pinned, true
	}
	return fastest, s.survives(fastest)
}

func (s *search) governorsCostLess(pinned Setting) bool {
	own := s.latest[governors]
	other := s.latest[pinned]
	if own.Watts > 0 && other.Watts > 0 {
		return own.Watts <= other.Watts
	}
	return own.GPUMHz > 0 && own.GPUMHz <= pinned.GPU.MHz()
}

// cheapestOn finds the lowest GPU clock for each step of the memory's, and lowers the CPU's clock for the best of them.
func (s *search) cheapestOn(base Base) (best Setting, found bool) {
	memorySteps := s.EMC
	if len(memorySteps) == 0 {
		memorySteps = []tegra.Hertz{0}
	}
	for _, emc := range slices.Backward(memorySteps) {
		row := s.gpuAxis(Setting{Base: base, EMC: emc, CPU: top(s.CPU)})
		row.first = tegra.Hertz(float64(top(s.GPU)) * min(s.screened[fastest].Tail, 1))
		if found {
			row.first = best.GPU
			row.isTooDear = func(setting Setting) bool { return !s.costsLess(setting, best) }
		}
		if lowest, holds := s.lowest(row); holds && (!found || s.costsLess(lowest, best)) {
			best = lowest
			found = true
		}
	}
	if found && len(s.CPU) > 0 {
		cpu := s.cpuAxis(best)
		cpu.room = s.cpuRoom
		if lowest, holds := s.lowest(cpu); holds {
			best = lowest
		}
	}
	return best, found
}

// costsLess compares two screened settings that differ in the GPU's and the memory's clocks.
func (s *search) costsLess(a, b Setting) bool {
	own := s.screened[a].Watts
	other := s.screened[b].Watts
	// Where both clocks point the same way, they are surer than a few seconds of a power monitor.
	if disagree := cmp.Compare(a.GPU, b.GPU)*cmp.Compare(a.EMC, b.EMC) < 0; disagree && own > 0 && other > 0 {
		return own < other
	}
	return cmp.Or(cmp.Compare(a.GPU, b.GPU), cmp.Compare(a.EMC, b.EMC)) < 0
}

// varyEachClock sees to it that each clock was changed by itself around a setting, which shows what bounds it.
func (s *search) varyEachClock(around Setting) {
	if around.GPU == 0 {
		around = Setting{GPU: top(s.GPU), EMC: top(s.EMC), CPU: top(s.CPU)}
	}
	s.screen(around)
	s.vary(s.gpuAxis(around), around.GPU)
	s.vary(s.memoryAxis(around), around.EMC)
	s.vary(s.cpuAxis(around), around.CPU)
}

// top returns zero if there are no steps.
func top(steps []tegra.Hertz) tegra.Hertz {
	if len(steps) == 0 {
		return 0
	}
	return steps[len(steps)-1]
}

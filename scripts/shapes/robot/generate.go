package robot

import (
	"math/rand/v2"
	"slices"
	"time"
)

// margin is how far a normal frame stays under the budget, and a stalled one over it.
const margin = 15 * time.Millisecond

// Generate returns one shape of a seed's series. About half have no fault.
func Generate(seed uint64, index int) Shape {
	random := rand.New(rand.NewPCG(seed, uint64(index)))
	// These two are drawn once, since their rarer values would otherwise lose most redraws.
	s := Shape{Fault: "none", Depth: pick(random, 1, 1, 1, 1, 1, 2, 2, 3)}
	if random.IntN(2) == 0 {
		s.Fault = pick(random, "cpu-before", "cpu-after", "gpu", "gpu", "mutex", "condition", "socket",
			"drops", "half-rate", "gap", "gpu-hang", "deadlock", "crash")
	}
	s.drawTraits(random)
	for !s.waitsSensibly() || !s.overlapsSensibly() || !s.faultShows() {
		s.drawTraits(random)
	}
	s.drawAmounts(random)
	return s
}

func pick[T any](random *rand.Rand, values ...T) T { return values[random.IntN(len(values))] }

func among(value string, values ...string) bool { return slices.Contains(values, value) }

func (s *Shape) drawTraits(random *rand.Rand) {
	s.Threads = pick(random, "one", "one", "one", "waiter", "waiter", "each-wait", "pool", "pool", "each-frame",
		"stages", "waiting-stages")
	s.Streams = pick(random, "legacy", "one", "one", "joined", "each")
	s.Wait = pick(random, "stream", "stream", "event", "event", "device", "poll", "poll-sleep", "copy",
		"host-function", "nobody")
	s.Steps = pick(random, 1, 1, 2, 3)
	s.Pacing = pick(random, "absolute", "absolute", "relative", "remainder", "condition", "semaphore", "pipe", "poll",
		"timerfd", "limiter", "demand", "demand", "back-to-back", "back-to-back")
	s.GivesPeriod = random.IntN(2) == 0
	s.Start = pick(random, "none", "loading", "warm-up", "slow-first")
	s.Block = pick(random, "none", "none", "none", "none", "mutex", "condition", "socket")
	if among(s.Fault, "mutex", "condition", "socket") {
		s.Block = s.Fault
	}
	s.Place = pick(random, "before", "between", "after")
	s.Spread = pick(random, "even", "random")
	s.Launcher = random.IntN(3) == 0
}

func (s *Shape) hasWaiter() bool { return among(s.Threads, "waiter", "each-wait") }

func (s *Shape) loopWaitsItself() bool { return s.Threads == "one" && s.Wait != "host-function" }

func (s *Shape) hasRhythm() bool { return !among(s.Pacing, "demand", "back-to-back") }

func (s *Shape) waitsSensibly() bool {
	if s.hasWaiter() && among(s.Wait, "host-function", "nobody") {
		return false
	}
	// Nothing would hold such a loop back.
	return s.Wait != "nobody" || s.Pacing != "back-to-back"
}

// overlapsSensibly reports whether frames in flight can be awaited one by one, and do not hold each other up.
func (s *Shape) overlapsSensibly() bool {
	if s.Depth == 1 {
		return true
	}
	if s.Steps > 1 || s.Pacing == "demand" || among(s.Wait, "device", "copy", "nobody") {
		return false
	}
	// Polling for frames that overlap would never stop, on several cores.
	if s.Wait == "poll" && !s.loopWaitsItself() {
		return false
	}
	if among(s.Threads, "stages", "waiting-stages") && s.Pacing != "back-to-back" {
		return false
	}
	if s.Streams == "each" {
		return true
	}
	oneSubmitter := s.Threads == "one" || s.hasWaiter()
	return oneSubmitter && s.Wait != "stream" && (s.loopWaitsItself() || s.Pacing == "back-to-back")
}

// faultShows reports whether the definition of a frame says what the period and the fault mean for this pacing.
func (s *Shape) faultShows() bool {
	if !s.hasRhythm() {
		return !s.GivesPeriod && !among(s.Fault, "drops", "half-rate", "gap")
	}
	if !s.GivesPeriod {
		return s.Fault != "half-rate"
	}
	// A loop that sleeps for the remainder has no slots to come back to after a stall.
	if s.Pacing == "remainder" {
		return among(s.Fault, "none", "half-rate", "gpu-hang", "deadlock", "crash")
	}
	return s.Pacing != "relative"
}

func (s *Shape) drawAmounts(random *rand.Rand) {
	s.Seed = random.Int32()
	s.Duration = 3200 * time.Millisecond
	s.Period = pick(random, 25*time.Millisecond, 33300*time.Microsecond, 40*time.Millisecond)
	s.Kernels = pick(random, 1, 3, 8, 20)
	s.CPU = pick(random, 0, 200*time.Microsecond, time.Millisecond)
	s.GPU = time.Duration(5+random.IntN(4)) * time.Millisecond

	normal := s.GPU + 3*s.CPU
	switch {
	case s.Pacing == "back-to-back":
		normal *= time.Duration(s.Depth)
	case s.loopWaitsItself():
		normal += time.Duration(s.Depth-1) * s.Period
	case s.Depth > 1:
		s.GPU += time.Duration(s.Depth-1) * s.Period
		normal += time.Duration(s.Depth-1) * s.Period
	}
	s.Budget = normal + margin
	s.Stall = s.Budget + margin

	// With one in four, the stalled frames and the late ones behind them would be half, and the median unsteady.
	s.Every = pick(random, 3, 5)
	if s.Depth > 1 {
		s.Every = 5
	}
	if s.Fault == "drops" {
		s.Every = 3
	}
	if random.IntN(5) == 0 {
		// Two rates under one period are inconclusive by definition.
		s.Second = s.Period
		if !s.GivesPeriod {
			s.Second = s.Period * 7 / 10
		}
	}
}

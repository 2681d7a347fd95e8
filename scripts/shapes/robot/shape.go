package robot

import (
	"fmt"
	"slices"
	"time"
)

// Shape says how a program is written, and what goes wrong in it.
type Shape struct {
	// Threads says who works on a frame:
	//   - one: the loop does it all.
	//   - waiter, each-wait: the loop submits, and a lasting thread or a new one waits and uses the result.
	//   - pool, each-frame: the loop hands the input to a thread of a pool, or to a new one.
	//   - stages, waiting-stages: the loop submits a first step, and a second thread does the rest. In the latter, the
	//     loop waits for its step before it hands over.
	Threads string
	// Streams is legacy, one, joined (three, by events), or each (one for each frame in flight).
	Streams string
	// Depth is how many frames are in flight. A loop that waits itself submits frame n, and then waits for n-Depth+1.
	// In other shapes, a paced frame outlasts its period, and one that is not paced waits for one of so many buffers.
	Depth int
	// Wait is stream, event, device, poll, poll-sleep, copy, host-function or nobody.
	Wait string
	// Steps is how many runs of Kernels a frame has, with a wait for the stream between them.
	Steps, Kernels int
	// Pacing says how the loop gets its input:
	//   - absolute: it sleeps until the next slot, unless that has come.
	//   - relative, remainder: it sleeps for a fixed time, or for what is left of the period.
	//   - condition, semaphore, pipe, poll: from a camera's thread.
	//   - limiter: it sleeps a while, and then waits for the camera.
	//   - timerfd: it reads a timer, and skips the ticks that it missed.
	//   - demand: requests come over a socket, at random.
	//   - back-to-back: it never waits for any.
	Pacing string
	// GivesPeriod says that jetlag is told the Period.
	GivesPeriod bool
	// Start is none, loading, warm-up (loading and a slow inference before the loop), or slow-first (within the loop).
	Start string
	// Block is what else frames wait for: none, mutex, condition or socket. That is brief, unless it is the Fault.
	// Its Place is before the GPU's work is submitted, between that and the wait, or after the wait.
	Block, Place string
	// Fault is none, or:
	//   - cpu-before, cpu-after, gpu, mutex, condition, socket: some frames take Stall longer there.
	//   - drops, half-rate, gap: some inputs never come.
	//   - gpu-hang, deadlock, crash: a little after halfway, frames stop.
	Fault string
	// One frame in Every has the fault. Their Spread is even or random.
	Every  int
	Spread string
	// Launcher says that the node is the child of a process that always exits with 0.
	Launcher bool

	Period, Duration time.Duration
	GPU              time.Duration // of a normal frame
	CPU              time.Duration // before a frame's first call, and again after its last
	Second           time.Duration // the period of a second, plain pipeline, or zero
	Budget, Stall    time.Duration
	Seed             int32
}

// Plain returns a healthy loop that sleeps, launches and synchronizes on one thread.
func Plain(period, duration time.Duration) Shape {
	return Shape{
		Threads: "one", Streams: "one", Depth: 1, Wait: "stream", Steps: 1, Kernels: 4, Pacing: "absolute",
		Start: "none", Block: "none", Place: "after", Fault: "none", Every: 5, Spread: "even",
		Period: period, Duration: duration, GPU: period / 4, Budget: period,
	}
}

// A Parameter is one field of a shape, as the program takes it.
type Parameter struct{ Name, Value string }

// Traits returns the parameters that have few values.
func (s Shape) Traits() []Parameter {
	return []Parameter{
		{"threads", s.Threads},
		{"streams", s.Streams},
		{"depth", fmt.Sprint(s.Depth)},
		{"wait", s.Wait},
		{"steps", fmt.Sprint(s.Steps)},
		{"pacing", s.Pacing},
		{"gives-period", fmt.Sprint(s.GivesPeriod)},
		{"start", s.Start},
		{"block", s.Block},
		{"place", s.Place},
		{"fault", s.Fault},
		{"spread", s.Spread},
		{"launcher", fmt.Sprint(s.Launcher)},
	}
}

// Arguments returns the program's arguments, but for the one that [LogArgument] gives.
func (s Shape) Arguments() []string {
	ms := func(d time.Duration) string { return fmt.Sprint(float64(d) / float64(time.Millisecond)) }
	amounts := []Parameter{
		{"second", ms(s.Second)},
		{"kernels", fmt.Sprint(s.Kernels)},
		{"every", fmt.Sprint(s.Every)},
		{"period", ms(s.Period)},
		{"gpu", ms(s.GPU)},
		{"cpu", ms(s.CPU)},
		{"stall", ms(s.Stall)},
		{"duration", ms(s.Duration)},
		{"seed", fmt.Sprint(s.Seed)},
	}
	var arguments []string
	for _, p := range slices.Concat(s.Traits(), amounts) {
		arguments = append(arguments, p.Name+"="+p.Value)
	}
	return arguments
}

// LogArgument tells the program where to write the log that [ReadLog] reads.
func LogArgument(path string) string { return "log=" + path }

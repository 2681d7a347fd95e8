package probestats

import (
	"math"
	"strings"

	"jetlag/internal/record"
)

// This file answers the questions on single kernels and copies. A figure is a median unless it says otherwise.

// margin is how much larger one median must be than another to count as different.
const margin = 1.15

func answerEmpty(summary *Summary, s *Section) {
	way := func(wait, sched string) *Case {
		return s.find(func(c *Case) bool {
			return c.Strategy != nil && c.Strategy.Wait == wait && c.Strategy.Sched == sched
		})
	}
	spin := way("stream", "spin")
	block := way("stream", "block")
	if spin == nil {
		return
	}
	s.say("%s with a spinning stream synchronize: %s to launch and %s to wait.",
		spin.p50Span(record.Work), spin.p50Span(record.Submit), spin.p50Span(record.Wait))
	switch {
	case block == nil:
	case block.P50(record.Work) > margin*spin.P50(record.Work):
		summary.advise("Call cudaSetDeviceFlags(cudaDeviceScheduleSpin) before any other CUDA call: "+
			"an empty kernel takes %s that way and %s with a blocking wait, "+
			"for %s and %s of CPU.",
			spin.p50Span(record.Work), block.p50Span(record.Work), span(spin.CPU), span(block.CPU))
	case spin.CPU > margin*block.CPU:
		summary.advise("Call cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync): "+
			"an empty kernel takes %s that way and %s spinning, for %s and %s of CPU.",
			block.p50Span(record.Work), spin.p50Span(record.Work), span(block.CPU), span(spin.CPU))
	}
}

func answerIdle(summary *Summary, s *Section) {
	busy := s.find(func(c *Case) bool { return c.GapUS == 0 })
	if busy == nil {
		return
	}
	worst := busy
	for _, c := range s.Cases {
		if c.P50(record.Work) > worst.P50(record.Work) {
			worst = c
		}
	}
	if worst.P50(record.Work) <= margin*busy.P50(record.Work) {
		s.say("Little: the work takes about %s after any gap.", busy.p50Span(record.Work))
		return
	}
	s.say("The same work takes %s back to back, and %s %s.",
		busy.p50Span(record.Work), worst.p50Span(record.Work), worst.Name)
	// The launch call is the host's; the wait holds the GPU's waking and its clock.
	s.say("The launch call goes from %s to %s, and the wait from %s to %s.",
		busy.p50Span(record.Submit), worst.p50Span(record.Submit), busy.p50Span(record.Wait),
		worst.p50Span(record.Wait))
	summary.advise("Time cudaLaunchKernel and cudaStreamSynchronize at your real frame rate: "+
		"work that takes %s back to back takes %s %s of idling.",
		busy.p50Span(record.Work), worst.p50Span(record.Work), worst.Name)
}

func answerCopy(summary *Summary, s *Section) {
	var pageable, pinned struct{ judged, blocked int }
	var example *Case // a pageable copy of 1 MB that blocked
	for _, c := range s.Cases {
		behind := s.withRole(c.Group, record.RoleBehind)
		if c.Role != record.RoleCopy || behind == nil || c.Strategy == nil {
			continue
		}
		c.Blocked = new(behind.P50(record.Submit) > behind.HoldUS/2 || s.copiesInTheCall(c))
		memory := &pageable
		if c.Strategy.Memory == "pinned" {
			memory = &pinned
		}
		memory.judged++
		if *c.Blocked {
			memory.blocked++
			if memory == &pageable && c.Bytes == 1<<20 && example == nil {
				example = c
			}
		}
	}
	if pageable.judged+pinned.judged > 0 {
		s.say(`The "async" call blocked in %d of %d copies with pageable memory, and in %d of %d with pinned.`,
			pageable.blocked, pageable.judged, pinned.blocked, pinned.judged)
	}
	if example == nil {
		return
	}
	pinnedCopy := s.withRole(strings.Replace(example.Group, "pageable", "pinned", 1), record.RoleCopy)
	pinning := s.find(func(c *Case) bool { return c.Role == record.RolePin && c.Bytes == example.Bytes })
	if pinnedCopy != nil && pinning != nil {
		summary.advise("Give cudaMemcpyAsync memory from cudaHostAlloc: "+
			"for 1 MB, the call holds the host for %s with ordinary memory and %s with pinned. "+
			"Allocate it once, since pinning 1 MB takes %s.",
			example.p50Span(record.Submit), pinnedCopy.p50Span(record.Submit), pinning.p50Span(record.Submit))
	}
}

// copiesInTheCall reports whether even the quickest call lasted for much of its copy, and far longer
// than enqueueing one needs to. A slow host lengthens many calls, but not all.
func (s *Section) copiesInTheCall(c *Case) bool {
	return c.quickestCall > max(c.P50(record.Device)/2, 4*s.quickestCall(c.Bytes))
}

func (s *Section) quickestCall(bytes int64) float64 {
	quickest := math.Inf(1)
	for _, c := range s.Cases {
		if c.Role == record.RoleCopy && c.Bytes == bytes && len(c.work) > 0 {
			quickest = min(quickest, c.quickestCall)
		}
	}
	return quickest
}

func answerOverlap(_ *Summary, s *Section) {
	kernel := s.withRole("", record.RoleAlone)
	for _, two := range s.Cases {
		one := s.withRole(two.Group, record.RoleOneStream)
		if two.Role != record.RoleTwoStreams || one == nil || kernel == nil || len(two.work) == 0 {
			continue
		}
		// Full overlap hides the shorter piece.
		shorter := kernel.P50(record.Work)
		if other := s.withRole(two.Group, record.RoleAlone); other != nil {
			shorter = min(shorter, other.P50(record.Work))
		}
		verdict := "No"
		if one.P50(record.Work)-two.P50(record.Work) > shorter/2 {
			verdict = "Yes"
		}
		s.say("%s for %s: %s on two streams, against %s on one.",
			verdict, two.Group, two.p50Span(record.Work), one.p50Span(record.Work))
	}
}

func answerLaunch(summary *Summary, s *Section) {
	// These are the first pair that a timer around the launch would rank the wrong way.
	var seemsFaster, isFaster *Case
	for _, a := range s.Cases {
		b := s.find(func(b *Case) bool {
			enqueuedSooner := margin*a.P50(record.Submit) < b.P50(record.Submit)
			doneLater := a.P50(record.Work) > margin*b.P50(record.Work)
			return a.Group == b.Group && enqueuedSooner && doneLater
		})
		if b == nil {
			continue
		}
		if seemsFaster == nil {
			s.say("Yes.")
			seemsFaster = a
			isFaster = b
		}
		s.say("To %s, %s is enqueued sooner than %s (%s against %s), and done later (%s against %s).",
			a.Group, a.Name, b.Name, a.p50Span(record.Submit), b.p50Span(record.Submit), a.p50Span(record.Work),
			b.p50Span(record.Work))
	}
	if seemsFaster == nil {
		s.say("No ranking reversed here, but the launch is only a part of each time.")
		return
	}
	summary.advise("Stop your timers after cudaStreamSynchronize: "+
		"the launch alone shows %s for work that takes %s, and ranks it ahead of a way that takes %s.",
		seemsFaster.p50Span(record.Submit), seemsFaster.p50Span(record.Work), isFaster.p50Span(record.Work))
}

func answerSteady(summary *Summary, s *Section) {
	first := s.find(func(c *Case) bool { return c.ClockMHz != nil && c.P50(record.Running) > 0 })
	if first == nil {
		return
	}
	s.say("The kernel runs for %s (p99 %s) %s.",
		first.p50Span(record.Running), first.p99Span(record.Running), first.Name)
	clock := *first.ClockMHz
	var throttled, samples int64
	for _, c := range s.Cases {
		if c.ClockMHz != nil {
			clock = Range{From: min(clock.From, c.ClockMHz.From), To: max(clock.To, c.ClockMHz.To)}
			throttled += *c.Throttled
			samples += c.Samples
		}
	}
	s.say("The GPU's clock was %.0f to %.0f MHz; %d of %d samples ran below 90%% of its rating.",
		clock.From, clock.To, throttled, samples)
	if gpu := summary.Manifest.GPU; gpu != nil && 10*throttled > samples {
		summary.advise("Raise the GPU's lowest clock (jetson_clocks on a Jetson), which no CUDA call can do: "+
			"at this load it fell to %.0f MHz of a rated %d.", clock.From, gpu.ClockMHz)
	}
}

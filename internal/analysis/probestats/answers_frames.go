package probestats

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"jetlag/internal/record"
	"jetlag/internal/sys/stats"
)

// This file answers the questions on the event pipeline.

func answerStrategy(summary *Summary, s *Section) {
	s.Cases = slices.DeleteFunc(s.Cases, func(c *Case) bool { return len(c.work) == 0 })
	if len(s.Cases) == 0 {
		return
	}
	usual := s.Cases[0] // The manifest lists the default first.
	slices.SortStableFunc(s.Cases, func(a, b *Case) int { return cmp.Compare(a.P99(record.Work), b.P99(record.Work)) })
	for _, c := range s.Cases {
		if c.tails != nil {
			c.P99Interval = &Range{From: c.tails[0], To: c.tails[len(c.tails)-1]}
		}
	}
	best, tied := pick(s.Cases)
	summary.Best = &Best{Name: best.Name, Strategy: best.Strategy, TiedWith: []string{}}
	for _, c := range tied {
		c.Tied = len(tied) > 1
		if c != best {
			summary.Best.TiedWith = append(summary.Best.TiedWith, c.Name)
		}
	}
	s.say("%s: p50 %s, p99 %s.", best.Name, best.p50Span(record.Work), best.p99Span(record.Work))
	best.Best = true
	if len(tied) > 1 && best.P99Interval == nil {
		s.say("There are too few samples to rank by p99, so this is by p50: raise --rounds.")
	} else if len(tied) > 1 {
		s.say("At p99 it is a tie among %d, and its p50 decides.", len(tied))
	}
	if best.Strategy == nil {
		return
	}
	summary.Best.Flags = best.Strategy.Flags()
	summary.advise("For frames of %d events, %s: p50 %s and p99 %s, for %s of CPU, "+
		"against %s and %s for %s. Try it with jetlag run %s.",
		best.Events, calls(best.Strategy), best.p50Span(record.Work), best.p99Span(record.Work), span(best.CPU),
		usual.p50Span(record.Work), usual.p99Span(record.Work), usual.Name, summary.Best.Flags)

	others := slices.DeleteFunc(slices.Clone(s.Cases), func(c *Case) bool {
		return c.Strategy == nil || c.Strategy.Submit == "resident"
	})
	if best.Strategy.Submit == "resident" && len(others) > 0 {
		next, _ := pick(others)
		summary.advise("A resident kernel takes time from all else on the GPU. "+
			"If you share it, %s: p50 %s and p99 %s.",
			calls(next.Strategy), next.p50Span(record.Work), next.p99Span(record.Work))
	}
}

// pick finds the best case. A tail is too noisy to rank by alone, so all whose interval meets the
// leader's are tied, and the median decides among those whose usual tail is near the leader's.
// Without intervals, all are tied.
func pick(cases []*Case) (best *Case, tied []*Case) {
	tied = cases
	near := cases
	if !slices.ContainsFunc(cases, func(c *Case) bool { return c.tails == nil }) {
		usual := func(c *Case) float64 { return stats.Percentile(c.tails, stats.P50) }
		leader := slices.MinFunc(cases, func(a, b *Case) int { return cmp.Compare(usual(a), usual(b)) })
		// Five values can fall apart by chance, so a near miss is a tie too.
		tied = slices.DeleteFunc(slices.Clone(cases), func(c *Case) bool {
			return c.P99Interval.From > margin*leader.P99Interval.To
		})
		near = slices.DeleteFunc(slices.Clone(tied), func(c *Case) bool { return usual(c) > 1.5*usual(leader) })
	}
	best = slices.MinFunc(near, func(a, b *Case) int { return cmp.Compare(a.P50(record.Work), b.P50(record.Work)) })
	return best, tied
}

// These say how each part of a strategy is written with the CUDA runtime.
var (
	memoryCalls = map[string]string{
		"pageable": "copy with cudaMemcpyAsync from ordinary memory",
		"pinned":   "copy with cudaMemcpyAsync from cudaHostAlloc memory",
		"mapped":   "let the kernels read cudaHostAlloc(cudaHostAllocMapped) memory in place",
	}
	submitCalls = map[string]string{
		"stream":   "launch with cudaLaunchKernel",
		"graph":    "submit with cudaGraphLaunch",
		"resident": "keep one kernel running that watches a doorbell",
	}
	waitCalls = map[string]string{
		"stream": "wait with cudaStreamSynchronize",
		"device": "wait with cudaDeviceSynchronize",
		"event":  "wait with cudaEventSynchronize",
		"flag":   "poll a flag in mapped memory",
	}
	schedFlags = map[string]string{
		"spin":  "cudaDeviceScheduleSpin",
		"yield": "cudaDeviceScheduleYield",
		"block": "cudaDeviceScheduleBlockingSync",
	}
)

// calls says how to write a strategy with the CUDA runtime.
func calls(s *record.Strategy) string {
	steps := []string{memoryCalls[s.Memory], submitCalls[s.Submit]}
	if s.Streams > 1 {
		steps = append(steps, "cut the frame across streams joined by cudaStreamWaitEvent")
	}
	wait := waitCalls[s.Wait]
	if s.Wait != "flag" {
		wait += " under " + schedFlags[s.Sched]
	}
	if s.Wait == "event" && s.Sched == "block" {
		wait += ", on an event made with cudaEventBlockingSync"
	}
	return strings.Join(steps, ", ") + ", and " + wait
}

func answerBatch(_ *Summary, s *Section) {
	var measured []*Case
	for _, c := range s.Cases {
		if len(c.work) == 0 || c.Events < 1 {
			continue
		}
		c.WorkPerEvent = tenths(1000 * c.P50(record.Work) / float64(c.Events))
		c.OldestEvent = tenths(c.WindowUS + c.P50(record.EndToEnd))
		if overhead, ok := c.Latency[record.Overhead.String()]; ok {
			c.OverheadPerEvent = new(math.Round(100_000*overhead.P50/float64(c.Events)) / 100)
		}
		measured = append(measured, c)
	}
	if len(measured) < 2 {
		return
	}
	short := measured[0]
	long := measured[len(measured)-1]
	load := func(c *Case) float64 { return 100 * c.P50(record.Work) / c.WindowUS }
	switch {
	case load(short) <= margin*load(long):
		s.say("No, it saves little.")
	case load(short) < 50:
		s.say("Only to save CPU time.")
	default:
		s.say("Yes.")
	}
	s.say("Work takes %.1f%% of the time in frames of %s and %.1f%% in frames of %s, "+
		"while the oldest event's age goes from %s to %s.",
		load(short), short.Name, load(long), long.Name, span(*short.OldestEvent), span(*long.OldestEvent))
}

// tenths rounds a value to one decimal.
func tenths(value float64) *float64 { return new(math.Round(10*value) / 10) }

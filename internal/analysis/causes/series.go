package causes

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"jetlag/internal/record"
)

// A series is the frames of one loop: the only one of a plain run, or one of a watched program's.
type series struct {
	name    string
	backlog record.Backlog
	pending []pending // They are in order, and the last may still gain misses.

	// These are the samples from which the normal is found.
	good, all  thinned[shape]
	aroundGood thinned[surroundings]

	// These are of the frames that have been judged.
	tally   tally
	missRun missRun
}

// A pending frame waits for its evidence. It has no misses if it is a sampled good one.
type pending struct {
	record.Suspect
	misses   int64
	peak     time.Duration // the latency of the slowest of the misses
	evidence *record.Evidence
}

func (s *series) add(f *record.Frame) {
	role := s.backlog.Take(f)
	culprit := &s.backlog.Culprit
	last := len(s.pending) - 1
	switch role {
	case record.Opens:
		// A frame that was sampled as a good one may turn out to make later ones miss.
		if last >= 0 && s.pending[last].Index == culprit.Index && s.pending[last].misses == 0 {
			s.pending = s.pending[:last]
		}
		s.pending = append(s.pending, pending{Suspect: *culprit, misses: 1, peak: max(f.Latency(), culprit.Latency())})
	case record.Follows:
		open := &s.pending[last]
		open.misses++
		open.peak = max(open.peak, f.Latency())
	case record.Sampled:
		s.pending = append(s.pending, pending{Suspect: *culprit})
	}
	s.sample(f)
}

// sample offers the latest frame to the samples from which the normal is found.
func (s *series) sample(f *record.Frame) {
	toAll := s.all.wants()
	toGood := !f.Has(record.Miss) && s.good.wants()
	if !toAll && !toGood {
		return
	}
	own := &s.backlog.Culprit
	if own.Index != f.Index {
		// The frame queued behind the culprit, so its own time begins when it woke.
		own = &record.Suspect{Frame: *f, From: f.Due + f.Wake}
	}
	if toAll {
		s.all.keep(shapeOf(own))
	}
	if toGood {
		s.good.keep(shapeOf(own))
	}
}

// normal is that of the good frames, unless they are too rare to be typical.
func (s *series) normal() *normal {
	typical := s.all.kept
	if s.good.seen >= 3 && 10*s.good.seen >= s.all.seen {
		typical = s.good.kept
	}
	return normalOf(typical, s.all.kept, s.aroundGood.kept)
}

func (s *series) hasPendingMisses() bool {
	return slices.ContainsFunc(s.pending, func(p pending) bool { return p.misses > 0 })
}

// attach gives evidence to its frame, if that is still pending.
func (s *series) attach(e record.Evidence) {
	byIndex := func(p pending, index int64) int { return cmp.Compare(p.Index, index) }
	if at, found := slices.BinarySearchFunc(s.pending, e.Frame, byIndex); found {
		s.pending[at].evidence = bounded(e)
	}
}

// bounded cuts evidence to what a recorder could have written, since thousands are held at once.
func bounded(e record.Evidence) *record.Evidence {
	const mostCounts = 64
	e.Busiest = boundedNames(e.Busiest)
	e.GPUClients = boundedNames(e.GPUClients)
	if len(e.Counts) > mostCounts {
		e.Counts = nil
	}
	return &e
}

func boundedNames(names []string) []string {
	const mostNames = 3
	var kept []string
	for _, name := range names[:min(len(names), mostNames)] {
		kept = append(kept, fmt.Sprintf("%.64s", name))
	}
	return kept
}

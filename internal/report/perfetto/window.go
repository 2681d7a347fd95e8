package perfetto

import (
	"errors"
	"fmt"
	"math"
	"time"

	"jetlag/internal/analysis"
	"jetlag/internal/record"
)

const (
	neighbours = 50 // frames on each side of a subject
	// A run that never catches up is one backlog, too long to be looked at whole.
	longestBacklog = 5000
)

// Window is the time that a trace covers, since the manifest's origin.
type Window struct{ from, to time.Duration }

// Whole covers a run.
var Whole = Window{math.MinInt64, math.MaxInt64}

func (w Window) touches(from, to time.Duration) bool { return to > w.from && from < w.to }

// Subject is a frame, or a backlog, to be shown among its neighbours. It learns their times from the run's batches.
type Subject struct {
	series, chain int // It is a message if it has a chain.
	first, last   int64
	around        Window
	found         bool
}

func newSubject(series int, frame, count int64) *Subject {
	return &Subject{
		series: series,
		first:  frame,
		last:   frame + min(count, longestBacklog) - 1,
		around: Window{from: math.MaxInt64, to: math.MinInt64}, // empty, until frames widen it
	}
}

// incidentsOf lists those of the chains, the worst chain first, and then those of the series.
func incidentsOf(s *analysis.Summary) (all []*Subject) {
	for _, own := range s.Subjects() {
		if !own.IsChain() || !own.IsFailing() {
			continue
		}
		for _, i := range own.Diagnosis.Incidents {
			subject := newSubject(0, i.Frame, max(i.Misses, 1))
			subject.chain = own.Chain.ID
			all = append(all, subject)
		}
	}
	for _, i := range s.Diagnosis.Incidents {
		all = append(all, newSubject(i.SeriesID, i.Frame, max(i.Misses, 1)))
	}
	return all
}

// HasMiss reports whether [Miss] gives incidents.
func HasMiss(s *analysis.Summary) bool { return len(incidentsOf(s)) > 0 }

// Miss returns the nth worst incident, from 1. A run with none has its slowest frames in their place.
func Miss(s *analysis.Summary, n int64) (*Subject, error) {
	incidents := incidentsOf(s)
	switch {
	case n <= int64(len(incidents)):
		return incidents[n-1], nil
	case len(incidents) > 0:
		return nil, fmt.Errorf("the list of the worst misses ends at %d: give --frame for another", len(incidents))
	case n > int64(len(s.Worst)):
		return nil, fmt.Errorf("the list of the worst frames ends at %d: give --frame for another", len(s.Worst))
	}
	worst := s.Worst[n-1]
	return newSubject(worst.SeriesID, worst.Frame, 1), nil
}

// Frame returns the frame of that number, in a run with one series.
func Frame(s *analysis.Summary, n int64) (*Subject, error) {
	all := s.AllSeries()
	switch len(all) {
	case 0:
		return newSubject(0, n, 1), nil // Its window will say that there is no such frame.
	case 1:
		return newSubject(all[0].ID, n, 1), nil
	}
	return nil, errors.New("each pipeline numbers its own frames: give --pipeline with one of " + s.SeriesNames())
}

// Add takes the next batch.
func (s *Subject) Add(b *record.Batch) {
	if b.Messages != nil && !b.Messages.Warmup && b.Messages.Chain == s.chain {
		for m := range b.Messages.All() {
			s.widen(m.Index, m.Start, m.Start+m.Latency())
		}
	}
	if b.Frames != nil && !b.Frames.Warmup && b.Frames.Series == s.series && s.chain == 0 {
		for f := range b.Frames.All() {
			s.widen(f.Index, f.Due, f.End())
		}
	}
}

func (s *Subject) widen(index int64, from, to time.Duration) {
	if index+neighbours >= s.first && index-neighbours <= s.last {
		s.around = Window{min(s.around.from, from), max(s.around.to, to)}
		// The messages that are missing at a chain's end have no index of their own.
		s.found = s.found || index == s.first || s.chain > 0
	}
}

// Window returns the time of the subject and its neighbours.
func (s *Subject) Window() (Window, error) {
	if !s.found {
		return Window{}, fmt.Errorf("the file has no frame %d", s.first)
	}
	return s.around, nil
}

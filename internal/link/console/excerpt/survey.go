// Package excerpt fits runs into a number of bytes: whole if they fit, and else what tells the most about them.
package excerpt

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"slices"
	"time"

	"jetlag/internal/record"
)

const (
	mostIncidents = 256
	mostNotes     = 5
)

// Source passes a run's batches, in order, each with its packed bytes. It is called more than once.
type Source func(visit func(b *record.Batch, data []byte)) error

// Run is what one reading of a run has found. Its memory does not grow with the run's length.
type Run struct {
	ID       string
	Manifest *record.Manifest
	Batches  uint64 // the sequence number after its last
	Bytes    int64
	Ended    bool

	source    Source
	held      uint64       // how many batches it has
	closing   record.Batch // the latest tally and standing, and the end
	notes     []*record.Note
	series    map[int]*series // by id
	chains    map[int]*chain
	incidents []incident
	lastAt    time.Duration // of any frame or reading
	counted   record.Standing
	kind      record.RunKind
}

// A series is the frames of a plain run, or of one loop of a watched program.
type series struct {
	described *record.Series
	backlog   record.Backlog
	open      *incident
	last      int64 // index
}

// An incident is a stall with the misses that it caused, some periods with no frame, or a chain's bad message.
type incident struct {
	series, chain int
	first, last   int64         // frames
	from, to      time.Duration // of the stall
	budgets       float64       // how many times its budget the slowest frame took
}

// All is a limit that leaves no batch out.
const All = math.MaxUint64

// Survey reads a run up to, and without, a sequence number. Whatever the run gains later is left out.
func Survey(source Source, limit uint64) (*Run, error) {
	r := &Run{source: source, Batches: limit, series: map[int]*series{}, chains: map[int]*chain{}}
	var batches uint64
	err := r.read(func(b *record.Batch, data []byte) {
		r.ID = b.Run
		r.Bytes += int64(len(data))
		r.held++
		batches = b.Seq + 1
		r.add(b)
	})
	for id := range record.MaxSeries + 1 {
		if s := r.series[id]; s != nil {
			r.close(s)
		}
	}
	r.Batches = batches
	r.keepWorst()
	if err == nil && !record.IsRunID(r.ID) {
		err = errors.New("it holds no run that jetlag wrote")
	}
	return r, err
}

func (r *Run) read(visit func(*record.Batch, []byte)) error {
	return r.source(func(b *record.Batch, data []byte) {
		if b.Seq < r.Batches {
			visit(b, data)
		}
	})
}

func (r *Run) add(b *record.Batch) {
	r.Manifest = cmp.Or(b.Manifest, r.Manifest)
	c := &r.closing
	c.OriginUnixNS = cmp.Or(b.OriginUnixNS, c.OriginUnixNS)
	c.Tally = cmp.Or(b.Tally, c.Tally)
	c.Standing = cmp.Or(b.Standing, c.Standing)
	c.End = cmp.Or(b.End, c.End)
	r.Ended = c.End != nil
	r.kind.Learn(b)
	if b.Note != nil {
		r.notes = appendLatest(r.notes, b.Note, mostNotes)
	}
	if s := b.Series; s != nil && s.ID > 0 && s.ID <= record.MaxSeries {
		brief := *s
		brief.Examples = nil
		r.seriesOf(s.ID).described = &brief
	}
	if c := b.Chain; c != nil && c.ID > 0 && c.ID <= record.MaxChains {
		r.chainOf(c.ID).described = c
	}
	if b.Messages != nil && !b.Messages.Warmup {
		r.addMessages(b.Messages)
	}
	for reading := range readingsOf(b) {
		r.lastAt = max(r.lastAt, reading.at)
	}
	if b.Frames != nil && !b.Frames.Warmup {
		s := r.seriesOf(b.Frames.Series)
		s.backlog.Unit = time.Duration(b.Frames.UnitNS)
		for f := range b.Frames.All() {
			r.addFrame(s, f)
		}
	}
}

func (r *Run) seriesOf(id int) *series {
	if r.series[id] == nil {
		r.series[id] = &series{last: -1}
	}
	return r.series[id]
}

func (r *Run) addFrame(s *series, f *record.Frame) {
	latency := f.Latency()
	r.counted.Frames++
	s.last = f.Index
	r.lastAt = max(r.lastAt, f.Due+latency)
	budget := r.Manifest.BudgetOf(cmp.Or(s.described, &record.Series{}))
	if budget == 0 && r.Manifest.Budgets() != nil {
		return // It is not judged.
	}
	inBudgets := func(d time.Duration) float64 { return record.Microseconds(d) / max(budget, 1) }
	for _, charge := range s.backlog.Take(f) {
		if charge.Role == record.Sampled {
			continue
		}
		if c := charge.To; charge.Role == record.Opens {
			r.close(s)
			s.open = &incident{series: f.Series, first: c.Index, from: c.From, to: c.End()}
			s.open.budgets = inBudgets(c.Latency())
		}
		s.open.last = f.Index
		if charge.Missing == 0 {
			r.counted.Misses++
			s.open.budgets = max(s.open.budgets, inBudgets(latency))
		}
	}
}

func (r *Run) close(s *series) {
	if s.open != nil {
		r.keep(*s.open)
		s.open = nil
	}
}

func (r *Run) keep(i incident) {
	r.incidents = append(r.incidents, i)
	if len(r.incidents) == 2*mostIncidents {
		r.keepWorst()
	}
}

func (r *Run) keepWorst() {
	slices.SortStableFunc(r.incidents, func(a, b incident) int { return cmp.Compare(b.budgets, a.budgets) })
	r.incidents = r.incidents[:min(len(r.incidents), mostIncidents)]
}

// Whole returns every batch of the runs, unchanged.
func Whole(runs []*Run) ([]byte, error) {
	var content bytes.Buffer
	for _, r := range runs {
		if err := r.read(func(_ *record.Batch, data []byte) { content.Write(data) }); err != nil {
			return nil, err
		}
	}
	return content.Bytes(), nil
}

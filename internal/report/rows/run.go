// Package rows gives a run's frames, messages and readings one by one, in order of time, with their names and causes.
// Its memory does not grow with the run's length.
package rows

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"jetlag/internal/analysis/causes"
	"jetlag/internal/record"
)

// A Run gathers what only later batches tell of a row. It takes all of a file before [Run.Each] reads that again.
type Run struct {
	File io.ReaderAt
	// Judged, if set, gives a batch of the file the labels of other budgets.
	Judged   func(*record.Batch) *record.Batch
	Manifest *record.Manifest

	series [record.MaxSeries + 1]*record.Series // the latest description, by ID
	chains [record.MaxChains + 1]*record.Chain
	// withdrawn has the first batch that gives a series another rate. Its missing periods until then do not count.
	withdrawn    map[roundSeries]uint64
	attributions map[origin]*attributions
}

type roundSeries struct{ round, series int }

// An origin is a series or a chain.
type origin struct{ series, chain int }

// Add takes the next batch.
func (r *Run) Add(b *record.Batch) {
	if b.Manifest != nil {
		r.Manifest = b.Manifest
	}
	if d := b.Chain; d != nil && d.ID >= 1 && d.ID <= record.MaxChains {
		r.chains[d.ID] = d
	}
	d := b.Series
	if d == nil || d.ID < 1 || d.ID > record.MaxSeries {
		return
	}
	r.series[d.ID] = &record.Series{Name: d.Name, BudgetUS: d.BudgetUS}
	if r.withdrawn == nil {
		r.withdrawn = map[roundSeries]uint64{}
	}
	key := roundSeries{round: b.InRound, series: d.ID}
	if _, known := r.withdrawn[key]; d.OtherRate && !known {
		r.withdrawn[key] = b.Seq
	}
}

// Attribute takes the cause of the next incident.
func (r *Run) Attribute(b causes.Attribution) {
	if r.attributions == nil {
		r.attributions = map[origin]*attributions{}
	}
	of := origin{series: b.Series, chain: b.Chain}
	if r.attributions[of] == nil {
		r.attributions[of] = new(attributions)
	}
	r.attributions[of].add(b)
}

// Close frees its temporary files.
func (r *Run) Close() {
	for _, b := range r.attributions {
		b.kept.Close()
	}
}

// Origin returns the zero of the run's times by the machine's date, or the zero time if that is lost.
// An older file has only the second in which it began, which is not exact.
func (r *Run) Origin() (origin time.Time, exact bool) {
	switch {
	case r.Manifest == nil:
		return time.Time{}, false
	case r.Manifest.OriginUnixNS != 0:
		return time.Unix(0, r.Manifest.OriginUnixNS).UTC(), true
	}
	origin, _ = time.Parse(time.RFC3339, r.Manifest.Started) // An error gives the zero time.
	return origin.UTC(), false
}

// describe returns a series' name and budget. A plain run's has no name.
func (r *Run) describe(id int) (name string, budgetUS float64) {
	d := cmp.Or(r.series[id], new(record.Series))
	name = d.Name
	if id > 0 && name == "" {
		name = fmt.Sprint("pipeline ", id) // Its description may be lost.
	}
	return name, r.Manifest.BudgetOf(d)
}

func (r *Run) chain(id int) *record.Chain {
	if r.chains[id] == nil {
		return &record.Chain{ID: id, Name: fmt.Sprint("chain ", id)}
	}
	return r.chains[id]
}

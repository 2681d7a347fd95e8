// Package rows gives a run's frames, messages and readings one by one, in order of time, with their names and causes.
// Its memory does not grow with the run's length.
package rows

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"jetlag/internal/analysis/causes"
	"jetlag/internal/record"
	"jetlag/internal/sys/spill"
)

// A Run gathers what only later batches tell of a row. It takes all of a file before [Run.Each] reads that again.
type Run struct {
	// Without a File, it keeps a copy of the batches that it takes.
	File io.ReaderAt
	// Judged, if set, gives a batch of the file the labels of other budgets.
	Judged   func(*record.Batch) *record.Batch
	Manifest *record.Manifest
	Date     record.Date
	// ID is set where a table has the rows of several runs.
	ID string

	series [record.MaxSeries + 1]*record.Series // the latest description, by ID
	chains [record.MaxChains + 1]*record.Chain
	// withdrawn has the first batch that gives a series another rate. Its missing periods until then do not count.
	withdrawn    map[roundSeries]uint64
	attributions map[origin]*attributions

	copied  spill.Buffer
	packer  record.Packer
	packErr error
}

type roundSeries struct{ round, series int }

// An origin is a series or a chain.
type origin struct{ series, chain int }

// Add takes the next batch.
func (r *Run) Add(b *record.Batch) {
	if r.File == nil && r.packErr == nil {
		var p record.Packed
		p, r.packErr = r.packer.Pack(b)
		_, _ = r.copied.Write(p.Data) // The buffer keeps the error for its contents.
	}
	r.Date.Learn(b)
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
	r.copied.Close()
	for _, b := range r.attributions {
		b.kept.Close()
	}
}

// contents returns its file or its copy, which is nil if it has had no batch.
func (r *Run) contents() (io.ReaderAt, error) {
	if r.File != nil {
		return r.File, nil
	}
	copied, err := r.copied.Contents()
	if err := errors.Join(r.packErr, err); err != nil || copied.Size() == 0 {
		return nil, err
	}
	return copied, nil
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

package analysis

import (
	"slices"

	"jetlag/internal/record"
)

// Each batch has its limits, but a file may have any number of batches. This file bounds what is gathered from them.

const (
	// mostHeld is the most bytes that a reader keeps of one file. A busy pipeline takes about one megabyte.
	mostHeld = 200e6
	// TextWeight is the memory that a byte of text takes on its way into a report, which escapes and repeats it.
	TextWeight = 64
	// exampleWeight is the same for examples, which only JSON shows in full, and once.
	exampleWeight = 8
	// mostExampleBytes is for the calls of all series' examples together, as they are encoded.
	mostExampleBytes = 8e6

	mostNotes   = 100
	mostSensors = 1024
)

// HasRoom reports whether a reader that holds so many bytes may take the content of one more batch.
// If not, the batch is counted as left out, and the run is incomplete.
func (l *Ledger) HasRoom(held int) bool {
	if held > mostHeld {
		l.leftOut++
	}
	return held <= mostHeld
}

// Size returns about how many bytes the analyzer holds.
func (a *Analyzer) Size() int {
	size := a.causes.Size() + a.sensors.size + a.warmup.size()
	for _, r := range a.series {
		size += r.distribution.size() + r.warmup.endToEnd.Size()
		size += exampleWeight*r.exampleBytes + TextWeight*r.textBytes
	}
	for _, c := range a.chains {
		size += c.size()
	}
	return size
}

// Size returns about how many bytes the pool holds.
func (p *Pool) Size() int {
	const seriesSize = 1000
	size := p.sensors.size
	for _, own := range p.series {
		size += seriesSize + own.endToEnd.Size() + TextWeight*len(own.sum.Name)
	}
	for _, c := range p.chains {
		size += seriesSize + c.endToEnd.Size() + TextWeight*len(c.sum.Name+c.sum.From+c.sum.To)
	}
	return size
}

func (d *distribution) size() (size int) {
	for figure := range d.figures {
		size += d.figures[figure].Size()
	}
	return size
}

// textBytes returns how much text a description brings to a report, apart from its examples.
func textBytes(d record.Series) int {
	d.Examples = nil
	return d.Msgsize() + len(d.Name)*(len(d.Findings)+len(d.Doubts)) // Each of those is given with the name.
}

// keepExamples gives a series its latest examples. Without room for an example's calls, they count as omitted.
func (a *Analyzer) keepExamples(r *series, examples []record.Example) {
	r.exampleBytes = 0
	room := int(mostExampleBytes)
	for _, other := range a.series {
		room -= other.exampleBytes
	}
	r.examples = slices.Clone(examples)
	for i := range r.examples {
		e := &r.examples[i]
		if r.exampleBytes+e.Msgsize() > room {
			e.Omitted += int64(len(e.Calls))
			e.Calls = []record.Call{}
		}
		r.exampleBytes += e.Msgsize()
	}
}

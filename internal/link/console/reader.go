package console

import (
	"errors"
	"fmt"
	"io"
	"slices"
)

// The limits of a [Reader], which keep it under about 100 MB.
const (
	MaxLog   = 256 << 20 // bytes in each log
	MaxDumps = 100
	MaxLines = 300_000 // in all dumps, found or not
)

// ErrNewer means that a log has lines of a later format.
var ErrNewer = errors.New("it has a dump of a later format: upgrade jetlag")

// Reader gathers the dumps in any number of logs. The zero value is ready.
type Reader struct {
	dumps   []*Dump
	spoiled spoiledLines
	lines   int
	full    bool
}

// Read takes a log, and returns how many good lines it had. What was read before an error is kept.
func (r *Reader) Read(log io.Reader) (lines int, err error) {
	if r.spoiled == nil {
		r.spoiled = spoiledLines{}
	}
	f := finder{spoiled: r.spoiled.add, found: func(l line) {
		lines++
		r.add(l)
	}}
	t := terminal{take: f.take}
	size, err := io.Copy(&t, io.LimitReader(log, MaxLog+1))
	t.endRow()
	f.giveUp()
	switch {
	case size > MaxLog:
		err = fmt.Errorf("only its first %d MiB were read: cut it down to the dump", MaxLog>>20)
	case r.full:
		err = fmt.Errorf("the logs have over %d dumps or %d lines of them, and the rest was left: give fewer at a time",
			MaxDumps, MaxLines)
	case err == nil && f.newer && lines == 0:
		err = ErrNewer
	}
	return lines, err
}

func (r *Reader) add(l line) {
	at := slices.IndexFunc(r.dumps, func(d *Dump) bool { return d.ID == l.id })
	if at < 0 && len(r.dumps) == MaxDumps {
		r.full = true
		return
	}
	if at < 0 {
		at = len(r.dumps)
		r.dumps = append(r.dumps, &Dump{ID: l.id})
	}
	d := r.dumps[at]
	if l.number == 0 {
		d.title.add(l)
		return
	}
	layout := layoutFor(l.count)
	if layout.dataLines() != l.count || l.number > layout.lines() {
		return // jetlag did not print it
	}
	if d.held == nil {
		if r.lines+layout.lines() > MaxLines {
			r.full = true
			return
		}
		r.lines += layout.lines()
		d.layout = layout
		d.held = make([]bool, layout.lines()+1)
		d.all = make([]byte, layout.lines()*lineData)
	}
	if d.layout == layout {
		d.held[l.number] = true
		copy(dataOf(d.all, l.number), l.data[:])
	}
}

// Dumps returns those of which any line was found, in the order of the logs.
func (r *Reader) Dumps() []*Dump { return r.dumps }

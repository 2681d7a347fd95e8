package record

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"time"
)

// maxBatchFrames keeps a batch far below the reader's limit.
const maxBatchFrames = 4096

// mostEvents keeps sums of counts from overflowing.
const mostEvents = 1 << 40

// Columns holds consecutive frames, a column for each field, because like values compress best together.
type Columns struct {
	First  int64 `json:"first"`
	Warmup bool  `json:"warmup"`
	UnitNS int64 `json:"unit_ns"`
	Case   int   `json:"case,omitempty"`     // of a probe: its place in the manifest's cases, from 1
	Series int   `json:"pipeline,omitempty"` // of a watched program, from 1

	Labels   []byte   `json:"labels"`
	Events   []uint64 `json:"events"`
	Excess   []uint64 `json:"excess"`
	Due      []uint64 `json:"due"` // each after the one before; the first after the origin
	Wake     []uint64 `json:"wake"`
	Work     []uint64 `json:"work"`
	Stage    []uint64 `json:"stage,omitempty"`
	Submit   []uint64 `json:"submit,omitempty"`
	CPU      []uint64 `json:"cpu,omitempty"`
	ClockMHz []uint64 `json:"clock_mhz,omitempty"`

	// A watched program's frames have all of these.
	Launch  []uint64 `json:"launch,omitempty"`
	Copy    []uint64 `json:"copy,omitempty"`
	Alloc   []uint64 `json:"alloc,omitempty"`
	Wait    []uint64 `json:"wait,omitempty"`
	Missing []uint64 `json:"missing,omitempty"`
	Bytes   []uint64 `json:"bytes,omitempty"` // it may be absent

	// These have an entry for each stamped frame, or none. Device is there only where it is not split into the next three.
	Device  []uint64 `json:"device,omitempty"`
	CopyIn  []uint64 `json:"copy_in,omitempty"`
	Kernels []uint64 `json:"kernels,omitempty"`
	CopyOut []uint64 `json:"copy_out,omitempty"`
	Running []uint64 `json:"running,omitempty"`

	lastDue uint64
}

// CheckResolution reports a unit that is out of range, or too coarse for a budget. A budget of zero is none.
func CheckResolution(unit, budget time.Duration) error {
	switch {
	case unit < time.Nanosecond || unit > time.Millisecond:
		return fmt.Errorf("resolution %v: give 1ns to 1ms", unit)
	case budget > 0 && unit > max(budget, time.Microsecond):
		return fmt.Errorf("resolution %v is coarser than the budget, so the figures would hide the misses: give a finer one", unit)
	}
	return nil
}

// NewColumns returns an empty batch of frames that rounds times to the unit.
func NewColumns(unit time.Duration) *Columns { return &Columns{UnitNS: int64(unit)} }

// Reset empties the batch, and keeps its memory.
func (c *Columns) Reset() {
	c.First, c.Warmup, c.Case, c.Series, c.Labels, c.lastDue = 0, false, 0, 0, c.Labels[:0], 0
	for _, column := range [...]*[]uint64{
		&c.Events, &c.Excess, &c.Due, &c.Wake, &c.Work, &c.Stage, &c.Submit, &c.CPU, &c.ClockMHz,
		&c.Launch, &c.Copy, &c.Alloc, &c.Wait, &c.Missing, &c.Bytes,
		&c.Device, &c.CopyIn, &c.Kernels, &c.CopyOut, &c.Running,
	} {
		*column = (*column)[:0]
	}
}

// Len returns the number of frames.
func (c *Columns) Len() int { return len(c.Labels) }

// Takes reports whether f can be the next frame. If not, it belongs in a new batch.
func (c *Columns) Takes(f *Frame) bool {
	return c.Len() == 0 || c.Len() < maxBatchFrames && f.Warmup == c.Warmup && f.Case == c.Case &&
		f.Series == c.Series && f.Index == c.First+int64(c.Len())
}

// Append adds a frame that the batch takes.
func (c *Columns) Append(f *Frame) {
	if c.Len() == 0 {
		c.First, c.Warmup, c.Case, c.Series = f.Index, f.Warmup, f.Case, f.Series
	}
	c.Labels = append(c.Labels, byte(f.Flags))
	c.Events = append(c.Events, uint64(f.Events))
	c.Excess = append(c.Excess, uint64(f.Excess))
	due := max(c.round(f.Due), c.lastDue)
	c.Due, c.lastDue = append(c.Due, due-c.lastDue), due

	// Instants are rounded, not spans, so that the parts add up to the whole.
	between := func(from, span time.Duration) uint64 { return c.round(from+span) - c.round(from) }
	c.Wake = append(c.Wake, between(0, f.Wake))
	c.Work = append(c.Work, between(f.Wake, f.Work))
	if f.Split {
		c.Stage = append(c.Stage, between(f.Wake, f.Stage))
		c.Submit = append(c.Submit, between(f.Wake+f.Stage, f.Submit))
	}
	if f.Series > 0 {
		c.Launch = append(c.Launch, between(f.Wake, f.Launch))
		c.Copy = append(c.Copy, between(f.Wake+f.Launch, f.Copy))
		c.Alloc = append(c.Alloc, between(f.Wake+f.Launch+f.Copy, f.Alloc))
		c.Wait = append(c.Wait, between(f.Wake+f.Launch+f.Copy+f.Alloc, f.Wait))
		c.Missing, c.Bytes = append(c.Missing, uint64(f.Missing)), append(c.Bytes, uint64(min(max(f.Bytes, 0), mostEvents)))
	}
	if f.Case > 0 {
		c.CPU, c.ClockMHz = append(c.CPU, c.round(f.CPU)), append(c.ClockMHz, uint64(f.ClockMHz))
	}
	if f.Has(Stamped) {
		c.appendStamps(f)
	}
}

func (c *Columns) appendStamps(f *Frame) {
	var at time.Duration
	part := func(column *[]uint64, span time.Duration) {
		if span >= 0 {
			*column = append(*column, c.round(at+span)-c.round(at))
			at += span
		}
	}
	if f.Kernels < 0 {
		part(&c.Device, f.Device)
	}
	part(&c.CopyIn, f.CopyIn)
	part(&c.Kernels, f.Kernels)
	part(&c.CopyOut, f.CopyOut)
	at = 0
	part(&c.Running, f.Running)
}

func (c *Columns) round(d time.Duration) uint64 {
	return uint64((max(int64(d), 0) + c.UnitNS/2) / c.UnitNS)
}

// All yields the frames. Each is valid until the next.
func (c *Columns) All() iter.Seq[*Frame] {
	return func(yield func(*Frame) bool) {
		span := func(units uint64) time.Duration { return time.Duration(units) * time.Duration(c.UnitNS) }
		f := Frame{Warmup: c.Warmup, Case: c.Case, Series: c.Series, Split: len(c.Stage) > 0}
		stamp := 0
		for i, labels := range c.Labels {
			f.Index, f.Flags = c.First+int64(i), Flags(labels)
			f.Events, f.Excess = int64(c.Events[i]), int64(c.Excess[i])
			f.Due, f.Wake, f.Work = f.Due+span(c.Due[i]), span(c.Wake[i]), span(c.Work[i])
			if f.Split {
				f.Stage, f.Submit = span(c.Stage[i]), span(c.Submit[i])
			}
			if c.Series > 0 {
				f.Launch, f.Copy, f.Alloc, f.Wait, f.Missing = span(c.Launch[i]), span(c.Copy[i]), span(c.Alloc[i]), span(c.Wait[i]), int64(c.Missing[i])
			}
			if len(c.Bytes) > 0 {
				f.Bytes = int64(c.Bytes[i])
			}
			if len(c.CPU) > 0 {
				f.CPU, f.ClockMHz = span(c.CPU[i]), int64(c.ClockMHz[i])
			}
			if f.Has(Stamped) {
				c.readStamps(&f, stamp)
				stamp++
			}
			if !yield(&f) {
				return
			}
		}
	}
}

func (c *Columns) readStamps(f *Frame, stamp int) {
	span := func(column []uint64) time.Duration {
		if len(column) == 0 {
			return -1
		}
		return time.Duration(column[stamp]) * time.Duration(c.UnitNS)
	}
	f.Device, f.CopyIn, f.Kernels, f.CopyOut, f.Running = span(c.Device), span(c.CopyIn), span(c.Kernels), span(c.CopyOut), span(c.Running)
	if f.Kernels >= 0 {
		f.Device = max(f.CopyIn, 0) + f.Kernels + max(f.CopyOut, 0)
	}
}

var errBadColumns = errors.New("the columns do not fit together")

// check makes decoded columns safe for All, and their sums safe from overflow.
func (c *Columns) check() error {
	if c.UnitNS < 1 || c.First < 0 || c.First > math.MaxInt64/4 || c.Case < 0 || c.Series < 0 || c.Series > MaxSeries ||
		len(c.Stage) != len(c.Submit) || len(c.CPU) != len(c.ClockMHz) {
		return errBadColumns
	}
	stamped := 0
	for _, labels := range c.Labels {
		if Flags(labels)&Stamped != 0 {
			stamped++
		}
	}
	longest := uint64(math.MaxInt64 / 8 / c.UnitNS)
	for _, column := range []struct {
		values   []uint64
		length   int
		limit    uint64
		optional bool
	}{
		{c.Events, c.Len(), mostEvents, false}, {c.Excess, c.Len(), mostEvents, false},
		{c.Due, c.Len(), longest, false}, {c.Wake, c.Len(), longest, false}, {c.Work, c.Len(), longest, false},
		{c.Stage, c.Len(), longest, true}, {c.Submit, c.Len(), longest, true},
		{c.CPU, c.Len(), longest, true}, {c.ClockMHz, c.Len(), longest, true},
		{c.Launch, c.Len(), longest, c.Series == 0}, {c.Copy, c.Len(), longest, c.Series == 0}, {c.Alloc, c.Len(), longest, c.Series == 0},
		{c.Wait, c.Len(), longest, c.Series == 0}, {c.Missing, c.Len(), mostEvents, c.Series == 0}, {c.Bytes, c.Len(), mostEvents, true},
		{c.Device, stamped, longest, len(c.Kernels) > 0}, {c.CopyIn, stamped, longest, true}, {c.Kernels, stamped, longest, true},
		{c.CopyOut, stamped, longest, true}, {c.Running, stamped, longest, true},
	} {
		if len(column.values) != column.length && (!column.optional || len(column.values) > 0) {
			return errBadColumns
		}
		for _, value := range column.values {
			if value > column.limit {
				return errBadColumns
			}
		}
	}
	var due uint64
	for _, step := range c.Due {
		if due += step; due > longest {
			return errBadColumns
		}
	}
	return nil
}

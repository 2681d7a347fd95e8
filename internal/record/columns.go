package record

import (
	"errors"
	"iter"
	"math"
	"time"
)

// maxBatchFrames keeps a batch far below the reader's limit.
const maxBatchFrames = 4096

// Columns holds consecutive frames, a column for each field, because like values compress best together.
type Columns struct {
	First  int64 `json:"first"`
	Warmup bool  `json:"warmup"`
	UnitNS int64 `json:"unit_ns"`
	Case   int   `json:"case,omitempty"` // of a probe: its place in the manifest's cases, from 1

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

	// These have an entry for each stamped frame, or none. Device is there only where it is not split into the next three.
	Device  []uint64 `json:"device,omitempty"`
	CopyIn  []uint64 `json:"copy_in,omitempty"`
	Kernels []uint64 `json:"kernels,omitempty"`
	CopyOut []uint64 `json:"copy_out,omitempty"`
	Running []uint64 `json:"running,omitempty"`

	lastDue uint64
}

// NewColumns returns an empty batch of frames that rounds times to the unit.
func NewColumns(unit time.Duration) *Columns { return &Columns{UnitNS: int64(unit)} }

// Reset empties the batch, and keeps its memory.
func (c *Columns) Reset() {
	c.First, c.Warmup, c.Case, c.Labels, c.lastDue = 0, false, 0, c.Labels[:0], 0
	for _, column := range [...]*[]uint64{
		&c.Events, &c.Excess, &c.Due, &c.Wake, &c.Work, &c.Stage, &c.Submit, &c.CPU, &c.ClockMHz,
		&c.Device, &c.CopyIn, &c.Kernels, &c.CopyOut, &c.Running,
	} {
		*column = (*column)[:0]
	}
}

// Len returns the number of frames.
func (c *Columns) Len() int { return len(c.Labels) }

// Takes reports whether f can be the next frame. If not, it belongs in a new batch.
func (c *Columns) Takes(f *Frame) bool {
	return c.Len() == 0 || c.Len() < maxBatchFrames && f.Warmup == c.Warmup && f.Case == c.Case && f.Index == c.First+int64(c.Len())
}

// Append adds a frame that the batch takes.
func (c *Columns) Append(f *Frame) {
	if c.Len() == 0 {
		c.First, c.Warmup, c.Case = f.Index, f.Warmup, f.Case
	}
	c.Labels = append(c.Labels, byte(f.Labels))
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
		f := Frame{Warmup: c.Warmup, Case: c.Case, Split: len(c.Stage) > 0}
		stamp := 0
		for i, labels := range c.Labels {
			f.Index, f.Labels = c.First+int64(i), Labels(labels)
			f.Events, f.Excess = int64(c.Events[i]), int64(c.Excess[i])
			f.Due, f.Wake, f.Work = f.Due+span(c.Due[i]), span(c.Wake[i]), span(c.Work[i])
			if f.Split {
				f.Stage, f.Submit = span(c.Stage[i]), span(c.Submit[i])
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
	if c.UnitNS < 1 || c.First < 0 || c.First > math.MaxInt64/4 || c.Case < 0 || len(c.Stage) != len(c.Submit) || len(c.CPU) != len(c.ClockMHz) {
		return errBadColumns
	}
	stamped := 0
	for _, labels := range c.Labels {
		if Labels(labels)&Stamped != 0 {
			stamped++
		}
	}
	const mostEvents = 1 << 40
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

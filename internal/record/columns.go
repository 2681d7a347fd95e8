package record

import (
	"fmt"
	"iter"
	"slices"
	"time"
)

//msgp:ignore Columns cursor frameReader

// maxBatchFrames keeps a batch far below the reader's limit.
const maxBatchFrames = 4096

// largestCount keeps sums of counts from overflowing.
const largestCount = 1 << 40

// Columns holds consecutive frames, a column for each entry of [Table], because like values compress best together.
type Columns struct {
	First  int64
	Warmup bool
	UnitNS int64
	Case   int // of a probe: its place in the manifest's cases, from 1
	Series int // of a watched program, from 1

	// These have a byte of each frame's flags. The second is empty while it would hold only zeros.
	lowFlags, highFlags []byte
	values              [len(Table)][]uint64
	latest              [len(Table)]uint64 // the sum of each column of instants
}

// CheckResolution reports a unit that is out of range, or too coarse for a budget. A budget of zero is none.
func CheckResolution(unit, budget time.Duration) error {
	switch {
	case unit < time.Nanosecond || unit > time.Millisecond:
		return fmt.Errorf("resolution %v: give 1ns to 1ms", unit)
	case budget > 0 && unit > max(budget, time.Microsecond):
		return fmt.Errorf("resolution %v is coarser than the budget, so the figures would hide the misses: "+
			"give a finer one", unit)
	}
	return nil
}

// NewColumns returns an empty batch of frames that rounds times to the unit.
func NewColumns(unit time.Duration) *Columns { return &Columns{UnitNS: int64(unit)} }

// Reset empties the batch, and keeps its memory.
func (c *Columns) Reset() {
	*c = Columns{UnitNS: c.UnitNS, lowFlags: c.lowFlags[:0], highFlags: c.highFlags[:0], values: c.values}
	for i := range c.values {
		c.values[i] = c.values[i][:0]
	}
}

// Len returns the number of frames.
func (c *Columns) Len() int { return len(c.lowFlags) }

// FirstDue returns when the first frame was due. There must be one.
func (c *Columns) FirstDue() time.Duration {
	return time.Duration(int64(c.values[duePlace][0]) * c.UnitNS)
}

// LastDue returns when the last frame was due. There must be one.
func (c *Columns) LastDue() time.Duration {
	var sum uint64
	for _, entry := range c.values[duePlace] {
		sum += entry
	}
	return time.Duration(int64(sum) * c.UnitNS)
}

// MoveTo shifts all frames, so that the first has this index and was due at this time. There must be one.
func (c *Columns) MoveTo(index int64, due time.Duration) {
	c.First = index
	c.values[duePlace][0] = c.round(int64(due))
}

// Takes reports whether f can be the next frame. If not, it belongs in a new batch.
func (c *Columns) Takes(f *Frame) bool {
	if c.Len() == 0 {
		return true
	}
	alike := f.Warmup == c.Warmup && f.Case == c.Case && f.Series == c.Series
	alike = alike && f.Flags&Live == c.flagsAt(0)&Live // Only live frames have an entry for their age.
	return alike && f.Index == c.First+int64(c.Len()) && c.Len() < maxBatchFrames
}

// Append adds a frame that the batch takes.
func (c *Columns) Append(f *Frame) {
	if c.Len() == 0 {
		c.First = f.Index
		c.Warmup = f.Warmup
		c.Case = f.Case
		c.Series = f.Series
	}
	c.appendFlags(f.Flags)

	var ends [len(Table)]int64 // of each span, since the frame was due
	for i := range Table {
		column := &Table[i]
		var begin int64
		if followed[i] >= 0 {
			begin = ends[followed[i]]
		}
		ends[i] = begin
		if !column.takes(f) {
			continue
		}
		value := *column.field(f)
		var entry uint64
		switch column.quantity {
		case counts:
			entry = uint64(min(max(value, 0), largestCount))
		case spans:
			ends[i] += value
			entry = c.round(ends[i]) - c.round(begin)
		case instants:
			entry = max(c.round(value), c.latest[i]) - c.latest[i]
			c.latest[i] += entry
		}
		c.values[i] = append(c.values[i], entry)
	}
}

func (c *Columns) appendFlags(flags Flags) {
	if high := byte(flags >> 8); high != 0 || len(c.highFlags) > 0 {
		c.highFlags = append(c.highFlags, make([]byte, c.Len()-len(c.highFlags))...)
		c.highFlags = append(c.highFlags, high)
	}
	c.lowFlags = append(c.lowFlags, byte(flags))
}

func (c *Columns) flagsAt(i int) Flags {
	if len(c.highFlags) == 0 {
		return Flags(c.lowFlags[i])
	}
	return Flags(c.highFlags[i])<<8 | Flags(c.lowFlags[i])
}

func (c *Columns) round(ns int64) uint64 { return uint64((max(ns, 0) + c.UnitNS/2) / c.UnitNS) }

// blank returns a frame with what all in the batch have in common.
func (c *Columns) blank() Frame {
	f := Frame{Warmup: c.Warmup, Case: c.Case, Series: c.Series, Split: len(c.values[stagePlace]) > 0}
	f.SetDevice(NotMeasured)
	return f
}

// A cursor copies the entries of one column into a frame's field, one after another.
type cursor struct {
	entries []uint64
	field   *int64
	scale   int64
	carried int64 // all ones if each entry adds to the value before it, or else zero
}

func (c *cursor) read(i int) { *c.field = int64(c.entries[i])*c.scale + *c.field&c.carried }

// cursors returns one for each column that the batch has.
func (c *Columns) cursors(f *Frame) (perFrame, perStamp []cursor) {
	const usual = 8
	perFrame = make([]cursor, 0, usual)
	perStamp = make([]cursor, 0, usual)
	for i, entries := range c.values {
		if len(entries) == 0 {
			continue
		}
		column := &Table[i]
		next := cursor{entries: entries, field: column.field(f), scale: 1}
		if column.quantity == instants {
			next.carried = -1
		}
		if column.IsTime() {
			next.scale = c.UnitNS
		}
		if column.need.perStamp() {
			perStamp = append(perStamp, next)
		} else {
			perFrame = append(perFrame, next)
		}
	}
	return perFrame, perStamp
}

// A frameReader puts the frames of a batch in one place, one after another.
type frameReader struct {
	columns            *Columns
	frame              Frame
	perFrame, perStamp []cursor
	stamps             int
}

func (c *Columns) newFrameReader() *frameReader {
	r := &frameReader{columns: c, frame: c.blank()}
	r.perFrame, r.perStamp = c.cursors(&r.frame)
	return r
}

func (r *frameReader) read(i int) {
	f := &r.frame
	f.Index = r.columns.First + int64(i)
	f.Flags = r.columns.flagsAt(i)
	for j := range r.perFrame {
		r.perFrame[j].read(i)
	}
	if !f.Has(Stamped) {
		return
	}
	for j := range r.perStamp {
		r.perStamp[j].read(r.stamps)
	}
	r.stamps++
	if !lacksKernels(f) {
		f.Device = max(f.CopyIn, 0) + f.Kernels + max(f.CopyOut, 0)
	}
}

// All yields the frames. Each is valid until the next.
func (c *Columns) All() iter.Seq[*Frame] {
	return func(yield func(*Frame) bool) {
		r := c.newFrameReader()
		for i := range c.Len() {
			r.read(i)
			if !yield(&r.frame) {
				return
			}
		}
	}
}

// JudgedBy returns the frames with the labels that a budget gives them. A budget of zero is none.
// The result shares all else with c.
func (c *Columns) JudgedBy(budget time.Duration) *Columns {
	judged := *c
	judged.lowFlags = make([]byte, 0, c.Len())
	for f := range c.All() {
		flags := f.Flags &^ (Miss | Slow)
		if budget > 0 && f.Latency() > budget {
			flags |= Miss
		}
		if budget > 0 && f.Work > budget && f.Kind() == WatchRun {
			flags |= Slow
		}
		judged.lowFlags = append(judged.lowFlags, byte(flags))
	}
	return &judged
}

// hasMiss reports whether a frame missed its budget, or never came.
func (c *Columns) hasMiss() bool {
	return slices.ContainsFunc(c.lowFlags, func(low byte) bool { return Flags(low)&Miss != 0 }) ||
		slices.ContainsFunc(c.values[missingPlace], func(periods uint64) bool { return periods > 0 })
}

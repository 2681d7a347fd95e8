package record

import (
	"errors"
	"math"
)

var errBadColumns = errors.New("the columns do not fit together")

// check makes decoded columns safe for [Columns.All], and their sums safe from overflow.
func (c *Columns) check() error {
	switch {
	case c.UnitNS < 1, c.First < 0, c.First > math.MaxInt64/4, c.Case < 0, c.Series < 0, c.Series > MaxSeries:
		return errBadColumns
	case len(c.highFlags) > 0 && len(c.highFlags) != c.Len():
		return errBadColumns
	}
	stamped := 0
	for i := range c.Len() {
		if c.flagsAt(i)&Stamped != 0 {
			stamped++
		}
	}
	// This frame stands for all of the batch, when a column is asked whether it must be there.
	typical := c.blank()
	if len(c.values[kernelsPlace]) > 0 {
		typical.Kernels = 0
	}
	for i, entries := range c.values {
		column := &Table[i]
		length := c.Len()
		if column.need.perStamp() {
			length = stamped
		}
		if len(entries) == 0 && (column.need.optional() || !column.stored(&typical)) {
			continue
		}
		if len(entries) != length || !c.inRange(column, entries) {
			return errBadColumns
		}
	}
	return nil
}

func (c *Columns) inRange(column *Column, entries []uint64) bool {
	limit := uint64(largestCount)
	if column.IsTime() {
		limit = uint64(math.MaxInt64 / 8 / c.UnitNS)
	}
	// No entry is larger than all of their bits together, which is quick to find and nearly always small enough.
	var bits uint64
	for _, entry := range entries {
		bits |= entry
	}
	if bits <= limit/uint64(len(entries)+1) {
		return true
	}
	for _, entry := range entries {
		if entry > limit {
			return false
		}
		if column.quantity == instants {
			limit -= entry
		}
	}
	return true
}

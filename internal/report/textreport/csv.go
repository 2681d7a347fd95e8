package textreport

import (
	"bufio"
	"io"
	"strconv"
	"time"

	"jetlag/internal/analysis"
	"jetlag/internal/record"
)

// CSV writes one row for each frame, warm-up included. Every cell is a number,
// or empty where the figure was not measured.
type CSV struct {
	out *bufio.Writer // keeps the first error, for Flush
	row []byte
}

// NewCSV starts a table, with its header.
func NewCSV(w io.Writer) *CSV {
	header := "frame,warmup,due_us,events,excess_events"
	for _, label := range record.AllFlags {
		header += "," + label.String()
	}
	for figure := range record.FigureCount {
		header += "," + figure.String() + "_us"
	}
	c := &CSV{out: bufio.NewWriter(w)}
	_, _ = c.out.WriteString(header + ",case,cpu_us,clock_mhz,round,pipeline,missing\n")
	return c
}

// Add writes the frames of a batch.
func (c *CSV) Add(b *record.Batch) {
	if b.Frames == nil {
		return
	}
	for f := range b.Frames.All() {
		c.row = strconv.AppendInt(c.row[:0], f.Index, 10)
		c.flag(f.Warmup)
		c.span(f.Due)
		c.number(f.Events)
		c.number(f.Excess)
		for _, label := range record.AllFlags {
			if label == record.Wrong && (f.Case == 0 || f.Events == 0) || label == record.Throttled && f.ClockMHz == 0 ||
				label&(record.Slow|record.Unsplit|record.ImplicitSync) != 0 && f.Series == 0 {
				c.row = append(c.row, ',') // not known for this frame
			} else {
				c.flag(f.Has(label))
			}
		}
		for _, value := range f.Figures() {
			c.span(value)
		}
		c.addProbe(f)
		if c.row = append(c.row, ','); b.InRound > 0 {
			c.row = strconv.AppendInt(c.row, int64(b.InRound), 10)
		}
		if f.Series > 0 {
			c.number(int64(f.Series))
			c.number(f.Missing)
		} else {
			c.row = append(c.row, ",,"...)
		}
		c.row = append(c.row, '\n')
		_, _ = c.out.Write(c.row)
	}
}

func (c *CSV) addProbe(f *record.Frame) {
	if f.Case == 0 {
		c.row = append(c.row, ",,,"...)
		return
	}
	c.number(int64(f.Case))
	c.span(f.CPU)
	if c.row = append(c.row, ','); f.ClockMHz > 0 {
		c.row = strconv.AppendInt(c.row, f.ClockMHz, 10)
	}
}

// Flush ends the table.
func (c *CSV) Flush() error { return c.out.Flush() }

func (c *CSV) number(n int64) { c.row = strconv.AppendInt(append(c.row, ','), n, 10) }

func (c *CSV) flag(set bool) {
	if set {
		c.number(1)
	} else {
		c.number(0)
	}
}

func (c *CSV) span(d time.Duration) {
	if c.row = append(c.row, ','); d >= 0 {
		c.row = strconv.AppendFloat(c.row, record.Microseconds(d), 'f', -1, 64)
	}
}

// Caveats returns what a reader of the table should know, and cannot see in it.
func Caveats(s analysis.Integrity, unserved int64) (caveats []string) {
	for _, problem := range s.Problems {
		caveats = append(caveats, "incomplete: "+problem)
	}
	if unserved > 0 {
		caveats = append(caveats, counted(unserved, "frame")+" never ran: they are misses, and have no rows")
	}
	if s.Wrong > 0 {
		caveats = append(caveats, counted(s.Wrong, "frame")+" gave a wrong result")
	}
	return caveats
}

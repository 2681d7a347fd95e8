// Package csvreport writes a run's frames as a table of numbers.
package csvreport

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"jetlag/internal/record"
)

// fixedHeadings come first and in this order, since scripts may go by position. Any other column follows them.
var fixedHeadings = strings.Fields(`frame warmup due_us events excess_events
	miss starved stamped throttled wrong slow unsplit implicit_sync
	end_to_end_us wake_us work_us stage_us submit_us host_us launch_us copy_us alloc_us wait_us
	device_us copy_in_us kernels_us running_us copy_out_us overhead_us
	case cpu_us clock_mhz round pipeline missing`)

// A row is a frame with all that is known of it.
type row struct {
	*record.Frame
	figures [record.FigureCount]time.Duration
	round   int
}

type column struct {
	heading string
	isTime  bool // its values are nanoseconds
	value   func(*row) (value int64, measured bool)
}

// columns lists where a frame belongs, its flags, its figures, and then whatever else is stored of it.
func columns() []column {
	all := []column{
		{heading: "frame", value: func(r *row) (int64, bool) { return r.Index, true }},
		{heading: "warmup", value: func(r *row) (int64, bool) { return bit(r.Warmup), true }},
		{heading: "case", value: func(r *row) (int64, bool) { return place(r.Case) }},
		{heading: "round", value: func(r *row) (int64, bool) { return place(r.round) }},
		{heading: "pipeline", value: func(r *row) (int64, bool) { return place(r.Series) }},
	}
	for _, flag := range record.AllFlags {
		value := func(r *row) (int64, bool) { return bit(r.Has(flag)), r.Judged(flag) }
		all = append(all, column{heading: flag.String(), value: value})
	}
	for figure := range record.FigureCount {
		value := func(r *row) (int64, bool) { return int64(r.figures[figure]), r.figures[figure] >= 0 }
		all = append(all, column{heading: figure.String() + "_us", isTime: true, value: value})
	}
	for _, stored := range record.Table {
		listed := slices.ContainsFunc(all, func(c column) bool { return c.heading == stored.Heading })
		if !listed {
			value := func(r *row) (int64, bool) { return stored.Value(r.Frame) }
			all = append(all, column{heading: stored.Heading, isTime: stored.IsTime(), value: value})
		}
	}
	slices.SortStableFunc(all, func(a, b column) int { return position(a) - position(b) })
	return all
}

func position(c column) int {
	if i := slices.Index(fixedHeadings, c.heading); i >= 0 {
		return i
	}
	return len(fixedHeadings)
}

func bit(set bool) int64 {
	if set {
		return 1
	}
	return 0
}

// place is for numbers that count from 1, where 0 is none.
func place(n int) (int64, bool) { return int64(n), n > 0 }

// Writer writes one row for each frame, warm-up included. Every cell is a number,
// or empty where the figure was not measured.
type Writer struct {
	out         *bufio.Writer // keeps the first error, for Flush
	columns     []column
	line        []byte
	withdrawals Withdrawals
}

// Withdrawals says which missing periods a run took back. The zero value is ready.
type Withdrawals struct {
	before map[roundSeries]uint64 // the first batch that gives a series another rate
}

type roundSeries struct{ round, series int }

// Add takes the next batch.
func (w *Withdrawals) Add(b *record.Batch) {
	if b.Series == nil || !b.Series.OtherRate {
		return
	}
	if w.before == nil {
		w.before = map[roundSeries]uint64{}
	}
	key := roundSeries{round: b.InRound, series: b.Series.ID}
	if _, known := w.before[key]; !known {
		w.before[key] = b.Seq
	}
}

// New starts a table, with its header. The withdrawals have had all of the run's batches.
func New(out io.Writer, withdrawals Withdrawals) *Writer {
	w := &Writer{out: bufio.NewWriter(out), columns: columns(), withdrawals: withdrawals}
	var headings []string
	for _, c := range w.columns {
		headings = append(headings, c.heading)
	}
	fmt.Fprintln(w.out, strings.Join(headings, ","))
	return w
}

// Add writes the frames of a batch.
func (w *Writer) Add(b *record.Batch) {
	if b.Frames == nil {
		return
	}
	r := row{round: b.InRound}
	withdrawn := b.Seq < w.withdrawals.before[roundSeries{round: b.InRound, series: b.Frames.Series}]
	for f := range b.Frames.All() {
		if withdrawn {
			f.Missing = 0
		}
		r.Frame = f
		r.figures = f.Figures()
		w.write(&r)
	}
}

func (w *Writer) write(r *row) {
	line := w.line[:0]
	for _, c := range w.columns {
		switch value, measured := c.value(r); {
		case measured && c.isTime:
			line = strconv.AppendFloat(line, record.Microseconds(time.Duration(value)), 'f', -1, 64)
		case measured:
			line = strconv.AppendInt(line, value, 10)
		}
		line = append(line, ',')
	}
	line[len(line)-1] = '\n'
	_, _ = w.out.Write(line)
	w.line = line
}

// Flush ends the table.
func (w *Writer) Flush() error { return w.out.Flush() }

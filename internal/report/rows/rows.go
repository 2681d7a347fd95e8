package rows

import (
	"cmp"
	"math"
	"slices"
	"time"

	"jetlag/internal/record"
)

// Kind says what a row is. Kinds can be joined by |.
type Kind int

// The kinds.
const (
	Frames   Kind = 1 << iota
	Messages      // of chains
	Readings      // of sensors
)

// A Row is a frame, a message or a reading.
type Row struct {
	Kind  Kind
	Name  string // of its series, chain or sensor
	Round int    // of a sweep, from 1
	Run   *Run
	// A message has the frame's Index, Warmup, Due, Work, Missing and flag of a miss. A reading has only Due.
	record.Frame
	BudgetUS float64
	// Cause is that of its miss, and Hop the one that a message's is charged to.
	Cause, Hop   string
	MissingCause string

	Message *record.Message
	Chain   *record.Chain

	Value float64
	Unit  string

	figures *[record.FigureCount]time.Duration // of a frame, while it is visited
}

// Missed reports whether it outlasted its budget.
func (r *Row) Missed() bool { return r.Has(record.Miss) }

// IsBad reports whether it missed or follows missing ones, and counts.
func (r *Row) IsBad() bool { return !r.Warmup && (r.Missed() || r.Missing > 0) }

// Each passes the file's rows of these kinds to visit, which must not keep them.
func (r *Run) Each(kinds Kind, visit func(*Row) error) error {
	for _, b := range r.attributions {
		if err := b.rewind(); err != nil {
			return err
		}
	}
	file, err := r.contents()
	if file == nil {
		return err
	}
	// Batches come by the time of their first rows, so no later batch has a row before that.
	byStart := record.NewSorted(file, func(b *record.Batch) (uint64, bool) {
		start, hasRows := startOf(b, kinds)
		return uint64(start) + 1<<63, hasRows // This keeps the order of negative times.
	})
	var open merge
	// A file may hold a batch twice. Both have the same start, and so meet here.
	var latest time.Duration
	seen := map[uint64]bool{}
	err = record.Each(byStart, func(b *record.Batch, _ []byte) error {
		start, hasRows := startOf(b, kinds)
		if start != latest {
			latest = start
			clear(seen)
		}
		if !hasRows || seen[b.Seq] {
			return nil
		}
		seen[b.Seq] = true
		if err := open.visitUntil(start-1, visit); err != nil {
			return err
		}
		if r.Judged != nil {
			b = r.Judged(b)
		}
		rows, err := r.rowsOf(b)
		if err != nil {
			return err
		}
		for i := range rows {
			rows[i].Run = r
		}
		return open.add(rows, b.Seq)
	})
	if err != nil {
		return err
	}
	return open.visitUntil(math.MaxInt64, visit)
}

// startOf returns the time of a batch's first row.
func startOf(b *record.Batch, kinds Kind) (start time.Duration, hasRows bool) {
	switch {
	case b.Frames != nil && b.Frames.Len() > 0:
		return b.Frames.FirstDue(), kinds&Frames != 0
	case b.Messages != nil:
		for m := range b.Messages.All() {
			return m.Start, kinds&Messages != 0
		}
	case kinds&Readings != 0:
		if readings := readingRows(b); len(readings) > 0 {
			return readings[0].Due, true
		}
	}
	return 0, false
}

// rowsOf is for a batch in which [startOf] has found some.
func (r *Run) rowsOf(b *record.Batch) ([]Row, error) {
	var rows []Row
	var of origin
	switch {
	case b.Frames != nil && b.Frames.Len() > 0:
		rows = r.frameRows(b)
		of.series = b.Frames.Series
	case b.Messages != nil:
		rows = r.messageRows(b)
		of.chain = b.Messages.Chain
	default:
		return readingRows(b), nil
	}
	for i := range rows {
		if err := r.attributions[of].explain(&rows[i]); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

func (r *Run) frameRows(b *record.Batch) []Row {
	row := Row{Kind: Frames, Round: b.InRound}
	row.Name, row.BudgetUS = r.describe(b.Frames.Series)
	withdrawn := b.Seq < r.withdrawn[roundSeries{round: b.InRound, series: b.Frames.Series}]
	rows := make([]Row, 0, b.Frames.Len())
	for f := range b.Frames.All() {
		row.Frame = *f
		if withdrawn {
			row.Missing = 0
		}
		rows = append(rows, row)
	}
	return rows
}

func (r *Run) messageRows(b *record.Batch) []Row {
	chain := r.chain(b.Messages.Chain)
	row := Row{Kind: Messages, Round: b.InRound, Name: chain.Name, BudgetUS: chain.BudgetUS, Chain: chain}
	rows := make([]Row, 0, b.Messages.Len())
	for m := range b.Messages.All() {
		row.Message = m.Clone()
		row.Frame = record.Frame{Index: m.Index, Warmup: m.Warmup, Due: m.Start, Work: m.Latency(), Missing: m.Missing}
		if chain.Misses(m) {
			row.Flags = record.Miss
		}
		rows = append(rows, row)
	}
	return rows
}

func readingRows(b *record.Batch) (rows []Row) {
	for _, sensor := range b.Telemetry {
		row := Row{Kind: Readings, Round: b.InRound, Name: sensor.Name, Unit: sensor.Unit}
		for atUS, value := range sensor.All() {
			row.Due = time.Duration(atUS) * time.Microsecond
			row.Value = value
			rows = append(rows, row)
		}
	}
	slices.SortStableFunc(rows, func(x, y Row) int { return cmp.Compare(x.Due, y.Due) })
	return rows
}

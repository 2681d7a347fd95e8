package rows

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"jetlag/internal/record"
)

// A Column is one thing that rows of some kinds have: a number or a text.
type Column struct {
	Heading string
	Kinds   Kind

	number func(*Row) (value int64, measured bool) // nanoseconds, if the heading ends in _us
	text   func(*Row) string
}

// IsText reports whether it has a text, and no number.
func (c *Column) IsText() bool { return c.text != nil }

// IsTime reports whether its numbers are microseconds. Others are whole.
func (c *Column) IsTime() bool { return strings.HasSuffix(c.Heading, "_us") }

// Text returns a row's text, or nothing.
func (c *Column) Text(r *Row) string {
	if c.text == nil || c.Kinds&r.Kind == 0 {
		return ""
	}
	return c.text(r)
}

// AppendNumber appends a row's number, or nothing where that was not measured.
func (c *Column) AppendNumber(to []byte, r *Row) []byte {
	if c.number == nil || c.Kinds&r.Kind == 0 {
		return to
	}
	switch value, measured := c.number(r); {
	case !measured:
		return to
	case c.IsTime():
		return strconv.AppendFloat(to, record.Microseconds(time.Duration(value)), 'f', -1, 64)
	default:
		return strconv.AppendInt(to, value, 10)
	}
}

// Columns lists all that a frame or a message has.
func Columns() []Column {
	all := frameColumns()
	for i := range all {
		all[i].Kinds = Frames
		if slices.Contains(sharedHeadings, all[i].Heading) {
			all[i].Kinds |= Messages
		}
	}
	return append(all, []Column{
		{Heading: "pipeline_name", Kinds: Frames, text: func(r *Row) string { return r.Name }},
		{Heading: "chain", Kinds: Messages, text: func(r *Row) string { return r.Name }},
		{Heading: "budget_us", Kinds: Frames | Messages, number: budget},
		{Heading: "cause", Kinds: Frames | Messages, text: func(r *Row) string { return r.Cause }},
		{Heading: "hop", Kinds: Messages, text: func(r *Row) string { return r.Hop }},
		{Heading: "missing_cause", Kinds: Frames | Messages, text: func(r *Row) string { return r.MissingCause }},
		{Heading: "age_us", Kinds: Messages, number: func(r *Row) (int64, bool) { return span(r.Message.Age) }},
		sumOfHops("hops_queue_us", func(p record.Passage) time.Duration { return p.Queue }),
		sumOfHops("hops_host_us", func(p record.Passage) time.Duration { return p.Host }),
		sumOfHops("hops_gpu_us", func(p record.Passage) time.Duration { return p.GPU }),
	}...)
}

// sharedHeadings are the columns of a frame that a message has too.
var sharedHeadings = []string{"frame", "warmup", "round", "miss", "due_us", "end_to_end_us", "missing"}

// frameColumns lists where a frame belongs, its flags, its figures, and then whatever else is stored of it.
func frameColumns() []Column {
	all := []Column{
		{Heading: "frame", number: func(r *Row) (int64, bool) { return r.Index, true }},
		{Heading: "warmup", number: func(r *Row) (int64, bool) { return bit(r.Warmup), true }},
		{Heading: "case", number: func(r *Row) (int64, bool) { return place(r.Case) }},
		{Heading: "round", number: func(r *Row) (int64, bool) { return place(r.Round) }},
		{Heading: "pipeline", number: func(r *Row) (int64, bool) { return place(r.Series) }},
		{Heading: "missing", number: func(r *Row) (int64, bool) {
			return r.Missing, r.Series > 0 || r.Kind == Messages
		}},
	}
	for _, flag := range record.AllFlags {
		number := func(r *Row) (int64, bool) { return bit(r.Has(flag)), r.Judged(flag) }
		all = append(all, Column{Heading: flag.String(), number: number})
	}
	for figure := range record.FigureCount {
		number := func(r *Row) (int64, bool) { return span(r.figures[figure]) }
		all = append(all, Column{Heading: figure.String() + "_us", number: number})
	}
	for _, stored := range record.Table {
		if !slices.ContainsFunc(all, func(c Column) bool { return c.Heading == stored.Heading }) {
			number := func(r *Row) (int64, bool) { return stored.Value(&r.Frame) }
			all = append(all, Column{Heading: stored.Heading, number: number})
		}
	}
	return all
}

func sumOfHops(heading string, part func(record.Passage) time.Duration) Column {
	return Column{Heading: heading, Kinds: Messages, number: func(r *Row) (sum int64, _ bool) {
		for _, p := range r.Message.Passages {
			sum += int64(part(p))
		}
		return sum, true
	}}
}

func budget(r *Row) (int64, bool) { return int64(math.Round(r.BudgetUS * 1000)), r.BudgetUS > 0 }

func span(d time.Duration) (int64, bool) { return int64(d), d >= 0 }

func bit(set bool) int64 {
	if set {
		return 1
	}
	return 0
}

// place is for numbers that count from 1, where 0 is none.
func place(n int) (int64, bool) { return int64(n), n > 0 }

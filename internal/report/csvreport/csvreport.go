// Package csvreport writes a run's frames and messages, or its readings, as a table in order of time.
package csvreport

import (
	"bufio"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"jetlag/internal/report/rows"
	"jetlag/internal/sys/termtext"
)

// fixedHeadings come first and in this order, since scripts may go by position. Any other column follows them.
var fixedHeadings = strings.Fields(`frame warmup due_us events excess_events
	miss starved stamped throttled wrong slow unsplit implicit_sync
	end_to_end_us wake_us work_us stage_us submit_us host_us launch_us copy_us alloc_us wait_us
	device_us copy_in_us kernels_us running_us copy_out_us overhead_us
	case cpu_us clock_mhz round pipeline missing`)

func position(c rows.Column) int {
	if i := slices.Index(fixedHeadings, c.Heading); i >= 0 {
		return i
	}
	return len(fixedHeadings)
}

// A column appends a row's cell to its line.
type column struct {
	heading string
	cell    func(line []byte, r *rows.Row) []byte
}

// Frames writes a row for each frame and each message, warm-up included. Each run has had all its batches.
func Frames(out io.Writer, runs ...*rows.Run) error {
	shared := rows.Columns()
	slices.SortStableFunc(shared, func(a, b rows.Column) int { return position(a) - position(b) })
	var columns []column
	for _, c := range shared {
		if c.IsText() {
			columns = append(columns, textColumn(c.Heading, c.Text))
		} else {
			columns = append(columns, column{c.Heading, c.AppendNumber})
		}
	}
	columns = append(columns, column{"kind", appendKind}, column{"time", appendTime})
	return write(out, columns, runs, rows.Frames|rows.Messages)
}

// Sensors is like [Frames], with a row for each reading.
func Sensors(out io.Writer, runs ...*rows.Run) error {
	columns := []column{
		{"time", appendTime},
		{"at_us", func(line []byte, r *rows.Row) []byte { return strconv.AppendInt(line, r.Due.Microseconds(), 10) }},
		{"round", appendRound},
		textColumn("sensor", func(r *rows.Row) string { return r.Name }),
		{"value", func(line []byte, r *rows.Row) []byte { return strconv.AppendFloat(line, r.Value, 'f', -1, 64) }},
		textColumn("unit", func(r *rows.Row) string { return r.Unit }),
	}
	return write(out, columns, runs, rows.Readings)
}

func write(out io.Writer, columns []column, runs []*rows.Run, kinds rows.Kind) error {
	if runs[0].ID != "" {
		columns = append(columns, column{"run", appendRun})
	}
	var headings []string
	for _, c := range columns {
		headings = append(headings, c.heading)
	}
	buffered := bufio.NewWriter(out)
	_, _ = buffered.WriteString(strings.Join(headings, ",") + "\n") // Later writes and Flush return the error.
	var line []byte
	writeRow := func(r *rows.Row) error {
		line = line[:0]
		for _, c := range columns {
			line = append(c.cell(line, r), ',')
		}
		line[len(line)-1] = '\n'
		_, err := buffered.Write(line)
		return err
	}
	for _, run := range runs {
		if err := run.Each(kinds, writeRow); err != nil {
			return err
		}
	}
	return buffered.Flush()
}

func appendKind(line []byte, r *rows.Row) []byte {
	if r.Kind == rows.Messages {
		return append(line, "message"...)
	}
	return append(line, "frame"...)
}

func appendRun(line []byte, r *rows.Row) []byte { return append(line, r.Run.ID...) }

func appendRound(line []byte, r *rows.Row) []byte {
	if r.Round == 0 {
		return line
	}
	return strconv.AppendInt(line, int64(r.Round), 10)
}

// appendTime leaves the cell empty if the date was never set.
func appendTime(line []byte, r *rows.Row) []byte {
	if !r.Run.Date.IsSet() {
		return line
	}
	return r.Run.Date.Origin.Add(r.Due).Round(time.Microsecond).UTC().AppendFormat(line, "2006-01-02T15:04:05.000000Z")
}

// textColumn remembers its cells, since a few texts recur in every row.
func textColumn(heading string, text func(*rows.Row) string) column {
	const mostKnown = 1024
	known := map[string]string{}
	return column{heading, func(line []byte, r *rows.Row) []byte {
		raw := text(r)
		if _, isKnown := known[raw]; !isKnown {
			if len(known) == mostKnown {
				clear(known)
			}
			known[raw] = textCell(raw)
		}
		return append(line, known[raw]...)
	}}
}

var (
	// In some countries a spreadsheet begins a new cell at each semicolon.
	beginsFormula = regexp.MustCompile(`(^|;)([\pZ"]*[=+\-@])`)
	readsAsNumber = regexp.MustCompile(`^[ .]*\d[\d .,:/%eE+-]*$`)
)

// textCell puts an apostrophe before what a spreadsheet would take for a formula, a number or a date.
func textCell(text string) string {
	text = beginsFormula.ReplaceAllString(termtext.Line(text), "$1'$2")
	if readsAsNumber.MatchString(text) {
		text = "'" + text
	}
	if strings.ContainsAny(text, `",;`) {
		return `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
	}
	return text
}

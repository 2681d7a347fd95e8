package perfetto

import (
	"bufio"
	"encoding/json"
	"math"
	"strconv"
	"time"

	"jetlag/internal/record"
	"jetlag/internal/sys/termtext"
)

// An arg is a detail that Perfetto shows for the selected event. Its value is JSON.
type arg struct{ key, value string }

func number(key string, n int64) arg { return arg{key, strconv.FormatInt(n, 10)} }

func decimal(key string, x float64) arg { return arg{key, strconv.FormatFloat(x, 'f', -1, 64)} }

func text(key, value string) arg { return arg{key, quote(value)} }

// quote spells control characters out, so that the trace is harmless on a terminal too.
func quote(text string) string {
	quoted, _ := json.Marshal(termtext.Line(text)) // a string always encodes
	return string(quoted)
}

// A track is a row in a group of rows. The format calls them a thread and a process.
type track struct{ group, row int }

// events writes the Trace Event Format, an event a line. Names are given quoted.
type events struct {
	out    *bufio.Writer // keeps the first error, for Flush
	line   []byte
	comma  string
	rows   int
	arrows int64
}

func (e *events) nameGroup(group int, name string) {
	e.begin(`M`, track{group: group}, `"process_name"`, 0)
	e.end(text("name", name))
}

func (e *events) newTrack(group int, name string) track {
	// Perfetto takes a row with its group's number for a main thread, and sorts that apart.
	e.rows++
	t := track{group, lastGroup + e.rows}
	e.begin(`M`, t, `"thread_name"`, 0)
	e.end(text("name", name))
	return t
}

func (e *events) slice(t track, name string, from, length time.Duration, args ...arg) {
	// Some versions of Perfetto round down to nanoseconds, and then drop a child that outlasts its parent.
	us := record.Microseconds(length)
	if time.Duration(us*1e3) < length {
		us = math.Nextafter(us, math.Inf(1))
	}
	e.begin(`X`, t, name, from)
	e.line = strconv.AppendFloat(append(e.line, `,"dur":`...), us, 'f', -1, 64)
	e.end(args...)
}

func (e *events) instant(t track, name string, at time.Duration, args ...arg) {
	e.begin(`i`, t, name, at)
	e.line = append(e.line, `,"s":"t"`...)
	e.end(args...)
}

// arrow joins two slices. It leaves the one, and reaches the other, as near to the given times as they allow.
func (e *events) arrow(name string, from drawnSlice, left time.Duration, to drawnSlice, reached time.Duration) {
	e.arrows++
	id := `,"cat":"chain","id":` + strconv.FormatInt(e.arrows, 10)
	reached = to.inside(reached)
	e.begin(`s`, from.track, name, from.inside(min(left, reached)))
	e.line = append(e.line, id...)
	e.end()
	e.begin(`f`, to.track, name, reached)
	e.line = append(e.line, id+`,"bp":"e"`...) // It binds to the slice around it, and not to the next.
	e.end()
}

// counter gives a reading. Perfetto names its track after both the name and the key.
func (e *events) counter(group int, name string, at time.Duration, reading arg) {
	e.begin(`C`, track{group: group}, name, at)
	e.end(reading)
}

func (e *events) begin(phase string, t track, name string, at time.Duration) {
	e.line = append(e.line[:0], e.comma+`{"ph":"`+phase+`","pid":`...)
	e.line = strconv.AppendInt(e.line, int64(t.group), 10)
	if t.row > 0 {
		e.line = strconv.AppendInt(append(e.line, `,"tid":`...), int64(t.row), 10)
	}
	e.line = append(append(e.line, `,"name":`...), name...)
	e.line = strconv.AppendFloat(append(e.line, `,"ts":`...), record.Microseconds(at), 'f', -1, 64)
	e.comma = ",\n"
}

func (e *events) end(args ...arg) {
	before := `,"args":{"`
	for _, a := range args {
		e.line = append(append(e.line, before+a.key+`":`...), a.value...)
		before = `,"`
	}
	if len(args) > 0 {
		e.line = append(e.line, '}')
	}
	_, _ = e.out.Write(append(e.line, '}'))
}

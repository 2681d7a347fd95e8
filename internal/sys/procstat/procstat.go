// Package procstat reads /proc/PID/stat, as proc_pid_stat(5) has it. gopsutil would open and parse much more for each figure.
package procstat

import (
	"bytes"
	"strconv"
)

// Field is the number of one in the manual.
type Field int

// The fields that are used.
const (
	Terminal    Field = 7
	MinorFaults Field = 10
	MajorFaults Field = 12
	UserTicks   Field = 14
	SystemTicks Field = 15
)

// Stat points into the text that was parsed. That of a process which has gone is empty.
type Stat struct {
	Name  []byte
	State byte // such as 'R'; zero if it is empty
	rest  []byte
}

// Parse goes by the last bracket, since a name may hold anything.
func Parse(text []byte) Stat {
	from := bytes.IndexByte(text, '(')
	to := bytes.LastIndexByte(text, ')')
	if from < 0 || to < from || len(text) < to+3 {
		return Stat{}
	}
	return Stat{text[from+1 : to], text[to+2], text[to+2:]}
}

// Stopped reports whether a signal or a debugger holds it.
func (s Stat) Stopped() bool { return s.State == 'T' || s.State == 't' }

// Number returns a field, or -1.
func (s Stat) Number(f Field) int64 {
	const state = 3
	return Word(s.rest, int(f-state))
}

// Word returns the nth word of any file in /proc as a number, from 0, or else -1.
func Word(text []byte, n int) int64 {
	for word := range bytes.FieldsSeq(text) {
		n--
		if n < 0 {
			if number, err := strconv.ParseInt(string(word), 10, 64); err == nil {
				return number
			}
			break
		}
	}
	return -1
}

// Package procstat parses /proc/PID/stat, as proc_pid_stat(5) describes it.
// gopsutil would open and parse much more for each figure.
package procstat

import (
	"bytes"
	"strconv"
)

// Field is a field's number in that manual page, which counts from 1.
type Field int

// The fields that are used.
const (
	Parent           Field = 4
	Terminal         Field = 7
	MinorFaults      Field = 10
	MajorFaults      Field = 12
	UserTicks        Field = 14
	SystemTicks      Field = 15
	ChildUserTicks   Field = 16 // of the children that it has waited for
	ChildSystemTicks Field = 17
	Threads          Field = 20
	StartTicks       Field = 22
	ResidentPages    Field = 24
	CodeStart        Field = 26
	StackStart       Field = 28
	EnvironmentStart Field = 50
)

// Stat points into the text that was parsed. It is empty if the text is, as when the process has gone.
type Stat struct {
	Name  []byte
	State byte   // such as 'R'; zero in an empty Stat
	rest  []byte // the fields from the state on
}

// Parse splits the content of a stat file. The name ends at the last bracket, since it may itself hold any character.
func Parse(text []byte) Stat {
	from := bytes.IndexByte(text, '(')
	to := bytes.LastIndexByte(text, ')')
	if from < 0 || to < from || len(text) < to+3 {
		return Stat{}
	}
	return Stat{Name: text[from+1 : to], State: text[to+2], rest: text[to+2:]}
}

// Stopped reports whether a signal or a debugger has stopped the process.
func (s Stat) Stopped() bool { return s.State == 'T' || s.State == 't' }

// Number returns a field, or -1 if it is missing.
func (s Stat) Number(f Field) int64 {
	const state = 3
	return Word(s.rest, int(f-state))
}

// Word returns word n, counted from 0, of any file in /proc. It returns -1 if that is missing or is not a number.
func Word(text []byte, n int) int64 {
	for word := range bytes.FieldsSeq(text) {
		if n > 0 {
			n--
			continue
		}
		number, err := strconv.ParseInt(string(word), 10, 64)
		if err != nil {
			return -1
		}
		return number
	}
	return -1
}

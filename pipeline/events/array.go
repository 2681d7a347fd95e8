package events

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
)

// arrayBatch is the most rows that are decoded at a time.
const arrayBatch = 512

// strip is a stream of the rows of an array, or of the values of one column.
type strip struct {
	in     *bufio.Reader
	stride int
	isLast bool   // the stream should end with the strip
	window []byte // the rows that are being looked at
}

// column is a field, and where its values come from.
type column struct {
	npyField
	*strip
}

func (c column) at(row int) []byte { return c.window[row*c.stride+c.offset:] }

// array decodes a table of NumPy values, one event a row.
type array struct {
	columns []column // once they are settled, one for each role
	strips  []*strip // those of the settled columns
	rows    int64    // still to read
	read    int64
	live    bool // as for a source
	// nextArray starts an array that follows, and returns its length. It is nil if none may.
	nextArray func() (int64, error)

	order      order
	unit       timeUnit
	wholeTimes bool // as for text
	coarse     bool // the user has been told that the times lack digits
	warnf      warnFunc
}

func (a *array) next(out []Event) ([]Event, error) {
	if a.rows == 0 {
		return out, a.finish()
	}
	count := int(min(a.rows, arrayBatch))
	for _, s := range a.strips {
		_, err := s.in.Peek(s.stride)
		if isEOF(err) {
			return out, cutError(fmt.Sprintf("the file is cut short: its last %d events are missing", a.rows))
		}
		if err != nil {
			return out, err
		}
		count = min(count, s.in.Buffered()/s.stride)
	}
	// Taking only what is in the buffers neither waits nor fails.
	for _, s := range a.strips {
		s.window, _ = s.in.Peek(count * s.stride)
		_, _ = s.in.Discard(len(s.window))
	}
	for row := range count {
		e, err := a.event(row)
		if err != nil {
			return out, fmt.Errorf("row %d: %w (reading --columns %v)", a.read+int64(row)+1, err, a.order)
		}
		out = append(out, e)
	}
	a.rows -= int64(count)
	a.read += int64(count)
	a.checkPrecision(out[len(out)-1].T)
	return out, nil
}

func (a *array) event(row int) (Event, error) {
	times := &a.columns[roleT]
	t, ok := times.time(times.at(row), a.unit)
	if !ok {
		return Event{}, a.badValue(roleT, row, "too large or no number; correct it, or "+unitAdvice)
	}
	if a.wholeTimes {
		if _, isWhole := times.integer(times.at(row)); !isWhole {
			return Event{}, a.badValue(roleT, row, "a fraction after whole numbers; correct it, or "+unitAdvice)
		}
	}
	var values [roles]int64
	for role := roleX; role < roles; role++ {
		c := &a.columns[role]
		value, isWhole := c.integer(c.at(row))
		switch {
		case role == roleP && (!isWhole || value < -1 || value > 1):
			return Event{}, a.badValue(role, row, "not 0, 1 or -1")
		case role != roleP && (!isWhole || value < 0 || value >= MaxSide):
			return Event{}, a.badValue(role, row, fmt.Sprintf("not a whole number from 0 to %d", MaxSide-1))
		}
		values[role] = value
	}
	return Event{T: t, X: uint16(values[roleX]), Y: uint16(values[roleY]), On: values[roleP] == 1}, nil
}

func (a *array) badValue(role, row int, problem string) error {
	c := a.columns[role]
	return fmt.Errorf("%s is %s, %s", roleNames[role], c.text(c.at(row)), problem)
}

// checkPrecision warns once where the 24 digits of a float32 no longer reach to the microsecond.
func (a *array) checkPrecision(t int64) {
	if times := a.columns[roleT]; times.isFloat() && times.size == 4 && t > 1<<24 && !a.coarse {
		a.coarse = true
		a.warnf("the times are float32, which has lost their microseconds; save them as int64 or float64")
	}
}

// finish looks beyond the last row, where there is a checksum, another array or nothing.
func (a *array) finish() (err error) {
	for _, s := range a.strips {
		if !s.isLast {
			continue
		}
		following, err := s.in.Peek(len(npyMagic))
		switch {
		case err != nil && !errors.Is(err, io.EOF):
			return fmt.Errorf("the file may be damaged: %w", err)
		case len(following) > 0 && (a.nextArray == nil || !strings.HasPrefix(npyMagic, string(following))):
			return cutError("more data follows the array, and is not read")
		case len(following) == 0:
			a.nextArray = nil
		}
	}
	if a.nextArray == nil {
		return io.EOF
	}
	a.rows, err = a.nextArray()
	return err
}

package events

import "fmt"

// textBatch is the number of lines read at a time.
const textBatch = 1024

// text decodes rows of text or CSV, one event each.
type text struct {
	layout
	sensor  sensor
	lines   *lineScanner
	fields  [][]byte
	history timeHistory
}

func (d *text) next(out []Event) ([]Event, error) {
	for range textBatch {
		if len(out) > 0 && !d.lines.hasNext {
			break
		}
		if !d.lines.scan() {
			return out, d.lines.stopped()
		}
		line := d.lines.line
		if d.lines.number < d.firstLine || isFiller(line) {
			continue
		}
		d.fields = splitFields(d.fields[:0], line, d.separator)
		e, err := d.parseRow()
		if !d.lines.ended && (err != nil || !d.isComplete(e)) {
			return out, cutError(fmt.Sprintf(
				"line %d, %s, has no line end and may be cut short, so it is left out; if it is complete, add one",
				d.lines.number, quote(line)))
		}
		if err == nil && !d.sensor.holds(e.X, e.Y) {
			err = d.sensor.outside(e)
		}
		if err != nil {
			return out, fmt.Errorf("line %d: %w", d.lines.number, err)
		}
		d.history.add(e.T, d.field(roleT))
		out = append(out, e)
	}
	return out, nil
}

func (d *text) field(role int) []byte { return d.fields[d.order[role]] }

func (d *text) parseRow() (e Event, err error) {
	// A lost or added separator shifts values into the wrong columns.
	n := len(d.fields)
	if n < d.width || n > d.width && len(withoutPadding(d.fields)) > d.width {
		return e, fmt.Errorf("%s should have %d columns, not %d", quote(d.lines.line), d.width, n)
	}
	if e.T, err = d.parseTime(d.field(roleT)); err != nil {
		return e, err
	}
	var ok bool
	if e.X, ok = parseCoordinate(d.field(roleX)); !ok {
		return e, d.badCoordinate(roleX)
	}
	if e.Y, ok = parseCoordinate(d.field(roleY)); !ok {
		return e, d.badCoordinate(roleY)
	}
	if e.On, ok = parsePolarity(d.field(roleP)); !ok {
		return e, fmt.Errorf("the polarity %s is not 0, 1, -1, true or false (reading --columns %v)",
			quote(d.field(roleP)), d.order)
	}
	return e, nil
}

func (d *text) badCoordinate(role int) error {
	value, isInteger := parseInteger(d.field(role))
	var problem string
	switch {
	case !isInteger:
		problem = "not a whole number without thousands separators"
	case value < 0:
		problem = "less than 0"
	default:
		problem = fmt.Sprintf("beyond the largest --size, %dx%d", MaxSide, MaxSide)
	}
	return fmt.Errorf("%s is %s, %s (reading --columns %v)", roleNames[role], quote(d.field(role)), problem, d.order)
}

func (d *text) parseTime(field []byte) (int64, error) {
	n, ok := parseNumber(field)
	if !ok {
		return 0, fmt.Errorf("the time %s is not a plain number; write it with no unit or thousands separators",
			quote(field))
	}
	if d.grouping.isGrouped(n, field) {
		return 0, fmt.Errorf("the time %s follows a larger whole number, so the times seem to have "+
			"thousands separators; %s", quote(field), groupingAdvice)
	}
	if d.wholeTimes && !n.isWhole() {
		return 0, fmt.Errorf("the time %s has a fraction, but those before it are whole numbers; correct it, or %s",
			quote(field), unitAdvice)
	}
	t, ok := n.scaled(int(d.unit))
	if !ok {
		return 0, fmt.Errorf("the time %s is too large; correct it, or %s", quote(field), unitAdvice)
	}
	return t, nil
}

// isComplete judges a last line without a line end, which editors leave as often as cuts do.
// Only its last value can have lost digits.
func (d *text) isComplete(e Event) bool {
	line := d.lines.line
	last := len(d.fields) - 1
	if end := line[len(line)-1]; end == '"' || isBlank(end) {
		return true
	}
	switch last {
	case d.order[roleT]:
		return d.history.isComplete(e.T, d.field(roleT))
	case d.order[roleX]:
		return int(e.X)*10 >= d.sensor.Width && isPlain(d.field(roleX))
	case d.order[roleY]:
		return int(e.Y)*10 >= d.sensor.Height && isPlain(d.field(roleY))
	}
	return true // a cut polarity is either invalid or unchanged
}

func isPlain(number []byte) bool { return decimals(number) == 0 }

// decimals returns the length of a number from its decimal mark or exponent on.
func decimals(number []byte) int {
	for i, b := range number {
		if b == '.' || b == ',' || b == 'e' || b == 'E' {
			return len(number) - i
		}
	}
	return 0
}

// timeHistory keeps what is needed to tell whether the last time in a file has lost digits.
type timeHistory struct {
	started          bool
	last, longestGap int64
	decimals         int
	decimalsVary     bool
}

func (h *timeHistory) add(t int64, written []byte) {
	if !h.started {
		h.started = true
		h.last = t
		h.decimals = decimals(written)
	}
	h.decimalsVary = h.decimalsVary || decimals(written) != h.decimals
	h.longestGap = max(h.longestGap, t-h.last)
	h.last = t
}

func (h *timeHistory) isComplete(t int64, written []byte) bool {
	if h.longestGap == 0 || h.decimalsVary || decimals(written) != h.decimals || t < h.last || t <= 0 {
		return false
	}
	// Had a whole number lost a digit, it would have been ten times as large: a leap unlike any so far.
	const leastLeap = 100 // µs
	return h.decimals > 0 || t-h.last/10 > max(h.longestGap, leastLeap)
}

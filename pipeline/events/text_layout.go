package events

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"jetlag/internal/sys/textfile"
)

const columnsAdvice = "name the columns in order with --columns, such as --columns t,x,y,p"

// layout is how to read the rows of one text file.
type layout struct {
	separator byte
	order     order
	width     int // columns in a row
	unit      timeUnit
	// wholeTimes is set if the unit was chosen because the first times have no fractions.
	wholeTimes bool
	// unitInDoubt is set if the unit was guessed from so few times that more could change the guess.
	unitInDoubt bool
	grouping    groupingCheck
	statedSize  string // as "WxH", or empty
	firstLine   int64
}

func openText(src source, opts Options) (*recording, error) {
	opening, _ := io.ReadAll(io.LimitReader(textfile.NewReader(bytes.NewReader(src.head)), 256)) // Memory cannot fail.
	if isBinary(opening) {
		if src.canGrow() && len(src.head) < aedat4MarkEnd {
			return nil, errNeedMore
		}
		return nil, errUnknownFormat
	}
	start, err := scanStart(newLineScanner(bytes.NewReader(src.head)), src.whole)
	switch {
	case src.canGrow() && errors.Is(err, errNoEvents):
		return nil, errNeedMore
	case err != nil:
		return nil, err
	}
	rec := &recording{format: "csv"}
	if start.separator == blanks || start.separator == '\t' {
		rec.format = "text"
	}
	layout, err := start.layout(opts, rec.warnf)
	inDoubt := err != nil || len(rec.warnings) > 0 || layout.unitInDoubt
	switch {
	case src.canGrow() && inDoubt && len(start.rows) < liveSampleRows:
		return nil, errNeedMore
	case err != nil:
		return nil, err
	}
	rec.hints.stated = layout.statedSize
	sensor, err := rec.hints.sensor(opts.Size)
	rec.decoder = &text{layout: layout, sensor: sensor, lines: newLineScanner(src.from(src.head))}
	return rec, err
}

// A warnFunc adds a warning for the user, formatted as by fmt.Sprintf.
type warnFunc func(format string, args ...any)

func (s textStart) layout(opts Options, warnf warnFunc) (layout, error) {
	l := layout{separator: s.separator, width: len(withoutPadding(s.rows[0].fields))}
	head, hasHeader := s.findHeader(l.width)
	if !hasHeader {
		head = header{}
	}
	l.statedSize = cmp.Or(head.columnNames.size(), s.statedSize())
	l.firstLine = s.firstRowLine(head.line, l.width)

	names, err := s.chooseColumns(opts.Columns, head, l.width, warnf)
	if err != nil {
		return l, err
	}
	l.order = names.order
	if head.columnNames.named() == roles {
		l.width = len(head.columnNames.all)
	}
	l.width = max(l.width, len(names.all))

	times := sampleTimes(s.rowsWith(l.order[roleT]), l.order[roleT], "line")
	l.grouping.hasDecimals = times.hasDecimals()
	var stated bool
	if l.unit, stated, err = s.chooseUnit(opts.TimeUnit, names, head); err != nil {
		return l, err
	}
	if stated {
		return l, times.checkGrouping(l.unit, warnf)
	}
	l.unit, err = times.guessUnit(s.separator, warnf)
	l.wholeTimes = l.unit == microseconds
	l.unitInDoubt = times.whole+times.fractional <= enoughTimes
	return l, err
}

// chooseColumns goes by the flag, else the header, else the values.
func (s textStart) chooseColumns(flag string, head header, width int, warnf warnFunc) (columnNames, error) {
	headerErr := head.columnNames.validate()
	switch {
	case flag != "":
		names, err := parseColumnsFlag(flag)
		if err == nil && headerErr == nil && names.order != head.columnNames.order {
			warnf("--columns %v overrides the order %v that line %d gives",
				names.order, head.columnNames.order, head.line)
		}
		return names, err
	case headerErr == nil:
		return head.columnNames, nil
	case head.line > 0:
		return columnNames{}, fmt.Errorf("%v %w; %s", head.preambleLine, headerErr, columnsAdvice)
	case width != roles:
		return columnNames{}, fmt.Errorf("line %d: the rows have %d columns and no names; %s, with _ for any other",
			s.rows[0].line, width, columnsAdvice)
	}
	order, err := s.orderFromValues(warnf)
	return columnNames{order: order}, err
}

// orderFromValues picks the usual order that four unnamed columns fit.
func (s textStart) orderFromValues(warnf warnFunc) (order, error) {
	fitting := fittingOrders(s.rows)
	switch {
	case len(fitting) == 0:
		return order{}, fmt.Errorf("line %d: the columns have no names, and their values fit no usual order; %s",
			s.rows[0].line, columnsAdvice)
	case len(fitting) == 1:
		return fitting[0], nil
	case s.separator == blanks && fitting[0] == usualOrders[0]:
		warnf("the columns are read as %v, the rule for text, but %v also fits; if that is meant, give --columns",
			fitting[0], fitting[1])
		return fitting[0], nil
	}
	return order{}, fmt.Errorf("line %d: the columns have no names and could be in more than one order; "+
		"give --columns %v or --columns %v", s.rows[0].line, fitting[0], fitting[1])
}

// chooseUnit goes by the flag, else the time column's name, else the preamble.
func (s textStart) chooseUnit(flag string, names columnNames, head header) (unit timeUnit, stated bool, err error) {
	column := names.order[roleT]
	switch {
	case flag != "":
		unit, err = parseUnitFlag(flag)
		return unit, true, err
	case names.hasUnit:
		return names.unit, true, nil
	case head.columnNames.hasUnit && head.columnNames.order[roleT] == column:
		return head.columnNames.unit, true, nil
	}
	// A name that is not understood, such as "Zeit [ms]", can still carry a unit.
	if column < len(head.columnNames.all) {
		name := head.columnNames.all[column]
		unit, stated = parseUnit(name[strings.LastIndexAny(name, "[(_/ ")+1:])
		if stated {
			return unit, true, nil
		}
	}
	unit, stated = s.statedUnit(head, column)
	return unit, stated, nil
}

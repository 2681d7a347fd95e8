package events

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// settle chooses the columns and the time unit by the rules for text, and makes the array rec's decoder.
func (a *array) settle(rec *recording, opts Options) error {
	names, err := a.nameColumns(opts.Columns, rec.warnf)
	if err != nil {
		return err
	}
	return a.use(names, rec, opts)
}

func (a *array) storedNames() columnNames {
	var names []string
	for _, c := range a.columns {
		names = append(names, c.name)
	}
	return parseColumnNames(names)
}

// nameColumns goes by the flag, else the names of the fields, else the values.
func (a *array) nameColumns(flag string, warnf warnFunc) (columnNames, error) {
	stored := a.storedNames()
	storedErr := stored.validate()
	switch {
	case flag != "":
		names, err := parseColumnsFlag(flag)
		switch {
		case err != nil:
			return names, err
		case len(names.all) > len(a.columns):
			return names, fmt.Errorf("--columns names %d columns, but there are %d", len(names.all), len(a.columns))
		case storedErr == nil && names.order != stored.order:
			warnf("--columns %v overrides the order %v that the file gives", names.order, stored.order)
		}
		return names, nil
	case storedErr == nil:
		return stored, nil
	case a.columns != nil && a.columns[0].name == "":
		order, err := a.orderFromValues()
		return columnNames{order: order}, err
	}
	return stored, fmt.Errorf("the file's list %s %w; %s", quote(fmt.Sprint(stored.all)), storedErr, columnsAdvice)
}

func (a *array) orderFromValues() (order, error) {
	if err := a.checkTypes(); err != nil {
		return order{}, err
	}
	rows, err := a.sample(maxSampleRows)
	if err != nil {
		return order{}, err
	}
	fitting := fittingOrders(rows)
	switch len(fitting) {
	case 0:
		return order{}, errors.New("the columns have no names, and their values fit no usual order; " + columnsAdvice)
	case 1:
		return fitting[0], nil
	}
	return order{}, fmt.Errorf("the columns have no names and could be in more than one order; "+
		"give --columns %v or --columns %v", fitting[0], fitting[1])
}

func (a *array) checkTypes() error {
	for _, c := range a.columns {
		if !c.isNumber() {
			return fmt.Errorf("the array's type, %c%d, is not read; save it as integers, float32 or float64",
				c.kind, c.size)
		}
	}
	return nil
}

// sample spells the first rows as text, and leaves them unread.
func (a *array) sample(wanted int) ([]sampleRow, error) {
	count := int(min(a.rows, int64(wanted)))
	if a.live {
		count = min(count, liveSampleRows)
	}
	for _, c := range a.columns {
		window, err := c.in.Peek(min(count, bufferSize/c.stride) * c.stride)
		if err != nil && !isEOF(err) {
			return nil, err
		}
		c.window = window
		count = min(count, len(window)/c.stride)
	}
	if count == 0 {
		return nil, fmt.Errorf("%w: the file is cut short", errNoEvents)
	}
	rows := make([]sampleRow, count)
	for i := range rows {
		rows[i].line = int64(i + 1)
		for _, c := range a.columns {
			rows[i].fields = append(rows[i].fields, c.text(c.at(i)))
		}
	}
	return rows, nil
}

// use keeps the four named columns.
func (a *array) use(names columnNames, rec *recording, opts Options) error {
	if a.rows == 0 {
		return errNoEvents
	}
	rec.hints.stated = cmp.Or(a.storedNames().size(), rec.hints.stated)
	var used []column
	for _, at := range names.order {
		c := a.columns[at]
		used = append(used, c)
		if !slices.Contains(a.strips, c.strip) {
			a.strips = append(a.strips, c.strip)
		}
	}
	a.columns = used
	a.order = names.order
	a.warnf = rec.warnf
	rec.decoder = a
	if err := a.checkTypes(); err != nil {
		return err
	}
	return a.chooseUnit(opts.TimeUnit, names)
}

// chooseUnit goes by the flag, else the time column's name or type, else the values.
func (a *array) chooseUnit(flag string, names columnNames) (err error) {
	times := a.columns[roleT]
	stored := parseColumnNames([]string{times.name})
	switch {
	case flag != "":
		a.unit, err = parseUnitFlag(flag)
	case names.hasUnit:
		a.unit = names.unit
	case stored.hasUnit:
		a.unit = stored.unit
	case times.unit != "":
		if !slices.Contains([]string{"s", "ms", "us", "ns"}, times.unit) {
			return fmt.Errorf("the times count in %s; save them in s, ms, us or ns", quote(times.unit))
		}
		a.unit, _ = parseUnit(times.unit)
	default:
		return a.guessUnit()
	}
	return err
}

func (a *array) guessUnit() error {
	isFloat := a.columns[roleT].isFloat()
	// A live stream must not wait, and one whole number shows whether they are too large to be microseconds.
	wanted := 1
	if isFloat || !a.live {
		wanted = maxSampleRows
	}
	rows, err := a.sample(wanted)
	if err != nil {
		return err
	}
	times := sampleTimes(rows, roleT, "row")
	if isFloat && times.fractional == 0 && times.whole < enoughTimes {
		return fmt.Errorf("%v could be in seconds or microseconds; %s", times.first, unitAdvice)
	}
	a.unit, err = times.guessUnit(blanks, a.warnf)
	a.wholeTimes = isFloat && a.unit == microseconds
	return err
}

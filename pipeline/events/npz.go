package events

import (
	"archive/zip"
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

const (
	zipMagic = "PK\x03\x04"

	maxArrays = 64
)

// member is one array of an .npz file.
type member struct {
	name   string
	header npyHeader
	values *bufio.Reader // just after the header
	open   reopener
}

func openNPZ(src source, opts Options) (*recording, error) {
	if src.file == nil {
		return nil, errors.New("this is a zip archive or an .npz file, whose list of contents is at its end; " +
			"name the file itself, without a pipe or further compression")
	}
	members, err := readMembers(src.file)
	if err != nil {
		return nil, err
	}
	rec := &recording{format: "npz"}
	rec.hints.stated = joinSides(takeNumber(&members, "width"), takeNumber(&members, "height"))
	tables := slices.DeleteFunc(slices.Clone(members), func(m member) bool { return !m.isTable() })
	lists := slices.DeleteFunc(slices.Clone(members), func(m member) bool { return !m.isList() })
	if at := slices.IndexFunc(tables, func(m member) bool { return m.name == "events" }); at >= 0 {
		tables = tables[at : at+1]
	}

	var used []string
	switch {
	case len(lists) >= roles:
		used, err = openLists(rec, lists, opts)
	case len(tables) == 1:
		used = []string{tables[0].name}
		err = tables[0].openTable(rec, opts)
	default:
		err = fmt.Errorf("of the arrays %s, none is clearly the events; save them as one array named events, "+
			"or as four named t, x, y and p", quote(memberNames(members)))
	}
	unused := slices.DeleteFunc(members, func(m member) bool { return slices.Contains(used, m.name) })
	if len(unused) > 0 {
		rec.warnf("these arrays are not read: %s", quote(memberNames(unused)))
	}
	return rec, err
}

func readMembers(file *io.SectionReader) ([]member, error) {
	contents, err := zip.NewReader(file, file.Size())
	if err != nil {
		return nil, fmt.Errorf("this zip archive or .npz file is cut short or damaged; copy it again: %w", err)
	}
	if len(contents.File) > maxArrays {
		return nil, fmt.Errorf("the archive holds more than the limit of %d files; unpack it first", maxArrays)
	}
	var members []member
	for _, entry := range contents.File {
		name, isArray := strings.CutSuffix(entry.Name, ".npy")
		switch {
		case !isArray && len(contents.File) == 1:
			return nil, archive("a zip archive", "unzip -p")
		case !isArray:
			return nil, other("a zip archive or an .xlsx workbook", "unpack it, or "+exportAdvice)
		}
		m := member{name: name, open: func() (io.Reader, error) { return entry.Open() }}
		in, err := m.open()
		if err == nil {
			m.values = bufio.NewReaderSize(in, bufferSize)
			m.header, err = readNPYHeader(m.values)
		}
		// Settings are often saved beside the events, as objects.
		if err != nil && !errors.Is(err, errObjects) {
			return nil, fmt.Errorf("array %s: %w", quote(name), err)
		}
		members = append(members, m)
	}
	return members, nil
}

func (m member) isPlain() bool { return !m.header.structured && len(m.header.fields) == 1 }

func (m member) isList() bool {
	shape := m.header.shape
	return m.isPlain() && (len(shape) == 1 || len(shape) == 2 && shape[1] == 1)
}

func (m member) isTable() bool {
	return m.header.structured || len(m.header.shape) == 2 && !m.isList()
}

func (m member) openTable(rec *recording, opts Options) error {
	in, err := m.open()
	if err != nil {
		return err
	}
	return openArray(rec, bufio.NewReaderSize(in, bufferSize), m.open, false, opts)
}

// takeNumber removes the array of one number that has the given name, and returns that number as text.
func takeNumber(members *[]member, name string) string {
	for i, m := range *members {
		isSingle := !slices.ContainsFunc(m.header.shape, func(side int64) bool { return side != 1 })
		if !strings.EqualFold(m.name, name) || !m.isPlain() || !isSingle || !m.header.fields[0].isNumber() {
			continue
		}
		if value, err := m.values.Peek(m.header.itemSize); err == nil {
			*members = slices.Delete(*members, i, i+1)
			return string(m.header.fields[0].text(value))
		}
	}
	return ""
}

// openLists reads each column from an array of its own, and returns the names of those four.
func openLists(rec *recording, lists []member, opts Options) ([]string, error) {
	a := &array{}
	for _, m := range lists {
		field := m.header.fields[0]
		field.name = m.name
		values := &strip{in: m.values, stride: field.size, isLast: true}
		a.columns = append(a.columns, column{npyField: field, strip: values})
	}
	names, err := a.nameColumns(opts.Columns, rec.warnf)
	if err != nil {
		return nil, err
	}
	times := lists[names.order[roleT]]
	a.rows = times.header.shape[0]
	var used []string
	for _, at := range names.order {
		m := lists[at]
		if m.header.shape[0] != a.rows {
			return nil, fmt.Errorf("the array %s has %d values, but %s has %d; each event needs all four",
				quote(m.name), m.header.shape[0], quote(times.name), a.rows)
		}
		used = append(used, m.name)
	}
	return used, a.use(names, rec, opts)
}

func memberNames(members []member) string {
	var names []string
	for _, m := range members {
		names = append(names, m.name)
	}
	return strings.Join(names, ",")
}

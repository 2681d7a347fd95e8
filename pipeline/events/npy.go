package events

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
)

// maxArrayColumns bounds the columns of a plain array.
const maxArrayColumns = 64

func openNPY(src source, opts Options) (*recording, error) {
	rec := &recording{format: "npy"}
	return rec, openArray(rec, src.from(src.head), src.again, src.live, opts)
}

// openArray reads one array that holds every column, and any that were saved after it.
func openArray(rec *recording, in *bufio.Reader, again reopener, live bool, opts Options) error {
	header, err := readNPYHeader(in)
	for err == nil && slices.Contains(header.shape, 0) && startsArray(in) {
		again = nil // It would go back to the empty array.
		header, err = readNPYHeader(in)
	}
	if err != nil {
		return err
	}
	if slices.Contains(header.shape, 0) {
		return errNoEvents
	}
	shape, err := header.tableShape(opts.Columns)
	if err != nil {
		return err
	}
	a := &array{rows: shape.rows, live: live}
	if shape.byColumn {
		if a.columns, err = openColumns(header, shape, again); err != nil {
			return err
		}
		return a.settle(rec, opts)
	}
	rows := &strip{in: in, stride: shape.stride, isLast: true}
	for _, field := range shape.fields {
		a.columns = append(a.columns, column{npyField: field, strip: rows})
	}
	a.nextArray = func() (int64, error) { return followingRows(in, shape, opts) }
	return a.settle(rec, opts)
}

// startsArray waits to see whether another array follows.
func startsArray(in *bufio.Reader) bool {
	start, _ := in.Peek(len(npyMagic))
	return string(start) == npyMagic
}

// followingRows reads the header of the next array in a series, and returns its length.
func followingRows(in *bufio.Reader, first tableShape, opts Options) (int64, error) {
	header, err := readNPYHeader(in)
	if errors.Is(err, errCutHeader) {
		return 0, cutError("the file is cut short in the header of its last array")
	}
	if err != nil {
		return 0, err
	}
	if slices.Contains(header.shape, 0) {
		return 0, nil // NumPy gives an empty array a type and an order of its own choice.
	}
	shape, err := header.tableShape(opts.Columns)
	if err != nil || shape.byColumn || shape.stride != first.stride || !slices.Equal(shape.fields, first.fields) {
		return 0, errors.New("an array follows that has other columns, types or order; give each the same")
	}
	return shape.rows, nil
}

// tableShape is how an array stores a table of events.
type tableShape struct {
	rows     int64
	fields   []npyField
	stride   int
	byColumn bool // each column is stored whole, before the next
}

// tableShape takes a plain array to have four columns, or as many as --columns names, along either side.
func (h npyHeader) tableShape(columnsFlag string) (tableShape, error) {
	if h.structured && len(h.shape) == 1 {
		return tableShape{rows: h.shape[0], fields: h.fields, stride: h.itemSize}, nil
	}
	width := int64(roles)
	if columnsFlag != "" {
		names, err := parseColumnsFlag(columnsFlag)
		if err != nil {
			return tableShape{}, err
		}
		width = int64(len(names.all))
	}
	if h.structured || len(h.shape) != 2 || !slices.Contains(h.shape, width) || width > maxArrayColumns {
		return tableShape{}, fmt.Errorf("the array has the shape %v, but events need a structured list or %d columns; "+
			"for more columns, name them all with --columns, with _ for any other", h.shape, width)
	}
	shape := tableShape{rows: h.shape[0], stride: int(width) * h.itemSize, byColumn: h.fortran}
	if h.shape[1] != width {
		shape.rows = h.shape[1]
		shape.byColumn = !h.fortran
	}
	for i := range int(width) {
		shape.fields = append(shape.fields, npyField{npyType: h.fields[0].npyType, offset: i * h.itemSize})
	}
	return shape, nil
}

// openColumns reads an array once for each column, so that none has to be kept in memory.
func openColumns(header npyHeader, shape tableShape, again reopener) ([]column, error) {
	if again == nil {
		return nil, errors.New("the array is stored column by column, which a pipe or a series cannot give; " +
			"name a file that holds it alone, or send numpy.ascontiguousarray of one row for each event")
	}
	var columns []column
	for i, field := range shape.fields {
		in, err := again()
		if err != nil {
			return nil, err
		}
		if err := skip(in, header.length+shape.rows*int64(field.offset)); err != nil && !isEOF(err) {
			return nil, err
		}
		values := &strip{in: bufio.NewReaderSize(in, bufferSize), stride: field.size, isLast: i == len(shape.fields)-1}
		columns = append(columns, column{npyField: npyField{npyType: field.npyType}, strip: values})
	}
	return columns, nil
}

func skip(in io.Reader, length int64) (err error) {
	if file, ok := in.(*io.SectionReader); ok {
		_, err = file.Seek(min(length, file.Size()), io.SeekStart)
	} else {
		_, err = io.CopyN(io.Discard, in, length)
	}
	return err
}

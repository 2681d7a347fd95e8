package events

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// The Go libraries for this format read no structured arrays, and load an array whole.

const (
	npyMagic = "\x93NUMPY"

	maxNPYHeader = 64 << 10
	maxNPYRow    = 1 << 10 // bytes
	// maxNPYRows keeps every position in an array within 64 bits.
	maxNPYRows = 1 << 50
)

// npyType is the type of one value.
type npyType struct {
	kind      byte // NumPy's letter, such as 'i' or 'f'
	size      int
	bigEndian bool
	unit      string // of a timedelta64 or datetime64
}

// npyField is one value in a row.
type npyField struct {
	npyType
	name   string
	offset int
}

// npyHeader describes an array. One that is not structured has a single field with no name.
type npyHeader struct {
	fields     []npyField
	structured bool
	itemSize   int
	shape      []int64
	fortran    bool
	length     int64 // of the header itself
}

func readNPYHeader(r io.Reader) (npyHeader, error) {
	text, length, err := readNPYText(r)
	if isEOF(err) {
		return npyHeader{}, errCutHeader
	}
	if err != nil {
		return npyHeader{}, err
	}
	var stated struct {
		Descr   any     `json:"descr"`
		Fortran bool    `json:"fortran_order"`
		Shape   []int64 `json:"shape"`
	}
	if json.Unmarshal([]byte(pythonToJSON(text)), &stated) != nil || stated.Descr == nil {
		return npyHeader{}, fmt.Errorf("the NumPy header %s is damaged", quote(text))
	}
	for _, side := range stated.Shape {
		if side < 0 || side > maxNPYRows {
			return npyHeader{}, fmt.Errorf("the NumPy header is damaged: it gives the shape %v", stated.Shape)
		}
	}
	h := npyHeader{shape: stated.Shape, fortran: stated.Fortran, length: length}
	fields, structured := stated.Descr.([]any)
	h.structured = structured
	if !structured {
		fields = []any{[]any{"", stated.Descr}}
	}
	for _, field := range fields {
		if err := h.addField(field); err != nil {
			return npyHeader{}, err
		}
	}
	return h, nil
}

// readNPYText returns the header's dictionary, and the number of bytes up to its end.
func readNPYText(r io.Reader) (string, int64, error) {
	var start [len(npyMagic) + 2]byte
	if _, err := io.ReadFull(r, start[:]); err != nil {
		return "", 0, err
	}
	version := start[len(npyMagic)]
	if string(start[:len(npyMagic)]) != npyMagic || version < 1 || version > 3 {
		return "", 0, errors.New("this is no NumPy array of format 1, 2 or 3; save it again with numpy.save")
	}
	var stored [4]byte
	lengthSize := len(stored)
	if version == 1 {
		lengthSize = 2
	}
	if _, err := io.ReadFull(r, stored[:lengthSize]); err != nil {
		return "", 0, err
	}
	length := binary.LittleEndian.Uint32(stored[:])
	if length > maxNPYHeader {
		return "", 0, fmt.Errorf("the NumPy header is longer than the limit of %d KiB", maxNPYHeader>>10)
	}
	text := make([]byte, length)
	_, err := io.ReadFull(r, text)
	return string(text), int64(len(start) + lengthSize + len(text)), err
}

// pythonToken matches each part of a Python literal that JSON spells otherwise. Python 2 wrote u'x' and 5L.
var pythonToken = regexp.MustCompile(`u?'[^']*'|u?"[^"]*"|,\s*[)\]}]|[()L]|True|False`)

var tuplesToLists = strings.NewReplacer("(", "[", ")", "]", ",", "", "L", "")

func pythonToJSON(literal string) string {
	return pythonToken.ReplaceAllStringFunc(literal, func(token string) string {
		if last := len(token) - 1; token[last] == '\'' || token[last] == '"' {
			text, _ := json.Marshal(strings.TrimPrefix(token[:last], "u")[1:]) // Any string can be written.
			return string(text)
		}
		return strings.ToLower(tuplesToLists.Replace(token))
	})
}

// addField takes a list of a name, a type and perhaps a shape.
func (h *npyHeader) addField(described any) error {
	parts, _ := described.([]any)
	if len(parts) < 2 {
		return errors.New("the NumPy header is damaged: a field has no type")
	}
	if titled, ok := parts[0].([]any); ok && len(titled) == 2 {
		parts[0] = titled[1]
	}
	name, _ := parts[0].(string)
	kind, err := parseNPYType(parts[1])
	if err != nil {
		return err
	}
	size := float64(kind.size)
	if len(parts) > 2 {
		sides, _ := parts[2].([]any)
		for _, side := range sides {
			count, _ := side.(float64)
			size *= math.Abs(count)
		}
		if size != float64(kind.size) {
			kind.kind = 'V' // Several values in one field are only bytes to pass over.
		}
	}
	if fits := float64(h.itemSize)+size <= maxNPYRow; !fits {
		return fmt.Errorf("the array's rows are longer than the limit of %d bytes", maxNPYRow)
	}
	if isPadding := h.structured && name == ""; !isPadding {
		h.fields = append(h.fields, npyField{npyType: kind, name: name, offset: h.itemSize})
	}
	h.itemSize += int(size)
	return nil
}

var errObjects = errors.New("the array holds Python objects or nested records; save it as plain numbers")

var npyTypeName = regexp.MustCompile(`^([<>|=]?)([biufcmMSUV])(\d{1,6})(?:\[(\w+)\])?$`)

func parseNPYType(described any) (npyType, error) {
	name, _ := described.(string)
	match := npyTypeName.FindStringSubmatch(name)
	if match == nil {
		return npyType{}, errObjects
	}
	size, _ := strconv.Atoi(match[3]) // The pattern allows only a few digits.
	t := npyType{kind: match[2][0], size: size, bigEndian: match[1] == ">", unit: match[4]}
	if t.kind == 'U' {
		t.size *= 4
	}
	return t, nil
}

package events

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const (
	maxPreamble   = 128 << 10 // bytes
	maxSampleRows = 20_000
	// liveSampleRows is the most rows of a live stream that are awaited to settle a doubt.
	liveSampleRows = 100
)

// textStart is the beginning of a text file, from which its layout is worked out.
type textStart struct {
	preamble  []preambleLine // the titles, comments and names above the first row
	separator byte
	rows      []sampleRow
	tail      sampleRow // a last row without a line end; it may be cut
}

type preambleLine struct {
	text    string
	line    int64
	comment bool
}

type sampleRow struct {
	fields [][]byte
	line   int64
}

// scanStart reads up to the first row of values, and a sample of rows from there.
// If whole is not set, the lines stop before the file does.
func scanStart(lines *lineScanner, whole bool) (textStart, error) {
	var s textStart
	preambleSize := 0
	for len(s.rows) < maxSampleRows {
		if preambleSize > maxPreamble {
			return s, s.noRows(fmt.Errorf("the first %d KiB hold no events", maxPreamble>>10))
		}
		if !lines.scan() {
			if err := lines.stopped(); len(s.rows) == 0 && !isEOF(err) {
				return s, err
			}
			break
		}
		line := lines.line
		if !lines.ended && (len(s.rows) > 0 || !whole) {
			if !isFiller(line) {
				s.tail = s.rowAt(lines)
			}
			break
		}
		if s.separator == 0 && !isFiller(line) {
			s.separator, _ = rowSeparator(line)
		}
		switch {
		case isFiller(line) && (s.separator != 0 || !isComment(line)):
			// Of the filler, only the comments above the first row can say anything about the layout.
		case s.separator != 0:
			s.rows = append(s.rows, s.rowAt(lines))
		default:
			s.preamble = append(s.preamble, preambleLine{
				text:    string(line),
				line:    lines.number,
				comment: isComment(line),
			})
			preambleSize += len(line)
		}
	}
	if len(s.rows) == 0 {
		return s, s.noRows(errNoEvents)
	}
	return s, nil
}

// rowAt copies the scanner's present line as a row.
func (s textStart) rowAt(lines *lineScanner) sampleRow {
	return sampleRow{fields: splitFields(nil, bytes.Clone(lines.line), s.separator), line: lines.number}
}

// rowsWith returns the rows whose value in a column is known to be complete.
func (s textStart) rowsWith(column int) []sampleRow {
	if column < len(s.tail.fields)-1 {
		return append(slices.Clip(s.rows), s.tail)
	}
	return s.rows
}

// words is the line without the marks that start a comment.
func (l preambleLine) words() string {
	if !l.comment {
		return l.text
	}
	return strings.TrimLeft(l.text, " \t\"#%/")
}

func (l preambleLine) fields(separator byte) [][]byte {
	return withoutPadding(splitFields(nil, []byte(l.words()), separator))
}

func (l preambleLine) String() string { return fmt.Sprintf("line %d: %s", l.line, quote(l.text)) }

var namesLabel = regexp.MustCompile(`^[A-Za-z ]*[:=]`) // such as "Columns:"

// names reads the line as column names, split in the way that makes most sense of them: numpy and
// others write names with one separator and rows with another.
func (l preambleLine) names(rowSeparator byte) columnNames {
	unlabelled := namesLabel.ReplaceAllString(l.words(), "")
	best := splitNames(unlabelled, rowSeparator)
	for _, text := range []string{unlabelled, l.words()} {
		for _, separator := range separators {
			if c := splitNames(text, separator); c.named() > best.named() {
				best = c
			}
		}
	}
	return best
}

func splitNames(text string, separator byte) columnNames {
	var names []string
	for _, field := range withoutPadding(splitFields(nil, []byte(text), separator)) {
		if separator == blanks && len(names) > 0 && bytes.IndexAny(field, "([") == 0 {
			names[len(names)-1] += string(field) // the unit in "t [ms]"
		} else {
			names = append(names, string(field))
		}
	}
	return parseColumnNames(names)
}

// header is the line that names the columns.
type header struct {
	preambleLine
	columnNames columnNames
}

// findHeader returns the last line that names all four columns. Failing that it returns the last
// line before the rows if that looks like other names, so that it is not skipped as a title.
func (s textStart) findHeader(width int) (header, bool) {
	for _, line := range slices.Backward(s.preamble) {
		// Prose can mention t, x, y and p; a comment counts only if it fits the rows.
		names := line.names(s.separator)
		if names.named() == roles && (!line.comment || len(names.all) == width) {
			return header{line, names}, true
		}
	}
	if len(s.preamble) == 0 {
		return header{}, false
	}
	line := s.preamble[len(s.preamble)-1]
	names := line.names(s.separator)
	delimited := !line.comment && s.separator != blanks
	found := len(names.all) == width && countValues(line.fields(s.separator)) == 0 && (delimited || names.named() >= 2)
	return header{line, names}, found
}

var (
	sizeLine = regexp.MustCompile(`^(?:(?:sensor|camera|image)[ _]?)?(?:geometry|resolution|size)` +
		`\W*(\d+)[ \t"]*[x×,;|\t ][ \t"]*(\d+)\b`)
	sideLine = regexp.MustCompile(`(?:^|[,;\d]\s*)(?:(?:sensor|camera|image)[ _]?)?(width|height)` +
		`[ \t":=,;|]*(\d+)\b`)
	// Inputs to the E2VID family of tools start with the width and height alone.
	bareSizeLine = regexp.MustCompile(`^\s*(\d+)[ \t,;]+(\d+)[ \t,;]*$`)
	unitLine     = regexp.MustCompile(`(?:(?:^|[,;(] *)(?:time ?stamps?|times?|t)[ _]?(?:units?)?|^units?)` +
		`(?: are| is)?(?: in |[ \t"]*[:=,;\t(\[])[ \t"]*(` + unitPattern + `)\b`)
)

// statedSize returns the size that the preamble gives, as "WxH", or "".
func (s textStart) statedSize() string {
	sides := map[string]string{}
	for _, line := range s.preamble {
		text := normalize(line.words())
		if match := sizeLine.FindStringSubmatch(text); match != nil {
			return joinSides(match[1], match[2])
		}
		if match := bareSizeLine.FindStringSubmatch(line.text); match != nil {
			return joinSides(match[1], match[2])
		}
		// A match starts at the last digit of the one before, so they overlap.
		for at := sideLine.FindStringSubmatchIndex(text); at != nil; at = sideLine.FindStringSubmatchIndex(text) {
			sides[text[at[2]:at[3]]] = text[at[4]:at[5]]
			text = text[at[5]-1:]
		}
	}
	return joinSides(sides["width"], sides["height"])
}

// statedUnit looks for a row of units under the header, or a remark such as "time unit: ms".
func (s textStart) statedUnit(head header, timeColumn int) (timeUnit, bool) {
	for _, line := range slices.Backward(s.preamble) {
		fields := line.fields(s.separator)
		underHeader := head.line > 0 && line.line > head.line
		if underHeader && timeColumn < len(fields) && len(fields) <= len(head.columnNames.all) {
			if unit, ok := parseUnit(string(fields[timeColumn])); ok {
				return unit, true
			}
		}
		if match := unitLine.FindStringSubmatch(normalize(line.words())); match != nil {
			return parseUnit(match[1])
		}
	}
	return 0, false
}

// firstRowLine returns the line at which rows start. A row with a bad value has not been
// recognised as one, but it must be reported, not skipped as a title.
func (s textStart) firstRowLine(after int64, width int) int64 {
	for _, line := range s.preamble {
		if line.comment || line.line <= after || bareSizeLine.MatchString(line.text) {
			continue
		}
		fields := line.fields(s.separator)
		values := countValues(fields)
		underNames := after > 0 && values > 0
		oneBadValue := values >= roles-1 && len(fields) <= width
		twoBadValues := values == 2 && len(fields) == width && s.separator != blanks
		if underNames || oneBadValue || twoBadValues {
			return line.line
		}
	}
	return s.rows[0].line
}

// noRows explains a file in which no line holds an event.
func (s textStart) noRows(finding error) error {
	const want = "a row needs a time, x, y and polarity, set apart by commas, semicolons, tabs or spaces"
	for _, line := range s.preamble {
		if line.comment {
			continue
		}
		if names := line.names(blanks); names.named() == roles-1 {
			return fmt.Errorf("%w: %v %w; %s", finding, line, names.validate(), want)
		}
		text := strings.TrimLeft(line.text, " \t\"-")
		if text != "" && isDigit(text[0]) && !bareSizeLine.MatchString(text) {
			return fmt.Errorf("%w: %v is not four numbers without units or thousands separators; %s",
				finding, line, want)
		}
	}
	return fmt.Errorf("%w: it is text with no rows of numbers; %s", finding, want)
}

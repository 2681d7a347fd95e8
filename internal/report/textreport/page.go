package textreport

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"jetlag/internal/sys/termtext"
)

const pageWidth = 79

// A page is text for a terminal. All that is put on it passes through [termtext.Printable].
type page struct {
	strings.Builder
	blocks []Block // the same, before it was laid out
}

func (p *page) blank() { p.WriteByte('\n') }

func (p *page) line(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	p.blocks = append(p.blocks, Block{Text: text})
	p.put(text)
}

func (p *page) put(line string) {
	p.WriteString(strings.TrimRight(termtext.Printable(line), " "))
	p.blank()
}

func (p *page) paragraph(format string, args ...any) { p.wrap("", "  ", fmt.Sprintf(format, args...)) }

func (p *page) field(name, format string, args ...any) {
	p.wrap(fmt.Sprintf("%-9s ", name), strings.Repeat(" ", 10), fmt.Sprintf(format, args...))
}

// wrap indents every line but the first, so that a user's text cannot pose as a line of the report.
func (p *page) wrap(line, indent, text string) {
	p.blocks = append(p.blocks, Block{Label: strings.TrimSpace(line), Text: text})
	for i, word := range strings.Fields(text) {
		switch {
		case i == 0:
			line += word
		case utf8.RuneCountInString(line+word) >= pageWidth:
			p.put(line)
			line = indent + word
		default:
			line += " " + word
		}
	}
	p.put(line)
}

// A column shows one figure of each row.
type column[Row any] struct {
	title string
	cell  func(Row) string
}

const notMeasured = "-"

// table aligns the first column to the left, and the others to the right.
func (p *page) table(indent string, rows [][]string) {
	p.blocks = append(p.blocks, Block{Rows: rows})
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], len(cell))
		}
	}
	for _, row := range rows {
		line := fmt.Sprintf("%s%-*s", indent, widths[0], strings.ReplaceAll(row[0], "\n", " "))
		for i, cell := range row[1:] {
			line += fmt.Sprintf("  %*s", widths[i+1], cell)
		}
		p.put(line)
	}
}

func (p *page) writeTo(w io.Writer) error {
	_, err := io.WriteString(w, p.String())
	return err
}

func counted(n int64, noun string) string {
	if n != 1 && strings.HasSuffix(noun, "s") {
		noun += "es"
	} else if n != 1 {
		noun += "s"
	}
	return termtext.Count(n) + " " + noun
}

func either(holds bool, yes, no string) string {
	if holds {
		return yes
	}
	return no
}

func joinKnown(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}

package live

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	eastasian "golang.org/x/text/width"

	"jetlag/internal/sys/termtext"
)

// A row is one line of a picture, for a given width and character set.
type row struct {
	rank   int
	colour colour
	text   func(width int, unicode bool) string
}

type colour string

const (
	plain colour = ""
	bold  colour = "\x1b[1m"
	red   colour = "\x1b[31m"
)

const labelWidth = 13

func labelled(label, text string) string { return fmt.Sprintf("%-*s%s", labelWidth, label, text) }

func fixed(text string) func(int, bool) string { return func(int, bool) string { return text } }

func field(rank int, c colour, label, text string) row {
	return row{rank, c, fixed(labelled(label, text))}
}

// cells leaves out the columns that do not fit.
func cells(label string, values ...string) func(int, bool) string {
	return func(width int, _ bool) string {
		line := fmt.Sprintf("%-*s", labelWidth-1, label)
		const narrowest, widest = 9, 12
		cell := min(max((width-len(line))/len(values), narrowest), widest)
		for _, value := range values[:min(len(values), max(width-len(line), 0)/cell)] {
			line += fmt.Sprintf(" %*s", cell-1, value)
		}
		return line
	}
}

// Style is what a terminal can show.
type Style struct{ Colour, Unicode bool }

// Lines returns at most height lines, none of them wider than width.
func (p Picture) Lines(width, height int, style Style) (lines []string) {
	rows := slices.Clone(p)
	for len(rows) > height {
		last := 0
		for i, r := range rows {
			if r.rank >= rows[last].rank {
				last = i
			}
		}
		rows = slices.Delete(rows, last, last+1)
	}
	for _, r := range rows {
		line := Fit(r.text(width, style.Unicode), width, style.Unicode)
		if style.Colour && r.colour != plain {
			line = string(r.colour) + line + "\x1b[m"
		}
		lines = append(lines, line)
	}
	return lines
}

// Fit makes a text harmless to a terminal, and no wider than width. It never cuts a number short.
func Fit(text string, width int, unicode bool) string {
	text = termtext.Line(strings.TrimRight(text, " "))
	if !unicode {
		text = spelledInASCII(text)
	}
	const more = "..."
	cut := 0
	used := 0
	for i, r := range text {
		if used+len(more) <= width {
			cut = i
		}
		used += cellsOf(r)
		if used > width {
			return strings.TrimRight(text[:cut], "0123456789,. ") + more[:min(len(more), width)]
		}
	}
	return text
}

func spelledInASCII(text string) string {
	var out strings.Builder
	for _, r := range text {
		if r < utf8.RuneSelf {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return out.String()
}

// Cells returns how many of a terminal's columns a text takes.
func Cells(text string) (cells int) {
	for _, r := range text {
		cells += cellsOf(r)
	}
	return cells
}

func cellsOf(r rune) int {
	kind := eastasian.LookupRune(r).Kind()
	if kind == eastasian.EastAsianWide || kind == eastasian.EastAsianFullwidth {
		return 2
	}
	return 1
}

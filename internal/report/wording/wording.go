// Package wording says in sentences what the analysis found, as typed blocks. Every view takes its sentences from
// here, so all say the same. It computes no figure, and knows nothing of columns or markup.
//
// A function whose sentences have units or signs takes the notation of the view that will show them.
package wording

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"jetlag/internal/report/block"
	"jetlag/internal/sys/termtext"
)

// A list collects blocks in order.
type list []block.Block

func (l *list) add(blocks ...block.Block) { *l = append(*l, blocks...) }

// addApart puts a gap before the blocks, if there are any.
func (l *list) addApart(blocks ...block.Block) {
	if len(blocks) > 0 {
		l.add(block.Gap{})
		l.add(blocks...)
	}
}

func (l *list) headline(format string, args ...any) {
	l.add(block.Headline(fmt.Sprintf(format, args...)))
}

func (l *list) warning(format string, args ...any) {
	l.add(block.Warning(fmt.Sprintf(format, args...)))
}

func (l *list) paragraph(format string, args ...any) {
	l.add(block.Paragraph(fmt.Sprintf(format, args...)))
}

func (l *list) line(format string, args ...any) { l.add(block.Line(fmt.Sprintf(format, args...))) }

func (l *list) field(label, format string, args ...any) {
	l.add(block.Field{Label: label, Text: fmt.Sprintf(format, args...)})
}

// A column shows one figure of each row.
type column[Row any] struct {
	title string
	cell  func(Row) string
}

// cellOf returns a figure with so many decimals, or a dash if it was not measured.
func cellOf(value float64, measured bool, decimals int) string {
	if !measured {
		return notMeasured
	}
	return fmt.Sprintf("%.*f", decimals, value)
}

// timeCell is like [cellOf], for a time.
func timeCell(unit termtext.Unit, us float64, measured bool) string {
	if !measured {
		return notMeasured
	}
	return unit.Number(us)
}

const notMeasured = "-"

// counted gives a count with its noun, in the plural unless there is one.
func counted(n int64, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "s"):
		noun += "es"
	default:
		noun += "s"
	}
	return termtext.Count(n) + " " + noun
}

// plain gives a number with no needless digit.
func plain(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }

// significant keeps four digits.
func significant(x float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', 4, 64), 64) // It parses whatever was formatted.
	return rounded
}

func percent(part, whole int64) float64 { return 100 * float64(part) / float64(whole) }

// markIf returns the mark for a cell, or nothing.
func markIf(holds bool, mark string) string {
	if holds {
		return mark
	}
	return ""
}

// joinKnown leaves out the empty parts.
func joinKnown(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}

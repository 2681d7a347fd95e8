package htmlreport

import (
	"fmt"
	"math"

	"jetlag/internal/report/block"
	"jetlag/internal/sys/termtext"
)

// A part of a section is one of these.
type part struct {
	Text       string
	Fields     []block.Field
	Table      *table
	Manifest   string // as JSON, shown on request
	Folded     *fold
	Waterfalls *waterfalls
}

// A fold has parts that are shown on request.
type fold struct {
	Title  string
	IsOpen bool
	Parts  []part
}

type table struct {
	Head []string
	Rows []row
	// Bars follow the first cell, under a title or the names of their classes.
	BarHead string
	Keys    []string
	Class   string // in the style sheet, if it has a look of its own
}

func (t *table) hasBars() bool { return t.BarHead != "" || len(t.Keys) > 0 }

type row struct {
	Cells []string
	Tag   string // a word after the first cell
	Depth int
	Tone  tone
	Bars  []bar
	Frame *framePlace // to which the first cell zooms
	Note  string      // words too long for a cell
}

type framePlace struct {
	Series string  // or chain
	Due    float64 // in seconds
}

func placeOf(name string, due float64) *framePlace {
	return &framePlace{Series: termtext.Line(name), Due: due}
}

// A bar's place is in percent of its cell. Its class gives its colour.
type bar struct {
	Class    string
	X, Width float64
}

func newBar(class string, from, to, whole float64) bar {
	return bar{Class: class, X: percentOf(from, whole), Width: percentOf(to-from, whole)}
}

func percentOf(x, whole float64) float64 {
	return math.Round(1e4*min(max(x/max(whole, 1e-9), 0), 1)) / 100
}

// partsOf renders the blocks of a section. It joins consecutive fields into one list.
func partsOf(blocks []block.Block) []part {
	var parts []part
	for _, b := range blocks {
		switch b := b.(type) {
		case block.Gap: // The style sheet sets the spacing.
		case block.Paragraph:
			parts = append(parts, part{Text: string(b)})
		case block.Line:
			parts = append(parts, part{Text: string(b)})
		case block.Details:
			parts = append(parts, partsOf(b)...)
		case block.Field:
			if last := len(parts) - 1; last >= 0 && parts[last].Fields != nil {
				parts[last].Fields = append(parts[last].Fields, b)
			} else {
				parts = append(parts, part{Fields: []block.Field{b}})
			}
		case block.Table:
			parts = append(parts, part{Table: tableOf(b)})
		case block.StageTable:
			t := tableOf(block.Table(b))
			t.BarHead = "p50 and p99"
			parts = append(parts, part{Table: t})
		default:
			panic(fmt.Sprintf("htmlreport cannot show a %T in a section", b))
		}
	}
	return parts
}

// tableOf draws each row's spread as a median within its p99, all on one scale.
func tableOf(b block.Table) *table {
	t := &table{Head: b.Head}
	if b.SpreadOf != "" {
		t.BarHead = b.SpreadOf + ": p50 and p99"
	}
	var longest float64
	for _, r := range b.Rows {
		if r.Spread != nil {
			longest = max(longest, r.Spread.P99)
		}
	}
	for _, r := range b.Rows {
		shown := row{Cells: r.Cells, Depth: r.Depth}
		if r.Chosen {
			shown.Tone = good
		}
		if s := r.Spread; s != nil {
			shown.Bars = []bar{newBar("p99", 0, s.P99, longest), newBar("p50", 0, s.P50, longest)}
		}
		t.Rows = append(t.Rows, shown)
	}
	return t
}

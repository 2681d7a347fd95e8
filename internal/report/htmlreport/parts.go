package htmlreport

import (
	"fmt"
	"math"
	"strings"

	"jetlag/internal/report/textreport"
)

// A part of a section is one of these.
type part struct {
	Text     string
	Fields   []textreport.Block
	Table    *table
	Manifest string // as JSON, shown on request
}

type table struct {
	Head []string
	Rows []row
	// Bars follow the first cell, under a title or the names of their classes.
	BarHead string
	Keys    []string
}

func (t *table) hasBars() bool { return t.BarHead != "" || len(t.Keys) > 0 }

type row struct {
	Cells []string
	Depth int
	Tone  tone
	Bars  []bar
	Frame *framePlace // to which the first cell zooms
	Note  string      // words too long for a cell
}

type framePlace struct {
	Pipeline string
	Due      float64 // in seconds
}

// A bar's place is in percent of its cell. Its class gives its colour.
type bar struct {
	Class    string
	X, Width float64
}

func newBar(class string, from, to, whole float64) bar {
	percent := func(x float64) float64 { return math.Round(1e4*min(max(x/max(whole, 1e-9), 0), 1)) / 100 }
	return bar{class, percent(from), percent(to - from)}
}

// spreadBars show a median within its p99.
func spreadBars(p50, p99, whole float64) []bar {
	return []bar{newBar("p99", 0, p99, whole), newBar("p50", 0, p50, whole)}
}

// partsOf joins consecutive fields into one list.
func partsOf(blocks []textreport.Block) (parts []part) {
	for _, b := range blocks {
		switch last := len(parts) - 1; {
		case b.Rows != nil:
			t := &table{Head: b.Rows[0]}
			for _, cells := range b.Rows[1:] {
				t.Rows = append(t.Rows, row{Cells: cells})
			}
			parts = append(parts, part{Table: t})
		case last >= 0 && parts[last].Fields != nil:
			parts[last].Fields = append(parts[last].Fields, b)
		case b.Label != "":
			parts = append(parts, part{Fields: []textreport.Block{b}})
		default:
			parts = append(parts, part{Text: b.Text})
		}
	}
	return parts
}

func tenths(us float64) string { return fmt.Sprintf("%.1f", us) }

// roughly gives microseconds with about three digits, in the unit that suits them.
func roughly(us float64) string {
	switch {
	case us >= 1e9:
		return fmt.Sprintf("%.0f s", us/1e6)
	case us >= 1e6:
		return fmt.Sprintf("%.4g s", us/1e6)
	case us >= 1e3:
		return fmt.Sprintf("%.4g ms", us/1e3)
	}
	return fmt.Sprintf("%.4g µs", us)
}

func joined(blocks []textreport.Block) string {
	texts := make([]string, len(blocks))
	for i, b := range blocks {
		texts[i] = b.Text
	}
	return strings.Join(texts, " ")
}

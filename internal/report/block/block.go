// Package block has the pieces that a report is made of. A block's type is its role, so that a view can tell
// a warning from a headline without reading either. Package wording makes blocks; textreport and htmlreport show them.
//
// A block's text may hold anything that a file or a user supplied. The view that shows it makes it safe.
package block

// Block is one of this package's types.
type Block interface{ isBlock() }

// Headline is the sentence that answers the report's question.
type Headline string

// Warning qualifies the answer, and must not be overlooked.
type Warning string

// Paragraph is running text.
type Paragraph string

// Bullet is one point of a list.
type Bullet string

// Line is text that is never wrapped, and keeps its spaces.
type Line string

// Gap separates one subject from the next.
type Gap struct{}

// Field is a fact under a short label. One without a label continues the field before it.
type Field struct{ Label, Text string }

// Details belong to the block before them.
type Details []Block

// Numbered is one of several numbered parts.
type Numbered struct {
	Number int
	Title  string
	Body   []Block
}

// Table has a name in each row's first cell, and figures in the others.
type Table struct {
	Head []string
	Rows []Row
	// SpreadOf names the figure of the rows' spreads, if they have any.
	SpreadOf string
}

// Row is one row of a table.
type Row struct {
	Cells  []string
	Depth  int     // how many rows above it this one is a part of
	Chosen bool    // it is the one that the report recommends
	Spread *Spread // for a view that can draw it
}

// Spread is a time's median and 99th percentile, in µs.
type Spread struct{ P50, P99 float64 }

// Add appends a row that has nothing but cells.
func (t *Table) Add(cells ...string) { t.Rows = append(t.Rows, Row{Cells: cells}) }

// StageTable has a row for each stage of a frame: its name, p50, p99, p99.9, max, count and meaning.
type StageTable Table

// WorstTable has a row for each slow frame: its number, due time, events, end_to_end, wake, work and flags.
type WorstTable Table

// ShiftTable has a row for each stage of two runs: its name, old and new time, change, interval and verdict.
type ShiftTable Table

// Histogram counts frames by the named figure.
type Histogram struct {
	Figure string
	Bins   []Bin
}

// Bin counts the frames between two times.
type Bin struct {
	From, To string
	Frames   int64
}

func (Headline) isBlock()   {}
func (Warning) isBlock()    {}
func (Paragraph) isBlock()  {}
func (Bullet) isBlock()     {}
func (Line) isBlock()       {}
func (Gap) isBlock()        {}
func (Field) isBlock()      {}
func (Details) isBlock()    {}
func (Numbered) isBlock()   {}
func (Table) isBlock()      {}
func (StageTable) isBlock() {}
func (WorstTable) isBlock() {}
func (ShiftTable) isBlock() {}
func (Histogram) isBlock()  {}

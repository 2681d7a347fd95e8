package record

import "time"

//msgp:ignore FigureColumns figureTable

// figureRows is how many frames a [FigureColumns] holds. So many stay in the processor's nearest cache.
const figureRows = 256

// FigureColumns gathers the figures of some frames, since each figure is counted far faster by itself.
type FigureColumns struct {
	cells [FigureCount * figureRows]time.Duration
	next  [FigureCount]int
}

// NewFigureColumns returns empty columns.
func NewFigureColumns() *FigureColumns {
	c := new(FigureColumns)
	for figure := range c.next {
		c.next[figure] = figure * figureRows
	}
	return c
}

// Add takes a frame's figures. The columns must not be full.
func (c *FigureColumns) Add(f *Frame) { f.putFigures(figureTable{cells: c.cells[:], next: &c.next}) }

// Room returns how many more frames fit.
func (c *FigureColumns) Room() int { return int(EndToEnd+1)*figureRows - c.next[EndToEnd] }

// Take empties a figure's column. The values are valid until the next Add, and a negative one was not measured.
func (c *FigureColumns) Take(figure Figure) []time.Duration {
	first := int(figure) * figureRows
	values := c.cells[first:c.next[figure]]
	c.next[figure] = first
	return values
}

// A figureTable says in which cell the next value of each figure goes.
type figureTable struct {
	cells []time.Duration
	next  *[FigureCount]int
}

func (t figureTable) put(figure Figure, value time.Duration) {
	at := t.next[figure]
	t.next[figure] = at + 1
	t.cells[at] = value
}

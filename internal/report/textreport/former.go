package textreport

import (
	"io"

	"jetlag/internal/report/block"
	"jetlag/internal/report/wording"
)

// These are for the callers that do not yet use the packages block and wording.
type (
	// Block is a paragraph, a field with its label, or a table whose first row is its head.
	Block struct {
		Label, Text string
		Rows        [][]string
	}
	// Change is [wording.Change].
	Change = wording.Change
	// Write is [wording.Write].
	Write = wording.Write
)

// These are package wording's.
var (
	Caveats       = wording.Caveats
	Progress      = wording.Progress
	ProbeProgress = wording.ProbeProgress
)

// Layout is like [Render].
func Layout(w io.Writer, blocks ...Block) error {
	var typed []block.Block
	for _, b := range blocks {
		switch {
		case b.Rows != nil:
			t := block.Table{Head: b.Rows[0]}
			for _, cells := range b.Rows[1:] {
				t.Add(cells...)
			}
			typed = append(typed, t)
		case b.Label != "":
			typed = append(typed, block.Field{Label: b.Label, Text: b.Text})
		default:
			typed = append(typed, block.Paragraph(b.Text))
		}
	}
	return Render(w, typed...)
}

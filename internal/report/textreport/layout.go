package textreport

import "io"

// Layout writes blocks as the reports lay theirs out.
func Layout(w io.Writer, blocks ...Block) error {
	var p page
	for _, b := range blocks {
		switch {
		case b.Rows != nil:
			p.table("", b.Rows)
		case b.Label != "":
			p.field(b.Label, "%s", b.Text)
		default:
			p.paragraph("%s", b.Text)
		}
	}
	return p.writeTo(w)
}

package htmlreport

import (
	"bytes"
	"io"

	"jetlag/internal/report/block"
)

// This file is for pages that a server shows, and from which a reader needs a way back.

// A Link leads away from a page.
type Link struct{ Text, Address string }

// WithLinks returns a page of this package with links above its heading.
func WithLinks(page []byte, links ...Link) []byte {
	const body = "<body>\n" // No name comes before it, but for the title, which is escaped.
	var nav markup
	nav.put(body + "<nav>")
	for _, link := range links {
		nav.put(`<a href="%v">← %v</a>`, link.Address, link.Text)
	}
	nav.put("</nav>\n")
	return bytes.Replace(page, []byte(body), []byte(nav.String()), 1)
}

// Refusal writes the page that takes the place of a report which cannot be made.
func Refusal(w io.Writer, why string) error {
	d := &document{
		Kind:   "hub",
		Name:   "no report",
		Badge:  "error",
		Tone:   unclear,
		Answer: []block.Block{block.Headline("This cannot be shown."), block.Paragraph(why)},
	}
	return d.writeTo(w)
}

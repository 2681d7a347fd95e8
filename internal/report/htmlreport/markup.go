package htmlreport

import (
	"fmt"
	"html"
	"strings"

	"jetlag/internal/report/block"
	"jetlag/internal/sys/termtext"
)

// markup writes a page's body. html/template would do, but it adds 3.4 MB to the binary and 3 MB to
// the memory of every command, since it keeps the linker from dropping unused methods.
type markup struct{ strings.Builder }

// put escapes every value. The format is a constant, and has values only as text,
// or in quoted attributes that hold no address whose start a file could choose.
func (m *markup) put(format string, values ...any) {
	texts := make([]any, len(values))
	for i, value := range values {
		texts[i] = html.EscapeString(termtext.Line(fmt.Sprint(value)))
	}
	fmt.Fprintf(m, format, texts...)
}

// putIf writes nothing for an empty text.
func (m *markup) putIf(format, text string) {
	if text != "" {
		m.put(format, text)
	}
}

// putLines is like putIf, for a text that is shown as the content of a file.
func (m *markup) putLines(format, text string) {
	if text != "" {
		fmt.Fprintf(m, format, html.EscapeString(text))
	}
}

func (m *markup) document(d *document) {
	m.put(`<header><p><b>jetlag</b> %v <span class="name">%v</span></p>`, d.Kind, d.Name)
	if run := d.Manifest; run != nil {
		m.put("<p>")
		if run.Host.Name != "" {
			m.put("%v · ", run.Host.Name)
		}
		if run.Board != nil && run.Board.Model != "" {
			m.put("%v · ", run.Board.Model)
		} else if run.GPU != nil {
			m.put("%v · ", run.GPU.Name)
		}
		m.put("%v</p>", d.began())
	}
	m.put("</header>\n<main>\n")
	m.verdict(d)
	if len(d.Tiles) > 0 {
		m.put(`<dl class="tiles">`)
		for _, t := range d.Tiles {
			m.put(`<div class="%v"><dt>%v</dt><dd>%v</dd></div>`, t.Tone, t.Name, t.Value)
		}
		m.put("</dl>\n")
	}
	for _, s := range d.Sections {
		m.section(s)
	}
	m.put("</main>")
}

func (m *markup) verdict(d *document) {
	m.put(`<section class="verdict %v"><p class="badge">%v</p>`, d.Tone, d.Badge)
	m.answer(d.Answer)
	if len(d.Steps) > 0 {
		m.put("\n" + `<div class="next"><h2>Next step</h2>`)
		for i, s := range d.Steps {
			if i == 0 || s.Text != d.Steps[i-1].Text { // A chain and one of its hops may need the same.
				m.put("<p>%v</p>", s.Text)
			}
			m.putIf(`<p class="note">%v</p>`, s.Because)
			m.putLines("<pre>%v</pre>", s.File)
			m.putIf(`<pre class="command">%v</pre>`, s.Command)
		}
		m.put("</div>")
	}
	m.put("</section>\n")
}

func (m *markup) answer(blocks []block.Block) {
	for _, b := range blocks {
		switch b := b.(type) {
		case block.Warning:
			m.put(`<p class="warning">%v</p>`, b)
		case block.Headline:
			m.put("\n<h1>%v</h1>\n", b)
		case block.Paragraph:
			m.put("<p>%v</p>", b)
		case block.Bullet:
			m.put(`<p class="point">%v</p>`, b)
		case block.Details:
			m.answer(b)
		default:
			panic(fmt.Sprintf("htmlreport cannot show a %T in an answer", b))
		}
	}
}

func (m *markup) section(s section) {
	m.put("<section><h2>%v</h2>", s.Title)
	m.putIf(`<p class="note">%v</p>`, s.Note)
	m.putIf(`<figure id="%v"><noscript>This chart needs JavaScript. The tables do not.</noscript></figure>`, s.Chart)
	m.parts(s.Parts)
	m.put("</section>\n")
}

func (m *markup) parts(parts []part) {
	for _, p := range parts {
		m.put("\n")
		m.putIf("<p>%v</p>", p.Text)
		m.putLines("<details><summary>The whole manifest</summary><pre>%v</pre></details>", p.Manifest)
		if len(p.Fields) > 0 {
			m.put(`<dl class="fields">`)
			for _, f := range p.Fields {
				m.put("<dt>%v</dt><dd>%v</dd>", f.Label, f.Text)
			}
			m.put("</dl>")
		}
		if p.Table != nil {
			m.table(p.Table)
		}
		if p.Waterfalls != nil {
			m.waterfalls(p.Waterfalls)
		}
		if p.Folded != nil {
			m.fold(p.Folded)
		}
	}
}

func (m *markup) fold(f *fold) {
	m.put(`<details class="fold"`)
	if f.IsOpen {
		m.put(" open")
	}
	m.put("><summary>%v</summary>", f.Title)
	m.parts(f.Parts)
	m.put("</details>")
}

func (m *markup) frameLink(f *framePlace, text string) {
	m.put(`<a href="#timeline" title="Zoom to this" data-due="%v" data-pipeline="%v">%v</a>`, f.Due, f.Series, text)
}

func (m *markup) table(t *table) {
	m.put(`<div class="scroll"><table class="%v"><thead><tr><th scope="col">%v</th>`, t.Class, t.Head[0])
	if t.hasBars() {
		m.put(`<th scope="col" class="bars">%v`, t.BarHead)
		for _, key := range t.Keys {
			m.put(`<span class="key %v">%v</span> `, key, key)
		}
		m.put("</th>")
	}
	for _, title := range t.Head[1:] {
		m.put(`<th scope="col">%v</th>`, title)
	}
	m.put("</tr></thead>\n")
	for _, r := range t.Rows {
		m.row(t, r)
	}
	m.put("</table></div>")
}

func (m *markup) row(t *table, r row) {
	m.put(`<tbody class="%v"><tr><th scope="row" class="depth%v">`, r.Tone, r.Depth)
	if r.Frame != nil {
		m.frameLink(r.Frame, r.Cells[0])
	} else {
		m.put("%v", r.Cells[0])
	}
	m.putIf(` <span class="tag">%v</span>`, r.Tag)
	m.put("</th>")
	if t.hasBars() {
		m.put(`<td class="bars"><svg aria-hidden="true">`)
		for _, b := range r.Bars {
			m.put(`<rect class="%v" x="%v%%" width="%v%%" height="100%%"/>`, b.Class, b.X, b.Width)
		}
		m.put("</svg></td>")
	}
	for _, cell := range r.Cells[1:] {
		m.put("<td>%v</td>", cell)
	}
	m.putIf(`</tr><tr><td class="words" colspan="9">%v</td>`, r.Note)
	m.put("</tr></tbody>\n")
}

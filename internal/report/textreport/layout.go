package textreport

import (
	"fmt"
	"io"
	"math"
	"regexp"
	"strings"
	"unicode/utf8"

	"jetlag/internal/report/block"
	"jetlag/internal/sys/termtext"
)

const (
	pageWidth  = 79
	labelWidth = 9
	barWidth   = 44
)

// These tables have columns of fixed widths, so that those of several series or runs line up.
const (
	stageRow = "%-15s %8s %8s %8s %8s %9s  %s"
	worstRow = "%11s %9s %7s %16s %8s %8s  %s"
	shiftRow = "%-13s %10s %10s %8s %20s  %s"
)

// Render writes blocks for a terminal of 80 columns.
func Render(w io.Writer, blocks ...block.Block) error {
	_, err := io.WriteString(w, String(blocks...))
	return err
}

// String returns what [Render] writes.
func String(blocks ...block.Block) string {
	var p page
	p.blocks("", blocks)
	return p.String()
}

// A page is text for a terminal. All that is put on it passes through [termtext.Line].
type page struct{ strings.Builder }

func (p *page) blocks(indent string, blocks []block.Block) {
	for _, b := range blocks {
		switch b := b.(type) {
		case block.Headline:
			p.paragraph(indent, string(b))
		case block.Paragraph:
			p.paragraph(indent, string(b))
		case block.Warning:
			p.wrap(indent, indent+"  ", string(b))
		case block.Bullet:
			p.wrap(indent+"- ", indent+"  ", string(b))
		case block.Line:
			p.put(indent + string(b))
		case block.Gap:
			p.put("")
		case block.Field:
			label := fmt.Sprintf("%-*s ", labelWidth, b.Label)
			p.wrap(indent+label, indent+strings.Repeat(" ", labelWidth+1), b.Text)
		case block.Details:
			p.blocks(indent+"  ", b)
		case block.Numbered:
			p.paragraph(indent, fmt.Sprintf("%d. %s", b.Number, b.Title))
			p.blocks(indent+"   ", b.Body)
		case block.Table:
			p.table(indent, b)
		case block.StageTable:
			p.fixedTable(indent+stageRow, block.Table(b))
		case block.WorstTable:
			p.fixedTable(indent+worstRow, block.Table(b))
		case block.ShiftTable:
			p.fixedTable(indent+shiftRow, block.Table(b))
		case block.Histogram:
			p.histogram(indent, b)
		default:
			panic(fmt.Sprintf("textreport cannot lay out a %T", b))
		}
	}
}

func (p *page) put(line string) {
	p.WriteString(strings.TrimRight(termtext.Line(line), " "))
	p.WriteByte('\n')
}

// paragraph lets only its first line start at the margin, so that a user's text cannot pose as a line of the report.
func (p *page) paragraph(indent, text string) {
	if indent == "" {
		p.wrap("", "  ", text)
	} else {
		p.wrap(indent, indent, text)
	}
}

// wrap starts the first line with first, and the others with rest.
func (p *page) wrap(first, rest, text string) {
	line := first
	for i, word := range strings.Fields(text) {
		switch {
		case i == 0:
			line += word
		case utf8.RuneCountInString(line+word) >= pageWidth:
			p.put(line)
			line = rest + word
		default:
			line += " " + word
		}
	}
	p.put(line)
}

// readsAsSentence matches a name that could pose as a verdict, since a row begins with it.
var readsAsSentence = regexp.MustCompile(`[.:](\s|$)`)

// cellsOf returns the head and the rows, each row's name indented by its depth.
func cellsOf(t block.Table) [][]string {
	rows := [][]string{t.Head}
	for _, r := range t.Rows {
		var cells []string
		for _, cell := range r.Cells {
			cells = append(cells, termtext.Line(cell)) // That changes its width.
		}
		if readsAsSentence.MatchString(cells[0]) {
			cells[0] = `"` + cells[0] + `"`
		}
		cells[0] = strings.Repeat("  ", r.Depth) + cells[0]
		rows = append(rows, cells)
	}
	for column := 1; column < len(t.Head); column++ {
		alignPoints(rows[1:], column)
	}
	return rows
}

// decimal matches a plain number, and its fraction with the point.
var decimal = regexp.MustCompile(`^-?\d+(\.\d+)?$`)

// alignPoints pads a column's numbers, so that digits of one weight stand above each other.
func alignPoints(rows [][]string, column int) {
	fractions := map[int]int{}
	longest := 0
	for i, row := range rows {
		if column >= len(row) {
			continue
		}
		if match := decimal.FindStringSubmatch(row[column]); match != nil {
			fractions[i] = len(match[1])
			longest = max(longest, fractions[i])
		}
	}
	for i, fraction := range fractions {
		rows[i][column] += strings.Repeat(" ", longest-fraction)
	}
}

// table aligns the first column to the left, and the others to the right.
func (p *page) table(indent string, t block.Table) {
	rows := cellsOf(t)
	widths := make([]int, len(t.Head))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], len(cell))
		}
	}
	for _, row := range rows {
		line := fmt.Sprintf("%s%-*s", indent, widths[0], row[0])
		for i, cell := range row[1:] {
			line += fmt.Sprintf("  %*s", widths[i+1], cell)
		}
		p.put(line)
	}
}

func (p *page) fixedTable(format string, t block.Table) {
	for _, row := range cellsOf(t) {
		cells := make([]any, len(row))
		for i, cell := range row {
			cells[i] = cell
		}
		p.put(fmt.Sprintf(format, cells...))
	}
}

func (p *page) histogram(indent string, h block.Histogram) {
	var most int64
	for _, bin := range h.Bins {
		most = max(most, bin.Frames)
	}
	p.put(fmt.Sprintf("%s%-18s %12s  (log scale)", indent, h.Figure, "frames"))
	for _, bin := range h.Bins {
		// On a linear scale the tail, which is what matters, would not show.
		length := int(math.Ceil(barWidth * math.Log1p(float64(bin.Frames)) / math.Log1p(float64(most))))
		bar := strings.Repeat("#", min(length, barWidth))
		p.put(fmt.Sprintf("%s%7s to %7s %12s  %s", indent, bin.From, bin.To, termtext.Count(bin.Frames), bar))
	}
}

package remote

import (
	"bytes"
	"fmt"
	"io"
	"strconv"

	"jetlag/internal/report/block"
	"jetlag/internal/report/textreport"
	"jetlag/internal/report/wording"
	"jetlag/internal/sys/termtext"
)

// WriteText lays the runs out as a table.
func (all *Runs) WriteText(w io.Writer) error {
	if len(all.Runs) == 0 {
		return textreport.Render(w, block.Paragraph("The board's spool has no runs yet."))
	}
	table := block.Table{Head: []string{"run", "boot", "command", "length", "frames", "misses", "p99", "kB", "ended"}}
	for _, r := range all.Runs {
		table.Add(r.row()...)
	}
	blocks := []block.Block{table}
	for _, r := range all.Runs {
		if s := r.Standing; s != nil && len(s.Chains) > 0 {
			worst := wording.ChainStanding(termtext.ASCIISigns, s.Chains[0])
			blocks = append(blocks, block.Field{Label: fmt.Sprintf("%.8s", r.ID), Text: worst})
		}
	}
	if all.Earlier > 0 {
		text := termtext.Count(int64(all.Earlier)) + " earlier runs are left out."
		blocks = append(blocks, block.Paragraph(text))
	}
	return textreport.Render(w, blocks...)
}

func (r *Run) row() []string {
	length := "-"
	frames := "-"
	misses := "-"
	p99 := "-"
	if s := r.Standing; s != nil {
		length = fmt.Sprintf("%d:%02d:%02d", s.AtUS/3600e6, s.AtUS/60e6%60, s.AtUS/1e6%60)
		if s.P99US != nil {
			frames = termtext.Count(s.Frames)
			misses = termtext.Count(s.Misses)
			if s.Missing > 0 {
				misses += "+" + termtext.Count(s.Missing)
			}
			p99 = termtext.Span(*s.P99US)
		}
	}
	ended := "no"
	if r.Ended {
		ended = "yes"
	}
	id := fmt.Sprintf("%.8s", r.ID)
	command := fmt.Sprintf("%.8s", r.Command)
	kilobytes := termtext.Count((r.Bytes + 999) / 1000)
	return []string{id, strconv.Itoa(r.Boot), command, length, frames, misses, p99, kilobytes, ended}
}

// passOn writes a board's output so that it cannot act on a terminal. It returns what it holds
// back until more comes: the start of a line, which may end within a character.
func passOn(w io.Writer, text []byte, last bool) (rest []byte, _ error) {
	end := bytes.LastIndexByte(text, '\n') + 1
	if last || len(text)-end > outputPage {
		end = len(text)
	}
	_, err := io.WriteString(w, termtext.Printable(string(text[:end])))
	return text[end:], err
}

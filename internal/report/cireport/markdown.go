package cireport

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"strings"

	"jetlag/internal/analysis"
	"jetlag/internal/report/block"
	"jetlag/internal/report/textreport"
	"jetlag/internal/report/wording"
	"jetlag/internal/sys/termtext"
)

// Markdown writes the verdict, the answer, a table of the cases, and the grounds of those that did not pass.
func Markdown(w io.Writer, checks wording.Checks) error {
	var page strings.Builder
	put := func(format string, args ...any) { fmt.Fprintf(&page, format, args...) }
	put("## jetlag: %s\n\n", verdictWord(checks.Verdict))
	for _, b := range checks.Answer {
		switch b := b.(type) {
		case block.Headline:
			put("%s\n\n", plain(string(b)))
		case block.Paragraph:
			put("%s\n\n", plain(string(b)))
		case block.Bullet:
			put("- %s\n\n", plain(string(b)))
		case block.Warning:
			put("> %s\n\n", plain(string(b)))
		default:
			put("%s\n\n", asCode(b))
		}
	}
	put("| verdict | of | budget | frames | misses | missing | p99 |\n|---|---|--:|--:|--:|--:|--:|\n")
	for _, c := range checks.Cases {
		f := cmp.Or(c.Figures, new(wording.CaseFigures))
		put("| %s | %s | %s | %s | %s | %s | %s |\n",
			verdictCell(c.Verdict), plain(c.Name), f.Budget, f.Frames, f.Misses, f.Missing, f.P99)
	}
	for _, c := range checks.Cases {
		if c.Verdict != analysis.Pass && c.Verdict != "" {
			put("\n%s %s: %s.\n", verdictCell(c.Verdict), plain(c.Name), plain(c.Reason))
			for _, detail := range c.Details {
				put("- %s\n", plain(detail))
			}
		}
	}
	_, err := io.WriteString(w, page.String())
	return err
}

// asCode lays a block out as for a terminal. Unlike a fence, an indent is nothing that its text could end.
func asCode(b block.Block) string {
	const indent = "    "
	return indent + strings.ReplaceAll(strings.TrimRight(textreport.String(b), "\n"), "\n", "\n"+indent)
}

func verdictCell(v analysis.Verdict) string {
	switch v {
	case analysis.Pass:
		return string(v)
	case "":
		return "absent"
	}
	return "**" + verdictWord(v) + "**"
}

var (
	beginsMarkup = regexp.MustCompile("[\\\\`*_\\[\\]<&|~${}]|://")
	beginsLink   = regexp.MustCompile(`(?i)(www)\.`)
	beginsBlock  = regexp.MustCompile(`^[#>+=:-]`)
	beginsList   = regexp.MustCompile(`^(\d+)([.)])`)
	// A forge finds mentions and issues in the rendered text, where no backslash is left. A comment stays between.
	beginsReference = regexp.MustCompile(`(@|[#!]\b)`)
)

// plain returns text that shows as it is, anywhere in a line.
func plain(text string) string {
	text = beginsMarkup.ReplaceAllString(strings.TrimSpace(termtext.Line(text)), `\$0`)
	text = beginsLink.ReplaceAllString(text, `$1\.`)
	text = beginsReference.ReplaceAllString(text, "$0<!-- -->")
	text = beginsBlock.ReplaceAllString(text, `\$0`)
	return beginsList.ReplaceAllString(text, `$1\$2`)
}

// Package htmlreport writes a report as one HTML file that needs no network. The wording is package report's.
package htmlreport

import (
	"crypto/sha256"
	_ "embed" // for the template, its style and its scripts
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"strings"

	"jetlag/internal/record"
	"jetlag/internal/report/textreport"
	"jetlag/internal/sys/termtext"
)

var (
	//go:embed page.html
	layout string
	// Style is the look of a report, which the hub's page shares.
	//go:embed page.css
	Style string
	//go:embed plot.js
	plotScript string
	//go:embed timeline.js
	timelineScript string
	//go:embed charts.js
	chartsScript string
)

// A tone colours a verdict or a figure. It is a class in the style sheet.
type tone string

const (
	good    tone = "good"
	bad     tone = "bad"
	unclear tone = "unclear"
)

// A document is any kind of report, ready to be laid out.
type document struct {
	Kind, Name string
	Manifest   *record.Manifest

	Badge    string
	Tone     tone
	Warnings []textreport.Block
	Answer   []textreport.Block // the first is the headline
	Steps    []step
	Tiles    []tile
	Sections []section
	Charts   charts
}

// A step is something to do next.
type step struct{ Text, Because, File, Command string }

type tile struct {
	Name, Value string
	Tone        tone
}

type section struct {
	Title, Note string
	Chart       string // a key of charts
	Parts       []part
}

// charts is the data that the scripts draw. Times are in µs, and names have passed through [report.Printable].
type charts struct {
	Budget   float64        `json:"budget"`
	Timeline *timelineChart `json:"timeline,omitempty"`
	Tail     []tailCurve    `json:"tail,omitempty"`
	Sweep    *sweepChart    `json:"sweep,omitempty"`
}

func (d *document) add(s section) {
	if s.Chart != "" || len(s.Parts) > 0 {
		d.Sections = append(d.Sections, s)
	}
}

// addSetup adds what was measured, in words and as the whole manifest.
func (d *document) addSetup(title string, words []textreport.Block, m *record.Manifest) {
	if m == nil {
		d.add(section{Title: title, Parts: partsOf(words)})
		return
	}
	var whole strings.Builder
	if err := termtext.JSON(&whole, m); err != nil {
		whole.WriteString(err.Error())
	}
	words = append(words, textreport.Block{Label: "boundary", Text: m.Boundary})
	d.add(section{Title: title, Parts: append(partsOf(words), part{Manifest: whole.String()})})
}

func (d *document) writeTo(w io.Writer) error {
	data, err := json.Marshal(d.Charts) // it spells out <, > and &, so no name can end the script
	if err != nil {
		return fmt.Errorf("the file holds a figure that cannot be drawn: %w", err)
	}
	script := plotScript + timelineScript + chartsScript
	var body markup
	body.document(d)
	// This is one pass, so a name that looks like a placeholder stays as it is.
	whole := strings.NewReplacer(
		"{title}", html.EscapeString(d.Name+" · jetlag "+d.Kind), "{body}", body.String(), "{data}", string(data),
		"{style}", Style, "{style hash}", Hash(Style), "{script}", script, "{script hash}", Hash(script),
	).Replace(layout)
	// The page may land on a terminal, and a browser obeys the characters that reverse text.
	_, err = io.WriteString(w, termtext.Printable(whole))
	return err
}

// Hash names a style or a script in a content security policy.
func Hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "sha256-" + base64.StdEncoding.EncodeToString(sum[:])
}

// prose gives the signs that the text report spells in ASCII.
func prose(text string) string {
	words := strings.Split(text, " ")
	for i := 1; i < len(words); i++ {
		afterNumber := strings.TrimRight(words[i-1], "0123456789") != words[i-1]
		switch word := words[i]; {
		case word == "->":
			words[i] = "→"
		case afterNumber && strings.TrimRight(word, ".,:;)") == "us":
			words[i] = "µ" + word[1:]
		case strings.HasPrefix(word, "+-"):
			words[i] = "±" + word[2:]
		}
	}
	return strings.Join(words, " ")
}

// Package htmlreport writes a report as one HTML file that needs no network. It renders the blocks of
// package wording, and adds what only a page has: tiles, bars, charts and their captions.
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
	"time"

	"jetlag/internal/record"
	"jetlag/internal/report/block"
	"jetlag/internal/report/wording"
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

// notation is that of all sentences on a page.
const notation = termtext.UnicodeSigns

// A tone colours a verdict or a figure. It is a class in the style sheet.
type tone string

const (
	good    tone = "good"
	bad     tone = "bad"
	unclear tone = "unclear"
)

// outcomeTones leaves the outcomes that are neither good nor bad without a tone.
var outcomeTones = map[wording.Outcome]tone{
	wording.Passed:        good,
	wording.Held:          good,
	wording.Failed:        bad,
	wording.WrongResults:  bad,
	wording.Missed:        bad,
	wording.Throttled:     bad,
	wording.Inconclusive:  unclear,
	wording.Incomplete:    unclear,
	wording.FramesMissing: bad,
}

// A document is any kind of report, ready to be laid out.
type document struct {
	Kind, Name string
	Manifest   *record.Manifest
	Date       record.Date // if it is better than the manifest's

	Badge    string
	Tone     tone
	Answer   []block.Block // it has one headline
	Steps    []wording.Step
	Tiles    []tile
	Sections []section
	Charts   charts
}

type tile struct {
	Name, Value string
	Tone        tone
}

type section struct {
	Title, Note string
	Chart       string // a key of charts
	Parts       []part
}

// charts is the data that the scripts draw. Times are in µs, and names have been through [termtext.Line].
type charts struct {
	Timeline *timelineChart `json:"timeline,omitempty"`
	Tail     []tailCurve    `json:"tail,omitempty"`
	Sweep    *sweepChart    `json:"sweep,omitempty"`
}

// began says when the run did. It must have a manifest.
func (d *document) began() string {
	var date record.Date
	date.Learn(&record.Batch{Manifest: d.Manifest})
	date.Update(d.Date)
	if !date.IsSet() {
		return "its date was never set"
	}
	return termtext.TimeOfDay(date.At(0).Truncate(time.Second))
}

func (d *document) setOutcome(o wording.Outcome) {
	d.Badge = o.String()
	d.Tone = outcomeTones[o]
}

// add leaves out a section that has nothing to show.
func (d *document) add(s section) {
	if s.Chart != "" || len(s.Parts) > 0 {
		d.Sections = append(d.Sections, s)
	}
}

// addSetup adds what was measured, in words and as the whole manifest.
func (d *document) addSetup(title string, words []block.Block, m *record.Manifest) {
	if m == nil {
		d.add(section{Title: title, Parts: partsOf(words)})
		return
	}
	var whole strings.Builder
	if err := termtext.JSON(&whole, m); err != nil {
		whole.WriteString(err.Error())
	}
	words = append(words, block.Field{Label: "boundary", Text: m.Boundary})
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
		"{title}", html.EscapeString(termtext.Line(d.Name)+" · jetlag "+d.Kind),
		"{body}", body.String(),
		"{data}", string(data),
		"{style}", Style,
		"{style hash}", Hash(Style),
		"{script}", script,
		"{script hash}", Hash(script),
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

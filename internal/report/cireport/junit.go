// Package cireport lays out a run's checks for a CI system: as JUnit's XML, and as Markdown.
package cireport

import (
	"encoding/xml"
	"fmt"
	"io"
	"strings"

	"jetlag/internal/analysis"
	"jetlag/internal/report/wording"
	"jetlag/internal/sys/termtext"
)

type suites struct {
	XMLName xml.Name `xml:"testsuites"`
	Suite   suite    `xml:"testsuite"`
}

type suite struct {
	Name     string     `xml:"name,attr"`
	Tests    int        `xml:"tests,attr"`
	Failures int        `xml:"failures,attr"`
	Errors   int        `xml:"errors,attr"`
	Skipped  int        `xml:"skipped,attr"`
	Cases    []testCase `xml:"testcase"`
}

type testCase struct {
	Class   string   `xml:"classname,attr"`
	Name    string   `xml:"name,attr"`
	Failure *outcome `xml:"failure"`
	Error   *outcome `xml:"error"`
	Skipped *outcome `xml:"skipped"`
	// Output has no text of a user's, since some systems attach the files that it names.
	Output string `xml:"system-out,omitempty"`
}

type outcome struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// JUnit writes one suite. An inconclusive case is an error, since most systems count a skipped one as a success.
func JUnit(w io.Writer, checks wording.Checks) error {
	s := suite{Name: "jetlag", Tests: len(checks.Cases)}
	for _, c := range checks.Cases {
		own := testCase{Class: "jetlag." + c.Group, Name: termtext.Line(c.Name)}
		if f := c.Figures; f != nil {
			own.Output = fmt.Sprintf("budget %s, frames %s, misses %s, missing %s, p99 %s",
				f.Budget, f.Frames, f.Misses, f.Missing, f.P99)
		}
		switch c.Verdict {
		case analysis.Pass:
		case analysis.Fail:
			own.Failure = outcomeOf(c)
			s.Failures++
		case "":
			own.Skipped = &outcome{Message: c.Reason}
			s.Skipped++
		default:
			own.Error = outcomeOf(c)
			s.Errors++
		}
		s.Cases = append(s.Cases, own)
	}
	text, err := xml.MarshalIndent(suites{Suite: s}, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	return err
}

// outcomeOf repeats the message in the text, since some systems show only that.
func outcomeOf(c wording.Case) *outcome {
	lines := []string{termtext.Line(verdictWord(c.Verdict) + ": " + c.Reason + ".")}
	for _, detail := range c.Details {
		lines = append(lines, termtext.Line(detail))
	}
	return &outcome{Message: lines[0], Text: strings.Join(lines, "\n")}
}

func verdictWord(v analysis.Verdict) string { return strings.ToUpper(string(v)) }

// Package selftest checks that jetlag works on a board: each strategy's results, each sensor, and each knob.
package selftest

import (
	"fmt"
	"io"
	"strings"

	"jetlag/internal/report/block"
	"jetlag/internal/report/textreport"
)

// Result is how a check came out.
type Result string

// The results. A check is skipped if the board or its driver lacks what it needs.
const (
	Passed  Result = "passed"
	Skipped Result = "skipped"
	Failed  Result = "failed"
)

// The areas of checks.
const (
	areaStrategy = "strategy"
	areaSensor   = "sensor"
	areaKnob     = "knob"
)

// Check is one thing that was tried. Its JSON keys are a contract.
type Check struct {
	Area   string `json:"area"`
	Name   string `json:"name"`
	Result Result `json:"result"`
	Detail string `json:"detail,omitempty"`
}

// with returns the check with its outcome.
func (c Check) with(result Result, detail string) Check {
	c.Result = result
	c.Detail = detail
	return c
}

// Failures counts the checks that failed.
func Failures(checks []Check) (n int) {
	for _, c := range checks {
		if c.Result == Failed {
			n++
		}
	}
	return n
}

// Text counts the checks of each area, and then names those that did not pass, together where the reason is one.
func Text(w io.Writer, checks []Check) error {
	table := block.Table{Head: []string{"", "passed", "skipped", "failed"}}
	for _, area := range []string{areaStrategy, areaSensor, areaKnob} {
		counts := map[Result]int{}
		for _, c := range checks {
			if c.Area == area {
				counts[c.Result]++
			}
		}
		table.Add(area, fmt.Sprint(counts[Passed]), fmt.Sprint(counts[Skipped]), fmt.Sprint(counts[Failed]))
	}
	blocks := []block.Block{table, block.Gap{}}
	blocks = append(blocks, byDetail(checks, Failed, "FAILED")...)
	blocks = append(blocks, byDetail(checks, Skipped, "skipped")...)
	return textreport.Render(w, blocks...)
}

// byDetail returns a block for each different detail among the checks with a result.
func byDetail(checks []Check, result Result, label string) (blocks []block.Block) {
	var details []string
	names := map[string][]string{}
	for _, c := range checks {
		if c.Result != result {
			continue
		}
		if names[c.Detail] == nil {
			details = append(details, c.Detail)
		}
		names[c.Detail] = append(names[c.Detail], c.Name)
	}
	for _, detail := range details {
		blocks = append(blocks, block.Field{Label: label, Text: shortList(names[detail]) + ": " + detail})
	}
	return blocks
}

func shortList(names []string) string {
	const most = 3
	if len(names) > most {
		return fmt.Sprintf("%s, and %d more", names[0], len(names)-1)
	}
	return strings.Join(names, ", ")
}

// Package budgetfile reads a budgets file. docs/reference/budgets.md is the format's definition.
package budgetfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"jetlag/internal/measure/watch/cut"
	"jetlag/internal/record"
	"jetlag/internal/sys/tomlfile"
)

var format = tomlfile.Format{Noun: "budgets file", Example: `budget = "25ms"`, Version: 1}

// Load reads the file at a path. Its errors name that.
func Load(path string) (*record.Budgets, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%w; jetlag budgets RUN drafts a budgets file", err)
	}
	defer file.Close()
	budgets, err := Read(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return budgets, nil
}

// Read parses a budgets file. An error is about the mistake that comes first, and gives its line.
func Read(r io.Reader) (*record.Budgets, error) {
	values, lines, err := format.ReadWithLines(r)
	if err != nil {
		return nil, err
	}
	top := table{values: values, lines: lines, first: new(mistake)}
	top.allow("the top of the file", "version", "max_miss", "pipeline", "chain")
	budgets := &record.Budgets{MaxMiss: top.percent("max_miss")}
	for _, entry := range top.entries("pipeline", record.MaxSeries) {
		budgets.Series = append(budgets.Series, seriesOf(entry, budgets.Series))
	}
	for _, entry := range top.entries("chain", record.MaxChains) {
		budgets.Chains = append(budgets.Chains, chainOf(entry, budgets.Chains))
	}
	if top.first.line > 0 {
		return nil, fmt.Errorf("line %d: %s", top.first.line, top.first.text)
	}
	if len(budgets.Series)+len(budgets.Chains) == 0 {
		return nil, errors.New("it has no [[pipeline]] and no [[chain]]; jetlag budgets RUN drafts them from a run")
	}
	return budgets, nil
}

func seriesOf(t table, earlier []record.SeriesBudget) record.SeriesBudget {
	t.allow("a [[pipeline]]", "name", "period", "budget", "frame", "optional", "max_miss")
	entry := record.SeriesBudget{
		Name:     t.text("name", `"detector"`),
		Line:     t.line(),
		PeriodUS: t.microseconds("period"),
		BudgetUS: t.microseconds("budget"),
		Frame:    frameRule(t),
		Optional: t.flag("optional"),
		MaxMiss:  t.percent("max_miss"),
	}
	if entry.BudgetUS == 0 {
		entry.BudgetUS = entry.PeriodUS
	}
	t.require(entry.Name != "", `this [[pipeline]] has no name: add one as reports give it, like name = "detector"`)
	t.require(entry.BudgetUS > 0, `this [[pipeline]] has no budget: add budget = "25ms", or a period`)
	for _, other := range earlier {
		if other.Name == entry.Name {
			t.refuse("name", "the pipeline %.60q is on line %d too: keep one of the two", entry.Name, other.Line)
		}
	}
	return entry
}

// frameRule returns nothing for auto.
func frameRule(t table) string {
	written := t.text("frame", `"nvtx:frame"`)
	if written == "" {
		return ""
	}
	rule, err := cut.ParseRule(written)
	if err != nil {
		t.refuse("frame", "frame %v", err)
	}
	if rule == (cut.Rule{}) {
		return ""
	}
	return rule.String()
}

func chainOf(t table, earlier []record.ChainBudget) record.ChainBudget {
	t.allow("a [[chain]]", "name", "from", "to", "budget", "optional", "max_miss")
	entry := record.ChainBudget{
		Name:     t.text("name", `"camera-to-command"`),
		Line:     t.line(),
		From:     chainEnd(t, "from"),
		To:       chainEnd(t, "to"),
		BudgetUS: t.microseconds("budget"),
		Optional: t.flag("optional"),
		MaxMiss:  t.percent("max_miss"),
	}
	t.require(entry.Name != "", `this [[chain]] has no name: add one, like name = "camera-to-command"`)
	t.require(entry.From != "", `this [[chain]] has no start: add its topic, like from = "/camera/image_raw"`)
	t.require(entry.To != "", `this [[chain]] has no end: add its topic, like to = "/cmd_vel"`)
	t.require(entry.BudgetUS > 0, `this [[chain]] has no budget: add one, like budget = "80ms"`)
	if entry.From == entry.To && entry.To != "" {
		t.refuse("to", "the chain ends where it starts: give to another topic than from")
	}
	for _, other := range earlier {
		if other.Name == entry.Name {
			t.refuse("name", "the chain %.60q is on line %d too: rename one of the two", entry.Name, other.Line)
		}
		if other.From == entry.From && other.To == entry.To {
			t.refuse("to", "the chain on line %d has the same from and to: keep one of the two", other.Line)
		}
	}
	return entry
}

func chainEnd(t table, key string) string {
	end := t.text(key, `"/cmd_vel"`)
	isEnd := func(prefix string) bool { return strings.HasPrefix(end, prefix) && end != prefix }
	if end != "" && !isEnd("/") && !isEnd(record.NVTXPrefix) {
		t.refuse(key, `%s %.60q is no topic and no NVTX name: write it in full, like "/cmd_vel" or "nvtx:command"`,
			key, end)
	}
	return end
}

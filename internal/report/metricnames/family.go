// Package metricnames names the metrics that both the hub and an agent's textfile have,
// so that one dashboard serves both.
package metricnames

import (
	"strings"

	"jetlag/internal/record"
)

// Family is the metrics of one name.
type Family struct {
	Name, Help string
	Labels     []string
}

// New puts the product's prefix before the name, and "board" before the labels.
func New(name, help string, labels ...string) Family {
	return Family{Name: "jetlag_" + name, Help: help, Labels: append([]string{"board"}, labels...)}
}

// IsCounter tells a counter from a gauge.
func (f Family) IsCounter() bool { return strings.HasSuffix(f.Name, "_total") }

// The families.
var (
	Frames      = New("frames_total", "Frames of all the board's runs, without warm-up.")
	Misses      = New("misses_total", "Frames that missed their budget, without warm-up.")
	Missing     = New("missing_total", "Periods in which a watched pipeline made no frame.")
	LastContact = New("last_contact_timestamp_seconds",
		"When the board was last heard, by the broker's clock; in a textfile, by its own.")
	Temperature = New("temperature_celsius", "The board's hottest sensor, as last heard.")
	BoardInfo   = New("board_info", "What the board is, and the clock profile of its latest run.",
		"model", "jetpack", "profile")
	LabelInfo = New("board_label_info", "One of the board's own labels.", "label", "value")
	P99       = New("run_p99_seconds", "The 99th percentile of end_to_end in the latest run's tightest pipeline.")
	Budget    = New("run_budget_seconds", "The frame budget of that pipeline.")
	Ended     = New("run_ended", "1 if the board's latest run has ended, and 0 if not.")
	InDoubt   = New("run_in_doubt", "1 if any of the board's latest runs has a doubt, such as a crash, and 0 if not.")
)

// A ChainFamily has a sample for each chain with a budget in a board's latest run, unless its value is nil.
type ChainFamily struct {
	Family
	Value func(*record.ChainStanding) *float64
}

// OfChains are the families with the label "chain". Their counters begin anew with each run.
var OfChains = []ChainFamily{
	{
		New("chain_messages_total", "Messages that arrived at a chain's end, in the latest run.", "chain"),
		func(c *record.ChainStanding) *float64 { return new(float64(c.Frames)) },
	},
	{
		New("chain_misses_total", "Messages that missed their chain's budget, in the latest run.", "chain"),
		func(c *record.ChainStanding) *float64 { return new(float64(c.Misses)) },
	},
	{
		New("chain_missing_total", "Messages that never arrived at a chain's end, in the latest run.", "chain"),
		func(c *record.ChainStanding) *float64 { return new(float64(c.Missing)) },
	},
	{
		New("chain_budget_seconds", "A chain's budget, in the latest run.", "chain"),
		func(c *record.ChainStanding) *float64 { return seconds(&c.BudgetUS) },
	},
	{
		New("chain_p99_seconds", "The 99th percentile of a chain's end_to_end, over the latest run.", "chain"),
		func(c *record.ChainStanding) *float64 { return seconds(c.P99US) },
	},
}

func seconds(us *float64) *float64 {
	if us == nil {
		return nil
	}
	return new(*us / 1e6)
}

// WithBudgets returns the chains that have metrics, by name. Of namesakes it keeps the first, which is the worst.
func WithBudgets(chains []record.ChainStanding) map[string]*record.ChainStanding {
	byName := map[string]*record.ChainStanding{}
	for i, c := range chains {
		if c.BudgetUS > 0 && byName[c.Name] == nil {
			byName[c.Name] = &chains[i]
		}
	}
	return byName
}

// Truth is the value of a metric that says yes or no.
func Truth(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

// Package metricnames names the metrics that both the hub and an agent's textfile have,
// so that one dashboard serves both.
package metricnames

// Family is the metrics of one name.
type Family struct {
	Name, Help string
	Labels     []string
}

// New puts the product's prefix before the name, and "board" before the labels.
func New(name, help string, labels ...string) Family {
	return Family{Name: "jetlag_" + name, Help: help, Labels: append([]string{"board"}, labels...)}
}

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
	P99       = New("run_p99_seconds", "The 99th percentile of end_to_end, over the board's latest run.")
	Budget    = New("run_budget_seconds", "The frame budget of the board's latest run.")
	Ended     = New("run_ended", "1 if the board's latest run has ended, and 0 if not.")
	InDoubt   = New("run_in_doubt", "1 if the board's latest run has a doubt, such as a crashed node, and 0 if not.")
)

// Truth is the value of a metric that says yes or no.
func Truth(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

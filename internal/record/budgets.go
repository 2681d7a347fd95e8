package record

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"
)

// Budgets are the contents of a budgets file.
type Budgets struct {
	MaxMiss *float64       `json:"max_miss_percent,omitempty"`
	Series  []SeriesBudget `json:"pipelines,omitempty"`
	Chains  []ChainBudget  `json:"chains,omitempty"`
}

// A SeriesBudget holds for each series that its name matches.
type SeriesBudget struct {
	Name     string   `json:"name"` // a * in it stands for any text
	Line     int      `json:"line,omitempty"`
	PeriodUS float64  `json:"period_us,omitempty"`
	BudgetUS float64  `json:"budget_us,omitempty"` // the period, unless the file gives another
	Frame    string   `json:"frame,omitempty"`     // a rule; it is absent for auto
	Optional bool     `json:"optional,omitempty"`  // its series may be absent, or stop
	MaxMiss  *float64 `json:"max_miss_percent,omitempty"`
}

// A ChainBudget asks for a chain. Its ends are ROS 2 topics, or [NVTXPrefix] and a name.
type ChainBudget struct {
	Name     string   `json:"name"`
	Line     int      `json:"line,omitempty"`
	From     string   `json:"from"`
	To       string   `json:"to"`
	BudgetUS float64  `json:"budget_us,omitempty"`
	Optional bool     `json:"optional,omitempty"`
	MaxMiss  *float64 `json:"max_miss_percent,omitempty"`
}

// NVTXPrefix begins the name of a chain's end that is no topic.
const NVTXPrefix = "nvtx:"

// For returns the entry of the series with this [Series.Name] and [Series.Owner], or nil. It may be asked of nil.
// An entry with the very name comes before one with the owner's, and that before the first that matches by a *.
func (b *Budgets) For(name, owner string) *SeriesBudget {
	if b == nil {
		return nil
	}
	for _, exact := range []string{name, owner} {
		for i := range b.Series {
			if entry := &b.Series[i]; !strings.Contains(entry.Name, "*") && entry.Matches(exact) {
				return entry
			}
		}
	}
	for i := range b.Series {
		if entry := &b.Series[i]; entry.Matches(name) || entry.Matches(owner) {
			return entry
		}
	}
	return nil
}

// ForChain returns the entry of the chain with these ends, or nil. It may be asked of nil.
func (b *Budgets) ForChain(from, to string) *ChainBudget {
	if b == nil {
		return nil
	}
	i := slices.IndexFunc(b.Chains, func(entry ChainBudget) bool { return entry.From == from && entry.To == to })
	if i < 0 {
		return nil
	}
	return &b.Chains[i]
}

// Budgets returns the run's budgets file, or nil. It may be asked of nil.
func (m *Manifest) Budgets() *Budgets {
	if m == nil || m.Watch == nil {
		return nil
	}
	return m.Watch.Budgets
}

// BudgetOf returns what a series' frames were judged by, in µs, or zero. It may be asked of nil.
func (m *Manifest) BudgetOf(d *Series) float64 {
	if m == nil || m.Budgets() != nil {
		return d.BudgetUS
	}
	return m.BudgetUS
}

// AutoRule is the frame rule of an entry that names none.
const AutoRule = "auto"

// CutOf returns the frame rule and the period, in µs or zero, that a series was given. It may be asked of nil.
func (m *Manifest) CutOf(name, owner string) (rule string, periodUS float64) {
	if entry := m.Budgets().For(name, owner); entry != nil {
		return cmp.Or(entry.Frame, AutoRule), entry.PeriodUS
	}
	if m.Workload() != WatchRun {
		return AutoRule, 0
	}
	return cmp.Or(m.Watch.Frame, AutoRule), m.PeriodUS
}

// HasBudget reports whether anything in the run could miss. It may be asked of nil.
func (m *Manifest) HasBudget() bool { return m != nil && (m.BudgetUS != 0 || m.Budgets() != nil) }

// Shortest returns the shortest of the budgets, or zero. It may be asked of nil.
func (b *Budgets) Shortest() time.Duration {
	if b == nil {
		return 0
	}
	var all []float64
	for _, entry := range b.Series {
		all = append(all, entry.BudgetUS)
	}
	for _, entry := range b.Chains {
		all = append(all, entry.BudgetUS)
	}
	if len(all) == 0 {
		return 0
	}
	return time.Duration(math.Round(slices.Min(all) * float64(time.Microsecond)))
}

// HasLimit reports whether the file has a max_miss anywhere, and so asks for a verdict. It may be asked of nil.
func (b *Budgets) HasLimit() bool {
	return b != nil && (b.MaxMiss != nil ||
		slices.ContainsFunc(b.Series, func(entry SeriesBudget) bool { return entry.MaxMiss != nil }) ||
		slices.ContainsFunc(b.Chains, func(entry ChainBudget) bool { return entry.MaxMiss != nil }))
}

// Matches reports whether a name is the entry's. The slash that begins a node's name may be left out.
func (e *SeriesBudget) Matches(name string) bool {
	return name != "" && (matchesStars(e.Name, name) || matchesStars(e.Name, strings.TrimPrefix(name, "/")))
}

// matchesStars differs from path.Match in that a * also stands for slashes, and nothing else is special.
func matchesStars(pattern, name string) bool {
	parts := strings.Split(pattern, "*")
	last := len(parts) - 1
	rest, found := strings.CutPrefix(name, parts[0])
	if last == 0 || !found {
		return name == pattern
	}
	for _, part := range parts[1:last] {
		if _, rest, found = strings.Cut(rest, part); !found {
			return false
		}
	}
	return strings.HasSuffix(rest, parts[last])
}

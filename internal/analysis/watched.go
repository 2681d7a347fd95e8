package analysis

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"jetlag/internal/analysis/causes"
	"jetlag/internal/record"
)

// Watched is what only a watched program's summary has.
type Watched struct {
	Deadlines
	Series   []*Series        `json:"pipelines"`
	Chains   []*Chain         `json:"chains,omitempty"`
	Findings []Finding        `json:"findings"`
	Calls    map[string]int64 `json:"calls"`
	Dropped  int64            `json:"dropped_calls"`
	Program  *record.Program  `json:"program,omitempty"`
}

// Deadlines tells the ways of missing apart. A frame may be both slow and late.
type Deadlines struct {
	Slow    int64 `json:"slow"`    // its own work outlasted the budget
	Late    int64 `json:"late"`    // it queued, began well after its period did, or missed for its delay
	Missing int64 `json:"missing"` // periods with no frame
}

// Series is the figures of one series of frames. Its summary has no kind, and its Watched is nil.
type Series struct {
	ID   int    `json:"id"`
	Name string `json:"name"`
	PID  int    `json:"pid,omitempty"`
	TID  int    `json:"tid,omitempty"`
	Cut  string `json:"cut,omitempty"`
	// Owner is its ROS 2 node, or else its name without what tells it from its namesakes.
	Owner    string  `json:"owner,omitempty"`
	BudgetUS float64 `json:"budget_us,omitempty"`
	// NotJudged says that the budgets file leaves it with no budget. Its gaps are then in no count of the whole run.
	NotJudged bool `json:"not_judged,omitempty"`
	*Summary
	Deadlines
	Rhythm
	// SlowestLateUS is what its slowest late frame would have taken, had its rhythm been given as its period.
	SlowestLateUS float64 `json:"-"`
	// SlowestUsedElsewhereUS is the longest that a frame may have taken with the later use of its result.
	SlowestUsedElsewhereUS float64 `json:"-"`
	// MissingFrom is the first frame whose missing periods count. Those of earlier frames were withdrawn.
	MissingFrom int64            `json:"-"`
	Ceased      bool             `json:"ceased,omitempty"`
	Notes       []string         `json:"notes,omitempty"`
	Examples    []record.Example `json:"examples,omitempty"`
}

// Finding is a fault, with where it is.
type Finding struct {
	Series   string `json:"pipeline"`
	SeriesID int    `json:"-"`
	record.Finding
}

// FindingsOf returns those of one series.
func (w *Watched) FindingsOf(own *Series) []Finding {
	return slices.DeleteFunc(slices.Clone(w.Findings), func(f Finding) bool { return f.SeriesID != own.ID })
}

// HasCeased reports whether the frames of any series ended early.
func (w *Watched) HasCeased() bool {
	return slices.ContainsFunc(w.Series, func(own *Series) bool { return own.Ceased })
}

// SeriesNames lists the names of the series and of the chains, for a message.
func (w *Watched) SeriesNames() string {
	var names []string
	for _, own := range w.Series {
		names = append(names, fmt.Sprintf("%q", own.Name))
	}
	for _, c := range w.Chains {
		if !c.Part {
			names = append(names, fmt.Sprintf("%q", c.Name))
		}
	}
	return cmp.Or(strings.Join(names, ", "), "none")
}

// ErrNoSeries is for a name that was given with a file of another kind.
var ErrNoSeries = errors.New("only a file of jetlag watch has pipelines: leave out --pipeline")

// UnknownSeriesError is for a name that none of a watched program's series has.
type UnknownSeriesError struct {
	// Whole covers all the series. Its first doubt is about the name, so it never passes.
	Whole *Summary
}

func (e *UnknownSeriesError) Error() string { return e.Whole.Doubts[0].Text }

func (s *Summary) lacks(name string) error {
	doubt := Doubt{Doubt: record.Doubt{
		ID:   DoubtNoSuchSeries,
		Text: fmt.Sprintf("there is no pipeline %q; there are %s", name, s.SeriesNames()),
		Next: "Give --pipeline one of those names, or leave it out.",
	}}
	whole := *s
	whole.Doubts = slices.Concat([]Doubt{doubt}, s.Doubts)
	return &UnknownSeriesError{Whole: &whole}
}

// Unwatched returns the summary of a program that ran without being recorded, for the given reason.
func Unwatched(reason error) *Summary {
	doubt := Doubt{Doubt: record.Doubt{
		ID:   DoubtUnwatched,
		Text: "the program ran unwatched: " + reason.Error(),
		Next: "Mend that, and record it again.",
	}}
	return &Summary{
		Kind:    record.WatchRun,
		Latency: map[string]Percentiles{},
		Watched: &Watched{Series: []*Series{}, Findings: []Finding{}, Calls: map[string]int64{}},
		Doubts:  []Doubt{doubt},
	}
}

// Only returns the summary as if the program had just the named series or chain. With no name, it returns it whole.
func (s *Summary) Only(name string) (*Summary, error) {
	if name == "" {
		return s, nil
	}
	if s.Kind != record.WatchRun {
		return nil, ErrNoSeries
	}
	if i := slices.IndexFunc(s.Series, func(own *Series) bool { return own.Name == name }); i >= 0 {
		return s.OnlySeries(s.Series[i]), nil
	}
	if i := slices.IndexFunc(s.Chains, func(c *Chain) bool { return c.Name == name }); i >= 0 {
		return s.OnlyChain(s.Chains[i]), nil
	}
	return nil, s.lacks(name)
}

// OnlySeries is like [Summary.Only], for one of a watched program's series.
func (s *Summary) OnlySeries(own *Series) *Summary {
	only := s.narrowedTo(*own.Summary)
	only.Deadlines = own.Deadlines
	only.Series = []*Series{own}
	only.Findings = s.FindingsOf(own)
	only.Doubts = doubtsAbout(s.Doubts, 0, own.ID)
	return only
}

// OnlyChain is like [Summary.Only], for one of its chains. As in any summary, its messages do not count as frames.
func (s *Summary) OnlyChain(c *Chain) *Summary {
	only := s.narrowedTo(Summary{Latency: map[string]Percentiles{}, Integrity: s.Integrity})
	only.Diagnosis = causes.None()
	only.Chains = []*Chain{c}
	only.Doubts = slices.DeleteFunc(slices.Clone(s.Doubts), func(d Doubt) bool {
		isOfHop := slices.ContainsFunc(c.Hops, func(hop Hop) bool { return hop.SeriesID == d.SeriesID })
		return d.SeriesID != 0 && d.Chain != c.Name && !isOfHop
	})
	return only
}

// ChainAsRun is like [Summary.OnlyChain], but its messages take the place of frames. It is not fit to be judged.
func (s *Summary) ChainAsRun(c *Chain) *Summary {
	run := s.narrowedTo(*c.Summary)
	run.Missing = c.Missing
	run.Doubts = s.OnlyChain(c).Doubts
	return run
}

// narrowedTo gives some counts and times what a run says of itself as a whole.
func (s *Summary) narrowedTo(only Summary) *Summary {
	only.Kind = s.Kind
	only.Watched = &Watched{
		Series:   []*Series{},
		Findings: []Finding{},
		Calls:    s.Calls,
		Dropped:  s.Dropped,
		Program:  s.Program,
	}
	only.Manifest = s.Manifest
	only.Date = s.Date
	only.Covers = s.Covers
	only.Conditions = s.Conditions
	only.Notes = s.Notes
	only.EarlierNotes = s.EarlierNotes
	// A batch that the file lacks may have been of this part.
	only.Complete = s.Complete
	only.Problems = s.Problems
	only.ExcerptAsSent = s.ExcerptAsSent
	return &only
}

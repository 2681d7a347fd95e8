package span

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"jetlag/internal/analysis"
	"jetlag/internal/analysis/rejudge"
	"jetlag/internal/record"
)

// Summary is a span of a board in figures. Its JSON keys are a contract.
type Summary struct {
	From  Moment `json:"since"`
	Until Moment `json:"until"`
	// IsUsual says that no --since was given.
	IsUsual bool `json:"-"`
	// These are the sums of its runs'.
	Frames  int64 `json:"frames"`
	Misses  int64 `json:"misses"`
	Missing int64 `json:"missing"`
	// These are set if it has a limit on misses.
	Verdict analysis.Verdict `json:"verdict,omitempty"`
	Reason  string           `json:"reason,omitempty"`

	Gaps []Gap `json:"gaps"`
	// Idle has the times in which the agent recorded, and no run of frames went on.
	Idle []Gap `json:"idle"`
	// Thinned says that some of what was recorded in it is no longer there.
	Thinned bool   `json:"thinned,omitempty"`
	Notes   []Note `json:"notes"`
	// UncleanBoot is the one before the span, if that ended without warning.
	UncleanBoot int `json:"unclean_boot,omitempty"`

	Runs  []*RunSummary `json:"runs"`  // those of frames, the worst first
	Agent []*RunSummary `json:"agent"` // its own, oldest first
}

// A Note is one of any run in the span.
type Note struct {
	Moment
	Text string `json:"text"`
}

// RunSummary is the figures of one run, within the span.
type RunSummary struct {
	ID    string `json:"run"`
	Boot  int    `json:"boot"`
	Began Moment `json:"began"`
	*analysis.Summary

	Stored *StoredRun `json:"-"`
	// Batches are those that the figures are of.
	Batches rejudge.Batches `json:"-"`
}

// Summarize reads a span, and of that only the named series or chain unless the name is empty.
// The boots are in order, and the last is the present one, even if it has no run.
func Summarize(boots []*Boot, q Query, series string, terms rejudge.Terms) (*Summary, error) {
	if q.Boot == nil && q.IsZero() && len(boots) > 1 && len(boots[len(boots)-1].Runs) == 0 {
		q.Boot = boots[len(boots)-2]
	}
	parts, err := q.parts(boots)
	if err != nil {
		return nil, err
	}
	first, last := parts[0], parts[len(parts)-1]
	s := &Summary{
		From:    first.at(first.window.From),
		Until:   last.at(last.window.Until),
		IsUsual: q.Since.kind == none,
		Idle:    []Gap{},
		Notes:   []Note{},
		Runs:    []*RunSummary{},
		Agent:   []*RunSummary{},
	}
	pulses := map[*StoredRun]pulse{}
	for _, p := range parts {
		for _, r := range p.Runs {
			if r.Kind.Compares() || p.window.Within(r.during()).Length() <= 0 {
				continue
			}
			if pulses[r], err = s.addRun(p, r, terms); err != nil {
				return nil, fmt.Errorf("run %s: %w", r.ID, err)
			}
		}
	}
	if err := s.keepSeries(series); err != nil {
		return nil, err
	}
	all := presences(boots, pulses)
	s.Gaps = gapsBetween(s.From, s.Until, all)
	for _, p := range parts {
		s.Idle = append(s.Idle, idleTimes(p, all, s.Runs)...)
	}
	s.addEndsOfBoots(q, boots, first, last)
	slices.SortStableFunc(s.Notes, func(x, y Note) int { return x.Compare(y.Moment) })
	for _, r := range s.Runs {
		s.Frames += r.Frames
		s.Misses += r.Misses
		s.Missing += r.MissingFrames()
	}
	slices.SortStableFunc(s.Runs, worstFirst)
	return s, nil
}

func (s *Summary) addRun(p part, r *StoredRun, terms rejudge.Terms) (pulse, error) {
	// Budgets are for frames, and a budgets file only for those of a watched program.
	if r.Kind != record.WatchRun && (r.Kind != record.PlainRun || terms.Budgets != nil) {
		terms = rejudge.Terms{}
	}
	var latest *cutter
	own := &RunSummary{ID: r.ID, Boot: p.Number, Began: p.at(r.Origin), Stored: r}
	own.Batches = func(add func(*record.Batch)) error {
		return terms.Judge(func(add func(*record.Batch)) (err error) {
			latest, err = r.cut(p.window.Moved(-r.Origin), add)
			return err
		}, add)
	}
	var analyzer analysis.Analyzer
	if err := own.Batches(analyzer.Add); err != nil {
		return pulse{}, err
	}
	own.Summary = analyzer.Summary()
	s.Thinned = s.Thinned || latest.thinned
	for _, note := range own.Notes {
		s.Notes = append(s.Notes, Note{Moment: p.at(r.Origin + fromUS(float64(note.AtUS))), Text: note.Text})
	}
	// A run that merely reaches into the span leaves its time idle.
	hasNothing := len(own.Doubts) == 1 && own.Doubts[0].ID == DoubtEmpty && own.MissingFrames() == 0
	switch {
	case r.IsAgents:
		s.Agent = append(s.Agent, own)
	case r.Kind != record.AgentRun && (!hasNothing || own.Warmup != nil):
		s.Runs = append(s.Runs, own)
	}
	return latest.pulse, nil
}

// keepSeries narrows each run to the named series or chain, and leaves out those that lack it.
func (s *Summary) keepSeries(name string) error {
	var having []*RunSummary
	var others []string
	for _, r := range s.Runs {
		only, err := r.Only(name)
		if err == nil {
			r.Summary = only
			having = append(having, r)
		} else if !errors.Is(err, analysis.ErrNoSeries) {
			others = append(others, r.SeriesNames())
		}
	}
	if len(having) == 0 && len(s.Runs) > 0 {
		slices.Sort(others)
		return fmt.Errorf("this span has no pipeline %q; it has %s", name,
			cmp.Or(strings.Join(slices.Compact(others), ", "), "none"))
	}
	s.Runs = append(s.Runs[:0], having...)
	return nil
}

// addEndsOfBoots tells of an unclean end that the span stops at, or that came just before its first boot.
func (s *Summary) addEndsOfBoots(q Query, boots []*Boot, first, last part) {
	endsUncleanly := func(b *Boot) bool {
		own := b.agentsRuns()
		return !b.Present && len(own) > 0 && !own[len(own)-1].Ended
	}
	if q.Boot != nil && last.window.Until >= last.End && endsUncleanly(last.Boot) {
		end := Gap{From: s.Until, Reason: powerCut}
		// Other runs may have stored something after the agent's last readings.
		if n := len(s.Gaps); n > 0 && s.Gaps[n-1].Until.Compare(s.Until) == 0 {
			s.Gaps = s.Gaps[:n-1]
		}
		s.Gaps = append(s.Gaps, end)
	}
	if i := slices.Index(boots, first.Boot); q.Boot == nil && q.IsZero() && i > 0 && endsUncleanly(boots[i-1]) {
		s.UncleanBoot = boots[i-1].Number
	}
}

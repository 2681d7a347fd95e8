package analysis

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"jetlag/internal/record"
)

// Watched is what only a watched program's summary has.
type Watched struct {
	Deadlines
	Series   []*Series        `json:"pipelines"`
	Findings []Finding        `json:"findings"`
	Calls    map[string]int64 `json:"calls"`
	Dropped  int64            `json:"dropped_calls"`
	Program  *record.Program  `json:"program,omitempty"`
}

// Deadlines tells the ways of missing apart. A frame may be both slow and late.
type Deadlines struct {
	Slow    int64 `json:"slow"`    // its own work outlasted the budget
	Late    int64 `json:"late"`    // it began well after its period did
	Missing int64 `json:"missing"` // periods with no frame
}

// Series is one series of frames. Its Watched is nil.
type Series struct {
	ID   int    `json:"id"`
	Name string `json:"name"`
	PID  int    `json:"pid,omitempty"`
	TID  int    `json:"tid,omitempty"`
	Cut  string `json:"cut,omitempty"`
	*Summary
	Deadlines
	Ceased   bool             `json:"ceased,omitempty"`
	Notes    []string         `json:"notes,omitempty"`
	Examples []record.Example `json:"examples,omitempty"`
}

// Finding is a fault, with where it is.
type Finding struct {
	Series string `json:"pipeline"`
	record.Finding
}

type pipeline struct {
	series
	described record.Series
}

func (a *Analyzer) pipeline(id int) *pipeline {
	if a.pipelines == nil {
		a.pipelines = map[int]*pipeline{}
	}
	if a.pipelines[id] == nil {
		a.pipelines[id] = &pipeline{described: record.Series{ID: id, Name: fmt.Sprint("pipeline ", id)}}
	}
	return a.pipelines[id]
}

func (p *pipeline) describe(latest *record.Series) {
	examples := p.described.Examples
	p.described = *latest
	if len(latest.Examples) == 0 {
		p.described.Examples = examples
	}
}

func (a *Analyzer) addPipelines(s *Summary) {
	s.Kind = record.WatchRun
	s.Watched = &Watched{Series: []*Series{}, Findings: []Finding{}, Calls: map[string]int64{}, Dropped: a.Tally.Dropped}
	maps.Copy(s.Calls, a.Tally.Calls)
	if a.End != nil {
		s.Program = a.End.Program
	}
	var recorded, lost int64
	for _, id := range slices.Sorted(maps.Keys(a.pipelines)) {
		p := a.pipelines[id]
		own := a.summarize(p)
		recorded = recorded + p.frames
		lost = lost + own.Lost
		s.absorb(own.Summary)
		s.Slow = s.Slow + own.Slow
		s.Late = s.Late + own.Late
		s.Missing = s.Missing + own.Missing
		s.Series = append(s.Series, own)
		s.Worst = append(s.Worst, own.Worst...)
		s.Span = max(s.Span, own.Span)
		for _, finding := range p.described.Findings {
			s.Findings = append(s.Findings, Finding{own.Name, finding})
		}
	}
	whole := record.EndToEnd.String()
	slices.SortStableFunc(s.Worst, func(a, b WorstFrame) int { return cmp.Compare(b.Latency[whole], a.Latency[whole]) })
	s.Worst = s.Worst[:min(len(s.Worst), worstCount)]
	s.Integrity = a.Integrity(max(lost, a.Tally.Served-recorded))
}

func (a *Analyzer) summarize(p *pipeline) *Series {
	d := p.described
	frames := p.series // a copy, since the run may go on
	served := frames.served(0)
	frames.addMissing(served, max(d.MissingAtEnd, 0))
	s := frames.summary(a.unit)
	s.missing, s.Integrity = frames.missing, a.Integrity(served-frames.frames)
	if d.Hung {
		frames.addUnserved(s, served, 1, false)
	}
	for i := range s.Worst {
		s.Worst[i].Series = d.Name
	}
	return &Series{d.ID, d.Name, d.PID, d.TID, d.Cut, s, Deadlines{frames.slow, frames.late, frames.missing}, d.Ceased, d.Notes, d.Examples}
}

// judgePipelines keeps a fast pipeline's many frames from hiding a slow one's misses, and a crash from passing.
func (s *Summary) judgePipelines(maxMiss float64) {
	for _, p := range s.Series {
		p.Judge(maxMiss)
		switch rate := 100 * float64(p.Misses+p.Missing) / float64(max(p.periods(), 1)); {
		case p.Verdict == Fail && len(s.Series) > 1:
			s.Verdict = Fail
			s.Gate = new(*p.Gate)
			s.Gate.Reason = "in " + p.Name + ", " + p.Gate.Reason
		case s.Verdict == Pass && (p.Unserved > 0 || p.Ceased):
			s.Verdict = Inconclusive
			s.Gate.Reason = p.Name + " hung, or its frames ceased early, so the run never passes"
		case rate > maxMiss && s.Verdict == Pass:
			s.Verdict = Inconclusive
			s.Gate.Reason = "in " + p.Name + ", " + p.Gate.Reason
		}
	}
	if e := s.Program; s.Verdict == Pass && e != nil && (e.Signal != "" || e.ExitCode != nil && *e.ExitCode != 0) {
		s.Verdict = Inconclusive
		s.Gate.Reason = "the program failed, so its run never passes"
	}
}

// HasCeased reports whether the frames of any pipeline ended early.
func (w *Watched) HasCeased() bool {
	return slices.ContainsFunc(w.Series, func(p *Series) bool { return p.Ceased })
}

// SeriesNames lists the names, for a message.
func (w *Watched) SeriesNames() string {
	var names []string
	for _, p := range w.Series {
		names = append(names, fmt.Sprintf("%q", p.Name))
	}
	return cmp.Or(strings.Join(names, ", "), "none")
}

// ErrNoSeries is for a name that was given with a file of another kind.
var ErrNoSeries = errors.New("only a file of jetlag watch has pipelines: leave out --pipeline")

// Only returns the summary as if the program had just the named pipeline. With no name, it returns it whole.
func (s *Summary) Only(name string) (*Summary, error) {
	if name == "" {
		return s, nil
	} else if s.Watched == nil {
		return nil, ErrNoSeries
	}
	i := slices.IndexFunc(s.Series, func(p *Series) bool { return p.Name == name })
	if i < 0 {
		return nil, fmt.Errorf("there is no pipeline %q; there are %s", name, s.SeriesNames())
	}
	only := *s.Series[i].Summary
	watched := *s.Watched
	watched.Deadlines = s.Series[i].Deadlines
	watched.Series = s.Series[i : i+1]
	watched.Findings = slices.DeleteFunc(slices.Clone(s.Findings), func(f Finding) bool { return f.Series != name })
	// A batch that is missing may have been this pipeline's.
	only.Kind = s.Kind
	only.Manifest = s.Manifest
	only.Conditions = s.Conditions
	only.Watched = &watched
	only.Complete = s.Complete
	only.Problems = s.Problems
	only.Kind = s.Kind
	only.Notes = s.Notes
	return &only, nil
}

package analysis

import (
	"fmt"
	"slices"

	"jetlag/internal/record"
)

// Doubt is something that keeps a run from passing, with where it is.
type Doubt struct {
	record.Doubt
	Series   string `json:"pipeline,omitempty"`
	Chain    string `json:"chain,omitempty"`
	Entry    string `json:"-"` // the name in the budgets file of a series that is absent
	SeriesID int    `json:"-"` // It is 0 for a doubt about the whole program, and negative for one about no series.
}

// The ids of the doubts that are not stored as such, but follow from what a run file says.
const (
	DoubtHung          = "hung"
	DoubtCeased        = "ceased"
	DoubtProgramFailed = "program-failed"
)

// The ids of the doubts that no run file has.
const (
	DoubtCannotRejudge = "cannot-judge-again"
	DoubtNoSuchSeries  = "no-such-pipeline"
	DoubtUnwatched     = "unwatched"
)

// doubts lists those of a watched program or a stream, the most telling first: those that were recorded
// name a cause, and the others only what came of it. The end mark is nil while the run goes on.
func (a *Analyzer) doubts(end *record.End, hasFrames bool) []Doubt {
	all := []Doubt{}
	add := func(of *record.Series, doubts []record.Doubt) {
		for _, d := range doubts {
			all = append(all, Doubt{Doubt: d, Series: of.Name, SeriesID: of.ID})
		}
	}
	wholeProgram := new(record.Series)
	sorted := a.sortedSeries()
	for _, r := range sorted {
		add(&r.described, r.described.Doubts)
	}
	if end != nil && end.Program != nil {
		add(wholeProgram, end.Program.Doubts)
	} else {
		add(wholeProgram, a.Tally.Doubts)
	}
	for _, r := range sorted {
		add(&r.described, a.impliedDoubts(&r.described))
		add(&r.described, r.arrivals.doubts(a.period()))
	}
	all = append(all, a.chainDoubts()...)
	// Whoever interrupts a program expects it to end badly, and such a run never passes anyway.
	if end != nil && !end.Interrupted && hasFailed(end.Program) {
		add(wholeProgram, []record.Doubt{failureDoubt(end.Program)})
	}
	all = append(all, a.absences(end)...)
	isUncut := func(d Doubt) bool { return d.ID == record.DoubtUncut }
	if i := slices.IndexFunc(all, isUncut); i > 0 && !hasFrames {
		uncut := all[i]
		all = slices.Insert(slices.Delete(all, i, i+1), 0, uncut)
	}
	return all
}

// impliedDoubts puts into words what a series' description says only by a flag.
func impliedDoubts(d *record.Series) (doubts []record.Doubt) {
	has := func(id string) bool {
		return slices.ContainsFunc(d.Doubts, func(doubt record.Doubt) bool { return doubt.ID == id })
	}
	switch {
	case d.Hung:
		doubts = append(doubts, record.Doubt{
			ID:   DoubtHung,
			Text: d.Name + " hung in its last frame",
			Next: "While it hangs, take a stack trace of its process, to see what it waits for.",
		})
	case d.Ceased && !has(record.DoubtCrashed):
		doubts = append(doubts, record.Doubt{
			ID:   DoubtCeased,
			Text: "the frames of " + d.Name + " ceased early",
			Next: "See in the program's own log why they stopped. " +
				"If they are meant to, give it optional = true in a budgets file.",
		})
	}
	if d.OtherRate && !has(record.DoubtOtherRate) {
		doubts = append(doubts, record.Doubt{
			ID:   record.DoubtOtherRate,
			Text: d.Name + " runs at another rate than --period",
			Next: "Leave out --period, so that each pipeline's own rhythm is learnt.",
		})
	}
	return doubts
}

func hasFailed(p *record.Program) bool {
	return p != nil && (p.Signal != "" || p.ExitCode != nil && *p.ExitCode != 0)
}

// failureDoubt is for a program that has failed.
func failureDoubt(p *record.Program) record.Doubt {
	how := "was ended by " + p.Signal
	if p.Signal == "" {
		how = fmt.Sprint("exited with code ", *p.ExitCode)
	}
	return record.Doubt{
		ID:   DoubtProgramFailed,
		Text: "the program failed, and " + how,
		Next: "See in the program's own output why it failed, and record it again.",
	}
}

// ProgramFailed reports whether a watched program ended by a signal, or with an error.
func (s *Summary) ProgramFailed() bool { return s.Watched != nil && hasFailed(s.Program) }

// doubtsAbout returns those that concern any of these series, where 0 stands for the whole program.
func doubtsAbout(doubts []Doubt, seriesIDs ...int) []Doubt {
	isAboutAnother := func(d Doubt) bool { return !slices.Contains(seriesIDs, d.SeriesID) }
	return slices.DeleteFunc(slices.Clone(doubts), isAboutAnother)
}

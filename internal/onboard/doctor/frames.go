package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"jetlag/internal/analysis"
	"jetlag/internal/analysis/recent"
	"jetlag/internal/onboard/spool"
	"jetlag/internal/onboard/top"
	"jetlag/internal/record"
	"jetlag/internal/report/wording"
	"jetlag/internal/sys/termtext"
)

// This file finds the worst pipeline and the worst chain of all that run, so that no healthy one can hide them.

// The codes of the findings about frames.
const (
	codeChain    = 69
	codePipeline = 70
	codeDoubt    = 71
	codeSilent   = 72
)

// AgentSays is what only a running agent knows.
type AgentSays struct {
	// Judged are the runs that it judges by its own budgets. The spool has them only as they were recorded.
	Judged []Frames
	Now    *top.Frames
}

// latestRuns returns the run with frames that began last, and each of its boot that was not over by then.
func latestRuns(all []spool.Run) (latest []Frames) {
	all = slices.DeleteFunc(all, func(run spool.Run) bool {
		return run.Standing == nil || !run.Standing.HasSubstance() || run.Kind == record.UnknownRun
	})
	for i, run := range slices.Backward(all) {
		last := &all[len(all)-1]
		heardAt := time.Duration(run.OriginNS) + time.Duration(run.Standing.AtUS)*time.Microsecond
		if !run.Ended {
			heardAt += longestSilence
		}
		if i == len(all)-1 || run.Boot == last.Boot && heardAt > time.Duration(last.OriginNS) {
			latest = append(latest, Frames{Run: run.ID, Boot: run.Boot, Command: run.Command, Standing: *run.Standing})
		}
	}
	return latest
}

func (r *Recorded) runs() []Frames {
	if r.Frames == nil {
		return nil
	}
	return append([]Frames{*r.Frames}, r.Others...)
}

// setRuns puts the worst first: that of the worst row now, or else by the totals.
func (r *Recorded) setRuns(runs []Frames) {
	if len(runs) == 0 {
		return
	}
	urgency := func(f *Frames) float64 {
		if r.Now != nil && len(r.Now.Rows) > 0 && r.Now.Rows[0].Run == f.Run {
			return 3
		}
		worst := f.worstSeries()
		share := max(worst.BadShare(), f.worstChain().BadShare())
		if worst.Minutes > 0 {
			return 1 + share
		}
		return share
	}
	hasDoubt := func(f *Frames) int {
		if f.Doubt == nil {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(runs, func(x, y Frames) int {
		return cmp.Or(cmp.Compare(urgency(&y), urgency(&x)), hasDoubt(&y)-hasDoubt(&x))
	})
	r.Frames = &runs[0]
	r.Others = runs[1:]
}

// with puts the agent's standings in the place of the recorded ones.
func (r *Recorded) with(agent AgentSays) *Recorded {
	r.Now = agent.Now
	runs := r.runs()
	for _, judged := range agent.Judged {
		if i := slices.IndexFunc(runs, func(f Frames) bool { return f.Run == judged.Run }); i >= 0 {
			runs[i].JudgedBy = judged.JudgedBy
			runs[i].Standing = judged.Standing
		}
	}
	r.setRuns(runs)
	return r
}

// worstSeries gives the run's own counts, unless it names one.
func (f *Frames) worstSeries() *record.SeriesStanding {
	return cmp.Or(f.Worst, &record.SeriesStanding{Frames: f.Frames, Misses: f.Misses, Missing: f.Missing})
}

func (f *Frames) worstChain() *record.ChainStanding {
	if len(f.Chains) == 0 {
		return new(record.ChainStanding)
	}
	return &f.Chains[0]
}

// ofFrames gives one finding for each code. That of the last minutes comes before that of a run's totals.
func (r *Report) ofFrames() (found []Finding) {
	if r.Recorded == nil {
		return nil
	}
	for _, f := range slices.Concat(r.Recorded.ofNow(), r.Recorded.ofTotals()) {
		if !slices.ContainsFunc(found, func(earlier Finding) bool { return earlier.Code == f.Code }) {
			found = append(found, f)
		}
	}
	return found
}

// ofNow has the worst first.
func (r *Recorded) ofNow() (found []Finding) {
	if r.Now == nil {
		return nil
	}
	for i := range r.Now.Rows {
		row := &r.Now.Rows[i]
		text := wording.RecentFault(row) + "."
		switch {
		case row.State.IsMute():
			found = append(found, failure(codeSilent, text, "See jetlag top, and that program's log."))
		case row.State == recent.InDoubt:
		case row.IsChain:
			found = append(found, warning(codeChain, text, r.fixFor(row.Run)))
		default:
			found = append(found, warning(codePipeline, text, r.fixFor(row.Run)))
		}
		if row.Doubt != nil {
			found = append(found, warning(codeDoubt, row.Name+" is in doubt: "+row.Doubt.Text+".", row.Doubt.Next))
		}
	}
	for _, problem := range r.Now.Problems {
		found = append(found, warning(codeDoubt, problem, "See jetlag top."))
	}
	return found
}

func (r *Recorded) fixFor(run string) string {
	for _, f := range r.runs() {
		if f.Run == run && f.JudgedBy != "" { // An excerpt would be chosen by the recorded misses, and there are none.
			return fmt.Sprintf("Take it with jetlag remote agent get %.8s, and run jetlag why --budgets %s.",
				run, f.JudgedBy)
		}
	}
	if r.Frames == nil || r.Frames.Run != run {
		return fmt.Sprintf("To see why, dump --run %.8s too.", run)
	}
	return fixFrames
}

func (r *Recorded) ofTotals() (found []Finding) {
	runs := r.runs()
	if len(runs) == 0 {
		return nil
	}
	name := func(f *Frames) string {
		if len(runs) == 1 {
			return "latest run"
		}
		return fmt.Sprintf("run %.8s", f.Run)
	}
	f := slices.MaxFunc(runs, func(x, y Frames) int {
		return cmp.Compare(x.worstChain().BadShare(), y.worstChain().BadShare())
	})
	if chain := f.worstChain(); chain.BadShare() > 0 {
		text := fmt.Sprintf("In the %s, %s.", name(&f), wording.ChainStanding(termtext.ASCIISigns, *chain))
		found = append(found, warning(codeChain, text, r.fixFor(f.Run)))
	}
	f = slices.MaxFunc(runs, func(x, y Frames) int {
		return analysis.CompareStandings(x.worstSeries(), y.worstSeries())
	})
	if f.Misses+f.Missing > 0 {
		found = append(found, warning(codePipeline, "The "+name(&f)+" "+f.describeMisses(), r.fixFor(f.Run)))
	}
	for i := range runs {
		if d := runs[i].Doubt; d != nil {
			found = append(found, warning(codeDoubt, "The "+name(&runs[i])+" is in doubt: "+d.Text+".", d.Next))
		}
	}
	return found
}

func (f *Frames) describeMisses() string {
	text := wording.Faults(recent.Counts{Frames: f.Frames, Misses: f.Misses, Missing: f.Missing}, "frame")
	if f.Cause != "" {
		text += "; top cause: " + f.Cause
	}
	if f.Worst != nil {
		text += ". At worst, " + wording.WorstSeries(f.Worst)
	}
	return text + "."
}

package agent

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"jetlag/internal/record"
	"jetlag/internal/sys/mono"
)

const mostRecentRuns = 8

// recentRuns follows the runs of frames that come to the socket.
type recentRuns struct {
	budgets Budgets

	mu   sync.Mutex
	runs []RunStatus // the one that was heard of first comes first
	// earlierMisses are those that the budgets found in runs which are no longer among them.
	earlierMisses int64
}

func (r *recentRuns) add(b *record.Batch) {
	r.mu.Lock()
	defer r.mu.Unlock()
	i := slices.IndexFunc(r.runs, func(run RunStatus) bool { return run.ID == b.Run })
	if i < 0 {
		if !showsRunOfFrames(b) {
			return
		}
		r.makeRoom()
		i = len(r.runs)
		r.runs = append(r.runs, RunStatus{ID: b.Run, judge: r.budgets.judgeOf(b)})
	}
	run := &r.runs[i]
	if run.judge != nil {
		run.judge.add(b)
	}
	if b.Manifest == nil && b.Standing == nil {
		return
	}
	run.heardAt = mono.Now()
	run.Ended = run.Ended || b.End != nil
	if m := b.Manifest; m != nil {
		run.Command = m.Command
		run.BudgetUS = m.BudgetUS
		if m.Profile != nil {
			run.Profile = m.Profile.Name
		}
	}
	if b.Standing != nil && b.Seq >= run.standingSeq {
		run.Standing = b.Standing
		run.standingSeq = b.Seq
	}
	if run.Standing != nil {
		run.BudgetUS = cmp.Or(run.Standing.BudgetUS, run.BudgetUS)
	}
}

// showsRunOfFrames tells other runs from the agent's own.
func showsRunOfFrames(b *record.Batch) bool {
	if b.Manifest != nil {
		return b.Manifest.Kind() != record.AgentRun
	}
	return b.Standing != nil && b.Standing.HasSubstance()
}

// makeRoom drops from a full list the oldest run that is not live, or else the oldest of all.
func (r *recentRuns) makeRoom() {
	if len(r.runs) < mostRecentRuns {
		return
	}
	i := max(slices.IndexFunc(r.runs, func(run RunStatus) bool { return !run.isLive() }), 0)
	r.earlierMisses += r.runs[i].judge.misses()
	r.runs = slices.Delete(r.runs, i, i+1)
}

func (r *RunStatus) isLive() bool { return !r.Ended && mono.Now()-r.heardAt < time.Minute }

// judged returns a run as the budgets judge it, unless it has its own.
func (r *recentRuns) judged(run RunStatus) RunStatus {
	if run.judge == nil || run.Standing == nil {
		return run
	}
	run.JudgedBy = r.budgets.Path
	run.Standing = run.judge.standing(*run.Standing)
	run.BudgetUS = run.Standing.BudgetUS
	return run
}

// list puts the live runs last. It also counts the frames that the budgets have found to miss, in all runs so far.
func (r *recentRuns) list() (all []RunStatus, judgedMisses int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var live []RunStatus
	judgedMisses = r.earlierMisses
	for _, run := range r.runs {
		run = r.judged(run)
		judgedMisses += run.judge.misses()
		run.SilentS = secondsSince(run.heardAt)
		if run.isLive() {
			live = append(live, run)
		} else {
			all = append(all, run)
		}
	}
	return append(all, live...), judgedMisses
}

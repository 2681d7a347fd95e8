package agent

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"jetlag/internal/analysis/counters"
	"jetlag/internal/analysis/recent"
	"jetlag/internal/record"
	"jetlag/internal/sys/mono"
)

const (
	mostRecentRuns = 8
	// mostLiveRuns is as many as the socket has seats. No run that goes on makes room for one that has ended.
	mostLiveRuns = 32
)

// recentRuns follows the runs of frames that come to the socket.
type recentRuns struct {
	budgets Budgets

	mu   sync.Mutex
	runs []RunStatus // the one that was heard of first comes first
	// earlierMisses are those that the budgets found in runs which are no longer among them.
	earlierMisses int64
	counters      counters.Set // of all runs so far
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
		followed := &recent.Run{Counters: &r.counters}
		r.runs = append(r.runs, RunStatus{ID: b.Run, judge: r.budgets.judgeOf(b), recent: followed})
	}
	run := &r.runs[i]
	if run.judge != nil {
		run.judge.add(b)
	}
	run.recent.Add(run.asJudged(b), mono.Now())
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

// asJudged returns a batch with the misses that the agent's budgets find in it, if those judge its run.
func (r *RunStatus) asJudged(b *record.Batch) *record.Batch {
	if r.judge == nil || r.judge.reasonToGiveUp != nil {
		return b
	}
	judged := r.judge.filter.Apply(b)
	if s := b.Standing; s != nil {
		// The recorder saw none of these misses, and so has no causes for them.
		judged.Standing = &record.Standing{AtUS: s.AtUS, Frames: s.Frames}
	}
	return judged
}

// showsRunOfFrames tells other runs from the agent's own.
func showsRunOfFrames(b *record.Batch) bool {
	if b.Manifest != nil {
		return b.Manifest.Kind() != record.AgentRun
	}
	return b.Standing != nil && b.Standing.HasSubstance()
}

// makeRoom drops from a full list the oldest runs that are not live. A live one goes only if there are too many.
func (r *recentRuns) makeRoom() {
	for len(r.runs) >= mostRecentRuns {
		i := slices.IndexFunc(r.runs, func(run RunStatus) bool { return !run.isLive() })
		if i < 0 && len(r.runs) < mostLiveRuns {
			return
		}
		i = max(i, 0)
		r.earlierMisses += r.runs[i].judge.misses()
		r.runs = slices.Delete(r.runs, i, i+1)
	}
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

// counted returns what each pipeline and chain has done since the agent started.
func (r *recentRuns) counted() []counters.Counter {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.counters.All()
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

package agent

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"

	"jetlag/internal/analysis"
	"jetlag/internal/analysis/rejudge"
	"jetlag/internal/measure/watch/budgetfile"
	"jetlag/internal/record"
)

// DefaultBudgets is where the budgets file is, unless the configuration names another.
const DefaultBudgets = "/etc/jetlag/budgets.toml"

// mostJudgingBytes bounds what the agent holds to judge one run.
const mostJudgingBytes = 16e6

// Budgets is the agent's budgets file. The zero value is none.
type Budgets struct {
	Path    string
	Entries *record.Budgets
	// Err says why the file cannot be used. The agent then records all the same, and doubts what it would have judged.
	Err error

	configured string // the path in the configuration, or empty
}

// loadBudgets reads the file at path. If that is empty, it reads the default file under root, which may be missing.
func loadBudgets(path, root string) Budgets {
	b := Budgets{Path: cmp.Or(path, filepath.Join(root, DefaultBudgets)), configured: path}
	b.Entries, b.Err = budgetfile.Load(b.Path)
	if path == "" && errors.Is(b.Err, fs.ErrNotExist) {
		return Budgets{}
	}
	return b
}

// reloadBudgets keeps the budgets that are in force if the file has gone bad, since a mistake in it must not end the
// judging.
func (a *agent) reloadBudgets() {
	b := loadBudgets(a.runs.currentBudgets().configured, a.Clocks.Root)
	if b.Err != nil {
		a.own.note("the budgets stay as they were: " + b.Err.Error())
		return
	}
	a.runs.mu.Lock()
	a.runs.budgets = b
	a.runs.mu.Unlock()
	a.own.note("the budgets were read again: " + cmp.Or(b.Path, "there is no file"))
}

func (r *recentRuns) currentBudgets() Budgets {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.budgets
}

// judgeOf returns nil unless the batch begins the run of a watched program that has no budget of its own.
func (b Budgets) judgeOf(first *record.Batch) *judge {
	if b.Path == "" || first.Seq != 0 || first.Manifest.Kind() != record.WatchRun || first.Manifest.HasBudget() {
		return nil
	}
	j := &judge{filter: rejudge.NewFilter(rejudge.Terms{Budgets: b.Entries}), analyzer: new(analysis.Analyzer)}
	j.filter.Learn(first)
	if b.Err != nil {
		j.giveUp(b.Err.Error(), "Mend the agent's budgets file, and reload the agent.")
	} else if err := j.filter.Check(); err != nil {
		j.giveUp(err.Error(), "Give jetlag watch the file, with --budgets.")
	}
	return j
}

// A judge counts the misses of one run by the agent's budgets. What is stored and sent stays as it was recorded.
type judge struct {
	filter   *rejudge.Filter
	analyzer *analysis.Analyzer // nil once it has all of the run, or has given up
	// Batches come by their class, and in order only within that. One may come twice.
	nextSeq        [record.ClassCount]uint64
	taken, inAll   uint64
	final          record.Standing
	reasonToGiveUp *record.Doubt
}

// finish keeps the counts, and frees the rest.
func (j *judge) finish() {
	j.final = j.soFar()
	j.analyzer = nil
}

func (j *judge) giveUp(reason, next string) {
	j.finish()
	j.reasonToGiveUp = &record.Doubt{
		ID:   analysis.DoubtCannotRejudge,
		Text: "the agent cannot judge it: " + reason,
		Next: next,
	}
}

func (j *judge) add(b *record.Batch) {
	next := &j.nextSeq[b.Class()]
	if j.analyzer == nil || b.Seq < *next {
		return
	}
	*next = b.Seq + 1
	j.taken++
	if b.End != nil {
		j.inAll = b.Seq + 1
	}
	if b.Evidence == nil && b.Telemetry == nil {
		j.filter.Learn(b)
		j.analyzer.Add(j.filter.Apply(b))
	}
	if j.taken == j.inAll {
		j.finish()
	} else if j.analyzer.Size() > mostJudgingBytes {
		j.giveUp("it has too many pipelines and chains", "Give jetlag watch the file, with --budgets.")
	}
}

func (j *judge) soFar() record.Standing {
	if j.analyzer == nil || j.analyzer.Manifest == nil {
		return j.final
	}
	latest := record.Batch{Tally: &j.analyzer.Tally, End: j.analyzer.End}
	j.analyzer.Stamp(&latest)
	return *latest.Standing
}

// misses may be asked of nil.
func (j *judge) misses() int64 {
	if j == nil {
		return 0
	}
	return j.soFar().Misses
}

// standing returns the recorded standing as the budgets judge it.
func (j *judge) standing(recorded record.Standing) *record.Standing {
	if j.reasonToGiveUp != nil {
		recorded.Doubt = j.reasonToGiveUp
		return &recorded
	}
	s := j.soFar()
	s.AtUS = recorded.AtUS
	s.Celsius = recorded.Celsius
	s.Cause = "" // The recorder saw no miss, and so gathered no evidence.
	// The file is the whole board's, so an entry that this run lacks may be another's. Such doubts come last.
	if d := s.Doubt; d != nil && (d.ID == analysis.DoubtNoSuchSeries || d.ID == record.DoubtNoSuchChain) {
		s.Doubt = nil
	}
	if s.Doubt == nil && j.taken < j.inAll {
		s.Doubt = &record.Doubt{
			ID:   analysis.DoubtCannotRejudge,
			Text: "the agent has judged only a part of it, since the rest has not arrived",
			Next: "Judge its own file, with jetlag report --budgets.",
		}
	}
	return &s
}

package live

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"jetlag/internal/analysis"
	"jetlag/internal/record"
	"jetlag/internal/report/textreport"
	"jetlag/internal/sys/stats"
	"jetlag/internal/sys/termtext"
)

// Picture is a run at one moment, to be fitted to a terminal of any size. It shares nothing with its view.
type Picture []row

// The needs of rows. A low terminal loses the last first.
const (
	needHeadline = iota
	needRecent
	needSparkline
	needFirstCause
	needSensors
	needWhole
	needMorePipelines
	needMoreCauses
)

// Picture returns the view of the run, given the summary of the same batches.
func (v *View) Picture(s *analysis.Summary) Picture {
	p := Picture{{needHeadline, bold, fixed(headline(s))}}
	if s.Watched == nil {
		p = v.addPipeline(p, 0, "", s)
	} else {
		// Those that miss come first, since not all may fit.
		for _, own := range slices.SortedStableFunc(slices.Values(s.Series), func(a, b *analysis.Series) int {
			return cmp.Compare(min(b.Misses+b.Missing, 1), min(a.Misses+a.Missing, 1))
		}) {
			p = v.addPipeline(p, own.ID, own.Name, own.Summary)
		}
	}
	for i, c := range s.Causes[:min(len(s.Causes), 3)] {
		need := needFirstCause
		label := "causes"
		if i > 0 {
			need = needMoreCauses
			label = ""
		}
		p = append(p, field(need, red, label, strings.TrimSuffix(fmt.Sprintf("%s %s: %s", termtext.Count(c.Misses), c.Cause, c.Evidence), ": ")))
	}
	return append(p, v.conditions(s)...)
}

func headline(s *analysis.Summary) string {
	if phase := textreport.Phase(s); phase != "" {
		return phase
	}
	return strings.Join(counts(s), ", ")
}

func counts(s *analysis.Summary) []string {
	parts := []string{textreport.FramesSoFar(s)}
	if m := s.Manifest; m != nil && m.BudgetUS == 0 {
		parts = append(parts, "no budget")
	} else if m != nil {
		parts = append(parts, termtext.Count(s.Misses)+" missed the "+termtext.Span(m.BudgetUS)+" budget")
	}
	counted := func(n int64, what string) {
		if n > 0 {
			parts = append(parts, termtext.Count(n)+" "+what)
		}
	}
	counted(s.Wrong, "WRONG")
	if s.Watched != nil {
		counted(s.Missing, "missing")
	}
	counted(s.Lost, "lost")
	if s.Watched != nil && len(s.Series) > 1 {
		counted(int64(len(s.Series)), "pipelines")
	}
	return parts
}

var heading = row{needRecent, plain, cells("microseconds", "p50", "p99", "max", "missed")}

func figures(label string, l analysis.Percentiles, misses int64) func(int, bool) string {
	return cells(label, fmt.Sprintf("%.1f", l.P50), fmt.Sprintf("%.1f", l.P99), fmt.Sprintf("%.1f", l.Max), termtext.Count(misses))
}

func (v *View) addPipeline(p Picture, id int, name string, s *analysis.Summary) Picture {
	r := v.pipelines[id]
	if r == nil || r.count == 0 {
		return p
	}
	need := func(own int) int { return max(own, needMorePipelines) }
	if len(p) == 1 {
		need = func(own int) int { return own }
		p = append(p, heading)
	}
	if name != "" {
		p = append(p, row{need(needRecent), bold, fixed(name)})
	}
	p = append(p, r.latestRow(need(needRecent)))
	if r.count > recentFrames {
		p = append(p, row{need(needWhole), plain, figures("whole run", s.Latency[record.EndToEnd.String()], s.Misses)})
	}
	return append(p, r.sparkRows(need(needSparkline), need(needWhole), s.Misses > 0)...)
}

func (r *recent) latestRow(need int) row {
	latest, misses := r.percentiles()
	return row{need, plain, figures("last "+termtext.Count(latest.Count), latest, misses)}
}

func (r *recent) sparkRows(needBars, needMarks int, everMissed bool) []row {
	seconds := sparkline(slices.Clone(r.seconds))
	rows := []row{{needBars, plain, seconds.bars}}
	if everMissed || slices.ContainsFunc(seconds, sample.hasMissed) {
		rows = append(rows, row{needMarks, red, seconds.marks})
	}
	return rows
}

func (s sample) hasMissed() bool { return s.missed }

// percentiles are by nearest rank, as those of the whole run.
func (r *recent) percentiles() (_ analysis.Percentiles, misses int64) {
	var us []float64
	for _, s := range r.frames[:min(r.count, recentFrames)] {
		us = append(us, record.Microseconds(s.latency))
		if s.missed {
			misses++
		}
	}
	slices.Sort(us)
	return analysis.Percentiles{Count: int64(len(us)), P50: stats.Percentile(us, 500), P99: stats.Percentile(us, 990), Max: us[len(us)-1]}, misses
}

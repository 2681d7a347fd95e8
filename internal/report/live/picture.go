package live

import (
	"cmp"
	"slices"
	"strings"

	"jetlag/internal/analysis"
	"jetlag/internal/analysis/causes"
	"jetlag/internal/record"
	"jetlag/internal/report/wording"
	"jetlag/internal/sys/stats"
	"jetlag/internal/sys/termtext"
)

// Picture is a run at one moment, to be fitted to a terminal of any size. It shares nothing with its view.
type Picture []row

// The ranks of rows, most important first. A terminal with too few lines loses those of the last rank.
const (
	rankHeadline = iota
	rankRecent
	rankSparkline
	rankFirstCause
	rankSensors
	rankWhole
	rankMoreSeries
	rankMoreCauses
	rankWaits
)

// Picture returns the view of the run, given the summary of the same batches.
func (v *View) Picture(s *analysis.Summary) Picture {
	all := s.Subjects()
	title := cmp.Or(wording.Phase(s), counts(s))
	if s.HasSeveral() && wording.Phase(s) == "" {
		title = tableHeadline(s, all)
	}
	p := Picture{{rankHeadline, bold, fixed(title)}}
	if len(s.Doubts) > 0 {
		p = append(p, doubtRow(s.Doubts[0].Doubt))
	}
	found := s.Causes
	if s.HasSeveral() && len(all) > 0 {
		p = append(p, v.table(all)...)
		if all[0].IsChain() && all[0].IsFailing() {
			found = all[0].Causes
		}
	} else if len(all) > 0 {
		p = v.addSeries(p, all[0].Series)
	}
	const mostCauses = 3
	for i, c := range found[:min(len(found), mostCauses)] {
		if i == 0 {
			p = append(p, field(rankFirstCause, red, "causes", describeCause(c)))
		} else {
			p = append(p, field(rankMoreCauses, red, "", describeCause(c)))
		}
	}
	return append(p, v.conditions(s)...)
}

func describeCause(c causes.Cause) string {
	text := termtext.Count(c.Total()) + " " + c.Cause
	if c.Hop != "" {
		text += " in " + c.Hop
	}
	if c.Evidence != "" {
		text += ": " + c.Evidence
	}
	return text
}

func doubtRow(d record.Doubt) row { return field(rankHeadline, red, "IN DOUBT", d.Text) }

func counts(s *analysis.Summary) string {
	parts := []string{wording.FramesSoFar(s)}
	missed := termtext.Count(s.Misses) + " missed"
	switch m := s.Manifest; {
	case m == nil:
	case m.Budgets() != nil && len(s.AllSeries()) == 1 && s.AllSeries()[0].BudgetUS > 0:
		parts = append(parts, missed+" the "+termtext.ExactSpan(s.AllSeries()[0].BudgetUS)+" budget")
	case m.Budgets() != nil:
		parts = append(parts, missed)
	case m.BudgetUS == 0:
		parts = append(parts, "no budget")
	default:
		parts = append(parts, missed+" the "+termtext.ExactSpan(m.BudgetUS)+" budget")
	}
	counted := func(n int64, what string) {
		if n > 0 {
			parts = append(parts, termtext.Count(n)+" "+what)
		}
	}
	counted(s.Wrong, "WRONG")
	counted(s.MissingFrames(), "missing")
	counted(s.Lost, "lost")
	return strings.Join(parts, ", ")
}

var heading = row{rankRecent, plain, cells("end_to_end", "p50", "p99", "max", "missed")}

func figures(label string, l analysis.Percentiles, misses int64) func(int, bool) string {
	unit := termtext.TableUnit(l.P50, l.Max)
	span := func(us float64) string { return termtext.ASCIISigns.SpanIn(unit, us) }
	return cells(label, span(l.P50), span(l.P99), span(l.Max), termtext.Count(misses))
}

func (v *View) addSeries(p Picture, s *analysis.Series) Picture {
	r := v.series[s.ID]
	if r == nil || r.count == 0 {
		return p
	}
	p = append(p, heading)
	if s.Name != "" {
		p = append(p, row{rankRecent, bold, fixed(s.Name)})
	}
	p = append(p, r.latestRow(rankRecent))
	if r.count > recentFrames {
		whole := s.Latency[record.EndToEnd.String()]
		p = append(p, row{rankWhole, plain, figures("whole run", whole, s.Misses)})
	}
	p = append(p, r.sparkRows(rankSparkline, rankWhole, s.Misses > 0)...)
	if text := waits(s.Summary); text != "" {
		p = append(p, field(rankWaits, plain, "waits, p50", text))
	}
	return p
}

// waits gives the figures that only some of a watched program's frames have.
func waits(s *analysis.Summary) string {
	var parts []string
	if l, ok := s.Latency[record.SyncCost.String()]; ok {
		parts = append(parts, "sync_cost "+termtext.Span(l.P50))
	}
	if l, ok := s.Latency[record.Blocked.String()]; ok {
		parts = append(parts, "blocked "+termtext.Span(l.P50)+" in "+termtext.Count(l.Count)+" of the frames")
	}
	return strings.Join(parts, ", ")
}

func (r *recent) latestRow(rank int) row {
	latest, misses := r.percentiles()
	return row{rank, plain, figures("last "+termtext.Count(latest.Count), latest, misses)}
}

func (r *recent) sparkRows(barsRank, marksRank int, everMissed bool) []row {
	seconds := sparkline(slices.Clone(r.seconds))
	rows := []row{{barsRank, plain, seconds.bars}}
	if everMissed || slices.ContainsFunc(seconds, sample.hasMissed) {
		rows = append(rows, row{marksRank, red, seconds.marks})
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
	return analysis.Percentiles{
		Count: int64(len(us)),
		P50:   stats.Percentile(us, 500),
		P99:   stats.Percentile(us, 990),
		Max:   us[len(us)-1],
	}, misses
}

package live

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"jetlag/internal/analysis"
	"jetlag/internal/record"
	"jetlag/internal/report/wording"
	"jetlag/internal/sys/termtext"
)

// mostArriving is an agent's telemetry, its pipeline and one watched program.
const mostArriving = 3

// Arrivals shows the runs that a link delivers. Their batches come in any order, and those with misses first, so
// a whole run's figures are the sender's own, never those of the frames that have come. The zero value is ready.
type Arrivals struct {
	runs []*arriving // the one heard of last is last
}

type arriving struct {
	View
	name     string
	manifest *record.Manifest
	standing *record.Standing
	newest   map[string]uint64 // the highest sequence number of each kind
	toCome   uint64
}

// Add takes a batch of the named run, of which so many earlier ones have not come.
func (a *Arrivals) Add(name string, b *record.Batch, toCome uint64) {
	r := &arriving{name: name, newest: map[string]uint64{}}
	if i := slices.IndexFunc(a.runs, func(r *arriving) bool { return r.name == name }); i >= 0 {
		r = a.runs[i]
		a.runs = slices.Delete(a.runs, i, i+1)
	}
	a.runs = append(a.runs[max(len(a.runs)-mostArriving+1, 0):], r)
	r.toCome = toCome
	r.manifest = cmp.Or(b.Manifest, r.manifest)
	switch {
	case b.Standing != nil && r.isNewest(record.KindTally, b.Seq):
		r.standing = b.Standing
	case b.Kind == record.KindTelemetry && r.isNewest(b.Kind, b.Seq):
		r.Add(b)
	case b.Kind == record.KindFrames && r.isNewest(b.Kind, b.Seq) && !b.Frames.Warmup:
		r.Add(b)
		r.series[b.Frames.Series].endSecond()
	}
}

// isNewest notes a batch, and reports whether no later one of its kind has come.
func (r *arriving) isNewest(kind string, seq uint64) bool {
	r.newest[kind] = max(r.newest[kind], seq)
	return r.newest[kind] == seq
}

// Picture returns the view of them all.
func (a *Arrivals) Picture() (p Picture) {
	byName := func(a, b *arriving) int { return strings.Compare(a.name, b.name) }
	for _, r := range slices.SortedStableFunc(slices.Values(a.runs), byName) {
		p = append(p, r.picture()...)
	}
	return p
}

func (r *arriving) picture() Picture {
	s := &analysis.Summary{Manifest: r.manifest}
	title := r.name
	if r.toCome > 0 {
		title += fmt.Sprintf(", %s batches behind", termtext.Count(int64(r.toCome)))
	}
	p := Picture{{rankHeadline, bold, fixed(title)}}
	if r.standing != nil && r.standing.Doubt != nil {
		p = append(p, doubtRow(*r.standing.Doubt))
	}
	for i, c := range cmp.Or(r.standing, &record.Standing{}).Chains {
		chain := field(rankMoreSeries, plain, "chain", wording.ChainStanding(termtext.ASCIISigns, c))
		if i == 0 {
			chain.rank = rankHeadline
		}
		if c.BadShare() > 0 {
			chain.colour = red
		}
		p = append(p, chain)
	}
	if now := r.standing; now != nil && now.P50US != nil && now.P99US != nil && now.MaxUS != nil {
		whole := analysis.Percentiles{P50: *now.P50US, P99: *now.P99US, Max: *now.MaxUS}
		s.Frames = now.Frames
		s.Misses = now.Misses
		s.Watched = &analysis.Watched{Deadlines: analysis.Deadlines{Missing: now.Missing}}
		p = append(p, row{rankHeadline, plain, fixed(counts(s))})
		if now.Series == "" {
			p = append(p, r.onlySeries(whole, now.Misses)...)
		} else {
			p = append(p, field(rankRecent, plain, "highest p99", tightest(now)))
		}
		if now.Cause != "" {
			p = append(p, field(rankFirstCause, red, "top cause", now.Cause))
		}
	}
	return append(p, r.conditions(s)...)
}

func (r *arriving) onlySeries(whole analysis.Percentiles, misses int64) Picture {
	p := Picture{heading, {rankRecent, plain, figures("whole run", whole, misses)}}
	for _, id := range slices.Sorted(maps.Keys(r.series)) {
		if recent := r.series[id]; recent.count > 0 {
			p = append(p, recent.latestRow(rankWhole))
			p = append(p, recent.sparkRows(rankSparkline, rankWhole, false)...)
		}
	}
	return p
}

// tightest tells of the one series whose percentiles a standing has.
func tightest(s *record.Standing) string {
	text := Span(*s.P99US) + " in " + s.Series
	if s.BudgetUS > 0 {
		text += ", of its " + Span(s.BudgetUS)
	}
	return text
}

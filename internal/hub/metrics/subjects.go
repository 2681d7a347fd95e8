package metrics

import (
	"cmp"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"jetlag/internal/analysis/counters"
	"jetlag/internal/hub/fleet"
	"jetlag/internal/report/metricnames"
)

// maxSubjects bounds the pipelines and chains of the whole fleet, each of which has 35 series.
const maxSubjects = 4000

// A subject is a pipeline or a chain of one board.
type subject struct {
	counters.Counter
	board  series
	recent *fleet.RecentSubject // or nil
	// The lowest tier is shown first, and within a tier the lowest turn, so that each board has one before any has two.
	tier, turn int
}

// The tiers.
const (
	withBudget = iota
	withoutBudget
	idle
	tiers
)

// A selection keeps the subjects that get series. Given the same boards in the same order, it keeps the same.
type selection struct {
	now     time.Time
	kept    []*subject
	offered int
}

func (s *selection) offer(board series, b *fleet.Board, all []counters.Counter) {
	s.offered += len(all)
	var turns [tiers]int
	taken := map[counters.Key]bool{}
	for _, c := range all {
		own := &subject{Counter: c, board: board, recent: s.recentOf(b, c.Key), tier: s.tierOf(&c)}
		own.Name = labelValue(c.Name)
		if taken[own.Key] {
			continue // A repeated series would fail the scrape.
		}
		taken[own.Key] = true
		own.turn = turns[own.tier]
		turns[own.tier]++
		s.kept = append(s.kept, own)
	}
	if len(s.kept) > 2*maxSubjects {
		s.trim()
	}
}

func (s *selection) tierOf(c *counters.Counter) int {
	switch {
	case s.now.Sub(c.At) > counters.IdleAfter:
		return idle
	case c.HasBudget:
		return withBudget
	}
	return withoutBudget
}

// recentOf returns nil if the board's last minutes lie in the past, as they do once its programs have ended.
func (s *selection) recentOf(b *fleet.Board, key counters.Key) *fleet.RecentSubject {
	if b.Recent == nil || s.now.Sub(b.Recent.Until) > fleet.SilentAfter {
		return nil
	}
	for i := range b.Recent.Subjects {
		if r := &b.Recent.Subjects[i]; counters.Key(r.Subject) == key {
			return r
		}
	}
	return nil
}

func (s *selection) trim() {
	slices.SortStableFunc(s.kept, func(x, y *subject) int { return cmp.Or(x.tier-y.tier, x.turn-y.turn) })
	s.kept = slices.Delete(s.kept, min(len(s.kept), maxSubjects), len(s.kept))
}

// write returns how many subjects it has left out.
func (s *selection) write() (leftOut int) {
	s.trim()
	for _, each := range s.kept {
		each.write()
	}
	return s.offered - len(s.kept)
}

func (s *subject) write() {
	buckets := make(map[float64]uint64, len(metricnames.Bounds))
	for _, bound := range metricnames.Bounds {
		buckets[metricnames.Seconds(bound)] = uint64(s.Latency.AtMost(bound))
	}
	desc, labels := s.board.describe(metricnames.EndToEnd, s.Kind, s.Name)
	s.board.scrape <- prometheus.MustNewConstHistogram(
		desc, uint64(s.Latency.Count()), s.Sum.Seconds(), buckets, labels...)
	s.board.add(metricnames.EndToEndMisses, prometheus.CounterValue, float64(s.Misses), s.Kind, s.Name)
	s.board.add(metricnames.EndToEndMissing, prometheus.CounterValue, float64(s.Missing), s.Kind, s.Name)
	if s.recent == nil {
		return
	}
	// Batches with misses are sent first, so while others are lacking the share is too bad.
	if share := s.recent.MissShare; share != nil && s.recent.Received == nil {
		s.board.add(metricnames.RecentFaults, prometheus.GaugeValue, *share, s.Kind, s.Name)
	}
	if s.recent.BudgetUS > 0 {
		s.board.add(metricnames.RecentBudget, prometheus.GaugeValue, s.recent.BudgetUS/1e6, s.Kind, s.Name)
	}
}

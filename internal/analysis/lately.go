package analysis

import (
	"cmp"
	"time"

	"jetlag/internal/record"
)

// This file finds a run's worst series for its standing, which is all that tells of a boot that has ended.

const minutesKept = 5

// lastMinutes counts a series' frames by the minute of the run in which they ended.
type lastMinutes [minutesKept]struct {
	minute                  int64
	frames, misses, missing int64
}

func minuteOf(at time.Duration) int64 { return int64(max(at, 0) / time.Minute) }

func (l *lastMinutes) add(f *record.Frame) {
	minute := minuteOf(f.End())
	counts := &l[minute%minutesKept]
	if counts.minute != minute {
		*counts = lastMinutes{}[0]
		counts.minute = minute
	}
	counts.frames++
	counts.missing += f.Missing
	if f.Has(record.Miss) {
		counts.misses++
	}
}

// addCalm takes frames that ended in the same minute as the one before them.
func (l *lastMinutes) addCalm(c *record.Calm) {
	l[minuteOf(c.Last.End())%minutesKept].frames += c.Frames
}

func (l *lastMinutes) withdrawMissing() {
	for i := range l {
		l[i].missing = 0
	}
}

// until sums the minutes that lead up to a moment.
func (l *lastMinutes) until(now time.Duration) record.SeriesStanding {
	sum := record.SeriesStanding{Minutes: minutesKept}
	for _, counts := range l {
		if minuteOf(now)-counts.minute < minutesKept {
			sum.Frames += counts.frames
			sum.Misses += counts.misses
			sum.Missing += counts.missing
		}
	}
	return sum
}

// worstSeries puts the faults of the last minutes before all others, lest they drown in the totals of a long run.
// It returns nil if there are no faults, or if the run's own counts say all.
func (a *Analyzer) worstSeries(b *record.Batch) (worst *record.SeriesStanding) {
	all := a.sortedSeries()
	var now time.Duration
	for _, r := range all {
		now = max(now, r.previous.end)
	}
	isLong := minuteOf(now) >= minutesKept
	if len(all) < 2 && !isLong {
		return nil
	}
	for _, r := range all {
		e := a.endingOf(r, b.Tally, b.End)
		own := r.lately.until(now)
		if !isLong || own.Misses+own.Missing+e.unserved+e.missing == 0 {
			own = record.SeriesStanding{Frames: r.frames, Misses: r.misses, Missing: r.missing}
		}
		own.Name = r.described.Name
		own.Frames += e.unserved
		own.Misses += e.unserved
		own.Missing += e.missing
		if own.BadShare() > 0 && (worst == nil || CompareStandings(&own, worst) > 0) {
			worst = &own
		}
	}
	return worst
}

// CompareStandings is positive if the first has fared worse.
func CompareStandings(x, y *record.SeriesStanding) int {
	return cmp.Or(cmp.Compare(x.Minutes, y.Minutes), cmp.Compare(x.BadShare(), y.BadShare()))
}

package history

import (
	"cmp"
	"slices"
	"time"

	"jetlag/internal/analysis/compare"
	"jetlag/internal/hub/fleet"
	"jetlag/internal/record"
	"jetlag/internal/sys/stats"
)

// usualSpan is how far back a subject's usual median is looked for.
const usualSpan = 7 * day

// Recent returns nil for a board that has had no frames. A run that ended before the others counts only while that is
// within the last minutes by the clock, so that a board which has stopped is judged by what ran last.
func (k *Book) Recent(id fleet.ID, now time.Time) (recent *fleet.Recent) {
	k.each(id.Name, func(b *board) { recent = b.recent(id, now) })
	return recent
}

func (b *board) recent(id fleet.ID, now time.Time) *fleet.Recent {
	reached := b.reached(id)
	var until time.Time
	for _, at := range reached {
		if at.After(until) {
			until = at
		}
	}
	// The runs of one board tell how they stand at different moments.
	const together = 15 * time.Second
	recent := &fleet.Recent{Until: until.UTC().Truncate(time.Second), Subjects: []fleet.RecentSubject{}}
	for r, at := range reached {
		if until.Sub(at) > together && now.Sub(at) > fleet.RecentSpan {
			delete(reached, r)
		} else if until.Sub(at) <= together {
			recent.Doubt = max(recent.Doubt, r.Standing.Doubt)
		}
	}

	lately := sums{}
	weeks := map[fleet.Subject][]sample{}
	since := until.Add(-fleet.RecentSpan).Unix()
	week := fleet.Selection{Board: id, Since: until.Add(-usualSpan)}
	b.walk(scope{Selection: week, noClimate: true}, func(p *piece) {
		isLate := p.to >= since && !reached[p.run].IsZero()
		if isLate {
			lately.add(p)
		}
		if p.cell.frames > 0 && p.received >= leastReceived {
			weeks[p.Subject] = append(weeks[p.Subject], sample{p.run, p.setting, p.cell, p.began(), isLate})
		}
	})
	for subject, s := range lately {
		if !s.isEmpty() {
			own := fleet.RecentSubject{Subject: subject, Figures: s.figures(), Slower: slowing(weeks[subject])}
			recent.Subjects = append(recent.Subjects, own)
		}
	}
	if len(recent.Subjects) == 0 {
		return nil
	}
	slices.SortFunc(recent.Subjects, func(x, y fleet.RecentSubject) int {
		return cmp.Or(fleet.CompareRecent(&x, &y), compareSubjects(x.Subject, y.Subject))
	})
	recent.Subjects = recent.Subjects[:min(len(recent.Subjects), fleet.MostRecent)]
	return recent
}

// reached returns how far each of a board's runs with a subject or a doubt has got.
func (b *board) reached(id fleet.ID) map[*run]time.Time {
	began := b.boots()
	reached := map[*run]time.Time{}
	for _, r := range b.runs {
		if (len(r.Subjects) > 0 || r.Standing.Doubt != "") && !r.isApart() && b.twinOf(r) == id.Twin {
			reached[r] = after(began.originOf(r), r.Clock.Reached)
		}
	}
	return reached
}

type sample struct {
	run     *run
	setting *fleet.Setting
	cell    *Cell
	began   int64
	isLate  bool
}

// slowing holds a subject's last minutes in its present run against its week. If the board's setting changed in that
// week, only what came before the last change counts. Otherwise the earlier runs must have had the same input.
func slowing(week []sample) *fleet.Slowing {
	if len(week) == 0 {
		return nil
	}
	newest := slices.MaxFunc(week, func(x, y sample) int { return cmp.Compare(x.began, y.began) })
	var present stats.Coarse
	var changed, unchanged []sample
	var checked *fleet.Setting
	var differs bool
	for _, s := range week {
		if s.setting != checked {
			checked = s.setting
			differs = s.setting.ChangedTo(newest.setting) != nil
		}
		switch {
		case s.run.definition() != newest.run.definition():
		case differs:
			changed = append(changed, s)
		case s.run == newest.run && s.isLate:
			present.AddPacked(s.cell.Latency)
		case s.run.input() == newest.run.input():
			unchanged = append(unchanged, s)
		}
	}
	if changed != nil {
		unchanged = lastSetting(changed)
	}
	usual, frames := medianOfMedians(unchanged)
	median := present.Percentile(stats.P50)
	if min(frames, present.Count()) < fewestForMedian || float64(median) <= compare.MedianAllowance*float64(usual) {
		return nil
	}
	return &fleet.Slowing{FromUS: record.Microseconds(usual), ToUS: record.Microseconds(median)}
}

func (r *run) input() string { return cmp.Or(r.Manifest, &Manifest{}).Input }

// lastSetting keeps the samples that have the setting of the newest.
func lastSetting(all []sample) []sample {
	newest := slices.MaxFunc(all, func(x, y sample) int { return cmp.Compare(x.began, y.began) })
	return slices.DeleteFunc(all, func(s sample) bool {
		return s.setting != newest.setting && s.setting.ChangedTo(newest.setting) != nil
	})
}

// medianOfMedians weighs each cell by its frames. Merging a week's histograms for each list of boards would be slow.
func medianOfMedians(all []sample) (median time.Duration, frames int64) {
	slices.SortFunc(all, func(x, y sample) int { return cmp.Compare(x.cell.median, y.cell.median) })
	for _, s := range all {
		frames += s.cell.frames
	}
	rank := stats.Rank(frames, stats.P50)
	for _, s := range all {
		median = s.cell.median
		if rank -= s.cell.frames; rank <= 0 {
			break
		}
	}
	return median, frames
}

package fleet

import (
	"cmp"
	"math"
)

// This file ranks a board by all that has lately run on it. While its history has no frames, its latest run stands in.

func (b *Board) subjects() []RecentSubject { return cmp.Or(b.Recent, &Recent{}).Subjects }

// Doubt returns that of its latest run, or of any that ran beside it.
func (b *Board) Doubt() string {
	return cmp.Or(cmp.Or(b.Latest, &Run{}).Doubt, cmp.Or(b.Recent, &Recent{}).Doubt)
}

// highest returns the greatest that any subject has of some figure, or nil.
func (b *Board) highest(figure func(*RecentSubject) *float64) (most *float64) {
	for i := range b.subjects() {
		most = higher(most, figure(&b.Recent.Subjects[i]))
	}
	return most
}

// isBehind reports whether the board has told of frames that its history lacks, as over a very slow link.
func (b *Board) isBehind() bool {
	return b.Recent == nil || b.Latest != nil && b.Latest.Began.Sub(b.Recent.Until) > SilentAfter
}

// Worst returns the worst of all that has lately run on it, or nil while its latest run stands in.
func (b *Board) Worst() *RecentSubject {
	if b.isBehind() {
		return nil
	}
	return &b.Recent.Subjects[0]
}

func (b *Board) p99() *float64 {
	if worst := b.Worst(); worst != nil {
		return worst.P99US
	}
	return b.Latest.p99()
}

func (b *Board) worstShare() *float64 {
	if b.isBehind() {
		return b.Latest.worstShare()
	}
	return b.highest(func(s *RecentSubject) *float64 { return s.MissShare })
}

func (b *Board) cause() string {
	if b.isBehind() || len(b.Recent.Subjects[0].Causes) == 0 {
		return cmp.Or(b.Latest, &Run{}).Cause
	}
	return b.Recent.Subjects[0].Causes[0].Cause
}

// rareShare is a share of misses that matters less than a doubt, or than a pipeline that has become slower.
const rareShare = 0.001

// badness is the worstShare, except that a board in doubt, and then one that is slower, comes above rare misses.
func (b *Board) badness() *float64 {
	share := b.worstShare()
	switch {
	case b.Doubt() != "":
		return higher(share, new(math.Nextafter(rareShare, 1)))
	case b.slowing() != nil:
		return higher(share, new(rareShare))
	}
	return share
}

func (b *Board) slowing() *float64 { return b.highest((*RecentSubject).slowing) }

func (b *Board) budgetUsed() *float64 {
	if b.isBehind() {
		return b.Latest.budgetUsed()
	}
	return b.highest((*RecentSubject).budgetUsed)
}

// slowing returns the ratio by which it has become slower, or nil.
func (s *RecentSubject) slowing() *float64 {
	if s.Slower == nil {
		return nil
	}
	return new(s.Slower.ToUS / s.Slower.FromUS)
}

func (s *RecentSubject) budgetUsed() *float64 {
	if s.P99US == nil || s.BudgetUS == 0 {
		return nil
	}
	return new(*s.P99US / s.BudgetUS)
}

// CompareRecent puts the worst first, in the way of boards.
func CompareRecent(x, y *RecentSubject) int {
	badness := func(s *RecentSubject) *float64 {
		if s.Slower != nil {
			return higher(s.MissShare, new(rareShare))
		}
		return s.MissShare
	}
	return cmp.Or(highFirst(badness(x), badness(y)), highFirst(x.slowing(), y.slowing()),
		highFirst(x.budgetUsed(), y.budgetUsed()))
}

package fleet

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// State says whether a board is being heard.
type State string

// A board that is not heard is stopped if it ended in order, and silent if not.
const (
	Live    State = "live"
	Stopped State = "stopped"
	Silent  State = "silent"
)

// SilentAfter is how long a board counts as live after its last contact.
const SilentAfter = time.Minute

// State returns how the board stands at a time.
func (b *Board) State(now time.Time) State {
	switch {
	case now.Sub(b.LastContact) <= SilentAfter:
		return Live
	case b.Ended:
		return Stopped
	}
	return Silent
}

// MissShare returns the share of frames that missed or never came. It is nil for a run
// that has no frames or no budget, unless frames are missing.
func (r *Run) MissShare() *float64 {
	if r == nil || r.Missing == 0 && (r.Frames == 0 || r.BudgetUS == 0) {
		return nil
	}
	return missShare(r.Frames, r.Misses, r.Missing)
}

func missShare(frames, misses, missing int64) *float64 {
	return new(float64(misses+missing) / float64(frames+missing))
}

// chainShare returns the worst share of any chain's messages that missed or never came. It is nil if none is judged.
func (r *Run) chainShare() (worst *float64) {
	for _, c := range cmp.Or(r, &Run{}).Chains {
		if c.IsJudged() {
			worst = higher(worst, new(c.BadShare()))
		}
	}
	return worst
}

// worstShare is that of its frames or of its worst chain, so that many frames cannot hide a chain's few messages.
func (r *Run) worstShare() *float64 { return higher(r.MissShare(), r.chainShare()) }

func (r *Run) p99() *float64 {
	if r == nil {
		return nil
	}
	return r.P99US
}

// budgetUsed returns p99 as a share of the budget.
func (r *Run) budgetUsed() *float64 {
	if r.p99() == nil || r.BudgetUS == 0 {
		return nil
	}
	return new(*r.P99US / r.BudgetUS)
}

// highFirst puts what is unknown last.
func highFirst(a, b *float64) int {
	switch {
	case a != nil && b != nil:
		return cmp.Compare(*b, *a)
	case a != nil:
		return -1
	case b != nil:
		return 1
	}
	return 0
}

func higher(a, b *float64) *float64 {
	if highFirst(b, a) < 0 {
		return b
	}
	return a
}

var orders = map[string]func(a, b *Board) int{
	"misses": func(a, b *Board) int {
		return cmp.Or(
			highFirst(a.badness(), b.badness()),
			highFirst(a.slowing(), b.slowing()),
			highFirst(a.budgetUsed(), b.budgetUsed()))
	},
	"p99":         func(a, b *Board) int { return highFirst(a.p99(), b.p99()) },
	"temperature": func(a, b *Board) int { return highFirst(a.Celsius, b.Celsius) },
	"contact":     func(a, b *Board) int { return a.LastContact.Compare(b.LastContact) },
	"name":        func(_, _ *Board) int { return 0 },
}

// Sort puts the worst first by misses, p99, temperature or contact, or sorts by name.
// It reports whether it knows the order.
func Sort(boards []*Board, by string) bool {
	compare, ok := orders[by]
	if !ok {
		return false
	}
	slices.SortStableFunc(boards, func(a, b *Board) int {
		return cmp.Or(compare(a, b), strings.Compare(a.Name, b.Name), strings.Compare(a.Twin, b.Twin))
	})
	return true
}

// Matches reports whether each word, in lower case, is part of some text of the board. A label reads "name=value".
func (b *Board) Matches(words []string) bool {
	if len(words) == 0 {
		return true
	}
	texts := []string{b.Name, b.Serial, b.Twin, b.Model, b.JetPack}
	if r := b.Latest; r != nil {
		texts = append(texts, r.Profile, r.Cause)
		for _, c := range r.Chains {
			texts = append(texts, c.Name)
		}
	}
	for _, s := range b.subjects() {
		texts = append(texts, s.Name)
	}
	for name, value := range b.Labels {
		texts = append(texts, name+"="+value)
	}
	all := strings.ToLower(strings.Join(texts, " "))
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(all, word) })
}

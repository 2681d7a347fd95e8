package ledger

import (
	"cmp"
	"math"
	"slices"
	"time"

	"jetlag/internal/record"
)

// Board has the totals, and with them the runs that are still changing, so that one write changes both.
// Any other run is stored apart, and comes back with [Board.Admit] if more of it arrives.
type Board struct {
	Serial      string    `json:"serial,omitempty"` // the first that any of its runs gave
	LastContact time.Time `json:"last_contact"`
	Total       Counts    `json:"total"`
	Withdrawn   int64     `json:"withdrawn,omitempty"` // of Total.Missing
	Runs        []Run     `json:"runs,omitempty"`
	// These are the ids of the latest of some kinds of run, which stay in Runs.
	Latest     string `json:"latest,omitempty"`
	WithFrames string `json:"with_frames,omitempty"`
	Agent      string `json:"agent,omitempty"`
	// Displaced was WithFrames before a run of another boot, and is that again if that run turns out to be a twin's.
	Displaced string `json:"displaced,omitempty"`
}

// Clone returns a board that can be changed. What its runs point to is shared, and is never changed.
func (b Board) Clone() Board {
	b.Runs = slices.Clone(b.Runs)
	return b
}

// Find returns a run that is in the board's record, or nil.
func (b *Board) Find(id string) *Run {
	if at := slices.IndexFunc(b.Runs, func(r Run) bool { return r.ID == id }); at >= 0 {
		return &b.Runs[at]
	}
	return nil
}

// Has reports whether a run is in the record as the board's own.
func (b *Board) Has(id string) bool {
	r := b.Find(id)
	return r != nil && r.Twin == ""
}

// Admit takes a run as it was stored apart, or with only its id. The totals already have what it has counted.
func (b *Board) Admit(r Run) { b.Runs = append(b.Runs, r) }

// Contact notes that a batch came.
func (b *Board) Contact(at time.Time) { b.LastContact = later(b.LastContact, at) }

// Add counts what a batch says of a run that has been admitted.
func (b *Board) Add(account Run) {
	b.Contact(account.LastSeen)
	run := b.Find(account.ID)
	before := *run
	*run = before.advance(account)
	b.Total.Frames = saturate(b.Total.Frames, run.Counted.Frames-before.Counted.Frames)
	b.Total.Misses = saturate(b.Total.Misses, run.Counted.Misses-before.Counted.Misses)
	b.Total.Missing = saturate(b.Total.Missing, run.Counted.Missing-before.Counted.Missing)
	b.Withdrawn = saturate(b.Withdrawn, run.withdrawn()-before.withdrawn())

	if run.Standing == before.Standing && run.About == before.About {
		return // what is sent again is no news
	}
	if run.Standing != before.Standing && keepsPace(before.Standing, run.Standing) {
		run.LiveAt = account.LastSeen
	}
	if run.About != nil {
		b.Serial = cmp.Or(b.Serial, run.About.Serial)
	}
	b.rank(*run)
}

// rank makes a run the latest of each kind of which it is that.
func (b *Board) rank(run Run) {
	b.promote(&b.Latest, run)
	// A run whose frames could not be seen takes the place of the last one too, or the board would look well.
	if run.Counted != (Counts{}) || run.Standing != nil && (run.Standing.Doubt != "" || run.Standing.Chains != nil) {
		before := b.Find(b.WithFrames)
		b.promote(&b.WithFrames, run)
		if before != nil && before.ID != b.WithFrames && !before.sameBoot(run) {
			b.Displaced = before.ID
		}
	}
	if run.About != nil && record.KindOfCommand(run.About.Command) == record.AgentRun {
		b.promote(&b.Agent, run)
	}
}

func saturate(total, more int64) int64 { return total + min(more, math.MaxInt64-total) }

func (b *Board) promote(id *string, r Run) {
	if holder := b.Find(*id); holder == nil || b.isLater(r, *holder) {
		*id = r.ID
	}
}

// isLater does not trust the order of arrival. It trusts a board's date only for a run that is not seen to go on.
func (b *Board) isLater(r, than Run) bool {
	if r.sameBoot(than) {
		lead := r.reachedUS() - than.reachedUS()
		// Of two that go on side by side, the one last begun keeps its place.
		const abreastUS = 90e6
		if !r.Ended && !than.Ended && max(lead, -lead) < abreastUS {
			return r.About.OriginUS > than.About.OriginUS
		}
		return lead > 0
	}
	// Two boots are ordered by one of them being seen to go on, and else by their dates.
	liveAt, _ := b.signsOfLife(r)
	holderLiveAt, holderGoesOn := b.signsOfLife(than)
	if liveAt.After(holderLiveAt) {
		return true
	}
	if !r.pastStart().IsZero() || !than.pastStart().IsZero() && holderLiveAt.IsZero() {
		return r.About != nil && holderLiveAt.IsZero() && r.began().After(than.began())
	}
	return r.About != nil && !holderGoesOn
}

// signsOfLife says when the boot of a run was lately seen live, and whether it has a run that may be going on.
func (b *Board) signsOfLife(of Run) (liveAt time.Time, goesOn bool) {
	lately := b.LastContact.Add(-5 * time.Minute)
	for _, r := range b.Runs {
		if r.ID != of.ID && !r.sameBoot(of) {
			continue
		}
		goesOn = goesOn || !r.Ended && r.LastSeen.After(lately)
		if r.LiveAt.After(lately) {
			liveAt = later(liveAt, r.LiveAt)
		}
	}
	return liveAt, goesOn
}

// Retire takes out the runs that can be stored apart, which must be done before the board is stored.
// It goes before any Add, since a run that is stored apart must have counted no more than the stored totals have.
func (b *Board) Retire(wanted func(id string) bool) (retired []Run) {
	const mostKept = 8 // beyond which even runs that are going on are stored apart
	crowded := len(b.Runs) > mostKept
	lately := b.LastContact.Add(-10 * time.Second)
	b.Runs = slices.DeleteFunc(b.Runs, func(r Run) bool {
		shown := r.ID == b.Latest || r.ID == b.WithFrames || r.ID == b.Agent || r.ID == b.Displaced
		goingOn := r.Twin == "" && !r.Ended && r.LastSeen.After(lately)
		if shown || wanted(r.ID) || goingOn && !crowded {
			return false
		}
		retired = append(retired, r)
		return true
	})
	return retired
}

// Package ledger counts a board's frames from its batches, whichever come twice, late or never.
// Its types are what a hub stores, as JSON: keys may be added, and none may change its meaning.
package ledger

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"

	"jetlag/internal/record"
	"jetlag/internal/sys/termtext"
)

// Run is what is known of a run, or what one batch tells of it.
type Run struct {
	ID string `json:"id"`
	// All instants are by the broker's clock.
	FirstSeen time.Time `json:"first_seen,omitzero"`
	LastSeen  time.Time `json:"last_seen,omitzero"`
	// LiveAt is when its summaries last came at the pace at which they were made, as a backlog's do not.
	LiveAt   time.Time `json:"live_at,omitzero"`
	Ended    bool      `json:"ended,omitempty"`
	About    *About    `json:"about,omitempty"`
	Standing *Standing `json:"standing,omitempty"`
	// Counted is what the board's totals have of this run: the most that any standing said,
	// and any missing periods that it has withdrawn.
	Counted Counts `json:"counted,omitzero"`
	// Twin is the other board of this name to which the run has been passed. The totals then have none of it.
	Twin string `json:"twin,omitempty"`
}

// Counts are never negative.
type Counts struct {
	Frames  int64 `json:"frames"`
	Misses  int64 `json:"misses"`
	Missing int64 `json:"missing,omitempty"` // a watched program's periods with no frame
}

// atLeast returns the larger of each count.
func (c Counts) atLeast(other Counts) Counts {
	return Counts{
		Frames:  max(c.Frames, other.Frames),
		Misses:  max(c.Misses, other.Misses),
		Missing: max(c.Missing, other.Missing),
	}
}

// About is from the manifest.
type About struct {
	Command  string            `json:"command,omitempty"`
	Input    string            `json:"input,omitempty"`
	Profile  string            `json:"profile,omitempty"`
	BudgetUS float64           `json:"budget_us,omitempty"`
	Serial   string            `json:"serial,omitempty"`
	Boot     string            `json:"boot,omitempty"`
	OriginUS int64             `json:"origin_us"`
	Started  time.Time         `json:"started,omitzero"` // by the board's date, if that was set
	Model    string            `json:"model,omitempty"`
	JetPack  string            `json:"jetpack,omitempty"`
	Labels   map[string]string `json:"labels,omitempty"`
}

// Standing is the one with the highest sequence number.
type Standing struct {
	Seq     uint64    `json:"seq"`
	HeardAt time.Time `json:"heard_at"`
	AtUS    int64     `json:"at_us"`
	Counts
	P99US    *float64               `json:"p99_us,omitempty"`
	Series   string                 `json:"pipeline,omitempty"`
	BudgetUS float64                `json:"budget_us,omitempty"`
	Chains   []record.ChainStanding `json:"chains,omitempty"`
	Cause    string                 `json:"cause,omitempty"`
	Doubt    string                 `json:"doubt,omitempty"`
	Celsius  *float64               `json:"celsius,omitempty"`
	Steady   Steady                 `json:"steady,omitzero"`
}

// mostCounted is what 100 kHz gives in 89 years, and what a clock of microseconds shows after 9.
const mostCounted = 1 << 48

// Tell returns what a batch says of its run. The error is a [record.ErrBadBatch].
func Tell(b *record.Batch, at time.Time) (Run, error) {
	r := Run{ID: b.Run, FirstSeen: at, LastSeen: at, Ended: b.Kind == record.KindEnd}
	if b.Manifest != nil {
		r.About = AboutOf(b.Manifest)
	}
	if s := b.Standing; s != nil {
		if err := checkCounts(s.Frames, s.Misses, s.Missing); err != nil {
			return Run{}, err
		}
		r.Counted = Counts{Frames: s.Frames, Misses: s.Misses, Missing: s.Missing}
		r.Standing = &Standing{
			Seq:      b.Seq,
			HeardAt:  at,
			AtUS:     min(max(s.AtUS, 0), mostCounted),
			Counts:   r.Counted,
			P99US:    finite(s.P99US),
			Series:   Clip(s.Series),
			BudgetUS: FiniteOrZero(s.BudgetUS),
			Cause:    Clip(s.Cause),
			Celsius:  finite(s.Celsius),
		}
		if s.Doubt != nil {
			r.Standing.Doubt = Clip(s.Doubt.Text)
		}
		for _, c := range s.Chains {
			if err := checkCounts(c.Frames, c.Misses, c.Missing); err != nil {
				return Run{}, err
			}
			c.Name = Clip(c.Name)
			c.Hop = Clip(c.Hop)
			c.BudgetUS = FiniteOrZero(c.BudgetUS)
			c.P99US = finite(c.P99US)
			r.Standing.Chains = append(r.Standing.Chains, c)
		}
	}
	return r, nil
}

func checkCounts(frames, misses, missing int64) error {
	if min(frames, misses, missing) < 0 || max(frames, misses, missing) > mostCounted {
		return fmt.Errorf("%w: no run has %d frames and %d misses, with %d missing",
			record.ErrBadBatch, frames, misses, missing)
	}
	return nil
}

// AboutOf returns what is kept of a manifest.
func AboutOf(m *record.Manifest) *About {
	about := &About{
		Command:  Clip(m.Command),
		Input:    Clip(m.Input.Name),
		Serial:   plainID(m.Host.Serial),
		Boot:     Clip(m.Host.BootID),
		OriginUS: m.OriginNS / 1000,
		BudgetUS: FiniteOrZero(m.BudgetUS),
	}
	var date record.Date
	date.Learn(&record.Batch{Manifest: m})
	about.Started = date.At(0).UTC()
	if record.CheckLabels(m.Labels) == nil {
		about.Labels = m.Labels
	}
	if m.Profile != nil {
		about.Profile = Clip(m.Profile.Name)
	}
	if m.Board != nil {
		about.Model = Clip(m.Board.Model)
		about.JetPack = Clip(m.Board.JetPack)
	}
	return about
}

// Clip makes a board's text printable, and bounds what it adds to a record.
func Clip(text string) string {
	const longest = 200 // bytes
	text = termtext.Line(text)
	if len(text) <= longest {
		return text
	}
	return strings.ToValidUTF8(text[:longest], "") + "..." // The cut may have split a character.
}

// finite returns nil for a number that JSON cannot hold.
func finite(x *float64) *float64 {
	if x == nil || math.IsNaN(*x) || math.IsInf(*x, 0) {
		return nil
	}
	return x
}

// FiniteOrZero returns zero for a number that JSON cannot hold.
func FiniteOrZero(x float64) float64 { return *cmp.Or(finite(&x), new(0.0)) }

// Join returns what two accounts of a run say together. Neither their order nor a repetition changes that.
func (r Run) Join(other Run) Run {
	if r.FirstSeen.IsZero() || !other.FirstSeen.IsZero() && other.FirstSeen.Before(r.FirstSeen) {
		r.FirstSeen = other.FirstSeen
	}
	r.ID = other.ID
	r.Twin = cmp.Or(r.Twin, other.Twin)
	r.Ended = r.Ended || other.Ended
	r.LastSeen = later(r.LastSeen, other.LastSeen)
	r.LiveAt = later(r.LiveAt, other.LiveAt)
	r.Counted = r.Counted.atLeast(other.Counted)
	if r.About == nil {
		r.About = other.About
	}
	if other.Standing != nil && (r.Standing == nil || other.Standing.Seq > r.Standing.Seq) {
		r.Standing = other.Standing
	}
	return r
}

// advance is Join for an account that has just come, and so also sees how the standing changes.
func (r Run) advance(account Run) Run {
	before := r
	r = r.Join(account)
	if before.Standing == nil || r.Standing == before.Standing {
		return r
	}
	// Periods that go missing after a withdrawal count at once, and not only beyond the earlier peak.
	r.Counted.Missing = max(r.Counted.Missing, r.Standing.Missing+before.withdrawn())
	r.Standing = new(r.Standing.following(before.Standing))
	return r
}

// withdrawn is how many of the periods that were counted as missing turned out not to be.
func (r Run) withdrawn() int64 {
	if r.Standing == nil {
		return 0
	}
	return r.Counted.Missing - r.Standing.Missing
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// keepsPace reports whether two standings came about as far apart as they were made.
func keepsPace(before, after *Standing) bool {
	if before == nil {
		return false
	}
	made := time.Duration(after.AtUS-before.AtUS) * time.Microsecond
	return made >= 500*time.Millisecond && (after.HeardAt.Sub(before.HeardAt)-made).Abs() < min(made/2, 5*time.Second)
}

// pastStart returns when a run began, if it came long after that and was never heard live. Otherwise it is zero.
func (r Run) pastStart() time.Time {
	const long = time.Minute
	if r.About == nil || !r.LiveAt.IsZero() || r.FirstSeen.Sub(r.About.Started) < long {
		return time.Time{}
	}
	return r.About.Started
}

// began is by the broker's clock, unless the run is from the past.
func (r Run) began() time.Time { return cmp.Or(r.pastStart(), r.FirstSeen) }

// boot is empty while it is unknown.
func (r Run) boot() string {
	if r.About == nil {
		return ""
	}
	return r.About.Boot
}

func (r Run) sameBoot(other Run) bool { return r.boot() != "" && r.boot() == other.boot() }

// reachedUS is how far it had got, on its boot's clock. It needs About.
func (r Run) reachedUS() int64 {
	if r.Standing == nil {
		return r.About.OriginUS
	}
	return r.About.OriginUS + r.Standing.AtUS
}

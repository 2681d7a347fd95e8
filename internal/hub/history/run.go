package history

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"
	"unique"

	"jetlag/internal/analysis"
	"jetlag/internal/hub/fleet"
	"jetlag/internal/hub/ledger"
	"jetlag/internal/record"
)

// A run is its head, and those of its pages that are still kept.
type run struct {
	Head
	id    string
	pages map[uint64]*page
	// uncounted holds what a subject has done since the book was opened, and its board's counters lack so far.
	uncounted map[int]*uncounted
}

func newRun(id string) *run { return &run{id: id, pages: map[uint64]*page{}} }

// Head is what holds for a whole run. Each page is stored with it, so that any one can be read alone.
type Head struct {
	Manifest *Manifest `json:"manifest,omitempty"`
	Clock    Clock     `json:"clock,omitzero"`
	Standing Standing  `json:"standing,omitzero"`
	// Subjects has a plain run's frames under 0, each pipeline under its id, and each chain under minus its id.
	Subjects map[int]*Subject `json:"subjects,omitempty"`
}

// Manifest is what history needs of one.
type Manifest struct {
	ledger.About
	Budgets    *record.Budgets `json:"budgets,omitempty"`
	Definition int             `json:"definition,omitempty"` // of a watched program's frames
	// Apart says that the run is in no figure. A probe's and a sweep's frames are experiments, and an excerpt has
	// the worst of another run.
	Apart bool `json:"apart,omitempty"`
	// OneCause says that its summaries have no cause for each subject.
	OneCause bool `json:"one_cause,omitempty"`
}

// Standing is from the latest batch that has one.
type Standing struct {
	Seq   uint64 `json:"seq"`
	Doubt string `json:"doubt,omitempty"`
}

// Subject is the latest description of a pipeline or a chain.
type Subject struct {
	// Seq is that of the description, and FramesSeq that of its latest frames. Either is zero if there is none.
	Seq       uint64 `json:"seq,omitempty"`
	FramesSeq uint64 `json:"frames_seq,omitempty"`
	// WithdrawnSeq is that of the first description which withdrew its missing periods, or zero.
	WithdrawnSeq uint64 `json:"withdrawn_seq,omitempty"`

	Name     string  `json:"name,omitempty"`
	Owner    string  `json:"owner,omitempty"`
	From     string  `json:"from,omitempty"`
	To       string  `json:"to,omitempty"`
	BudgetUS float64 `json:"budget_us,omitempty"`
	Part     bool    `json:"part,omitempty"`
	// These followed its last frame: periods with no frame, and frames that never ended.
	MissingAtEnd int64 `json:"missing_at_end,omitempty"`
	Unserved     int64 `json:"unserved,omitempty"`

	known terms // They have no name until they are next asked for.
}

// terms are how a subject is named and judged.
type terms struct {
	fleet.Subject
	budgetUS               float64
	countsMissing, mayStop bool
}

// builtIn names the frames of jetlag run, as jetlag top does.
const builtIn = "jetlag run"

// mostCounted keeps the sums of what forged descriptions say from overflowing.
const mostCounted = 1 << 40

func bounded(count int64) int64 { return min(max(count, 0), mostCounted) }

// shared returns one copy of a text that many runs have. That saves memory, and makes equal texts quick to compare.
func shared(text string) string { return unique.Make(text).Value() }

func (r *run) subject(id int) *Subject {
	if r.Subjects == nil {
		r.Subjects = map[int]*Subject{}
	}
	if r.Subjects[id] == nil {
		r.Subjects[id] = new(Subject)
	}
	return r.Subjects[id]
}

// learn takes what a batch says of the whole run.
func (r *run) learn(b *record.Batch, at time.Time) {
	told := Head{Subjects: map[int]*Subject{}}
	if b.Manifest != nil {
		told.Manifest = manifestOf(b.Manifest)
	}
	if s := b.Standing; s != nil {
		told.Standing.Seq = b.Seq
		told.Standing.Doubt = ledger.Clip(cmp.Or(s.Doubt, &record.Doubt{}).Text)
	}
	if id, described := describedBy(b); described != nil {
		described.Seq = b.Seq
		told.Subjects[id] = described
	}
	r.join(&told)
	r.Clock.learn(b, at)
}

func manifestOf(m *record.Manifest) *Manifest {
	const largestBudgets = 64 << 10
	kept := &Manifest{About: *ledger.AboutOf(m), Budgets: m.Budgets(), Apart: m.Kind().Compares() || m.Excerpt != nil}
	kept.OneCause = m.OriginUnixNS == 0 // Release 1 wrote neither.
	if m.Watch != nil {
		kept.Definition = max(m.Watch.Definition, 1)
	}
	if text, err := json.Marshal(kept.Budgets); err != nil || len(text) > largestBudgets {
		kept.Budgets = new(record.Budgets) // The descriptions still have the budgets, and nothing may stop.
	}
	return kept
}

// describedBy returns nil for a batch that describes no subject.
func describedBy(b *record.Batch) (id int, _ *Subject) {
	switch series, chain := b.Series, b.Chain; {
	case series != nil && series.ID >= 1 && series.ID <= record.MaxSeries:
		s := &Subject{
			Name:         ledger.Clip(series.Name),
			Owner:        ledger.Clip(series.Owner),
			BudgetUS:     ledger.FiniteOrZero(series.BudgetUS),
			MissingAtEnd: bounded(series.MissingAtEnd),
		}
		if series.Hung {
			s.Unserved = 1
		}
		if series.OtherRate {
			s.WithdrawnSeq = b.Seq
		}
		return series.ID, s
	case chain != nil && chain.ID >= 1 && chain.ID <= record.MaxChains:
		return -chain.ID, &Subject{
			Name:         ledger.Clip(chain.Name),
			From:         ledger.Clip(chain.From),
			To:           ledger.Clip(chain.To),
			BudgetUS:     ledger.FiniteOrZero(chain.BudgetUS),
			Part:         chain.Part,
			MissingAtEnd: bounded(chain.MissingAtEnd),
		}
	case b.End != nil && b.End.Unserved > 0 && b.Manifest.Kind() == record.PlainRun:
		return 0, &Subject{Unserved: bounded(b.End.Unserved)}
	}
	return 0, nil
}

// join takes what another head of the run says. Neither their order nor a repetition changes the result.
func (r *run) join(other *Head) {
	if r.Manifest == nil && other.Manifest != nil {
		r.Manifest = other.Manifest
		for _, s := range r.Subjects {
			s.known = terms{}
		}
	}
	if other.Standing.Seq > r.Standing.Seq {
		r.Standing = other.Standing
	}
	r.Clock.join(other.Clock)
	for id, theirs := range other.Subjects {
		own := r.subject(id)
		framesSeq := max(own.FramesSeq, theirs.FramesSeq)
		withdrawnSeq := cmp.Or(min(own.WithdrawnSeq, theirs.WithdrawnSeq), own.WithdrawnSeq, theirs.WithdrawnSeq)
		if theirs.Seq > own.Seq {
			*own = *theirs
			own.Name = shared(own.Name)
		}
		own.FramesSeq = framesSeq
		own.WithdrawnSeq = withdrawnSeq
	}
}

// about returns nil while the manifest has not come.
func (r *run) about() *ledger.About {
	if r.Manifest == nil {
		return nil
	}
	return &r.Manifest.About
}

func (r *run) isApart() bool { return r.Manifest != nil && r.Manifest.Apart }

// termsOf judges a subject as a report of the run would.
func (r *run) termsOf(id int) *terms {
	s := r.subject(id)
	if s.known.Name != "" {
		return &s.known
	}
	var m *record.Manifest
	if r.Manifest != nil {
		m = &record.Manifest{BudgetUS: r.Manifest.BudgetUS, Watch: &record.Watch{Budgets: r.Manifest.Budgets}}
	}
	named := fleet.Subject{Kind: fleet.Pipeline, Name: builtIn}
	judged := analysis.TermsOfSeries(m, &record.Series{Name: s.Name, Owner: s.Owner, BudgetUS: s.BudgetUS})
	if id < 0 {
		named.Kind = fleet.Chain
		judged = analysis.TermsOfChain(m, &record.Chain{From: s.From, To: s.To, BudgetUS: s.BudgetUS})
	}
	if id != 0 {
		named.Name = cmp.Or(s.Name, fmt.Sprint(named.Kind, " ", max(id, -id)))
	}
	s.known = terms{named, judged.BudgetUS, judged.CountsMissing, judged.MayStop}
	return &s.known
}

// ending returns what has followed a subject's last frame. Once it goes on, its next frame has the missing periods.
func (r *run) ending(id int) (missing, unserved int64) {
	s, judged := r.subject(id), r.termsOf(id)
	if s.FramesSeq > s.Seq {
		return 0, 0
	}
	if judged.countsMissing && !judged.mayStop {
		missing = s.MissingAtEnd
	}
	if judged.budgetUS > 0 {
		unserved = s.Unserved
	}
	return missing, unserved
}

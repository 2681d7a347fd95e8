package recent

import (
	"time"

	"jetlag/internal/analysis/counters"
	"jetlag/internal/record"
	"jetlag/internal/sys/termtext"
)

// uncounted is what a subject has for its board's counter. That waits until the subject has a name.
type uncounted struct {
	counters.Counts
	silence counters.Silence
	// These are the batches of its latest frames and of its latest description.
	framesSeq, seq uint64
	// unserved is its frames that have not ended, of which unservedAhead have been counted.
	unserved, unservedAhead int64
}

func (u *uncounted) add(f *record.Frame) {
	u.Latency.Add(f.Latency())
	u.Sum += f.Latency()
	u.Missing += f.Missing
	if f.Has(record.Miss) {
		u.Misses++
	}
}

// count brings a subject's counter up to date. A frame that never ended has no latency, and so counts as missing.
func (r *Run) count(s *subject) {
	u := &s.uncounted
	isExcerpt := r.manifest != nil && r.manifest.Excerpt != nil
	if r.Counters == nil || !s.isDescribed || isExcerpt || s.chain != nil && s.chain.Part {
		return
	}
	told := counters.Told{FramesSeq: u.framesSeq, Seq: u.seq}
	if s.CountsMissing {
		told.Brought = u.Missing
	}
	if s.CountsMissing && !s.MayStop {
		told.AtEnd = s.missingAtEnd
	}
	u.Missing = u.silence.News(told)
	if s.BudgetUS > 0 {
		u.Missing += max(u.unserved-u.unservedAhead, 0)
	}
	u.unservedAhead = u.unserved
	key := keyOf(s.name, s.chain != nil)
	r.Counters.Add(&counters.Counter{Key: key, Counts: u.Counts, HasBudget: s.BudgetUS > 0, At: time.Now()})
	u.Counts = counters.Counts{}
}

// keyOf spells the name as a metric's label has it, since two series that read alike would fail a scrape.
func keyOf(name string, isChain bool) counters.Key {
	key := counters.Key{Kind: "pipeline", Name: termtext.Line(name)}
	if isChain {
		key.Kind = "chain"
	}
	return key
}

// Key returns that of the row's counter.
func (r *Row) Key() counters.Key { return keyOf(r.Name, r.IsChain) }

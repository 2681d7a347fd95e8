package spool

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"jetlag/internal/analysis/span"
	"jetlag/internal/record"
	"jetlag/internal/sys/mono"
)

// A Timeline is a spool that is open for reading by time. It stays the same, whatever compaction does meanwhile.
type Timeline struct {
	History
	// Boots are in order, and the last is the present one. They lack the runs that were made on another clock.
	Boots []*span.Boot

	all  snapshot
	now  time.Duration
	runs map[string]*span.StoredRun // by ID
}

// OpenTimeline opens the spool in a state folder. root is where the board's /proc is.
func OpenTimeline(stateDir, root string) (*Timeline, error) {
	t := &Timeline{History: History{Dir: Dir(stateDir), bootID: BootID(root)}, runs: map[string]*span.StoredRun{}}
	var err error
	if t.all, err = openAll(t.Dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	t.now = mono.Now()
	date := record.Date{Origin: time.Now().Round(0).Add(-t.now), Exact: true}
	if t.Runs, err = t.all.listRuns(func(*scanner, share) bool { return true }); err == nil && len(t.Runs) == 0 {
		err = fmt.Errorf("nothing is recorded in %s: give a run file, start jetlag agent, "+
			"or give the --state-dir that it uses", t.Dir)
	}
	if err != nil {
		t.Close()
		return nil, err
	}
	t.arrange(date)
	return t, nil
}

// Close lets go of the segments.
func (t *Timeline) Close() { t.all.close() }

// arrange sorts the runs into boots, and gives each the best date of its boot. present is that of this boot.
func (t *Timeline) arrange(present record.Date) {
	for i := range t.Runs {
		r := &t.Runs[i]
		stored := t.storedRun(r)
		t.runs[r.ID] = stored
		b := t.bootOf(r)
		if !t.isForeign(r, stored) {
			b.Runs = append(b.Runs, stored)
			b.End = max(b.End, stored.Origin+stored.Length)
		}
	}
	slices.SortStableFunc(t.Boots, func(x, y *span.Boot) int { return cmp.Compare(x.Number, y.Number) })
	last := t.Boots[len(t.Boots)-1]
	if !last.Present {
		last = &span.Boot{Number: last.Number + 1, Present: true}
		t.Boots = append(t.Boots, last)
	}
	last.End = max(last.End, t.now)
	for _, b := range t.Boots {
		b.Present = b == last
		shareDate(b, present)
	}
}

// isForeign reports whether a run's times are not those of the boot in which it was stored, as when a file of another
// boot or machine was sent to the agent.
func (t *Timeline) isForeign(r *Run, stored *span.StoredRun) bool {
	if r.storedIn == r.Boot && stored.Origin+stored.Length > r.StoredBy+span.Lag {
		return true
	}
	if r.IsAgents() || r.madeIn == "" || r.madeIn == r.BootID {
		return false
	}
	// A container or --sysroot may show the same boot under another id. The clocks then agree.
	return !slices.ContainsFunc(t.Runs, func(own Run) bool {
		apart := own.date.Origin.Sub(r.date.Origin) - time.Duration(own.OriginNS-r.OriginNS)
		return own.IsAgents() && own.Boot == r.Boot && apart.Abs() < time.Second
	})
}

// shareDate gives all runs of a boot the latest tie of its clock to a date that was set.
func shareDate(b *span.Boot, present record.Date) {
	byEnd := func(x, y *span.StoredRun) int { return cmp.Compare(x.Origin+x.Length, y.Origin+y.Length) }
	for _, r := range slices.SortedStableFunc(slices.Values(b.Runs), byEnd) {
		b.Date.Update(r.Date.Moved(-r.Origin))
	}
	if b.Present {
		b.Date.Update(present)
	}
	for _, r := range b.Runs {
		r.Date = b.Date.Moved(r.Origin)
	}
}

func (t *Timeline) bootOf(r *Run) *span.Boot {
	if i := slices.IndexFunc(t.Boots, func(b *span.Boot) bool { return b.Number == r.Boot }); i >= 0 {
		return t.Boots[i]
	}
	b := &span.Boot{Number: r.Boot, Present: t.IsPresent(*r)}
	t.Boots = append(t.Boots, b)
	return b
}

func (t *Timeline) storedRun(r *Run) *span.StoredRun {
	stored := &span.StoredRun{
		Run:      span.Run{ID: r.ID, Kind: r.Kind, Date: r.date, Ended: r.Ended},
		Origin:   time.Duration(r.OriginNS),
		IsAgents: r.IsAgents(),
	}
	if r.Standing != nil {
		stored.Length = time.Duration(r.Standing.AtUS) * time.Microsecond
	}
	if r.Kind == record.UnknownRun {
		stored.Date = record.Date{}
	}
	if r.Kind == record.UnknownRun && r.storedIn == r.Boot {
		stored.Origin = r.StoredBy - stored.Length // This is as near as can be told without its manifest.
	}
	// A run of frames has a tally each second, and the agent's own at least every ten.
	patience := span.Lag
	if r.IsAgents() {
		patience *= 3
	}
	isLaterAgent := func(other Run) bool {
		return other.IsAgents() && other.Boot == r.Boot && other.OriginNS > r.OriginNS
	}
	stored.Recording = t.IsPresent(*r) && !r.Ended && t.now-stored.Origin-stored.Length <= patience &&
		(!r.IsAgents() || !slices.ContainsFunc(t.Runs, isLaterAgent))
	stored.Read = func(w record.Window, add func(*record.Batch)) error { return t.read(r, stored, w, add) }
	return stored
}

// FindBoot is like [History.Find].
func (t *Timeline) FindBoot(n int) (*span.Boot, error) {
	runs, err := t.Find(n)
	if err != nil {
		return nil, err
	}
	return t.bootOf(&runs[0]), nil
}

// FindStored is like [History.FindRun].
func (t *Timeline) FindStored(id string) (*span.Run, error) {
	r, err := t.FindRun(id)
	if err != nil {
		return nil, err
	}
	return &t.runs[r.ID].Run, nil
}

// FindRun takes a run's id, or the start of it.
func (h History) FindRun(id string) (Run, error) {
	isOther := func(r Run) bool { return !strings.HasPrefix(r.ID, strings.ToLower(id)) }
	runs := slices.DeleteFunc(slices.Clone(h.Runs), isOther)
	if len(runs) == 0 {
		return Run{}, fmt.Errorf("there is no run %q in %s: jetlag remote agent runs lists them", id, h.Dir)
	}
	if len(runs) > 1 {
		return Run{}, fmt.Errorf("%d runs begin with %s: give more of the id", len(runs), id)
	}
	return runs[0], nil
}

// read is [span.Run.Read]. The indexes tell which segments to scan, and the envelopes which batches to unpack.
func (t *Timeline) read(r *Run, stored *span.StoredRun, w record.Window, add func(*record.Batch)) error {
	id, _ := parseRunID(r.ID) // It was read from an index.
	parts := t.all.partsOf(id)
	first, last := r.seqsAround(w.Widened(span.Described))
	near := w.Widened(span.Near)
	var unpacker record.Unpacker
	addFromIndex := func(offset func(share) int32) {
		if i := slices.IndexFunc(parts, func(p part) bool { return offset(p.share) != absent }); i >= 0 {
			if b := unpackAt(&scanner{file: parts[i].file}, &unpacker, offset(parts[i].share)); b.Batch != &noBatch {
				add(b.Batch)
			}
		}
	}
	if first > 0 {
		addFromIndex(func(s share) int32 { return s.Manifest })
	}
	isForeign := t.isForeign(r, stored)
	var sawEnd bool
	var reached time.Duration // by the latest tally
	next := first
	wanted := slices.DeleteFunc(slices.Clone(parts), func(p part) bool { return p.share.FirstSeq > last })
	err := readParts(wanted, id, first, func(e *envelope) bool {
		storedAt := time.Duration(e.Stored.MS) * time.Millisecond
		// Urgent batches overtake others, so what a run lacks of this very moment is still on its way.
		if e.Seq > last || stored.Recording && e.Seq > next && t.now-storedAt < time.Second {
			return false
		}
		next = e.Seq + 1
		isDetail := e.Kind == kindFrames || e.Kind == kindContext
		// No batch is stored before what it tells of has happened.
		isEarly := int(e.Stored.Boot) == r.Boot && storedAt < stored.Origin+near.From && !isForeign
		if isDetail && (isEarly || reached > near.Until) {
			return true
		}
		if b, err := unpacker.Unpack(e.body); err == nil { // A damaged batch shows as a gap in the numbers.
			if b.Standing != nil {
				reached = time.Duration(b.Standing.AtUS) * time.Microsecond
			}
			sawEnd = sawEnd || b.End != nil
			add(b)
		}
		return true
	})
	if !sawEnd {
		addFromIndex(func(s share) int32 { return s.End })
	}
	return err
}

// A milestone is the last standing that a segment has of a run.
type milestone struct {
	seq uint64
	at  time.Duration
}

// seqsAround returns the numbers of the batches between which a run went through a window.
func (r *Run) seqsAround(w record.Window) (first, last uint64) {
	last = r.LastSeq
	for _, m := range r.milestones {
		if m.at < w.From {
			first = max(first, m.seq)
		}
		if m.at >= w.Until {
			last = min(last, m.seq)
		}
	}
	return first, last
}

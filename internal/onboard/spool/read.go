package spool

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"jetlag/internal/record"
	"jetlag/profiles"
)

// Dir returns the spool's folder within a state folder, or within the default one.
func Dir(stateDir string) string {
	return filepath.Join(cmp.Or(stateDir, profiles.DefaultStateDir), "spool")
}

// Run is what the spool has of one run.
type Run struct {
	ID string
	// Boot counts, from 1, the boots that the spool has seen. It is the one in which the run's first batch came.
	Boot   int
	BootID string
	Sender Sender // of its manifest; without one, whoever has the most in its first segment
	// These are from its manifest, and are zero if the spool has none. No more is kept, since there may be many runs.
	Kind             record.RunKind
	Command, Started string
	OriginNS         int64

	Standing *record.Standing // the latest, if any
	Ended    bool
	// StoredBy is a time on its last boot's monotonic clock, by which all of its batches had been stored.
	StoredBy time.Duration
	LastSeq  uint64
	// These count a batch twice if it was delivered twice.
	Batches, Bytes int64

	storedIn   int // the boot of StoredBy, which is a later one if that has the rest of the segment
	date       record.Date
	madeIn     string // the id of the boot that its manifest names
	milestones []milestone
}

// IsAgents reports whether this is a run of the agent itself, and not one that a user says is.
func (r *Run) IsAgents() bool { return r.Kind == record.AgentRun && r.Sender == Agent }

// Runs lists the runs, oldest first by the spool's own order. A spool that does not exist has none.
// Like [Read], it takes no lock, and works while an agent writes.
func Runs(dir string) ([]Run, error) {
	return listRuns(dir, func(*scanner, share) bool { return true })
}

// AgentsRuns is like [Runs], for those of which [Run.IsAgents] holds. It unpacks nothing that a user has sent, so no
// user can make it slow.
func AgentsRuns(dir string) ([]Run, error) {
	runs, err := listRuns(dir, func(in *scanner, s share) bool {
		if s.Manifest == absent {
			return false
		}
		e, ok := in.at(int64(s.Manifest))
		return ok && e.Sender == Agent
	})
	return slices.DeleteFunc(runs, func(r Run) bool { return !r.IsAgents() }), err
}

// listRuns lists each run from the first share of it that is wanted.
func listRuns(dir string, isWanted func(*scanner, share) bool) ([]Run, error) {
	all, err := openAll(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer all.close()
	return all.listRuns(isWanted)
}

func (all snapshot) listRuns(isWanted func(*scanner, share) bool) ([]Run, error) {
	var runs []Run
	var standingSeqs []uint64
	var unpacker record.Unpacker
	places := map[runID]int{}
	for _, o := range all {
		if o.covered {
			continue
		}
		in := &scanner{file: o.file, readAhead: 4096}
		for _, s := range o.shares {
			i, known := places[s.Run]
			if !known && !isWanted(in, s) {
				continue
			}
			if !known {
				i = len(runs)
				places[s.Run] = i
				runs = append(runs, Run{
					ID: s.Run.String(), Boot: int(s.Boot), BootID: s.BootID.String(), Sender: o.sender,
				})
				standingSeqs = append(standingSeqs, 0)
			}
			r := &runs[i]
			r.LastSeq = max(r.LastSeq, s.LastSeq)
			r.Batches += s.Batches
			r.Bytes += s.Bytes
			r.StoredBy = time.Duration(o.Last.MS) * time.Millisecond
			r.storedIn = int(o.Last.Boot)
			if r.Kind == record.UnknownRun {
				r.describe(unpackAt(in, &unpacker, s.Manifest))
			}
			last := unpackAt(in, &unpacker, s.End)
			r.Ended = r.Ended || last.End != nil
			r.describe(last)
			if s.Standing != s.End {
				last = unpackAt(in, &unpacker, s.Standing)
			}
			if last.Standing != nil && s.StandingSeq >= standingSeqs[i] {
				r.Standing = last.Standing
				standingSeqs[i] = s.StandingSeq
				r.date.Learn(last.Batch)
			}
			if last.Standing != nil {
				at := time.Duration(last.Standing.AtUS) * time.Microsecond
				r.milestones = append(r.milestones, milestone{seq: s.StandingSeq, at: at})
			}
		}
		if in.err != nil {
			return nil, in.err
		}
	}
	return runs, nil
}

// describe takes what it needs of the first manifest that it is shown.
func (r *Run) describe(b sentBatch) {
	if m := b.Manifest; m != nil && r.Kind == record.UnknownRun {
		r.Sender = b.sender
		r.Kind = m.Kind()
		r.Command = m.Command
		r.Started = m.Started
		r.OriginNS = m.OriginNS
		r.madeIn = m.Host.BootID
		if !r.date.IsSet() {
			r.date.Learn(b.Batch)
		}
	}
}

type sentBatch struct {
	*record.Batch
	sender Sender
}

// unpackAt returns an empty batch for one that is absent or damaged.
func unpackAt(in *scanner, unpacker *record.Unpacker, offset int32) sentBatch {
	if offset >= 0 {
		if e, ok := in.at(int64(offset)); ok {
			if b, err := unpacker.Unpack(e.body); err == nil {
				return sentBatch{b, e.Sender}
			}
		}
	}
	return sentBatch{Batch: &noBatch}
}

var noBatch record.Batch

// ErrNoRun means that the spool has nothing of a run.
var ErrNoRun = errors.New("the spool has no such run")

// A part is a segment that has batches of the run being read.
type part struct {
	*openSegment
	share share
}

// Read passes a run's batches from fromSeq on to visit, in order and each once, until visit returns false.
// visit may keep them. Segments are read only as they are reached, so stopping early is cheap.
func Read(dir, run string, fromSeq uint64, visit func(record.Packed) bool) error {
	id, valid := parseRunID(run)
	all, err := openAll(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	defer all.close()
	parts := all.partsOf(id)
	if !valid || len(parts) == 0 {
		return ErrNoRun
	}
	return readParts(parts, id, fromSeq, func(e *envelope) bool { return visit(e.packed()) })
}

// partsOf returns those of a run, sorted by their first batches.
func (all snapshot) partsOf(id runID) (parts []part) {
	for _, o := range all {
		if s, ok := o.find(id); ok && !o.covered {
			parts = append(parts, part{o, s})
		}
	}
	slices.SortStableFunc(parts, func(a, b part) int { return cmp.Compare(a.share.FirstSeq, b.share.FirstSeq) })
	return parts
}

// readParts merges parts that are sorted by their first batches. Their ranges may overlap, since urgent batches
// overtake others on their way to the spool.
func readParts(parts []part, id runID, fromSeq uint64, visit func(*envelope) bool) error {
	parts = slices.DeleteFunc(parts, func(p part) bool { return p.share.LastSeq < fromSeq })
	type place struct {
		seq    uint64
		in     *scanner
		offset int64
	}
	var places []place
	visited := false
	for len(parts)+len(places) > 0 {
		if len(parts) > 0 && (len(places) == 0 || parts[0].share.FirstSeq <= places[0].seq) {
			in := newScanner(parts[0].file)
			for e := range in.all {
				if e.isBatch() && e.Run == id && e.Seq >= fromSeq {
					places = append(places, place{seq: e.Seq, in: in, offset: e.offset})
				}
			}
			parts = parts[1:]
			if in.err != nil {
				return in.err
			}
			slices.SortStableFunc(places, func(a, b place) int { return cmp.Compare(a.seq, b.seq) })
			continue
		}
		next := places[0]
		places = places[1:]
		if visited && next.seq == fromSeq {
			continue
		}
		e, ok := next.in.at(next.offset)
		if next.in.err != nil {
			return next.in.err
		}
		if !ok || e.Run != id || e.Seq != next.seq {
			continue
		}
		visited = true
		fromSeq = next.seq
		if !visit(&e) {
			break
		}
	}
	return nil
}

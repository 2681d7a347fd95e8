package spool

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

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
	// Each of these is nil if the spool has none.
	Manifest *record.Manifest
	Standing *record.Standing // the latest
	End      *record.End
	LastSeq  uint64
	// These count a batch twice if it was delivered twice.
	Batches, Bytes int64
}

// Runs lists the runs, oldest first by the spool's own order. A spool that does not exist has none.
// Like [Read], it takes no lock, and works while an agent writes.
func Runs(dir string) ([]Run, error) {
	all, err := openAll(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer all.close()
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
			if !known {
				i = len(runs)
				places[s.Run] = i
				runs = append(runs, Run{ID: s.Run.String(), Boot: int(s.Boot), BootID: s.BootID.String()})
				standingSeqs = append(standingSeqs, 0)
			}
			r := &runs[i]
			r.LastSeq = max(r.LastSeq, s.LastSeq)
			r.Batches += s.Batches
			r.Bytes += s.Bytes
			last := unpackAt(in, &unpacker, s.End)
			r.End = cmp.Or(last.End, r.End)
			r.Manifest = cmp.Or(last.Manifest, r.Manifest)
			if r.Manifest == nil {
				r.Manifest = unpackAt(in, &unpacker, s.Manifest).Manifest
			}
			if s.Standing != s.End {
				last = unpackAt(in, &unpacker, s.Standing)
			}
			if last.Standing != nil && s.StandingSeq >= standingSeqs[i] {
				r.Standing = last.Standing
				standingSeqs[i] = s.StandingSeq
			}
		}
		if in.err != nil {
			return nil, in.err
		}
	}
	return runs, nil
}

// unpackAt returns an empty batch for one that is absent or damaged.
func unpackAt(in *scanner, unpacker *record.Unpacker, offset int32) *record.Batch {
	if offset >= 0 {
		if e, ok := in.at(int64(offset)); ok {
			if b, err := unpacker.Unpack(e.body); err == nil {
				return b
			}
		}
	}
	return new(record.Batch)
}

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
	var parts []part
	for _, o := range all {
		if s, ok := o.find(id); ok && valid && !o.covered {
			parts = append(parts, part{o, s})
		}
	}
	if len(parts) == 0 {
		return ErrNoRun
	}
	parts = slices.DeleteFunc(parts, func(p part) bool { return p.share.LastSeq < fromSeq })
	slices.SortStableFunc(parts, func(a, b part) int { return cmp.Compare(a.share.FirstSeq, b.share.FirstSeq) })
	return readParts(parts, id, fromSeq, visit)
}

// readParts merges parts that are sorted by their first batches. Their ranges may overlap, since urgent batches
// overtake others on their way to the spool.
func readParts(parts []part, id runID, fromSeq uint64, visit func(record.Packed) bool) error {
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
		if !visit(e.packed()) {
			break
		}
	}
	return nil
}

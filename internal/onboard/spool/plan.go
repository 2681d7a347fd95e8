package spool

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
)

// These are in ms, between the moments at which batches were stored.
const (
	framesAround = 2500
	// The agent stores its telemetry up to ten seconds after it was read.
	contextAround = 20_000
	summaryEvery  = 60_000
)

// A plan says which envelopes of some segments go on to the next level.
type plan struct {
	headers []header // in order of position
	keep    []bool
	bytes   int64
	marks   []moment
	level   level // of the result
	spared  loads // the batches that stay only because they are another sender's
}

func (p *plan) keeps(e *envelope) bool {
	i, found := slices.BinarySearchFunc(p.headers, e.Position, func(h header, position uint64) int {
		return cmp.Compare(h.Position, position)
	})
	return found && p.keep[i]
}

func (s *Spool) plan(first, last int, to level) (*plan, error) {
	p := &plan{marks: s.outlinedMarks(), level: to, spared: loads{}}
	x := new(index)
	for _, source := range s.segments[first : last+1] {
		err := source.scan(func(e *envelope) {
			if mark := x.add(e); mark.Boot != 0 {
				p.marks = append(p.marks, mark)
			}
			if e.Kind != kindIndex {
				p.headers = append(p.headers, e.header)
			}
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // a user may have deleted it
			return nil, err
		}
	}
	slices.SortStableFunc(p.marks, compareMoments)
	p.keep = make([]bool, len(p.headers))
	if to == levelManifests {
		p.keepManifests(s.continuingRuns(x, last+1), s.segmentSize/2)
		p.spareOthers(s.segments[last].sender)
	} else {
		p.keepSummaries(to)
	}
	p.keepBootIDs()
	for i := range p.headers {
		if p.keep[i] {
			p.bytes += p.headers[i].length()
		}
	}
	return p, nil
}

// outlinedMarks returns each segment's outermost marks, which are all that can be near another segment.
func (s *Spool) outlinedMarks() (marks []moment) {
	for i, segment := range s.segments {
		marks = append(marks, segment.FirstMark, segment.LastMark)
		if next := i + 1; next < len(s.segments) && s.segments[next].First.Boot != segment.Last.Boot {
			marks = append(marks, segment.Last)
		}
	}
	return marks
}

// continuingRuns returns those runs of an index that also have batches in s.segments[from:].
func (s *Spool) continuingRuns(x *index, from int) map[runID]bool {
	runs := map[runID]bool{}
	for _, later := range s.segments[from:] {
		_ = s.readSegment(later, func(o *openSegment) error { // a segment that cannot be read adds no run
			for _, share := range o.shares {
				if _, ok := x.places[share.Run]; ok {
					runs[share.Run] = true
				}
			}
			return nil
		})
	}
	return runs
}

func compareMoments(a, b moment) int {
	return cmp.Or(cmp.Compare(a.Boot, b.Boot), cmp.Compare(a.MS, b.MS))
}

func (p *plan) nearMark(at moment, ms int64) bool {
	i, _ := slices.BinarySearchFunc(p.marks, moment{at.Boot, at.MS - ms}, compareMoments)
	return i < len(p.marks) && compareMoments(p.marks[i], moment{at.Boot, at.MS + ms}) <= 0
}

// keepManifests keeps one manifest of each of the runs, up to so much for each sender. Nothing compacts them further,
// so they could otherwise fill the spool.
func (p *plan) keepManifests(runs map[runID]bool, most int64) {
	kept := loads{}
	for i, h := range p.headers {
		weight := max(h.length(), runWeight)
		if h.Kind == kindManifest && runs[h.Run] && kept[h.Sender]+weight <= most {
			p.keep[i] = true
			kept[h.Sender] += weight
			delete(runs, h.Run)
		}
	}
}

// spareOthers keeps the summaries of all but one sender. They go when their own sender has the most.
func (p *plan) spareOthers(sender Sender) {
	for i, h := range p.headers {
		if h.isBatch() && h.Sender != sender && !p.keep[i] {
			p.keep[i] = true
			p.spared[h.Sender] += h.length()
			p.level = levelSummaries
		}
	}
}

func (p *plan) keepSummaries(to level) {
	// Of a group of batches that supersede each other, only the latest stays. At levelMisses each minute is a group.
	type group struct {
		run    runID
		kind   kind
		series uint8
		sender Sender
		minute moment
	}
	latest := map[group]int{}
	for i, h := range p.headers {
		switch {
		case h.Kind.isCumulative():
			key := group{run: h.Run, kind: h.Kind, series: h.Series, sender: h.Sender}
			if to == levelMisses {
				key.minute = moment{h.Stored.Boot, h.Stored.MS / summaryEvery}
			}
			if before, ok := latest[key]; !ok || h.Seq > p.headers[before].Seq {
				latest[key] = i
			}
		case h.Kind == kindFrames:
			p.keep[i] = to == levelMisses && p.nearMark(h.Stored, framesAround)
		case h.Kind == kindContext:
			p.keep[i] = to == levelMisses && p.nearMark(h.Stored, contextAround)
		default:
			p.keep[i] = h.isBatch()
		}
	}
	for _, i := range latest {
		p.keep[i] = true
	}
}

// keepBootIDs keeps the first state of each boot of which something else is kept.
func (p *plan) keepBootIDs() {
	states := map[uint32]int{}
	for i, h := range p.headers {
		if first, ok := states[h.Stored.Boot]; !ok && h.Kind == kindState {
			states[h.Stored.Boot] = i
		} else if ok && p.keep[i] {
			p.keep[first] = true
		}
	}
}

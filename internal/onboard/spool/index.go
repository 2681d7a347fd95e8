package spool

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"

	"jetlag/internal/record"
)

// A level says how far a segment has been compacted.
type level uint8

const (
	levelWhole     level = iota
	levelMisses          // the seconds around misses and before each boot's end, and thinned summaries
	levelSummaries       // what each run was, its notes, and how it stood last
	levelManifests       // only of the runs that go on in later segments
	levelCount
)

// An outline is what the writer keeps in memory of each segment.
type outline struct {
	Level       level
	Through     uint64 // the last position that it had, before any compaction
	First, Last moment
	// A mark is a miss, or the end of a boot that another follows in this segment.
	FirstMark, LastMark moment
	Batches, Bytes      [record.ClassCount]int64
}

type bootID [36]byte

func (id *bootID) String() string { return string(bytes.TrimRight(id[:], "\x00")) }

// A state is the body of the envelope that begins each segment and each boot, and that follows acknowledgements.
// Since it lies in the log, it can never tell of batches that a power cut took from the log.
type state struct {
	BootID bootID
	Acked  [record.ClassCount]uint64 // each class is delivered up to this position
	// Missing is that of the spool's totals. A state may end before it, and it is then zero.
	Missing int64
}

// decode reports whether the body is long enough to be a state.
func (s *state) decode(body []byte) bool {
	_, err := binary.Decode(slices.Concat(body, make([]byte, binary.Size(s.Missing))), byteOrder, s)
	return err == nil
}

// A share is what a segment has of one run.
type share struct {
	Run               runID
	Boot              uint32
	BootID            bootID
	FirstSeq, LastSeq uint64
	Batches, Bytes    int64
	StandingSeq       uint64
	// These are the offsets of such batches in the segment, or [absent].
	Manifest, Standing, End int32
}

const absent = -1

// An index ends each full segment, so that readers need not scan it.
// Its body is the outline, the shares in the order of their first batches, and the envelope's length.
type index struct {
	outline
	shares []share
	sender Sender // who has the most in it

	// These are known only of a segment that was scanned or written.
	places    map[runID]int
	loads     loads
	latest    header
	state     state
	stateBoot uint32 // the boot of that state
}

// add takes the segment's next envelope, and returns the mark that it makes, if any.
func (x *index) add(e *envelope) (mark moment) {
	if e.Kind == kindIndex {
		return mark
	}
	if x.First.Boot == 0 {
		x.First = e.Stored
	} else if x.Last.Boot != e.Stored.Boot {
		mark = x.Last
	}
	x.Through = e.Position
	x.Last = e.Stored
	x.latest = e.header
	if e.isMiss() {
		mark = e.Stored
	}
	if mark.Boot != 0 {
		x.LastMark = mark
		if x.FirstMark.Boot == 0 {
			x.FirstMark = mark
		}
	}
	if e.isBatch() {
		x.addBatch(e)
	} else if x.state.decode(e.body) {
		x.stateBoot = e.Stored.Boot
	}
	return mark
}

func (x *index) addBatch(e *envelope) {
	x.Batches[e.Class]++
	x.Bytes[e.Class] += int64(e.Size)
	place, known := x.places[e.Run]
	weight := e.length()
	if !known {
		if x.places == nil {
			x.places = map[runID]int{}
			x.loads = loads{}
		}
		weight = max(weight, runWeight)
		place = len(x.shares)
		x.places[e.Run] = place
		x.shares = append(x.shares, share{
			Run: e.Run, Boot: e.Stored.Boot, FirstSeq: e.Seq,
			Manifest: absent, Standing: absent, End: absent,
		})
		if x.stateBoot == e.Stored.Boot {
			x.shares[place].BootID = x.state.BootID
		}
	}
	x.loads[e.Sender] += weight
	x.sender = x.loads.heaviest()
	s := &x.shares[place]
	s.FirstSeq = min(s.FirstSeq, e.Seq)
	s.LastSeq = max(s.LastSeq, e.Seq)
	s.Batches++
	s.Bytes += int64(e.Size)
	switch e.Kind {
	case kindManifest:
		s.Manifest = int32(e.offset)
	case kindEnd:
		s.End = int32(e.offset)
	}
	if e.hasStanding() && e.Seq >= s.StandingSeq {
		s.Standing = int32(e.offset)
		s.StandingSeq = e.Seq
	}
}

func (x *index) find(run runID) (share, bool) {
	if i := slices.IndexFunc(x.shares, func(s share) bool { return s.Run == run }); i >= 0 {
		return x.shares[i], true
	}
	return share{}, false
}

func (x *index) envelope() []byte {
	body := appendValue(nil, &x.outline)
	body = appendValue(body, x.shares)
	body = byteOrder.AppendUint32(body, uint32(bodyFrom+len(body)+4))
	return appendEnvelope(nil, &header{Kind: kindIndex, Sender: x.sender}, body)
}

// storedIndex returns the index at the end of a segment, or nil.
func storedIndex(file io.ReaderAt, size int64) *index {
	in := &scanner{file: file}
	if size < 4 || len(in.peek(size-4, 4)) < 4 {
		return nil
	}
	offset := size - int64(byteOrder.Uint32(in.window))
	if offset < 0 {
		return nil
	}
	e, ok := in.at(offset)
	if !ok || e.Kind != kindIndex {
		return nil
	}
	x := &index{sender: e.Sender}
	used, err := binary.Decode(e.body, byteOrder, &x.outline)
	if err != nil || x.Level >= levelCount {
		return nil
	}
	x.shares = make([]share, (len(e.body)-used)/binary.Size(share{}))
	_, _ = binary.Decode(e.body[used:], byteOrder, x.shares) // the shares were counted to fit
	return x
}

// scanIndex makes an index from the segment itself, and says where its last whole envelope ends.
func scanIndex(file io.ReaderAt) (x *index, end int64, err error) {
	x = new(index)
	in := newScanner(file)
	for e := range in.all {
		x.add(e)
	}
	return x, in.offset, in.err
}

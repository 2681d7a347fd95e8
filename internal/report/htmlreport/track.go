package htmlreport

import (
	"cmp"
	"slices"
	"time"

	"jetlag/internal/record"
)

// These bound the page and its memory. The series share them.
const (
	stretchFrames = 128
	mostStretches = 512
	mostBuckets   = 8192
)

// A stretch is consecutive frames, which are kept or thinned together.
type stretch struct {
	frames []record.Frame
	own    time.Duration // its worst frame, of those that did more than queue
	rank   time.Duration // the same with its neighbours, so that a bad frame is kept with its surroundings
}

// A track is the frames of one series. Each is either in a stretch or in a bucket.
type track struct {
	kept           []stretch // highest rank first
	previous, open stretch
	thinned        buckets
	tail           tail

	backlogEnd, backlogPeak time.Duration
}

// add takes the number of tracks that share the page.
func (t *track) add(f *record.Frame, tracks int) {
	if len(t.open.frames) == stretchFrames {
		t.nextStretch(tracks)
	}
	latency := f.Latency()
	t.tail.add(latency, 1)
	// A backlog that is draining does not rank, or else one long stall would push out all the others.
	if queued := f.Due+f.Wake/2 < t.backlogEnd; !queued || latency > t.backlogPeak {
		t.backlogPeak = latency
		t.open.own = max(t.open.own, latency)
	}
	t.backlogEnd = 0
	if f.Has(record.Miss) {
		t.backlogEnd = f.Due + latency
	}
	t.open.frames = append(t.open.frames, *f)
}

// nextStretch ranks the previous stretch, now that both its neighbours are known, and opens another.
func (t *track) nextStretch(tracks int) {
	if ranked := t.previous; len(ranked.frames) > 0 {
		ranked.rank = max(ranked.rank, t.open.own)
		// It goes after those of the same rank.
		highestFirst := func(s stretch, rank time.Duration) int { return cmp.Compare(rank, s.rank) }
		at, _ := slices.BinarySearchFunc(t.kept, ranked.rank-1, highestFirst)
		t.kept = slices.Insert(t.kept, at, ranked)
	}
	t.open.rank = max(t.previous.own, t.open.own)
	t.previous = t.open
	t.open = stretch{frames: t.thin(tracks)}
}

// thin brings the track within its share, and returns an empty slice for reuse.
func (t *track) thin(tracks int) (spare []record.Frame) {
	const neighbourhood = 3
	for len(t.kept) > max(mostStretches/tracks, neighbourhood) {
		last := len(t.kept) - 1
		spare = t.kept[last].frames
		for i := range spare {
			f := &spare[i]
			b := single(f.Due.Microseconds(), record.Microseconds(f.Latency()))
			b.peak = f.Index
			b.misses = int64(f.Flags & record.Miss)
			b.missing = f.Missing
			t.thinned.add(&b, mostBuckets/tracks)
		}
		t.kept = slices.Delete(t.kept, last, last+1)
	}
	t.thinned.limit(mostBuckets / tracks)
	return spare[:0]
}

// singles returns the frames that were not thinned, in order of time.
func (t *track) singles() (frames []*record.Frame) {
	for _, s := range slices.Concat(t.kept, []stretch{t.previous, t.open}) {
		for i := range s.frames {
			frames = append(frames, &s.frames[i])
		}
	}
	slices.SortStableFunc(frames, func(a, b *record.Frame) int {
		return cmp.Or(cmp.Compare(a.Due, b.Due), cmp.Compare(a.Index, b.Index))
	})
	return frames
}

package span

import (
	"cmp"
	"errors"
	"io"
	"time"

	"jetlag/internal/record"
)

const (
	// Near is how far outside a span its frames and readings are needed: those before explain its first misses, and
	// those after tell of the periods that had no frame.
	Near = 30 * time.Second
	// Described is how far outside a span all other batches are needed. Each pipeline is described again within that.
	Described = 11 * time.Minute
	// Lag is the longest that a watched program's frame waits before it is written.
	Lag = 5 * time.Second
)

// A Run is what is known of one before its frames are read.
type Run struct {
	ID   string
	Kind record.RunKind
	Date record.Date
	// Length is the time of its last tally.
	Length           time.Duration
	Ended, Recording bool
	// Read passes on, in order, at least its manifest, its end mark, and what [Near] and [Described] ask for.
	Read func(w record.Window, add func(*record.Batch)) error
}

// Extent is all of its time.
func (r *Run) Extent() record.Window { return record.Window{Until: r.Length} }

// Whole passes on all its batches, uncut.
func (r *Run) Whole(add func(*record.Batch)) error {
	view := &record.View{Recording: r.Recording, Date: r.Date}
	return r.Read(record.Window{From: -far, Until: far}, func(b *record.Batch) {
		b.View = view
		add(b)
	})
}

// ErrNoTimeline is for a span of a run that [record.RunKind.Compares].
var ErrNoTimeline = errors.New("a probe or a sweep has no one line of time: leave out --since and --until")

// A clock tells how far a run has come.
type clock struct {
	now         time.Duration // at the latest tally
	latestFrame time.Duration
}

// take reports whether the batch has a tally. Where that has no standing, the frames give its time.
func (c *clock) take(b *record.Batch) bool {
	if b.Frames != nil && b.Frames.Len() > 0 {
		c.latestFrame = max(c.latestFrame, b.Frames.LastDue()+1)
	}
	if b.Tally == nil {
		return false
	}
	c.now = max(c.now, c.latestFrame)
	if b.Standing != nil {
		c.now = max(c.now, fromUS(float64(b.Standing.AtUS)))
	}
	return true
}

func fromUS(us float64) time.Duration { return time.Duration(min(max(us*1000, 0), float64(far))) }

// probeSize is how much of a long file is read to learn what lies at one place. Any batch fits.
const probeSize = 2 * record.MaxBatchSize

// A runFile finds a span in a long file by the times of its tallies, without reading the rest.
type runFile struct {
	*io.SectionReader
	// These are set if it is searched.
	manifest, end *record.Batch
}

// OfFile returns the run in a file, and its manifest if it has one. Of a long file it reads only the two ends.
func OfFile(file *io.SectionReader) (_ *Run, manifest *record.Manifest, err error) {
	f := &runFile{SectionReader: file}
	r := &Run{Read: f.read}
	var c clock
	learn := func(b *record.Batch) {
		r.ID = b.Run
		r.Kind.Learn(b)
		r.Date.Learn(b)
		r.Ended = r.Ended || b.End != nil
		manifest = cmp.Or(b.Manifest, manifest)
		c.take(b)
	}
	if !f.readEnds(learn) {
		err = record.Read(f.part(0, f.Size()), learn)
	}
	r.Length = max(c.now, c.latestFrame)
	return r, manifest, err
}

func (f *runFile) part(from, until int64) *io.SectionReader {
	return io.NewSectionReader(f.SectionReader, from, until-from)
}

// readEnds reports whether the file is long, and can be searched.
func (f *runFile) readEnds(learn func(*record.Batch)) bool {
	if f.Size() < 2*probeSize {
		return false
	}
	first, err := record.NewScanner(f.part(0, probeSize)).Next()
	if err != nil || first.Manifest == nil {
		return false
	}
	learn(first)
	hasStanding := false
	err = record.Each(record.NewScanner(f.part(f.Size()-probeSize, f.Size())), func(b *record.Batch, _ []byte) error {
		if b.Run != first.Run {
			return record.ErrBadBatch // Reading it all gives the error that says what to do.
		}
		learn(b)
		hasStanding = hasStanding || b.Standing != nil
		if b.End != nil {
			f.end = b
		}
		return nil
	})
	if err != nil || !hasStanding {
		return false
	}
	f.manifest = first
	return true
}

// timeAt returns that of the first standing after an offset.
func (f *runFile) timeAt(offset int64) (at time.Duration, found bool) {
	scanner := record.NewScanner(f.part(offset, min(offset+probeSize, f.Size())))
	for {
		b, err := scanner.Next()
		if err != nil {
			return 0, false
		}
		if b.Standing != nil {
			return fromUS(float64(b.Standing.AtUS)), true
		}
	}
}

// bracket returns an offset that is followed by a standing from before a time, and one from where all are later.
func (f *runFile) bracket(at time.Duration) (before, after int64) {
	const fineEnough = 64 << 10
	after = f.Size()
	for after-before > fineEnough {
		middle := (before + after) / 2
		there, found := f.timeAt(middle)
		if !found {
			break
		}
		if there < at {
			before = middle
		} else {
			after = middle
		}
	}
	return before, after
}

func (f *runFile) read(w record.Window, add func(*record.Batch)) error {
	if f.manifest == nil {
		return record.Read(f.part(0, f.Size()), add)
	}
	w = w.Widened(Described)
	from, _ := f.bracket(w.From)
	_, until := f.bracket(w.Until)
	if from > 0 {
		add(f.manifest)
	}
	sawEnd := false
	err := record.Read(f.part(from, until), func(b *record.Batch) {
		sawEnd = sawEnd || b.End != nil
		add(b)
	})
	if f.end != nil && !sawEnd {
		add(f.end)
	}
	return err
}

package record

import "time"

//msgp:ignore Suspect Role Charge Backlog busySpan

// A Suspect is a frame whose evidence matters: one that misses are charged to, or one of a sample of good frames.
type Suspect struct {
	Frame
	// From is when it could have begun: when it was due, or when the frames before it let it.
	From time.Duration
	// Gap is how long the series had been idle by then. It is negative for its first frame.
	Gap time.Duration
	// Overlaps says that an earlier frame was still under way when it began.
	Overlaps bool
	// Idle says that this is no frame, but the periods before the frame Index in which the series had nothing to do.
	// It was due with the first of them, and is all Wake.
	Idle bool
}

// Own returns the frame's latency, less its wait for the frames before it.
func (s *Suspect) Own() time.Duration { return s.End() - s.From }

// Role is what a charge is to the diagnosis.
type Role int

// The roles.
const (
	Sampled Role = iota // nothing is charged: it is a good frame, which stands for the others
	Opens               // the first charge to a suspect
	Follows             // a later one
)

// A Charge lays a miss, or some periods with no frame, to a suspect.
type Charge struct {
	Role    Role
	To      *Suspect
	Missing int64 // It is zero for a miss.
}

const (
	// sampleEvery keeps the good frames' evidence to a fraction of a byte a frame at 1 kHz.
	sampleEvery = 500 * time.Millisecond
	// mostUnderWay is how many of a series' frames are followed at once.
	mostUnderWay = 8
	// leastLong is the least by which a long frame outlasts the usual one.
	leastLong = time.Millisecond
)

// Backlog follows one series of frames, and charges each miss and each missing period to the stall that began it.
// The recorder and the reader both use it, so they agree on which frames need evidence. The zero value is ready.
type Backlog struct {
	// Unit is that to which the frames' times were rounded.
	Unit time.Duration

	// culprit is the latest frame that did not queue, or that took longer itself than it had queued.
	culprit Suspect
	charged bool

	nextIndex  int64
	due, end   time.Duration // of the latest frame
	recent     [mostUnderWay]busySpan
	taken      int           // frames, which go round recent
	nextSample time.Duration // when a good frame is next sampled
	usual      time.Duration // about the median of the latest frames' work
	wasLong    bool

	// These hold what Take returns.
	charges      [3]Charge
	former, idle Suspect
}

// A busySpan says until when a frame may have kept the next input from being taken.
type busySpan struct {
	end     time.Duration
	hostEnd time.Duration // the end, had it not waited for the GPU
}

// End returns when the latest frame ended.
func (b *Backlog) End() time.Duration { return b.end }

// Culprit returns the frame that the latest one's miss is, or would be, charged to.
func (b *Backlog) Culprit() *Suspect { return &b.culprit }

// Charged reports whether anything has been charged to the culprit.
func (b *Backlog) Charged() bool { return b.charged }

// WasLong reports whether the latest frame is a watched one whose work took far longer than is usual. Such a frame
// needs evidence even if it did not miss: it may make a chain miss, or be judged again by another budget.
func (b *Backlog) WasLong() bool { return b.wasLong }

// Take returns the charges that the next frame brings, in order of time. They are valid until the next call.
func (b *Backlog) Take(f *Frame) []Charge {
	follows := f.Index == b.nextIndex && f.Index > 0
	start := f.Due + f.Wake
	from := f.Due
	gap := NotMeasured
	if f.Index > 0 {
		gap = 0 // not known after lost frames
	}
	var free time.Duration
	var overlaps bool
	if follows {
		free, overlaps = b.freeSince(f)
		from = min(max(f.Due, free), start)
		gap = max(f.Due-free, 0)
	}
	charges := b.charges[:0]
	if f.Missing > 0 {
		charges = b.chargeMissing(f, follows, free)
	}
	b.remember(f)

	queued := from - f.Due
	if f.End()-from >= queued {
		// Nearly every frame gets here, and a literal would copy it twice.
		b.culprit.Frame = *f
		b.culprit.From = from
		b.culprit.Gap = gap
		b.culprit.Overlaps = overlaps
		b.charged = false
	}
	switch {
	case f.Has(Miss):
		return append(charges, Charge{Role: b.nextRole(), To: &b.culprit})
	case queued == 0 && f.Due >= b.nextSample && f.Index > 0:
		b.nextSample = f.Due + sampleEvery
		return append(charges, Charge{Role: Sampled, To: &b.culprit})
	}
	return charges
}

// NextSample returns from when on a good frame is next charged as a sample.
func (b *Backlog) NextSample() time.Duration { return b.nextSample }

// TakeCalm passes over frames that end before [Backlog.NextSample]. The culprit is right again after the next frame.
func (b *Backlog) TakeCalm(c *Calm) { b.remember(c.Last) }

func (b *Backlog) remember(f *Frame) {
	b.nextIndex = f.Index + 1
	b.due = f.Due
	b.end = f.End()
	b.recent[b.taken%mostUnderWay] = busySpan{end: b.end, hostEnd: b.end - f.Wait}
	b.taken++
	if f.Kind() == WatchRun {
		b.followUsual(f)
	}
}

// followUsual moves the usual length a step towards the frame's. The steps shrink as frames come.
func (b *Backlog) followUsual(f *Frame) {
	const finestStep = 64
	if b.taken == 1 {
		b.usual = f.Work
	}
	b.wasLong = f.Work-b.usual > max(b.usual/4, leastLong)
	step := b.usual/time.Duration(min(b.taken, finestStep)) + time.Microsecond
	b.usual += min(max(f.Work-b.usual, -step), step)
}

// nextRole returns the role of one more charge to the culprit.
func (b *Backlog) nextRole() Role {
	if b.charged {
		return Follows
	}
	b.charged = true
	return Opens
}

// freeSince returns since when the series could have begun a frame, and whether an earlier one was still under way.
// The GPU work of such an earlier frame evidently did not hold it up.
func (b *Backlog) freeSince(f *Frame) (free time.Duration, overlaps bool) {
	if f.Kind() != WatchRun {
		return b.end, false
	}
	start := f.Due + f.Wake
	rounding := 2 * max(b.Unit, time.Microsecond)
	for _, earlier := range b.recent[:min(b.taken, mostUnderWay)] {
		if earlier.end <= start+rounding {
			free = max(free, earlier.end)
			continue
		}
		overlaps = true
		free = max(free, min(earlier.hostEnd, start))
	}
	return free, overlaps
}

// chargeMissing divides the periods with no frame before f. Those that began while the series was busy were
// swallowed by the culprit, and the rest are a suspect of their own.
func (b *Backlog) chargeMissing(f *Frame, follows bool, free time.Duration) []Charge {
	charges := b.charges[:0]
	var swallowed int64
	idleFrom := f.Due
	if follows && f.Due > b.due {
		period := float64(f.Due-b.due) / (float64(f.Missing) + 1)
		swallowed = min(max(int64(float64(free-b.due)/period), 0), f.Missing)
		idleFrom = b.due + time.Duration(period*float64(swallowed+1))
	}
	if swallowed > 0 {
		b.former = b.culprit
		charges = append(charges, Charge{Role: b.nextRole(), To: &b.former, Missing: swallowed})
	}
	if swallowed < f.Missing {
		periods := Frame{Index: f.Index, Series: f.Series, Due: idleFrom, Wake: f.Due + f.Wake - idleFrom}
		periods.Flags = f.Flags & Restarted
		b.idle = Suspect{Frame: periods, From: idleFrom, Idle: true}
		charges = append(charges, Charge{Role: Opens, To: &b.idle, Missing: f.Missing - swallowed})
	}
	return charges
}

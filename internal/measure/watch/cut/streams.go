package cut

import (
	"slices"
	"time"

	"jetlag/internal/measure/watch/calls"
)

const (
	// These bound what is remembered of a program that never waits, or never reuses a handle.
	maxPendingWork = 4096 // on one stream
	maxStreams     = 1024
	maxTickets     = 8192
)

// A proof shows that GPU work has ended.
type proof struct {
	// start and end are those of the wait or the poll. A callback or the end of an NVTX range has no length.
	// For a stamp, start is when it was placed, and end is when the GPU passed it, or zero until that is told.
	start, end time.Duration
	thread     *thread
	cpu        time.Duration // within the wait, or negative
	isWait     bool
	stint      stint // of a wait's thread
	// sweepsUp says that it covered many frames of one pipeline at once.
	sweepsUp bool
	// foreign says that it covered what another thread had queued, and works lists the last work of each stream.
	foreign bool
	works   []*work

	// usedAt is when its thread had finished with the result, or zero until that is known. use is the time since end.
	usedAt time.Duration
	use    Parts
	// hold is when its thread could hand the result over.
	hold hold
}

// The two ways in which work is shown to have ended.
const (
	byCover = iota // the program waited for it, or was called back
	byStamp        // the GPU passed an event of the stand-in's
)

// A work is a place on a stream: consecutive submissions of one thread, or else an event, a callback or a dependency.
type work struct {
	stream   *stream
	thread   *thread
	place    uint64
	queuedAt time.Duration
	after    *work // on another stream, which this one waits for
	proofs   [2]*proof
	// lastReal is the last work with submissions on its stream, up to this one.
	lastReal *work
	// claim is the first wait after its cover that was for this work and no later.
	claim *proof
	// inPassing says that its cover was the wait of another loop, or of a later frame, for work of its own.
	inPassing bool
}

// isReal reports whether it holds submissions.
func (w *work) isReal() bool { return w.lastReal == w }

type stream struct {
	context     uint64
	nonBlocking bool
	places      uint64
	last        *work
	pending     [2][]*work // not yet proved in each way
	// sawLegacy is the legacy stream's last work when this one last followed it, and legacySaw is the converse.
	sawLegacy, legacySaw *work
}

type streamKey struct {
	handle, context uint64
	thread          *thread
}

// recordings are the latest two of an event, since it may be recorded anew while a wait for it is under way.
type recordings [2]*work

// streams follows the GPU work of one process. It takes calls in order of their ends.
type streams struct {
	byKey     map[streamKey]*stream
	legacy    map[uint64]*stream // by context
	events    map[uint64]recordings
	hostFuncs map[uint64]*work
	early     map[uint64]*proof // callbacks that returned before the call that queued them did
	stamps    map[uint64]*proof
}

func newStreams() streams {
	return streams{
		byKey:     map[streamKey]*stream{},
		legacy:    map[uint64]*stream{},
		events:    map[uint64]recordings{},
		hostFuncs: map[uint64]*work{},
		early:     map[uint64]*proof{},
		stamps:    map[uint64]*proof{},
	}
}

// put adds to a table, and empties that first if it is full. What is lost then can only leave work unproved.
func put[K comparable, V any](table map[K]V, key K, value V, most int) {
	if len(table) >= most {
		clear(table)
	}
	table[key] = value
}

// add sets an event's work and its proof, as far as it has them.
func (s *streams) add(t *thread, e *event) {
	if !e.Ran() {
		return
	}
	switch e.Kind {
	case calls.NewStream:
		created := &stream{context: e.Context, nonBlocking: e.Has(calls.NonBlocking)}
		put(s.byKey, streamKey{handle: e.Stream}, created, maxStreams)
	case calls.RecordEvent:
		e.work = s.queue(t, e, s.streamOf(t, e))
		put(s.events, e.Object, recordings{e.work, s.events[e.Object][0]}, maxTickets)
	case calls.WaitEvent:
		recorded := s.recordingBefore(e)
		s.queue(t, e, s.streamOf(t, e)).after = recorded
		if recorded != nil && recorded.thread != t {
			t.role.tied = true
			recorded.thread.role.tied = true
		}
	case calls.HostFunc:
		s.addHostFunc(t, e)
	case calls.Callback:
		s.addCallback(t, e)
	case calls.Stamp:
		stamp := &proof{start: e.End, thread: t}
		s.prove(t.lastPlaced, byStamp, stamp)
		put(s.stamps, e.Object, stamp, maxTickets)
	case calls.Stamped:
		if stamp := s.stamps[e.Object]; stamp != nil {
			stamp.end = max(e.At, 1)
			delete(s.stamps, e.Object)
		}
	}
	if e.Submits() {
		s.addSubmission(t, e)
	}
	if e.work != nil {
		t.lastPlaced = e.work
	}
	if e.Waits() {
		s.addWait(t, e)
		e.claim()
	}
}

func (s *streams) streamOf(t *thread, e *event) *stream {
	key := streamKey{handle: e.Stream}
	switch e.Stream {
	case calls.LegacyStream:
		if s.legacy[e.Context] == nil {
			put(s.legacy, e.Context, &stream{context: e.Context}, maxStreams)
		}
		return s.legacy[e.Context]
	case calls.PerThreadStream:
		key = streamKey{e.Stream, e.Context, t.host()}
	}
	found := s.byKey[key]
	if found == nil {
		found = &stream{context: e.Context}
		put(s.byKey, key, found, maxStreams)
	}
	return found
}

// sameContext allows for a context that is not known.
func sameContext(a, b uint64) bool { return a == b || a == 0 || b == 0 }

// followLegacy orders a stream with others as the driver does: the legacy default stream waits for all blocking
// streams of its context, and they wait for it.
func (s *streams) followLegacy(t *thread, e *event, on *stream) {
	if on.nonBlocking {
		return
	}
	if e.Stream != calls.LegacyStream {
		for _, legacy := range s.legacy {
			if sameContext(legacy.context, on.context) && legacy.last != on.sawLegacy {
				on.sawLegacy = legacy.last
				on.append(t, e.Start).after = legacy.last
			}
		}
		return
	}
	for _, other := range s.byKey {
		if !other.nonBlocking && sameContext(other.context, on.context) && other.last != other.legacySaw {
			other.legacySaw = other.last
			on.append(t, e.Start).after = other.last
		}
	}
}

func (s *streams) queue(t *thread, e *event, on *stream) *work {
	s.followLegacy(t, e, on)
	return on.append(t, e.End)
}

func (on *stream) append(t *thread, at time.Duration) *work {
	on.places++
	added := &work{stream: on, thread: t, place: on.places, queuedAt: at}
	if on.last != nil {
		added.lastReal = on.last.lastReal
	}
	on.last = added
	on.forgetUnstamped(at - time.Second)
	for way, pending := range on.pending {
		if len(pending) == maxPendingWork {
			pending[0].after = nil
			pending = pending[1:]
		}
		on.pending[way] = append(pending, on.last)
	}
	return on.last
}

// forgetUnstamped gives up waiting for a stamp of work that a wait had covered by a moment. There may be no stamps.
func (on *stream) forgetUnstamped(until time.Duration) {
	pending := on.pending[byStamp]
	for len(pending) > 0 && pending[0].proofs[byCover] != nil && pending[0].proofs[byCover].end < until {
		pending[0] = nil
		pending = pending[1:]
	}
	on.pending[byStamp] = pending
}

func (s *streams) addSubmission(t *thread, e *event) {
	on := s.streamOf(t, e)
	s.followLegacy(t, e, on)
	if last := on.last; last == nil || last != t.openWork || last.proofs != [2]*proof{} {
		on.append(t, e.End)
		on.last.lastReal = on.last
	}
	on.last.queuedAt = e.End
	e.work = on.last
}

func (s *streams) addHostFunc(t *thread, e *event) {
	e.work = s.queue(t, e, s.streamOf(t, e))
	if callback := s.early[e.Object]; callback != nil {
		delete(s.early, e.Object)
		s.prove(e.work, byCover, callback)
	} else {
		put(s.hostFuncs, e.Object, e.work, maxTickets)
	}
}

func (s *streams) addCallback(t *thread, e *event) {
	callback := &proof{start: e.End, end: e.End, usedAt: e.End, thread: t}
	callback.hold = hold{t, t.calledBackAt, e.End}
	t.calledBackAt = e.End
	if queued := s.hostFuncs[e.Object]; queued != nil {
		delete(s.hostFuncs, e.Object)
		s.prove(queued, byCover, callback)
	} else {
		put(s.early, e.Object, callback, maxTickets)
	}
}

// addWait covers what had been queued when the wait began.
func (s *streams) addWait(t *thread, e *event) {
	e.proof = &proof{start: e.Start, end: e.End, thread: t, cpu: e.CPU, isWait: true}
	switch {
	case e.Kind == calls.Copy:
		e.reached = e.work
		s.prove(e.reached, byCover, e.proof)
	case e.Kind == calls.SyncEvent || e.Has(calls.OfEvent):
		e.reached = s.recordingBefore(e)
		s.prove(e.reached, byCover, e.proof)
	case e.Kind == calls.SyncDevice:
		for _, on := range s.byKey {
			s.coverIn(e, on)
		}
		for _, on := range s.legacy {
			s.coverIn(e, on)
		}
	default:
		on := s.streamOf(t, e)
		s.followLegacy(t, e, on)
		e.reached = on.last
		s.prove(on.queuedBefore(e), byCover, e.proof)
	}
}

func (s *streams) coverIn(e *event, on *stream) {
	if sameContext(on.context, e.Context) {
		s.prove(on.queuedBefore(e), byCover, e.proof)
	}
}

// decidedAt returns when a wait took note of what it waits for. Of polls in a row, the last one counts.
func decidedAt(e *event) time.Duration {
	if e.Kind == calls.Query {
		return e.End
	}
	return e.Start
}

func (on *stream) queuedBefore(e *event) *work {
	for _, w := range slices.Backward(on.pending[byCover]) {
		if w.queuedAt <= decidedAt(e) {
			return w
		}
	}
	return nil
}

func (s *streams) recordingBefore(e *event) *work {
	for _, w := range s.events[e.Object] {
		if w != nil && w.queuedAt <= decidedAt(e) {
			return w
		}
	}
	return nil
}

// prove gives the proof to a work, and to all that must have ended before it and has none yet.
func (s *streams) prove(last *work, way int, p *proof) {
	for todo := []*work{last}; len(todo) > 0; todo = todo[1:] {
		if todo[0] == nil {
			continue
		}
		pending := &todo[0].stream.pending[way]
		var lastReal *work
		for len(*pending) > 0 && (*pending)[0].place <= todo[0].place {
			w := (*pending)[0]
			(*pending)[0] = nil
			*pending = (*pending)[1:]
			w.proofs[way] = p
			if w.isReal() {
				lastReal = w
			}
			if w.after != nil {
				todo = append(todo, w.after)
			}
			if w.proofs[byCover] != nil {
				w.after = nil
			}
			if w.thread != p.thread && way == byCover && (w.isReal() || w.after == nil) {
				p.foreign = true
				p.thread.waitsFor = w.thread
				w.inPassing = p.thread.hasOtherInputSince(w)
				p.thread.waitsInPassing = w.inPassing
			}
		}
		if lastReal != nil {
			p.works = append(p.works, lastReal)
		}
	}
}

// gpuEnd returns when the GPU ended all that a wait covered. It is zero if some of that has no stamp directly behind
// it, and pending if a stamp has not been read yet.
func (p *proof) gpuEnd() (end time.Duration, pending bool) {
	for _, w := range p.works {
		stamp := w.proofs[byStamp]
		if stamp == nil || stamp.start > p.end || !slices.Contains(stamp.works, w) {
			return 0, false
		}
		if stamp.end == 0 {
			return 0, true
		}
		end = max(end, stamp.end)
	}
	return end, false
}

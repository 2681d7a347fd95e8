// Package stream takes events from a pipe. It notes when they arrive, tells a live source from a recording, ties the
// camera's clock to the host's, and cuts the events into the pieces of which the loop makes its frames.
package stream

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"jetlag/pipeline/events"
)

// Kind says what writes a stream. The empty one is told from how the events arrive.
type Kind string

// The kinds of source.
const (
	Auto     Kind = "auto"
	Live     Kind = "live"     // a frame holds what arrived in its period
	Recorded Kind = "recorded" // it is held back, and paced by its own times
)

// Validate reports a kind that there is not.
func (k Kind) Validate() error {
	if !slices.Contains([]Kind{"", Auto, Live, Recorded}, k) {
		return fmt.Errorf("unknown source %q: choose from auto, live, recorded", k)
	}
	return nil
}

const (
	// largestDelivery bounds what one read may unpack to before it is passed on.
	largestDelivery = 1 << 18

	// The queue holds what comes while the loop starts.
	queuedEvents     = 1 << 21
	queuedDeliveries = 1 << 16
)

// A delivery is the events of one read.
type delivery struct {
	events  []events.Event
	arrival time.Duration
	waited  time.Duration // for an empty pipe, since the delivery before
	// heldBack says that the intake stopped just before it, for lack of room. Its arrival then says nothing.
	heldBack bool
	end      *ending // only the last has one, and no events
}

// An ending says how a stream ended.
type ending struct {
	fault    error
	isCut    bool
	warnings []string
}

// Stream is an open pipe, which one goroutine reads and another decodes.
type Stream struct {
	Name     string
	Format   string
	Size     events.Size
	Warnings []string // about its header

	kind   Kind
	window time.Duration
	file   *os.File
	intake *intake
	queue  chan *delivery
	queued atomic.Int64 // events

	mu      sync.Mutex
	decoded int64 // events
	skipped events.Skipped

	// These belong to the goroutine that decodes.
	unread []byte
	next   delivery
}

// Open waits for a writer and for the stream's header, and then reads on in the background.
// The window is the length of a frame.
func Open(path string, options events.Options, kind Kind, window time.Duration) (*Stream, error) {
	name := "standard input"
	file := os.Stdin
	if path != events.Stdin {
		name = path
		var err error
		if file, err = os.Open(path); err != nil {
			return nil, err
		}
	}
	s := &Stream{Name: name, kind: kind, window: window, file: file}
	if err := s.start(options); err != nil {
		s.Close()
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return s, nil
}

func (s *Stream) start(options events.Options) error {
	if err := s.prepareFile(); err != nil {
		return err
	}
	s.queue = make(chan *delivery, queuedDeliveries)
	s.intake = startIntake(s.file, s.window)
	reader, err := events.NewReader(stampedReader{s}, options)
	if err != nil {
		return err
	}
	if s.Size, err = reader.Size(); err != nil {
		return err
	}
	s.Format = reader.Format()
	s.Warnings = reader.Warnings()
	go s.decode(reader, s.Warnings)
	return nil
}

func (s *Stream) prepareFile() error {
	info, err := s.file.Stat()
	if err != nil {
		return err
	}
	if info.Mode().IsRegular() && s.kind != Live {
		s.kind = Recorded
	}
	fd := s.file.Fd()
	if term.IsTerminal(int(fd)) {
		return errors.New("it is a terminal: pipe the events in, as in cat recording.raw | jetlag run --events -")
	}
	_, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, readSize) // A smaller pipe only takes more reads.
	return nil
}

// Close ends the reading. A read that is under way still waits for its bytes.
func (s *Stream) Close() {
	if s.intake != nil {
		s.intake.closed.Store(true)
	}
	if s.file != os.Stdin {
		_ = s.file.Close() // It was only read, and may be closed already.
	}
}

// stampedReader gives the decoder its bytes. Whenever those run out, all that they held is delivered.
type stampedReader struct{ *Stream }

func (r stampedReader) Read(p []byte) (int, error) {
	if len(r.unread) == 0 {
		r.deliver()
		read, waited := r.intake.next()
		r.next.arrival = read.arrival
		r.next.waited += waited
		r.next.heldBack = r.next.heldBack || read.heldBack
		if len(read.data) == 0 {
			return 0, read.err
		}
		r.unread = read.data
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

func (s *Stream) decode(reader *events.Reader, told []string) {
	batch := make([]events.Event, 4096)
	var err error
	for err == nil {
		var n int
		n, err = reader.Read(batch)
		s.count(n, reader.Skipped())
		s.next.events = append(s.next.events, batch[:n]...)
		if len(s.next.events) >= largestDelivery {
			s.deliver()
		}
	}
	s.deliver()
	s.Close() // The next writer of a FIFO must wait for the next run.
	isTold := func(warning string) bool { return slices.Contains(told, warning) }
	end := &ending{isCut: reader.IsCut(), warnings: slices.DeleteFunc(reader.Warnings(), isTold)}
	if !errors.Is(err, io.EOF) {
		end.fault = fmt.Errorf("%s: %w", s.Name, err)
	}
	s.queue <- &delivery{arrival: s.next.arrival, waited: s.next.waited, end: end}
}

func (s *Stream) count(decoded int, skipped events.Skipped) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.decoded += int64(decoded)
	s.skipped = skipped
}

// Progress returns how many events the stream has had so far, and the records among them that gave none.
func (s *Stream) Progress() (decoded int64, skipped events.Skipped) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.decoded, s.skipped
}

// deliver queues the events that have been decoded, and waits while the queue is full.
func (s *Stream) deliver() {
	if len(s.next.events) == 0 {
		return
	}
	d := s.next
	d.events = slices.Clone(d.events)
	s.next = delivery{events: s.next.events[:0], arrival: d.arrival}
	if s.intake.closed.Load() {
		return
	}
	s.queued.Add(int64(len(d.events)))
	s.queue <- &d
	for s.isFullerThan(1) && !s.intake.closed.Load() {
		time.Sleep(time.Millisecond)
	}
}

// isFullerThan reports whether the queue has reached this share of its room. There is always room for the end.
func (s *Stream) isFullerThan(share float64) bool {
	return float64(s.queued.Load()) >= share*queuedEvents || float64(len(s.queue)+1) >= share*queuedDeliveries
}

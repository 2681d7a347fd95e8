package wire

import (
	"bytes"
	"context"
	"io"
	"strings"
	"sync"
	"testing"
	"time"

	"jetlag/internal/link"
	"jetlag/internal/record"
	"jetlag/internal/testkit/fakeline"
)

const baud = 115200

// A uart is one end of a cable, in virtual time. Like a real one, it loses what nobody reads.
type uart struct {
	in, out chan []byte
	closed  <-chan struct{}
	rest    []byte
	lossy   bool
}

func (u *uart) Read(to []byte) (int, error) {
	if len(u.rest) == 0 {
		select {
		case u.rest = <-u.in:
		case <-u.closed:
			return 0, io.EOF
		}
	}
	n := copy(to, u.rest)
	u.rest = u.rest[n:]
	return n, nil
}

func (u *uart) Write(data []byte) (int, error) {
	if u.lossy && len(u.out) == cap(u.out) {
		return len(data), nil
	}
	select {
	case u.out <- bytes.Clone(data):
		return len(data), nil
	case <-u.closed:
		return 0, io.ErrClosedPipe
	}
}

type closer func()

func (c closer) Close() error {
	c()
	return nil
}

// plug returns a line, and the cable's side of it.
func plug(t *testing.T) (Line, io.ReadWriter) {
	toLine := make(chan []byte, 64)
	fromLine := make(chan []byte, 1)
	t.Cleanup(func() { time.Sleep(time.Minute) }) // for the cable to notice the end
	return Line{Name: "tty", Baud: baud, Open: func() (io.ReadWriteCloser, error) {
		ctx, cancel := context.WithCancel(context.Background())
		return struct {
			io.ReadWriter
			io.Closer
		}{&uart{in: toLine, out: fromLine, closed: ctx.Done()}, closer(cancel)}, nil
	}}, &uart{in: fromLine, out: toLine, closed: t.Context().Done(), lossy: true}
}

func connect(t *testing.T, f fakeline.Faults) (board, station Line, _ *fakeline.Cable) {
	board, a := plug(t)
	station, b := plug(t)
	f.Baud = baud
	return board, station, fakeline.Join(a, b, f)
}

// background runs something until stop is called, or the test ends.
func background(t *testing.T, run func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := run(ctx); err != nil {
			t.Error(err)
		}
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(stop)
	return stop
}

// A memoryBox is an outbox or an inbox in memory, and keeps what it is told.
type memoryBox struct {
	sync.Mutex
	waiting  []record.Packed
	ready    chan struct{}
	acked    int
	refused  int
	stored   map[uint64][]byte
	spans    record.Spans
	stores   int
	failure  error
	said     strings.Builder
	unpacker record.Unpacker
}

func newMemoryBox(batches ...record.Packed) *memoryBox {
	return &memoryBox{waiting: batches, ready: make(chan struct{}, 1), stored: map[uint64][]byte{}}
}

func (box *memoryBox) with(do func()) {
	box.Lock()
	defer box.Unlock()
	do()
}

func (box *memoryBox) add(p record.Packed) {
	box.with(func() { box.waiting = append(box.waiting, p) })
	select {
	case box.ready <- struct{}{}:
	default:
	}
}

func (box *memoryBox) Next() (p record.Packed, ok bool) {
	box.with(func() {
		ok = len(box.waiting) > 0
		if ok {
			p = box.waiting[0]
			box.waiting = box.waiting[1:]
		}
	})
	return p, ok
}

func (box *memoryBox) Ready() <-chan struct{} { return box.ready }
func (box *memoryBox) Ack(record.ID)          { box.with(func() { box.acked++ }) }
func (box *memoryBox) say(text string)        { box.with(func() { box.said.WriteString(text + "\n") }) }

func (box *memoryBox) Store(_ string, data []byte) error {
	box.Lock()
	defer box.Unlock()
	b, err := box.unpacker.Unpack(data)
	if err != nil {
		return err
	}
	if box.failure != nil {
		return box.failure
	}
	box.stored[b.Seq] = bytes.Clone(data)
	box.stores++
	box.spans.Add(b.Seq)
	return nil
}

func (box *memoryBox) Held(string, string) (spans record.Spans) {
	box.with(func() { spans = append(spans, box.spans...) })
	return spans
}

func (box *memoryBox) sender() link.Sender {
	return link.Sender{
		Board:   "bot",
		Outbox:  box,
		Heard:   func() {},
		Say:     box.say,
		Refused: func(record.ID, string) { box.with(func() { box.refused++ }) },
	}
}

func (box *memoryBox) send(t *testing.T, l Line) (stop func()) {
	return background(t, func(ctx context.Context) error { return l.Send(ctx, box.sender()) })
}

func (box *memoryBox) receive(t *testing.T, l Line) (stop func()) {
	receiver := link.Receiver{Inbox: box, Say: box.say}
	return background(t, func(ctx context.Context) error { return l.Receive(ctx, receiver) })
}

// await returns how long it took until a condition on the box held.
func (box *memoryBox) await(t *testing.T, holds func() bool) time.Duration {
	t.Helper()
	for start := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		var done bool
		box.with(func() { done = holds() })
		if done {
			return time.Since(start)
		}
		if time.Since(start) > 5*time.Minute {
			box.with(func() {
				t.Fatalf("it never happened. %d were acknowledged, %d stored, and it said:\n%s",
					box.acked, box.stores, &box.said)
			})
		}
	}
}

func (box *memoryBox) awaitSaying(t *testing.T, text string) {
	t.Helper()
	box.await(t, func() bool { return strings.Contains(box.said.String(), text) })
}

func (box *memoryBox) hasEachOnce(t *testing.T, batches []record.Packed) {
	t.Helper()
	box.Lock()
	defer box.Unlock()
	for _, p := range batches {
		if !bytes.Equal(box.stored[p.Seq], p.Data) {
			t.Fatalf("batch %d is lost or changed", p.Seq)
		}
	}
	if box.stores != len(batches) {
		t.Errorf("%d batches were stored %d times", len(batches), box.stores)
	}
}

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

// A desk is an outbox or an inbox in memory, and keeps what it is told.
type desk struct {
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

func newDesk(batches ...record.Packed) *desk {
	return &desk{waiting: batches, ready: make(chan struct{}, 1), stored: map[uint64][]byte{}}
}

func (d *desk) with(do func()) {
	d.Lock()
	defer d.Unlock()
	do()
}

func (d *desk) add(p record.Packed) {
	d.with(func() { d.waiting = append(d.waiting, p) })
	select {
	case d.ready <- struct{}{}:
	default:
	}
}

func (d *desk) Next() (p record.Packed, ok bool) {
	d.with(func() {
		if ok = len(d.waiting) > 0; ok {
			p = d.waiting[0]
			d.waiting = d.waiting[1:]
		}
	})
	return p, ok
}

func (d *desk) Ready() <-chan struct{} { return d.ready }
func (d *desk) Ack(record.ID)          { d.with(func() { d.acked++ }) }
func (d *desk) say(text string)        { d.with(func() { d.said.WriteString(text + "\n") }) }

func (d *desk) Store(_ string, data []byte) error {
	d.Lock()
	defer d.Unlock()
	b, err := d.unpacker.Unpack(data)
	if err == nil && d.failure == nil {
		d.stored[b.Seq] = bytes.Clone(data)
		d.stores = d.stores + 1
		d.spans.Add(b.Seq)
	} else if err == nil {
		return d.failure
	}
	return err
}

func (d *desk) Held(string, string) (spans record.Spans) {
	d.with(func() { spans = append(spans, d.spans...) })
	return spans
}

func (d *desk) sender() link.Sender {
	return link.Sender{Board: "bot", Outbox: d, Heard: func() {}, Say: d.say, Refused: func(record.ID, string) { d.with(func() { d.refused++ }) }}
}

func (d *desk) send(t *testing.T, l Line) (stop func()) {
	return background(t, func(ctx context.Context) error { return l.Send(ctx, d.sender()) })
}

func (d *desk) receive(t *testing.T, l Line) (stop func()) {
	return background(t, func(ctx context.Context) error { return l.Receive(ctx, link.Receiver{Inbox: d, Say: d.say}) })
}

// await returns how long it took until something held of the desk.
func (d *desk) await(t *testing.T, holds func() bool) time.Duration {
	t.Helper()
	for start, done := time.Now(), false; ; time.Sleep(10 * time.Millisecond) {
		d.with(func() { done = holds() })
		if done {
			return time.Since(start)
		} else if time.Since(start) > 5*time.Minute {
			d.with(func() {
				t.Fatalf("it never happened. %d were acknowledged, %d stored, and it said:\n%s", d.acked, d.stores, &d.said)
			})
		}
	}
}

func (d *desk) awaitSaying(t *testing.T, text string) {
	t.Helper()
	d.await(t, func() bool { return strings.Contains(d.said.String(), text) })
}

func (d *desk) hasEachOnce(t *testing.T, batches []record.Packed) {
	t.Helper()
	d.Lock()
	defer d.Unlock()
	for _, p := range batches {
		if !bytes.Equal(d.stored[p.Seq], p.Data) {
			t.Fatalf("batch %d is lost or changed", p.Seq)
		}
	}
	if d.stores != len(batches) {
		t.Errorf("%d batches were stored %d times", len(batches), d.stores)
	}
}

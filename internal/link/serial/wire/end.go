package wire

import (
	"context"
	"errors"
	"sync"
	"time"
)

const (
	// closeTimeout bounds each wait at the end: for the goodbye to be written, and for the port to close.
	closeTimeout = 300 * time.Millisecond
	// While no jetlag answers, a trickle of noise is read only this often.
	restAfterNoise = 50 * time.Millisecond
)

// A role is what an end does with a session: it sends, receives or calls. Only the end's own goroutine calls it.
type role interface {
	// forget says that the session is gone, with all that was under way.
	forget()
	// take is given each message. An error ends the session.
	take(urgent bool, message []byte) error
	// nextBatch is called when the line could begin one at once.
	nextBatch() []byte
	// taking reports whether batches are being stored here.
	taking() bool
	// alive is called for each frame, with whether they are being stored there.
	alive(taking bool)
}

// An end is one side of a line. All its state belongs to the goroutine of run.
type end struct {
	port
	part     string
	role     role
	ready    <-chan struct{} // nextBatch may have more
	tasks    chan func()     // from other goroutines
	ctx      context.Context
	busy     sync.WaitGroup
	reporter reporter

	session
	newNonce func() nonce
	isOpen   bool
	splitter splitter
	listener listener
	unsent   []byte
	again    bool // the role has more to do at once
}

func newEnd(l Line, part string, say func(string)) *end {
	return &end{
		port:     port{Line: l, changed: make(chan error), in: make(chan []byte), out: make(chan []byte)},
		part:     part,
		tasks:    make(chan func()),
		reporter: reporter{Line: l, part: part, say: say},
		newNonce: newNonce,
	}
}

// run serves the line until the context ends, or the port fails for good.
func (e *end) run(ctx context.Context, r role) error {
	e.role = r
	e.own = e.newNonce()
	var stop context.CancelFunc
	e.ctx, stop = context.WithCancel(ctx)
	defer e.busy.Wait()
	defer stop()
	portCtx, closePort := context.WithCancel(context.Background())
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		e.port.run(portCtx)
	}()
	err := e.loop()
	e.sayGoodbye()
	closePort()
	select {
	case <-closed:
	case <-time.After(closeTimeout):
	}
	return err
}

func (e *end) loop() error {
	timer := time.NewTimer(0)
	defer timer.Stop()
	var restUntil time.Time
	for {
		now := time.Now()
		in := e.in
		out := e.out
		ready := e.ready
		wake := e.step(now)
		if len(e.unsent) == 0 {
			out = nil
		}
		if !e.talking {
			ready = nil
		}
		if now.Before(restUntil) {
			in = nil
			wake = earliest(wake, restUntil)
		}
		timer.Reset(wake.Sub(now))
		select {
		case <-e.ctx.Done():
			return nil
		case err := <-e.changed:
			if permanent, ok := errors.AsType[PermanentError](err); ok {
				return permanent.Err
			}
			e.isOpen = err == nil
			e.fallSilent(time.Now())
			e.reporter.portChanged(err)
		case data := <-in:
			now = time.Now()
			greeted := e.hear(data, now)
			if !greeted && !e.talking && len(data) < 1024 {
				restUntil = now.Add(restAfterNoise)
			}
		case out <- e.unsent:
			e.unsent = nil
		case task := <-e.tasks:
			task()
		case <-ready:
		case <-timer.C:
		}
	}
}

// hear takes bytes from the line, and reports whether they ended a greeting.
func (e *end) hear(data []byte, now time.Time) (greeted bool) {
	if !e.talking {
		e.reporter.count(data)
	}
	for _, b := range data {
		if g, ok := e.listener.add(b); ok {
			greeted = true
			e.greeted(g, now)
		}
		if plain := e.splitter.add(b); len(plain) > 0 && e.peer != 0 {
			if f, ok := e.theirKey.check(plain); ok {
				e.framed(f, now)
			}
		}
	}
	return greeted
}

// inBackground does slow work in a goroutine of its own. What that returns is then called in the end's.
func (e *end) inBackground(work func() (then func())) {
	e.busy.Go(func() { put(e.ctx, e.tasks, work()) })
}

// sayGoodbye spares the other end from sending frames to whatever has the port next.
func (e *end) sayGoodbye() {
	if !e.talking {
		return
	}
	timeout := time.After(closeTimeout)
	goodbye := e.ownKey.appendFrame(e.unsent, e.outgoing.frame(kindGoodbye, nil))
	// The writer takes the empty write only once it has written the goodbye.
	for _, data := range [][]byte{goodbye, nil} {
		select {
		case e.out <- data:
		case <-timeout:
			return
		}
	}
}

func earliest(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

package wire

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"jetlag/internal/link"
)

// How long a call waits for a sign of life.
const (
	firstContactTimeout = 5 * time.Second  // from a board that has never answered
	contactTimeout      = 15 * time.Second // from one that has
)

// Dial leaves it to the first call to say what is wrong with the line.
func (l Line) Dial(ctx context.Context) (link.Caller, error) {
	c := &caller{ended: make(chan struct{})}
	c.end = newEnd(l, partCaller, func(text string) { c.note = text })
	c.start(ctx)
	return c, nil
}

type outcome struct {
	reply []byte
	err   error
}

type call struct {
	request []byte
	since   time.Time
	posted  bool
	done    chan outcome
}

type caller struct {
	*end
	stop  context.CancelFunc
	ended chan struct{}
	err   error // once it has ended

	call    *call
	aliveAt time.Time
	note    string // the latest
}

func (c *caller) start(ctx context.Context) {
	ctx, c.stop = context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		defer close(c.ended)
		c.err = c.run(ctx, c)
		if c.err == nil {
			c.err = errors.New("the link is closed")
		}
	}()
}

func (c *caller) Close() error {
	c.stop()
	<-c.ended
	return nil
}

// do runs a task in the end's goroutine, unless that has ended.
func (c *caller) do(task func()) {
	select {
	case c.tasks <- task:
	case <-c.ended:
	}
}

func (c *caller) Call(ctx context.Context, request []byte) ([]byte, error) {
	if len(request) > link.MaxMessage {
		return nil, fmt.Errorf("the request has %d bytes, more than a link carries", len(request))
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	this := &call{request: request, since: time.Now(), done: make(chan outcome, 1)}
	c.do(func() {
		c.giveUp(errors.New("another call has taken its place"))
		c.call = this
		c.post()
	})
	tick := time.Tick(100 * time.Millisecond)
	for {
		select {
		case o := <-this.done:
			return o.reply, o.err
		case <-c.ended:
			return nil, c.err
		case <-ctx.Done():
			c.do(func() { c.giveUp(ctx.Err()) })
			return nil, ctx.Err()
		case <-tick:
			c.do(c.checkLife)
		}
	}
}

// post waits for a session, since a request is sent in one only.
func (c *caller) post() {
	if c.call != nil && !c.call.posted && c.talking {
		c.call.posted = true
		c.outgoing.post(msgRequest, c.call.request)
	}
}

// checkLife gives the call up if the board has shown no life for too long.
func (c *caller) checkLife() {
	if c.call == nil {
		return
	}
	neverHeard := c.aliveAt.IsZero()
	if neverHeard && c.reporter.portErr != nil {
		c.giveUp(c.reporter.portErr)
		return
	}
	timeout := contactTimeout
	if neverHeard {
		timeout = firstContactTimeout
	}
	if min(time.Since(c.call.since), time.Since(c.aliveAt)) <= timeout {
		return
	}
	if c.call.posted {
		c.giveUp(fmt.Errorf("the board has stopped answering on %s, and may have carried the request out: "+
			"check the cable", c.Name))
	} else {
		c.giveUp(errors.New(cmp.Or(c.note, c.reporter.silent())))
	}
}

func (c *caller) finish(o outcome) {
	c.call.done <- o
	c.call = nil
}

// giveUp drops the session too, so that a late reply is not taken for the next call's.
func (c *caller) giveUp(err error) {
	if c.call == nil {
		return
	}
	posted := c.call.posted
	c.finish(outcome{err: err})
	if posted {
		c.renew(time.Now())
		c.greetNow = true
	}
}

func (c *caller) forget() {
	if c.call != nil && c.call.posted {
		err := errors.New("the board's jetlag ended or restarted before it replied, " +
			"and may have carried the request out: check, and ask again")
		c.finish(outcome{err: err})
	}
}

func (c *caller) take(urgent bool, message []byte) error {
	kind := message[0]
	body := message[1:]
	switch {
	case !urgent || c.call == nil || !c.call.posted:
		return errMalformed
	case kind == msgReply:
		c.finish(outcome{reply: body})
	case kind == msgFailed:
		c.finish(outcome{err: errors.New(logText(body))})
	default:
		return errMalformed
	}
	return nil
}

func (c *caller) nextBatch() []byte { return nil }
func (c *caller) taking() bool      { return false }

func (c *caller) alive(bool) {
	c.aliveAt = time.Now()
	c.post()
}

package natslink

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"
)

var errTimeout = errors.New("no reply in time")

// A replyFunc takes a reply. It returns how long to wait for another, or zero for not at all.
type replyFunc func(*nats.Msg) (wait time.Duration)

// exchange sends something that asks for replies at a subject, and hands those on.
// A wait begins anew while much arrives, since that may be a long reply on a slow link.
func (s *session) exchange(
	ctx context.Context, reply string, wait time.Duration, send func() error, take replyFunc,
) error {
	const mostReplies, moreThanPings = 1024, 4096
	replies := make(chan *nats.Msg, mostReplies)
	subscription, err := s.ChanSubscribe(reply, replies)
	if err != nil {
		return s.why(err)
	}
	defer subscription.Unsubscribe() //nolint:errcheck // it fails only once the session has ended
	if err := send(); err != nil {
		return s.why(err)
	}
	for wait > 0 {
		before := s.line.received.Load()
		select {
		case m := <-replies:
			wait = take(m)
		case <-time.After(wait):
			if s.line.received.Load()-before < moreThanPings {
				return errTimeout
			}
		case <-s.ctx.Done():
			return context.Cause(s.ctx)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// request is an exchange with one reply.
func (s *session) request(
	ctx context.Context, reply string, wait time.Duration, send func() error,
) (first *nats.Msg, err error) {
	err = s.exchange(ctx, reply, wait, send, func(m *nats.Msg) time.Duration {
		first = m
		return 0
	})
	return first, err
}

package delivery_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"
	"time"

	"jetlag/internal/link"
	"jetlag/internal/link/delivery"
	"jetlag/internal/link/outbox"
	"jetlag/internal/record"
)

// A fakeLink settles so many batches. It then fails, or else waits for its end.
type fakeLink struct {
	link.Link
	takes   int
	refusal string
	failure error
}

func (fakeLink) String() string { return "fake" }

func (l fakeLink) Send(ctx context.Context, s link.Sender) error {
	for range l.takes {
		p, _ := s.Outbox.Next()
		if l.refusal != "" {
			s.Refused(p.ID, l.refusal)
		}
		s.Outbox.Ack(p.ID)
	}
	if l.failure == nil {
		<-ctx.Done()
	}
	return l.failure
}

func TestFinishSaysWhatDidNotArrive(t *testing.T) {
	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	for _, c := range []struct {
		ctx       context.Context
		link      fakeLink
		timeout   time.Duration
		batchSize int
		want      string
	}{
		{ctx: t.Context(), link: fakeLink{takes: 3}, want: "<nil>"},
		{ctx: t.Context(), link: fakeLink{takes: 3, refusal: "bad"}, want: "the other end refused some batches: bad"},
		{
			ctx: t.Context(), link: fakeLink{takes: 1, failure: errors.New("no port")},
			want: "2 of 3 batches are not delivered: no port",
		},
		{ctx: interrupted, want: "3 of 3 batches are not delivered: sending was interrupted"},
		{
			ctx: t.Context(), timeout: time.Millisecond,
			want: "3 of 3 batches are not delivered: fake took nothing for 1ms",
		},
		{
			ctx: t.Context(), link: fakeLink{takes: 2}, batchSize: 2 << 20, // An outbox with no file holds 4 MiB.
			want: "1 batches were dropped before the link could take them",
		},
	} {
		box := outbox.Follow(os.DevNull)
		for range 3 {
			box.Add(record.Packed{Class: record.ClassDetail, Data: make([]byte, c.batchSize)})
		}
		ignore := func(string) {}
		err := delivery.Start(c.link, "bot", box, ignore).Finish(c.ctx, c.timeout, ignore)
		if fmt.Sprint(err) != c.want {
			t.Errorf("%v, want %s", err, c.want)
		}
	}
}

package hub

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"jetlag/internal/hub/fleet"
	"jetlag/internal/hub/history"
	"jetlag/internal/hub/ledger"
	"jetlag/internal/link/natslink"
	"jetlag/internal/record"
)

// A chronicle keeps a hub's history. Each hub reads the whole stream of batches into its own book, and from time to
// time stores the pages that have changed, and then its place in the stream. A hub that starts reads on from there.
// All hubs see the batches in one order, so of two versions of a page, the one with more batches has all of the other.
type chronicle struct {
	*lane
	book  *history.Book
	pages table

	place     atomic.Uint64 // in the stream of batches: all up to it is in the book
	delivered uint64        // by the present consumer
	saved     uint64        // the place that was stored last
	loaded    uint64        // the revision of pages up to which the book has all
	nextSave  time.Time
	nextTidy  time.Time
}

// History returns what all batches so far add up to.
func (h *Hub) History() fleet.History { return h.chronicle.book }

func (h *Hub) batchesState(ctx context.Context) (jetstream.StreamState, error) {
	ctx, cancel := context.WithTimeout(ctx, replyTimeout)
	defer cancel()
	return table{js: h.js, stream: natslink.Stream}.state(ctx)
}

// run reads and stores until the context ends, and then stores once more.
func (c *chronicle) run(ctx context.Context) {
	defer c.close()
	c.name = ""
	c.repeat(ctx, "keeping history", 0, func(ctx context.Context) error {
		err := c.read(ctx)
		if now := time.Now(); now.After(c.nextSave) {
			err = errors.Join(err, c.save(ctx, now))
		}
		return err
	})
	// What this fails to store is read again from the batches.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), replyTimeout)
	defer cancel()
	if c.js.Conn().IsConnected() {
		_ = c.save(ctx, time.Now())
	}
}

// subscribe makes a consumer of this hub's own, which goes on from its place.
func (c *chronicle) subscribe(ctx context.Context) error {
	// While this hub was cut off, others may have stored batches that have aged out since.
	if err := c.load(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, replyTimeout)
	defer cancel()
	consumer, err := c.js.CreateConsumer(ctx, natslink.Stream, jetstream.ConsumerConfig{
		DeliverPolicy:     jetstream.DeliverByStartSequencePolicy,
		OptStartSeq:       c.place.Load() + 1,
		AckPolicy:         jetstream.AckNonePolicy,
		InactiveThreshold: 30 * time.Second,
		MemoryStorage:     true,
		Replicas:          1,
	})
	if err == nil {
		c.name = consumer.CachedInfo().Name
		c.delivered = 0
	}
	return err
}

// read takes one pull. A consumer that has lost a delivery, or has gone with its server, gives way to a new one.
func (c *chronicle) read(ctx context.Context) error {
	if c.name == "" {
		if err := c.subscribe(ctx); err != nil {
			return err
		}
	}
	var failure error
	before := c.delivered
	answered, err := c.pull(ctx, func(m *nats.Msg, d delivery) {
		switch {
		case d.consumer != c.name || failure != nil:
		case d.count != c.delivered+1:
			c.name = ""
		default:
			if failure = c.add(ctx, m, d.storedAt); failure == nil {
				c.delivered++
				c.place.Store(d.place)
			}
		}
	})
	if err != nil || failure != nil || !answered && c.delivered == before {
		c.name = ""
	}
	return failure
}

func (c *chronicle) add(ctx context.Context, m *nats.Msg, at time.Time) error {
	board, b, ok := c.open(m.Subject, m.Data)
	if !ok {
		return nil // The lanes set it aside.
	}
	if b.Manifest != nil || c.book.Has(board, b.Run) {
		c.book.Add(board, b, at)
		return nil
	}
	// The run's first batch may have aged out before there was any history.
	var stored runRecord
	if _, err := c.runs.get(ctx, runKey(fleet.ID{Name: board}, b.Run), &stored); err != nil {
		return err
	}
	c.book.Add(board, b, at)
	if first, err := c.unpacker.Unpack(stored.Manifest); err == nil && first.Manifest != nil {
		c.book.Describe(board, first)
	}
	return nil
}

func (c *chronicle) open(subject string, data []byte) (board string, b *record.Batch, ok bool) {
	board, b, err := natslink.Open(&c.unpacker, subject, data)
	if err == nil {
		_, err = ledger.Tell(b, time.Time{})
	}
	return board, b, err == nil
}

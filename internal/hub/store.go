package hub

import (
	"context"
	"crypto/rand"
	"maps"
	"strconv"
	"sync"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// The hub's own server syncs each write before it answers, and a disk does only some hundred syncs a second.
// So the hub stores many messages as one group, which JetStream calls an atomic batch. A cluster needs
// none of this, since its servers sync together what they replicate together.
const (
	// smallestGroup is about as many syncs as a group costs.
	smallestGroup = 8
	// largestGroup is within JetStream's limit.
	largestGroup = 1000
)

// A write is a message for a stream, and what came of it.
type write struct {
	*nats.Msg
	seq uint64
	err error
}

// storeAll returns once each of some writes to one stream is on the disk, or has failed.
func storeAll(ctx context.Context, js jetstream.JetStream, writes []*write) {
	if len(writes) >= smallestGroup {
		last, err := storeGroup(ctx, js, writes)
		// JetStream refuses a whole group for one of its messages. Singly, each gets its own answer.
		if errorCode(err) == 0 {
			for i, w := range writes {
				w.seq = last - uint64(len(writes)-1-i)
				w.err = err
			}
			return
		}
	}
	for _, w := range writes {
		w.seq, w.err = storeOne(ctx, js, w.Msg)
	}
}

// storeGroup returns the place of the last message in the stream. The others are just before it.
func storeGroup(ctx context.Context, js jetstream.JetStream, writes []*write) (uint64, error) {
	id := rand.Text()[:8]
	numbered := func(i int) *nats.Msg {
		header := nats.Header{"Nats-Batch-Id": {id}, "Nats-Batch-Sequence": {strconv.Itoa(i + 1)}}
		maps.Copy(header, writes[i].Header)
		return &nats.Msg{Subject: writes[i].Subject, Header: header, Data: writes[i].Data}
	}
	for i := range len(writes) - 1 {
		if err := js.Conn().PublishMsg(numbered(i)); err != nil {
			return 0, err
		}
	}
	last := numbered(len(writes) - 1)
	last.Header.Set("Nats-Batch-Commit", "1")
	return storeOne(ctx, js, last)
}

func storeOne(ctx context.Context, js jetstream.JetStream, m *nats.Msg) (uint64, error) {
	ack, err := js.PublishMsg(ctx, m)
	if err != nil {
		return 0, err
	}
	return ack.Sequence, nil
}

// A writeQueue makes groups of the writes that several goroutines have for one stream.
type writeQueue struct {
	storing sync.Mutex

	mu      sync.Mutex
	waiting []*write
}

// store takes along all that came while the last group was stored.
func (q *writeQueue) store(ctx context.Context, js jetstream.JetStream, m *nats.Msg) (uint64, error) {
	w := &write{Msg: m}
	q.mu.Lock()
	q.waiting = append(q.waiting, w)
	q.mu.Unlock()

	q.storing.Lock()
	defer q.storing.Unlock()
	for w.seq == 0 && w.err == nil {
		q.mu.Lock()
		group := q.waiting[:min(len(q.waiting), largestGroup)]
		q.waiting = q.waiting[len(group):]
		q.mu.Unlock()
		storeAll(ctx, js, group)
	}
	return w.seq, w.err
}

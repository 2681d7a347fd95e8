package hub

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"jetlag/internal/link/natslink"
)

// Version is that of the streams' layout, and of the records in them.
const Version = 1

const versionKey = "jetlag"

// MaxMessage leaves room above the largest batch, so that one which is too large can be counted.
const MaxMessage = 2 << 20

// The hub's own streams.
const (
	boardsStream = "JETLAG_BOARDS"
	runsStream   = "JETLAG_RUNS"
	asideStream  = "JETLAG_ASIDE"
)

// setUp makes what is missing, and changes only what the options name.
func (h *Hub) setUp(ctx context.Context) (err error) {
	batches := jetstream.StreamConfig{
		Name:     natslink.Stream,
		Subjects: []string{natslink.Batches("*", "*", "*", natslink.LaneSummary), natslink.Batches("*", "*", "*", natslink.LaneDetail)},
		MaxAge:   DefaultKeepFor, MaxBytes: DefaultKeepSize, MaxMsgSize: MaxMessage,
		// Boards send no ids. One that does should not cost memory for long.
		Duplicates: 100 * time.Millisecond,
	}
	if h.batches, err = h.ensure(ctx, batches, h.KeepFor, h.KeepSize); err != nil {
		return err
	}
	// A run's record must outlive its batches by far, since it is what makes them count once.
	runsSize := max(h.batches.CachedInfo().Config.MaxBytes/10, 64<<20)
	if h.boards, err = h.ensureTable(ctx, boardsStream, 0); err != nil {
		return err
	} else if h.runs, err = h.ensureTable(ctx, runsStream, runsSize); err != nil {
		return err
	} else if h.aside, err = h.ensureTable(ctx, asideStream, 32<<20); err != nil {
		return err
	}
	for _, lane := range lanes {
		_, err := h.batches.Consumer(ctx, lane)
		if errors.Is(err, jetstream.ErrConsumerNotFound) {
			_, err = h.batches.CreateConsumer(ctx, jetstream.ConsumerConfig{
				Durable: lane, FilterSubject: natslink.Batches("*", "*", "*", lane),
				AckPolicy: jetstream.AckExplicitPolicy, AckWait: ackWait, MaxAckPending: 16 * mostPulled,
			})
		}
		if err != nil {
			return fmt.Errorf("the consumer %s: %w", lane, err)
		}
	}
	return nil
}

// ensureTable gives the stream subjects that no board can guess. Permissions would not do: a
// server publishes its acknowledgement wherever a board asks for it, and would overwrite a record.
func (h *Hub) ensureTable(ctx context.Context, name string, size int64) (table, error) {
	stream, err := h.ensure(ctx, jetstream.StreamConfig{
		Name: name, Subjects: []string{"jetlag.hub." + rand.Text() + ".>"}, MaxMsgsPerSubject: 1, AllowDirect: true,
	}, 0, size)
	if err != nil {
		return table{}, err
	}
	return table{h.js, name, strings.TrimSuffix(stream.CachedInfo().Config.Subjects[0], ">")}, nil
}

// errForeign is not mended by waiting.
var errForeign = errors.New("this hub cannot use it")

func (h *Hub) ensure(ctx context.Context, fresh jetstream.StreamConfig, age time.Duration, size int64) (jetstream.Stream, error) {
	adjust := func(c jetstream.StreamConfig) jetstream.StreamConfig {
		c.MaxAge = cmp.Or(age, c.MaxAge)
		c.MaxBytes = cmp.Or(size, c.MaxBytes)
		c.Replicas = cmp.Or(h.Replicas, c.Replicas)
		return c
	}
	stream, err := h.js.Stream(ctx, fresh.Name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		fresh.Metadata = map[string]string{versionKey: strconv.Itoa(Version)}
		if h.js.Conn().ConnectedClusterName() != "" {
			fresh.Replicas = 3
		}
		stream, err = h.js.CreateStream(ctx, adjust(fresh))
	}
	if err != nil {
		return nil, fmt.Errorf("the stream %s: %w", fresh.Name, err)
	}
	has := stream.CachedInfo().Config
	if version, err := strconv.Atoi(has.Metadata[versionKey]); err != nil || len(has.Subjects) == 0 {
		return nil, fmt.Errorf("no hub made the stream %s, and %w: delete it, or use another account", fresh.Name, errForeign)
	} else if version > Version {
		return nil, fmt.Errorf("the stream %s has version %d, and %w: upgrade jetlag-hub", fresh.Name, version, errForeign)
	}
	if wants := adjust(has); wants.MaxAge != has.MaxAge || wants.MaxBytes != has.MaxBytes || wants.Replicas != has.Replicas {
		if stream, err = h.js.UpdateStream(ctx, wants); err != nil {
			return nil, fmt.Errorf("changing the stream %s: %w", fresh.Name, err)
		}
	}
	return stream, nil
}

// withFix adds what the user can do about an error of setting up, and says whether time may mend it.
func withFix(err error) (_ error, passing bool) { //nolint:revive // the error is the result
	const noStorage, noCluster, noPeers = 10047, 10074, 10005
	var code jetstream.ErrorCode
	if api, ok := errors.AsType[*jetstream.APIError](err); ok {
		code = api.ErrorCode
	}
	switch {
	case errors.Is(err, errForeign):
		return err, false
	case code == noStorage:
		return fmt.Errorf("%w: give a smaller --keep-size, or raise the servers' max_file_store", err), false
	case code == noCluster:
		return fmt.Errorf("%w: give --replicas 1, or --nats with a cluster", err), false
	case code == noPeers:
		return fmt.Errorf("%w: start every server, or give fewer --replicas or a smaller --keep-size", err), true
	}
	return fmt.Errorf("%w: check that the servers have JetStream on, that most are up, and that the credentials are from jetlag-hub enrol --hub", err), true
}

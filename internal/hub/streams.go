package hub

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"jetlag/internal/link/natslink"
)

// Version is that of the streams' layout, and of the records in them. Version 2 has twins, and the intake.
const Version = 2

const versionKey = "jetlag"

// MaxMessage leaves room above the largest batch, so that one which is too large can be counted.
const MaxMessage = 2 << 20

// The hub's own streams.
const (
	boardsStream  = "JETLAG_BOARDS"
	runsStream    = "JETLAG_RUNS"
	asideStream   = "JETLAG_ASIDE"
	historyStream = "JETLAG_HISTORY"
)

// checkServer refuses a server that cannot give many messages for one direct get, which came with 2.11.
func checkServer(conn *nats.Conn) error {
	const oldestMajor, oldestMinor = 2, 11
	var major, minor int
	version := conn.ConnectedServerVersion()
	_, err := fmt.Sscanf(version, "%d.%d", &major, &minor)
	if err != nil || major > oldestMajor || major == oldestMajor && minor >= oldestMinor {
		return nil //nolint:nilerr // a version that cannot be read is not known to be old
	}
	return fmt.Errorf("the server %q at %s is nats-server %s, and jetlag-hub needs %d.%d or later: "+
		"upgrade each server, or leave out --nats for a server of the hub's own",
		conn.ConnectedServerName(), conn.ConnectedAddr(), version, oldestMajor, oldestMinor)
}

// setUp makes what is missing, and brings streams of an earlier version up to date.
// Of their retention, it changes only what the options name.
func (h *Hub) setUp(ctx context.Context) (err error) {
	batches := jetstream.StreamConfig{
		Name:       natslink.Stream,
		MaxAge:     DefaultKeepFor,
		MaxBytes:   DefaultKeepSize,
		MaxMsgSize: MaxMessage,
		// Boards send no ids. One that does should not cost memory for long.
		Duplicates: 100 * time.Millisecond,
	}
	if h.batches, err = h.ensure(ctx, batches, h.KeepFor, h.KeepSize); err != nil {
		return err
	}
	// A run's record must outlive its batches by far, since it is what makes them count once.
	runsSize := max(h.batches.CachedInfo().Config.MaxBytes/10, 64<<20)
	if h.boards, err = h.ensureTable(ctx, boardsStream, 0, 0); err != nil {
		return err
	}
	if h.runs, err = h.ensureTable(ctx, runsStream, 0, runsSize); err != nil {
		return err
	}
	if h.aside, err = h.ensureTable(ctx, asideStream, 0, 32<<20); err != nil {
		return err
	}
	if h.chronicle.pages, err = h.ensureTable(ctx, historyStream, DefaultKeepHistory, h.KeepHistory); err != nil {
		return err
	}
	for _, lane := range lanes {
		_, err := h.batches.Consumer(ctx, lane)
		if errors.Is(err, jetstream.ErrConsumerNotFound) {
			_, err = h.batches.CreateConsumer(ctx, jetstream.ConsumerConfig{
				Durable:       lane,
				FilterSubject: laneSubject(lane),
				AckPolicy:     jetstream.AckExplicitPolicy,
				AckWait:       ackWait,
				MaxAckPending: 16 * mostPulled,
			})
		}
		if err != nil {
			return fmt.Errorf("the consumer %s: %w", lane, err)
		}
	}
	return nil
}

func laneSubject(lane string) string { return natslink.Batches("*", "*", "*", lane) }

// privateSubjects returns some that no board can guess. Permissions would not do: a server
// publishes its acknowledgement wherever a board asks for it, and would overwrite a record.
func privateSubjects() string { return "jetlag.hub." + rand.Text() + ".>" }

// subjectPrefix returns what a stream's private subjects begin with.
func subjectPrefix(stream jetstream.Stream) string {
	return strings.TrimSuffix(stream.CachedInfo().Config.Subjects[0], ">")
}

// route has the stream of batches listen to the intake on the hub's own server, and to the boards on any other.
func (h *Hub) route(c *jetstream.StreamConfig) {
	if h.Own == nil {
		c.Subjects = []string{laneSubject(natslink.LaneSummary), laneSubject(natslink.LaneDetail)}
		c.SubjectTransform = nil
	} else if c.SubjectTransform == nil {
		c.Subjects = []string{privateSubjects()}
		c.SubjectTransform = &jetstream.SubjectTransformConfig{Source: c.Subjects[0], Destination: batchPrefix + ">"}
	}
}

// ensureTable gives a new stream the first size, and any stream the second. Zero is none.
func (h *Hub) ensureTable(ctx context.Context, name string, firstSize, size int64) (table, error) {
	stream, err := h.ensure(ctx, jetstream.StreamConfig{
		Name:              name,
		Subjects:          []string{privateSubjects()},
		MaxMsgsPerSubject: 1,
		MaxBytes:          firstSize,
		AllowDirect:       true,
	}, 0, size)
	if err != nil {
		return table{}, err
	}
	t := table{js: h.js, stream: name, prefix: subjectPrefix(stream)}
	if h.Own != nil {
		t.queue = new(writeQueue)
	}
	return t, nil
}

// errForeign is a stream or a record that another program, or a later hub, has made.
var errForeign = errors.New("this hub cannot use it")

// ensure makes a stream as fresh describes it, unless it exists. Either way it sets the age and the size, unless zero.
func (h *Hub) ensure(
	ctx context.Context, fresh jetstream.StreamConfig, age time.Duration, size int64,
) (jetstream.Stream, error) {
	adjust := func(c jetstream.StreamConfig) jetstream.StreamConfig {
		c.MaxAge = cmp.Or(age, c.MaxAge)
		c.MaxBytes = cmp.Or(size, c.MaxBytes)
		c.Replicas = cmp.Or(h.Replicas, c.Replicas)
		c.AllowAtomicPublish = h.Own != nil
		c.Metadata = map[string]string{versionKey: strconv.Itoa(Version)}
		if c.Name == natslink.Stream {
			h.route(&c)
		}
		return c
	}
	stream, err := h.js.Stream(ctx, fresh.Name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		if h.js.Conn().ConnectedClusterName() != "" {
			fresh.Replicas = 3
		}
		stream, err = h.js.CreateStream(ctx, adjust(fresh))
	}
	if err != nil {
		return nil, fmt.Errorf("the stream %s: %w", fresh.Name, err)
	}
	has := stream.CachedInfo().Config
	version, err := strconv.Atoi(has.Metadata[versionKey])
	if err != nil || len(has.Subjects) == 0 {
		return nil, fmt.Errorf("no hub made the stream %s, and %w: delete it, or use another account",
			fresh.Name, errForeign)
	}
	if version > Version {
		return nil, fmt.Errorf("the stream %s has version %d, and %w: upgrade jetlag-hub",
			fresh.Name, version, errForeign)
	}
	wants := adjust(has)
	has.Metadata = map[string]string{versionKey: strconv.Itoa(version)} // The server adds keys of its own.
	if !reflect.DeepEqual(wants, has) {
		if stream, err = h.js.UpdateStream(ctx, wants); err != nil {
			return nil, fmt.Errorf("changing the stream %s: %w", fresh.Name, err)
		}
	}
	return stream, nil
}

// JetStream's codes for why it cannot make a stream.
const (
	noStorage = 10047
	noCluster = 10074
	noPeers   = 10005
)

// errorCode returns 0 for an error that is not JetStream's.
func errorCode(err error) jetstream.ErrorCode {
	if api, ok := errors.AsType[*jetstream.APIError](err); ok {
		return api.ErrorCode
	}
	return 0
}

// isPermanent reports whether waiting cannot mend an error of setting up.
func isPermanent(err error) bool {
	code := errorCode(err)
	return errors.Is(err, errForeign) || code == noStorage || code == noCluster
}

// withFix adds what the user can do about an error of setting up.
func withFix(err error) error {
	if errors.Is(err, errForeign) {
		return err // it names its fix
	}
	switch errorCode(err) {
	case noStorage:
		return fmt.Errorf("%w: give a smaller --keep-size, or raise the servers' max_file_store", err)
	case noCluster:
		return fmt.Errorf("%w: give --replicas 1, or --nats with a cluster", err)
	case noPeers:
		return fmt.Errorf("%w: start every server, or give fewer --replicas or a smaller --keep-size", err)
	}
	return fmt.Errorf("%w: check that the servers have JetStream on, that most are up, "+
		"and that the credentials are from jetlag-hub enrol --hub", err)
}

package hub

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"jetlag/internal/link/natslink"
)

// A table is a stream that keeps the last record of each key.
// A record's revision is its place in the stream, or 0 if there is none.
type table struct {
	js             jetstream.JetStream
	stream, prefix string
	queue          *writeQueue // nil in a cluster
}

// envelope is how every record is stored.
type envelope struct {
	Version int `json:"jetlag"`
	Record  any `json:"record"`
}

func decode(data []byte, record any) error {
	e := envelope{Record: record}
	err := json.Unmarshal(data, &e)
	if e.Version > Version {
		return fmt.Errorf("a record has version %d, and %w: upgrade jetlag-hub", e.Version, errForeign)
	}
	return err
}

// get asks the stream's leader, since another server may be behind.
func (t table) get(ctx context.Context, key string, record any) (revision uint64, _ error) {
	stored, err := getMessage(ctx, t.js.Conn(), t.stream, fmt.Appendf(nil, `{"last_by_subj":%q}`, t.prefix+key))
	if err != nil || stored == nil {
		return 0, err
	}
	return stored.Seq, decode(stored.Data, record)
}

func getMessage(ctx context.Context, conn *nats.Conn, stream string, request []byte) (*natslink.Stored, error) {
	ctx, cancel := context.WithTimeout(ctx, replyTimeout)
	defer cancel()
	reply, err := conn.RequestWithContext(ctx, natslink.GetMessage(stream), request)
	if err != nil {
		return nil, err
	}
	return natslink.ParseStored(reply.Data)
}

var errConflict = errors.New("another hub has changed the record")

// put writes only if the key is still at a revision, and returns the new one.
func (t table) put(ctx context.Context, key string, record any, revision uint64) (uint64, error) {
	const wrongRevision, writeUnderWay = 10071, 10164
	data, err := json.Marshal(envelope{Version, record})
	if err != nil {
		return 0, err
	}
	m := &nats.Msg{Subject: t.prefix + key, Data: data, Header: nats.Header{}}
	m.Header.Set(jetstream.ExpectedLastSubjSeqHeader, strconv.FormatUint(revision, 10))
	if t.queue != nil {
		revision, err = t.queue.store(ctx, t.js, m)
	} else {
		revision, err = storeOne(ctx, t.js, m)
	}
	if code := errorCode(err); code == wrongRevision || code == writeUnderWay {
		return 0, errConflict
	}
	return revision, err
}

// overwrite writes whatever the key holds.
func (t table) overwrite(ctx context.Context, key string, record any) error {
	data, err := json.Marshal(envelope{Version, record})
	if err == nil {
		_, err = storeOne(ctx, t.js, &nats.Msg{Subject: t.prefix + key, Data: data})
	}
	return err
}

type visitFunc func(key string, revision uint64, data []byte) error

// scan visits the records of some keys that were written after a revision, in that order. Any server
// may answer, so the last may be missing. It returns the revision that it has got to.
func (t table) scan(ctx context.Context, keys string, after uint64, visit visitFunc) (uint64, error) {
	conn := t.js.Conn()
	replies, err := conn.SubscribeSync(conn.NewInbox())
	if err != nil {
		return after, err
	}
	defer replies.Unsubscribe() //nolint:errcheck // it fails only once the connection is closed
	const pageRequest = `{"seq":%d,"next_by_subj":%q,"batch":1024,"max_bytes":1000000}`
	for {
		request := fmt.Appendf(nil, pageRequest, after+1, t.prefix+keys)
		if err := conn.PublishRequest("$JS.API.DIRECT.GET."+t.stream, replies.Subject, request); err != nil {
			return after, err
		}
		more, err := t.readPage(ctx, replies, &after, visit)
		if err != nil || !more {
			return after, err
		}
	}
}

// readPage visits the replies to one request, and moves after on with each.
func (t table) readPage(
	ctx context.Context, replies *nats.Subscription, after *uint64, visit visitFunc,
) (more bool, _ error) {
	ctx, cancel := context.WithTimeout(ctx, replyTimeout)
	defer cancel()
	for {
		m, err := replies.NextMsgWithContext(ctx)
		if err != nil {
			return false, err
		}
		switch status := m.Header.Get("Status"); status {
		case "":
		case "204", "404": // the page's end, and no page
			return status == "204" && m.Header.Get("Nats-Num-Pending") != "0", nil
		default:
			return false, fmt.Errorf("reading %s: %s %s", t.stream, status, m.Header.Get("Description"))
		}
		revision, err := strconv.ParseUint(m.Header.Get(jetstream.SequenceHeader), 10, 64)
		if err != nil {
			return false, err
		}
		key := strings.TrimPrefix(m.Header.Get(jetstream.SubjectHeader), t.prefix)
		if err := visit(key, revision, m.Data); err != nil {
			return false, err
		}
		*after = revision
	}
}

// state returns the stream's state as its leader has it.
func (t table) state(ctx context.Context) (jetstream.StreamState, error) {
	stream, err := t.js.Stream(ctx, t.stream)
	if err != nil {
		return jetstream.StreamState{}, err
	}
	return stream.CachedInfo().State, nil
}

package hub

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"jetlag/internal/link/natslink"
	"jetlag/internal/record"
)

const (
	// groupTime is how long a group is gathered while many boards send. Each costs the server some files and syncs.
	groupTime = 50 * time.Millisecond
	// A group ends early with this many bytes.
	groupBytes = 4 << 20
	// Beyond mostWaitingBytes, batches are dropped unacknowledged, and their boards send them again.
	mostWaitingBytes = 128 << 20
)

// An intake stands between the boards and the stream on the hub's own server. It stores their batches in groups,
// and then acknowledges each as JetStream would. The stream gives each its board's subject back.
type intake struct {
	*Hub
	batches *nats.Subscription
	prefix  string    // in place of batchPrefix
	next    time.Time // until when the next group gathers
}

const batchPrefix = "jetlag.batch."

func (h *Hub) openIntake() (*intake, error) {
	batches, err := h.js.Conn().SubscribeSync(natslink.Batches("*", "*", "*", "*"))
	if err != nil {
		return nil, err
	}
	in := &intake{Hub: h, batches: batches, prefix: subjectPrefix(h.batches)}
	return in, errors.Join(batches.SetPendingLimits(-1, mostWaitingBytes), h.js.Conn().Flush())
}

func (in *intake) run(ctx context.Context) {
	for ctx.Err() == nil {
		// An error is a message that was dropped or has a forged status, or the context's end.
		if first, err := in.batches.NextMsgWithContext(ctx); err == nil {
			in.store(ctx, in.gather(ctx, first))
		}
	}
}

func (in *intake) gather(ctx context.Context, m *nats.Msg) (group []*nats.Msg) {
	for size := 0; ; {
		switch {
		case !isStorable(m.Subject):
		case len(m.Data) > record.MaxBatchSize: // It may leave no room for a group's headers.
			in.store(ctx, []*nats.Msg{m})
		default:
			group = append(group, m)
			size += len(m.Data)
		}
		if len(group) == largestGroup || size >= groupBytes {
			return group
		}
		var err error
		if m, err = in.batches.NextMsg(time.Until(in.next)); err != nil {
			return group
		}
	}
}

// isStorable refuses a subject that no consumer reads, or that would be too long for the server with the prefix.
func isStorable(subject string) bool {
	const longest = 1024
	lane := subject[strings.LastIndexByte(subject, '.')+1:]
	return len(subject) <= longest && (lane == natslink.LaneSummary || lane == natslink.LaneDetail)
}

func (in *intake) store(ctx context.Context, group []*nats.Msg) {
	// One board with a backlog fills its window at once, and would only be held up.
	boards := map[string]bool{}
	for _, m := range group {
		boards[boardToken(m)] = true
	}
	if len(boards) >= smallestGroup {
		in.next = time.Now().Add(groupTime)
	}
	trouble := in.Own.Trouble()
	in.troubles.note("storing batches", trouble)
	writes := make([]*write, len(group))
	for i, m := range group {
		subject := in.prefix + strings.TrimPrefix(m.Subject, batchPrefix)
		writes[i] = &write{Msg: &nats.Msg{Subject: subject, Data: m.Data}, err: trouble}
	}
	if trouble == nil {
		// What has been taken is finished also at shutdown, so that its boards need not send it again.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), replyTimeout)
		defer cancel()
		storeAll(ctx, in.js, writes)
	}
	for i, m := range group {
		if mayReply(m) {
			_ = m.Respond(writes[i].acknowledgement()) // Without it, the board sends the batch again.
		}
	}
}

// mayReply keeps a board from having the hub publish, with the hub's permissions, wherever the board likes.
func mayReply(m *nats.Msg) bool {
	return strings.HasPrefix(m.Reply, natslink.Acks(boardToken(m), "")) || strings.HasPrefix(m.Reply, nats.InboxPrefix)
}

func boardToken(m *nats.Msg) string {
	token, _, _ := strings.Cut(strings.TrimPrefix(m.Subject, batchPrefix), ".")
	return token
}

func (w *write) acknowledgement() []byte {
	const storeFailed = 10077
	var ack struct {
		jetstream.PubAck
		Error *jetstream.APIError `json:"error,omitempty"`
	}
	ack.Stream = natslink.Stream
	if w.err == nil {
		ack.Sequence = w.seq
	} else {
		ack.Error = &jetstream.APIError{Code: 503, ErrorCode: storeFailed, Description: w.err.Error()}
	}
	data, _ := json.Marshal(ack) // its types all have a form in JSON
	return data
}

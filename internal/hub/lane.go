package hub

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"jetlag/internal/link/natslink"
	"jetlag/internal/record"
)

// lanes are also the names of their consumers, which all hubs share.
var lanes = []string{natslink.LaneSummary, natslink.LaneDetail}

// A round takes what comes within its time, or until it is full. It then writes each board once.
const (
	roundTime       = 250 * time.Millisecond
	mostPulled      = 4096
	mostPulledBytes = 2 * MaxMessage
	// After ackWait, what a killed hub held goes to another.
	ackWait = replyTimeout + 2*time.Second
)

// A lane pulls from its consumer with plain requests. The jetstream package tells a server's status from a
// message by its headers, which a board can forge: an empty message could then pass for the consumer's deletion.
type lane struct {
	*Hub
	name, inbox string
	messages    chan *nats.Msg
	listening   *nats.Subscription
	pulls       int
	unpacker    record.Unpacker
}

func (h *Hub) newLane(name string) *lane {
	return &lane{Hub: h, name: name, inbox: h.js.Conn().NewInbox() + "."}
}

func (l *lane) round(ctx context.Context) error {
	work := pulled{boards: map[string]*boardUpdate{}}
	_, err := l.pull(ctx, func(m *nats.Msg, d delivery) { l.read(&work, m, d.storedAt) })
	// The lanes take turns, or they would spoil each other's groups with writes to the same record.
	l.committing.Lock()
	defer l.committing.Unlock()
	// What has been pulled is finished also at shutdown, so that it need not wait for ackWait.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), replyTimeout)
	defer cancel()
	return errors.Join(err, l.commit(ctx, work))
}

// pull visits what one request brings, and reports whether the broker has said that it ended.
func (l *lane) pull(ctx context.Context, visit func(*nats.Msg, delivery)) (answered bool, err error) {
	if !l.listening.IsValid() {
		// The subscription outlasts a pull, since in a cluster messages can come after its end.
		l.messages = make(chan *nats.Msg, 2*mostPulled)
		if l.listening, err = l.js.Conn().ChanSubscribe(l.inbox+"*", l.messages); err != nil {
			return false, err
		}
	}
	l.pulls++
	reply := l.inbox + strconv.Itoa(l.pulls)
	request := fmt.Appendf(nil, `{"batch":%d,"max_bytes":%d,"expires":%d}`, mostPulled, mostPulledBytes, roundTime)
	subject := "$JS.API.CONSUMER.MSG.NEXT." + natslink.Stream + "." + l.name
	if err := l.js.Conn().PublishRequest(subject, reply, request); err != nil {
		return false, err
	}
	silence := time.NewTimer(4 * roundTime)
	for count := 0; count < mostPulled; {
		select {
		case m := <-l.messages:
			if d, ok := parseDelivery(m.Reply); ok {
				visit(m, d)
				count++
				silence.Reset(4 * roundTime)
			} else if m.Subject == reply {
				return true, pullError(m.Header)
			}
		case <-silence.C:
			return false, nil // the request was lost, or its bytes were used up exactly
		case <-ctx.Done():
			return false, nil
		}
	}
	return false, nil
}

// close ends a pull that is still under way, whose messages would otherwise wait for ackWait.
func (l *lane) close() {
	_ = l.listening.Unsubscribe() // It fails only if there is nothing to end.
}

// pullError returns nil for the statuses with which a pull ends in order: its time is up, or it is full.
func pullError(status nats.Header) error {
	code := status.Get("Status")
	why := status.Get("Description")
	switch {
	case code == "503":
		return errors.New("its consumer has no leader, or is gone: " +
			"if that lasts, check the servers, and restart the hub")
	case code == "408", code == "409" && (strings.Contains(why, "MaxBytes") || strings.Contains(why, "Completed")):
		return nil
	default:
		return fmt.Errorf("%s %s", code, why)
	}
}

// A delivery is what the broker says of a message.
type delivery struct {
	consumer string
	count    uint64 // of the consumer's deliveries, with this one
	place    uint64 // in the stream
	storedAt time.Time
}

// parseDelivery reads the subject at which a delivery is acknowledged.
func parseDelivery(ackSubject string) (delivery, bool) {
	const shortForm = 7 // the long one begins with a domain and an account
	rest, isAck := strings.CutPrefix(ackSubject, "$JS.ACK.")
	tokens := strings.Split(rest, ".")
	if !isAck || len(tokens) < shortForm {
		return delivery{}, false
	}
	if len(tokens) >= shortForm+2 {
		tokens = tokens[2:]
	}
	place, placeErr := strconv.ParseUint(tokens[3], 10, 64)
	count, countErr := strconv.ParseUint(tokens[4], 10, 64)
	nanoseconds, timeErr := strconv.ParseInt(tokens[5], 10, 64)
	d := delivery{consumer: tokens[1], count: count, place: place, storedAt: time.Unix(0, nanoseconds).UTC()}
	return d, errors.Join(placeErr, countErr, timeErr) == nil
}

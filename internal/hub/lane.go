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
	pulls       int
	unpacker    record.Unpacker
}

func (h *Hub) newLane(name string) *lane {
	return &lane{Hub: h, name: name, inbox: h.js.Conn().NewInbox() + "."}
}

func (l *lane) round(ctx context.Context) error {
	if l.messages == nil {
		// The subscription outlasts a pull, since in a cluster messages can come after its end.
		messages := make(chan *nats.Msg, 2*mostPulled)
		if _, err := l.js.Conn().ChanSubscribe(l.inbox+"*", messages); err != nil {
			return err
		}
		l.messages = messages
	}
	work := pulled{boards: map[string]*boardUpdate{}}
	err := l.pull(ctx, func(m *nats.Msg, at time.Time) { l.read(&work, m, at) })
	// The lanes take turns, or they would spoil each other's groups with writes to the same record.
	l.committing.Lock()
	defer l.committing.Unlock()
	// What has been pulled is finished also at shutdown, so that it need not wait for ackWait.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), replyTimeout)
	defer cancel()
	return errors.Join(err, l.commit(ctx, work))
}

func (l *lane) pull(ctx context.Context, visit func(*nats.Msg, time.Time)) error {
	l.pulls++
	reply := l.inbox + strconv.Itoa(l.pulls)
	request := fmt.Appendf(nil, `{"batch":%d,"max_bytes":%d,"expires":%d}`, mostPulled, mostPulledBytes, roundTime)
	subject := "$JS.API.CONSUMER.MSG.NEXT." + natslink.Stream + "." + l.name
	if err := l.js.Conn().PublishRequest(subject, reply, request); err != nil {
		return err
	}
	silence := time.NewTimer(4 * roundTime)
	for count := 0; count < mostPulled; {
		select {
		case m := <-l.messages:
			if at, ok := storedAt(m.Reply); ok {
				visit(m, at)
				count++
				silence.Reset(4 * roundTime)
			} else if m.Subject == reply {
				return pullError(m.Header)
			}
		case <-silence.C:
			return nil // the request was lost, or its bytes were used up exactly
		case <-ctx.Done():
			return nil
		}
	}
	return nil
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

// storedAt reads the broker's time from the subject at which a delivery is acknowledged.
func storedAt(ackSubject string) (time.Time, bool) {
	const shortForm, timeInShort, timeInLong = 9, 7, 9 // the long one also has a domain and an account
	tokens := strings.Split(ackSubject, ".")
	if !strings.HasPrefix(ackSubject, "$JS.ACK.") || len(tokens) < shortForm {
		return time.Time{}, false
	}
	at := timeInLong
	if len(tokens) == shortForm {
		at = timeInShort
	}
	nanoseconds, err := strconv.ParseInt(tokens[at], 10, 64)
	return time.Unix(0, nanoseconds).UTC(), err == nil
}

package wire

import (
	"context"
	"fmt"
	"slices"

	"jetlag/internal/link"
	"jetlag/internal/record"
)

const (
	mostRuns    = 16 // of which it is known what the receiver holds
	mostAnswers = 4  // requests being served at once; all but one are for callers that have left
	mostSkips   = 64 // batches that are passed over in a row, before the line is served again
)

// Send delivers batches to a receiver, and answers a caller.
func (l Line) Send(ctx context.Context, s link.Sender) error {
	e := newEnd(l, partBoard, s.Say)
	return e.run(ctx, newSender(e, s))
}

type sender struct {
	*end
	link.Sender
	kept    []record.Packed // from the outbox, and not yet acknowledged
	answers int

	// These are of the session.
	underway  int // how many of kept
	held      map[string]record.Spans
	asked     string // the run whose spans are awaited
	answering bool
	stalled   bool
}

func newSender(e *end, s link.Sender) *sender {
	e.ready = s.Outbox.Ready()
	return &sender{end: e, Sender: s}
}

func (s *sender) forget() {
	s.underway = 0
	s.held = nil
	s.asked = ""
	s.answering = false
	s.stalled = false
}

func (s *sender) taking() bool { return false }

func (s *sender) alive(taking bool) {
	if taking {
		s.Heard()
	}
}

func (s *sender) hasRoom() bool {
	size := 0
	for _, p := range s.kept[:s.underway] {
		size += len(p.Data)
	}
	return s.peerTaking && s.asked == "" && s.underway < mostUnstored && size < mostUnstoredBytes
}

func (s *sender) nextBatch() []byte {
	if s.peerPart != partReceiver || !s.hasRoom() {
		return nil
	}
	for range mostSkips {
		if s.underway == len(s.kept) {
			p, ok := s.Outbox.Next()
			if !ok {
				return nil
			}
			s.kept = append(s.kept, p)
		}
		p := s.kept[s.underway]
		held, known := s.held[p.Run]
		switch {
		case len(p.Data) == 0 || len(p.Data) > record.MaxBatchSize || !record.IsRunID(p.Run):
			s.Refused(p.ID, record.ErrBadBatch.Error())
		case !known:
			s.ask(p.Run)
			return nil
		case !held.Has(p.Seq):
			s.underway++
			return p.Data
		}
		s.acknowledge(s.underway)
	}
	s.again = true
	return nil
}

func (s *sender) ask(run string) {
	if s.held == nil {
		s.outgoing.post(msgName, []byte(s.Board[:min(len(s.Board), longestName)]))
	}
	if s.held == nil || len(s.held) == mostRuns {
		s.held = map[string]record.Spans{}
	}
	s.asked = run
	s.outgoing.post(msgAsk, []byte(run))
}

func (s *sender) acknowledge(i int) {
	s.Outbox.Ack(s.kept[i].ID)
	s.kept = slices.Delete(s.kept, i, i+1)
}

func (s *sender) take(urgent bool, message []byte) (err error) {
	kind := message[0]
	body := message[1:]
	switch {
	case !urgent:
		return errMalformed
	case kind == msgRequest && !s.answering:
		s.answer(body)
	case kind == msgHeld && s.asked != "":
		s.held[s.asked], err = decodeSpans(body)
		s.asked = ""
	case kind == msgLater && s.underway > 0:
		s.stalled = true
		s.Say("the receiver cannot store batches now: " + logText(body))
	case (kind == msgStored || kind == msgRefused) && s.underway > 0:
		s.settle(kind, body)
	default:
		return errMalformed
	}
	return err
}

func (s *sender) settle(verdict byte, why []byte) {
	id := s.kept[0].ID
	if verdict == msgRefused {
		s.Refused(id, logText(why))
	} else if held, known := s.held[id.Run]; known {
		held.Add(id.Seq)
		s.held[id.Run] = held[max(len(held)-mostSpans, 0):]
	}
	if s.stalled {
		s.stalled = false
		s.Say("the receiver stores batches again")
	}
	s.underway--
	s.acknowledge(0)
}

func (s *sender) answer(request []byte) {
	if s.Answer == nil {
		s.outgoing.post(msgFailed, []byte("this jetlag takes no requests: only jetlag agent does"))
		return
	}
	if s.answers == mostAnswers {
		s.outgoing.post(msgFailed, []byte("the board is still busy with earlier requests: try again later"))
		return
	}
	s.answers++
	s.answering = true
	session := s.own
	s.inBackground(func() func() {
		kind := byte(msgReply)
		reply := s.Answer(s.ctx, request)
		if len(reply) > link.MaxMessage {
			kind = msgFailed
			reply = fmt.Appendf(nil, "the reply has %d bytes, more than a link carries", len(reply))
		}
		return func() {
			s.answers--
			if s.own == session {
				s.answering = false
				s.outgoing.post(kind, reply)
			}
		}
	})
}

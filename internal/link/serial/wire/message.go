package wire

import (
	"encoding/binary"
	"fmt"

	"jetlag/internal/record"
	"jetlag/internal/sys/termtext"
)

// The first byte of an urgent message. A message of the other lane is a batch, and nothing else.
const (
	msgName    = 'N' // the board's, before all else that it sends a receiver
	msgAsk     = 'A' // a run's id
	msgHeld    = 'H' // what the receiver has of that run
	msgStored  = 'S' // the oldest batch that has no verdict is safe
	msgRefused = 'R' // that batch will never be taken, and why
	msgLater   = 'L' // why that batch cannot be stored now. The receiver keeps trying
	msgRequest = 'Q'
	msgReply   = 'D'
	msgFailed  = 'F' // why the request has no reply
)

const (
	// A board sends no further batch while this many, or this many bytes of them, have no verdict.
	mostUnstored      = 16
	mostUnstoredBytes = 256 << 10
	// mostSpans bounds what is known to be held of a run. A batch beyond that is merely sent again.
	mostSpans   = 1 << 14
	longestName = 255
)

// encodeSpans gives each edge as its distance from the one before.
func encodeSpans(spans record.Spans) (body []byte) {
	var at uint64
	for _, span := range spans[:min(len(spans), mostSpans)] {
		body = binary.AppendUvarint(binary.AppendUvarint(body, span.From-at), span.To-span.From)
		at = span.To
	}
	return body
}

func decodeSpans(body []byte) (spans record.Spans, err error) {
	var at uint64
	for len(body) > 0 {
		var edges [2]uint64
		for i := range edges {
			step, size := binary.Uvarint(body)
			mayBeZero := at == 0 && i == 0
			if size <= 0 || at+step < at || step == 0 && !mayBeZero || len(spans) == mostSpans {
				return nil, errMalformed
			}
			at += step
			body = body[size:]
			edges[i] = at
		}
		spans = append(spans, record.Span{From: edges[0], To: edges[1]})
	}
	return spans, nil
}

// logText makes the other end's text fit for one line of a log.
func logText(text []byte) string { return fmt.Sprintf("%.400s", termtext.Line(string(text))) }

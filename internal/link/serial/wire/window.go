package wire

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"

	"jetlag/internal/link"
)

// window is how many chunks may be sent from the oldest that has not arrived.
const window = 512

// longestMessage leaves room for a message's kind.
const longestMessage = link.MaxMessage + 1

var (
	errMalformed = errors.New("it sent something malformed")
	errTooLong   = errors.New("it sent a message of more than 1 MiB")
	errTooMuch   = errors.New("it sent more than it may at a time")
)

type chunk struct {
	head byte
	data []byte
}

type sentChunk struct {
	chunk
	count         uint64 // of the frame that last carried it
	arrived, lost bool
}

// outgoing cuts messages into chunks, and keeps each until it has arrived. A line keeps its order,
// so a chunk is lost exactly when the other end lacks it and has seen a frame that was sent no earlier.
type outgoing struct {
	urgent      [][]byte // messages, of which the first may be partly cut
	urgentBytes int
	batch       []byte // what is left to cut of one

	first    uint16 // the number of sent[0]
	sent     []sentChunk
	count    uint64 // of all frames
	inFlight int    // the bytes of chunks whose fate is unknown
	unpolled int    // the bytes since the last poll
}

func (o *outgoing) post(kind byte, body []byte) {
	o.urgent = append(o.urgent, append([]byte{kind}, body...))
	o.urgentBytes += 1 + len(body)
}

// frame numbers a frame.
func (o *outgoing) frame(head byte, body []byte) frame {
	o.count++
	return frame{head, uint16(o.count), body}
}

// next returns the chunk to send now, unless mostInFlight bytes are under way.
// It calls nextBatch only if it has nothing else to send.
func (o *outgoing) next(mostInFlight int, nextBatch func() []byte) (frame, bool) {
	if o.inFlight >= mostInFlight {
		return frame{}, false
	}
	at := slices.IndexFunc(o.sent, func(c sentChunk) bool { return c.lost })
	if at < 0 {
		at = len(o.sent)
		if at == window || !o.cut(nextBatch) {
			return frame{}, false
		}
	}
	c := &o.sent[at]
	head := c.head
	size := len(c.data) + framing
	o.inFlight += size
	o.unpolled += size
	if c.lost || head&flagLast != 0 || o.unpolled >= mostInFlight/4 {
		head |= flagPoll
		o.unpolled = 0
	}
	body := binary.BigEndian.AppendUint16(make([]byte, 0, 2+len(c.data)), o.first+uint16(at))
	f := o.frame(head, append(body, c.data...))
	c.count = o.count
	c.lost = false
	return f, true
}

func (o *outgoing) cut(nextBatch func() []byte) bool {
	c := chunk{head: kindChunk}
	rest := &o.batch
	if len(o.urgent) == 0 && len(o.batch) == 0 {
		o.batch = nextBatch() // which may post a question instead
	}
	if len(o.urgent) > 0 {
		c.head |= flagUrgent
		rest = &o.urgent[0]
	} else if len(o.batch) == 0 {
		return false
	}
	size := min(len(*rest), chunkSize)
	c.data = (*rest)[:size]
	*rest = (*rest)[size:]
	if len(*rest) == 0 {
		c.head |= flagLast
		*rest = nil
	}
	if c.head&flagUrgent != 0 {
		o.urgentBytes -= size
		if c.head&flagLast != 0 {
			o.urgent = o.urgent[1:]
		}
	}
	o.sent = append(o.sent, sentChunk{chunk: c})
	return true
}

// settle takes the body of the other end's status.
func (o *outgoing) settle(status []byte) error {
	if len(status) < 4 {
		return errMalformed
	}
	arrived := int(binary.BigEndian.Uint16(status) - o.first)
	seen := o.count - uint64(uint16(o.count)-binary.BigEndian.Uint16(status[2:]))
	if arrived > len(o.sent) || seen > o.count {
		return errMalformed
	}
	o.first += uint16(arrived)
	o.sent = slices.Delete(o.sent, 0, arrived)
	o.inFlight = 0
	bits := status[4:]
	for i := range o.sent {
		c := &o.sent[i]
		c.arrived = i/8 < len(bits) && bits[i/8]>>(i%8)&1 != 0
		c.lost = !c.arrived && c.count <= seen
		if !c.arrived && !c.lost {
			o.inFlight += len(c.data) + framing
		}
	}
	return nil
}

// incoming puts chunks in order, and joins them.
type incoming struct {
	seen          uint16 // the count of the latest frame
	next          uint16 // the first chunk that is missing
	early         map[uint16]chunk
	urgent, batch []byte // so far
}

func (in *incoming) status() []byte {
	status := binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint16(nil, in.next), in.seen)
	var bits [window / 8]byte
	for number := range in.early {
		i := number - in.next
		bits[i/8] |= 1 << (i % 8)
	}
	return append(status, bytes.TrimRight(bits[:], "\x00")...)
}

// add takes a chunk's frame, and passes on each message that is then whole.
func (in *incoming) add(f frame, deliver func(urgent bool, message []byte) error) error {
	if len(f.body) < 3 {
		return errMalformed
	}
	number := binary.BigEndian.Uint16(f.body)
	if number-in.next >= window {
		return nil // it has come before
	}
	if in.early == nil {
		in.early = map[uint16]chunk{}
	}
	in.early[number] = chunk{f.head, bytes.Clone(f.body[2:])}
	for {
		c, ok := in.early[in.next]
		if !ok {
			return nil
		}
		delete(in.early, in.next)
		in.next++
		urgent := c.head&flagUrgent != 0
		lane := &in.batch
		if urgent {
			lane = &in.urgent
		}
		*lane = append(*lane, c.data...)
		if len(*lane) > longestMessage {
			return errTooLong
		}
		if c.head&flagLast != 0 {
			message := *lane
			*lane = nil
			if err := deliver(urgent, message); err != nil {
				return err
			}
		}
	}
}

package record

import (
	"crypto/rand"
	"encoding/hex"
)

//msgp:ignore Stream

// Stream names and numbers the batches of a run. After its sink has failed, it sends nothing more.
type Stream struct {
	sink func(*Batch) error
	err  error
	run  string
	seq  uint64
}

// NewStream starts a run with a random id.
func NewStream(sink func(*Batch) error) *Stream {
	var id [8]byte
	_, _ = rand.Read(id[:]) // it never fails
	return &Stream{sink: sink, run: hex.EncodeToString(id[:])}
}

// Send passes a batch on, in a form that readers take: it may be split, and its longest texts may be clipped.
// What the batch points to is not changed.
func (s *Stream) Send(b Batch) {
	for _, part := range b.fitted() {
		s.send(part)
	}
}

func (s *Stream) send(b Batch) {
	if s.err == nil {
		b.Version = Version
		b.Run = s.run
		b.Seq = s.seq
		s.seq++
		s.err = s.sink(&b)
	}
}

// Err returns the sink's error.
func (s *Stream) Err() error { return s.err }

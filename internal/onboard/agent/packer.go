package agent

import (
	"bytes"
	"sync"

	"jetlag/internal/record"
)

// A sharedPacker packs the batches of all the agent's runs, since each packer takes over a megabyte.
type sharedPacker struct {
	mu     sync.Mutex
	packer record.Packer
}

func (s *sharedPacker) pack(b *record.Batch) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	packed, err := s.packer.Pack(b)
	return bytes.Clone(packed.Data), err
}

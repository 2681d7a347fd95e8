package fleettest

import (
	"bytes"
	"cmp"
	"os"
	"time"

	"jetlag/internal/record"
)

// Replay makes a run of any length from a recorded one, by playing its seconds again and again.
type Replay struct {
	// Frames and Misses count what has been played.
	Frames, Misses int64

	manifest *record.Manifest
	seconds  [][][]byte // each ends with its tally
	played   int
	stream   *record.Stream
	made     []record.Packed
	unpacker record.Unpacker
}

// NewReplay reads a file of jetlag run.
func NewReplay(path string) (*Replay, error) {
	file, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	r := new(Replay)
	var second [][]byte
	err = record.Each(record.NewReader(bytes.NewReader(file)), func(b *record.Batch, data []byte) error {
		r.manifest = cmp.Or(r.manifest, b.Manifest)
		if b.Manifest == nil && (b.Frames == nil || !b.Frames.Warmup) {
			second = append(second, bytes.Clone(data))
		}
		if b.Kind == record.KindTally {
			r.seconds = append(r.seconds, second)
			second = nil
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	var packer record.Packer
	r.stream = record.NewStream(func(b *record.Batch) error {
		p, err := packer.Pack(b)
		p.Data = bytes.Clone(p.Data)
		r.made = append(r.made, p)
		return err
	})
	r.stream.Send(record.Batch{Kind: record.KindManifest, Manifest: r.manifest})
	return r, nil
}

// Second returns the next second's batches, and at first the manifest before them.
func (r *Replay) Second() []record.Packed {
	for _, data := range r.seconds[r.played%len(r.seconds)] {
		b, _ := r.unpacker.Unpack(data) // it has been read before
		if c := b.Frames; c != nil {
			c.MoveTo(r.Frames, time.Duration(r.Frames)*time.Millisecond)
			for f := range c.All() {
				r.Frames++
				if f.Flags&record.Miss != 0 {
					r.Misses++
				}
			}
		} else if b.Tally != nil {
			b.Tally.Served = r.Frames
			b.Standing.AtUS = r.Frames * 1000
			b.Standing.Frames = r.Frames
			b.Standing.Misses = r.Misses
		}
		r.stream.Send(*b)
	}
	r.played++
	made := r.made
	r.made = nil
	return made
}

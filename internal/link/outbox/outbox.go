// Package outbox offers one run's batches to a link, the most urgent first.
package outbox

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"sync"

	"jetlag/internal/record"
)

// mostHeld bounds an outbox that has no file: some minutes of frames at 1 kHz.
const mostHeld = 4 << 20

// Outbox is a link.Outbox. One with a file reads each batch back from that, and so needs no more memory
// when the link is down.
type Outbox struct {
	file    *os.File
	readers [record.ClassCount]*record.Reader // each passes over the other classes
	ready   chan struct{}
	ended   bool
	board   string

	mu        sync.Mutex
	waiting   [record.ClassCount]int
	held      [record.ClassCount][]record.Packed // without a file
	heldBytes int
	count     Count
}

// Count says what has become of the batches.
type Count struct {
	Added, Acked int
	Dropped      int // for lack of room, or because the file no longer has them
}

// Left returns how many may yet be delivered.
func (c Count) Left() int { return c.Added - c.Acked - c.Dropped }

// Follow returns an empty outbox for a run file that is being written. If that cannot be read back, as a pipe
// or /dev/null cannot, it holds the batches in memory, and drops the oldest of the least urgent when that is full.
func Follow(path string) *Outbox {
	o := &Outbox{ready: make(chan struct{}, 1)}
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		o.file, _ = os.Open(path) // if this fails, the batches are held in memory
	}
	return o
}

// Open returns an outbox with all that a run file now holds.
func Open(path string) (*Outbox, error) {
	o := Follow(path)
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a plain file: give a run file", path)
	}
	for class := range o.readers {
		o.readers[class] = record.NewFileReader(o.file)
	}
	named := true
	err := record.ReadFile(path, func(b *record.Batch) {
		o.ended = b.Kind == record.KindEnd
		if b.Manifest != nil {
			o.board = b.Manifest.Host.Name
		}
		named = named && record.IsRunID(b.Run)
		o.Add(b.Packed(nil))
	})
	if err == nil && !named {
		err = fmt.Errorf("%s: its run has no valid id, so jetlag did not write it", path)
	}
	if err != nil {
		return nil, errors.Join(err, o.Close())
	}
	return o, nil
}

// HasEnd reports whether the file had its end mark when [Open] read it.
func (o *Outbox) HasEnd() bool { return o.ended }

// Board returns the name under which the file that [Open] read was recorded, if it has one.
func (o *Outbox) Board() string { return o.board }

// HasFile reports whether every batch stays in a file, whatever becomes of the link.
func (o *Outbox) HasFile() bool { return o.file != nil }

// Add takes a batch that has just been written. It never waits for the link, or the disk.
func (o *Outbox) Add(p record.Packed) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.count.Added++
	o.waiting[p.Class]++
	if o.file == nil {
		p.Data = bytes.Clone(p.Data)
		o.held[p.Class] = append(o.held[p.Class], p)
		o.heldBytes += len(p.Data)
	}
	class := record.ClassDetail
	for o.heldBytes > mostHeld {
		if o.waiting[class] == 0 {
			class--
			continue
		}
		o.take(class)
		o.count.Dropped++
	}
	select {
	case o.ready <- struct{}{}:
	default:
	}
}

// take returns the oldest batch of a class, or with a file only counts it out.
func (o *Outbox) take(class record.Class) (p record.Packed) {
	o.waiting[class]--
	if o.file == nil {
		p = o.held[class][0]
		o.held[class][0] = record.Packed{} // so that its data can be freed
		o.held[class] = o.held[class][1:]
		o.heldBytes -= len(p.Data)
	}
	p.Class = class
	return p
}

func (o *Outbox) takeMostUrgent() (record.Packed, bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for class := range record.ClassCount {
		if o.waiting[class] > 0 {
			return o.take(class), true
		}
	}
	return record.Packed{}, false
}

// Next hands out the most urgent batch.
func (o *Outbox) Next() (record.Packed, bool) {
	for {
		p, ok := o.takeMostUrgent()
		if !ok || o.file == nil {
			return p, ok
		}
		if p, ok = o.readBack(p.Class); ok {
			return p, true
		}
		o.mu.Lock()
		o.count.Dropped++
		o.mu.Unlock()
	}
}

func (o *Outbox) readBack(class record.Class) (record.Packed, bool) {
	if o.readers[class] == nil {
		o.readers[class] = record.NewReader(io.NewSectionReader(o.file, 0, math.MaxInt64))
	}
	reader := o.readers[class]
	for {
		b, err := reader.Next()
		if err != nil {
			return record.Packed{}, false
		}
		if b.Class() == class {
			data, _ := reader.Last()
			return b.Packed(bytes.Clone(data)), true
		}
	}
}

// Ready gets a value when a batch has been added.
func (o *Outbox) Ready() <-chan struct{} { return o.ready }

// Ack counts a batch as delivered.
func (o *Outbox) Ack(record.ID) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.count.Acked++
}

// Count returns the counts so far.
func (o *Outbox) Count() Count {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.count
}

// Close closes the file.
func (o *Outbox) Close() error {
	if o.file == nil {
		return nil
	}
	return o.file.Close()
}

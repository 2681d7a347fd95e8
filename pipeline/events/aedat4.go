package events

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	flatbuffers "github.com/google/flatbuffers/go"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

const (
	// maxPacket bounds an unpacked packet. It is room for four million events.
	maxPacket = 64 << 20

	aedat4EventSize = 16

	errCutPacket cutError = "the file is cut short: its last packets are incomplete or missing"
	errCutIndex  cutError = "the file is cut short in its closing index; no events are missing"
)

var errLongPacket = fmt.Errorf("it unpacks to more than the limit of %d MiB", maxPacket>>20)

// An unpacker decompresses one packet. Each call invalidates the reader from the last.
type unpacker func(packed io.Reader) (io.Reader, error)

func newUnpacker(compression int32) (unpacker, error) {
	const none, lz4Fast, lz4High, zstdFast, zstdHigh = 0, 1, 2, 3, 4
	switch compression {
	case none:
		return func(packed io.Reader) (io.Reader, error) { return packed, nil }, nil
	case lz4Fast, lz4High:
		r := lz4.NewReader(nil)
		return func(packed io.Reader) (io.Reader, error) {
			r.Reset(packed)
			return r, nil
		}, nil
	case zstdFast, zstdHigh:
		// Without concurrency the decoder starts no goroutines, and so needs no closing.
		r, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxPacket))
		return func(packed io.Reader) (io.Reader, error) { return r, r.Reset(packed) }, err
	}
	return nil, fmt.Errorf("AEDAT 4 compression type %d is not supported; "+
		"save the recording with LZ4, Zstd or none", compression)
}

// aedat4 decodes one event stream of iniVation's AEDAT 4, and skips the packets of all others.
type aedat4 struct {
	in          *bufio.Reader
	unpack      unpacker
	stream      int32
	types       map[int32]string
	skipped     *Skipped
	at, indexAt int64 // positions in the file, whose first line counts even where a socket leaves it out
	hasIndex    bool  // a socket sends none, whatever the header says

	unpacked bytes.Buffer
	records  []byte // the events of unpacked that are still to decode
	err      error  // returned once records is empty
}

func (d *aedat4) next(out []Event) ([]Event, error) {
	if len(d.records) == 0 {
		if d.err == nil {
			d.err = d.readPacket()
			return out, nil
		}
		return out, d.err
	}
	chunk := d.records[:min(len(d.records), chunkBytes)]
	d.records = d.records[len(chunk):]
	for ; len(chunk) >= aedat4EventSize; chunk = chunk[aedat4EventSize:] {
		t := int64(binary.LittleEndian.Uint64(chunk))
		if t <= -maxTime || t >= maxTime {
			return out, fmt.Errorf("the packet that ends at byte %d is damaged: it holds the time %d", d.at, t)
		}
		out = append(out, Event{
			T:  t,
			X:  binary.LittleEndian.Uint16(chunk[8:]),
			Y:  binary.LittleEndian.Uint16(chunk[10:]),
			On: chunk[12] != 0,
		})
	}
	return out, nil
}

func (d *aedat4) readPacket() error {
	if d.at == d.indexAt {
		return d.checkIndex()
	}
	var prefix [8]byte
	switch _, err := io.ReadFull(d.in, prefix[:]); {
	case errors.Is(err, io.EOF) && (d.indexAt < 0 || !d.hasIndex):
		return io.EOF
	case isEOF(err):
		return errCutPacket
	case err != nil:
		return err
	}
	stream := int32(binary.LittleEndian.Uint32(prefix[:]))
	size := int64(int32(binary.LittleEndian.Uint32(prefix[4:])))
	start := d.at
	d.at += int64(len(prefix)) + size
	if size <= 0 || d.indexAt >= 0 && d.at > d.indexAt {
		return fmt.Errorf("the packet at byte %d is damaged: it claims %d bytes", start, size)
	}

	packed := &io.LimitedReader{R: d.in, N: size}
	var damage error
	switch kind, declared := d.types[stream]; {
	case stream == d.stream:
		damage = d.readEvents(packed)
	case kind == "TRIG":
		d.skipped.Triggers++
	case declared:
		d.skipped.Other++
	default:
		d.skipped.Unknown++
	}
	if _, err := io.Copy(io.Discard, packed); err != nil {
		return err
	}
	switch {
	case packed.N > 0 && (damage == nil || isEOF(damage)):
		return errCutPacket
	case damage != nil:
		d.records = nil
		return fmt.Errorf("the packet at byte %d is damaged: %w", start, damage)
	}
	return nil
}

// readEvents sets records. If the packet stops short, they are the events before the cut.
func (d *aedat4) readEvents(packed io.Reader) error {
	d.unpacked.Reset()
	unpackErr := d.unpackTo(&d.unpacked, packed)
	var count int64
	err := readTable(d.unpacked.Bytes(), func(table *flatbuffers.Table) {
		if field := flatbuffers.UOffsetT(table.Offset(packetEventsSlot)); field != 0 {
			count = int64(uint32(table.VectorLen(field)))
			d.records = table.Bytes[table.Vector(field):]
		}
	})
	present := int64(len(d.records) / aedat4EventSize)
	d.records = d.records[:min(count, present)*aedat4EventSize]
	switch {
	case unpackErr != nil:
		return unpackErr
	case count > present:
		return fmt.Errorf("it holds %d of its %d events", present, count)
	}
	return err
}

// unpackTo copies one FlatBuffer, less the size that precedes it.
func (d *aedat4) unpackTo(w io.Writer, packed io.Reader) error {
	r, err := d.unpack(packed)
	if err != nil {
		return err
	}
	var prefix [4]byte
	if _, err := io.ReadFull(r, prefix[:]); err != nil {
		return err
	}
	size := int64(binary.LittleEndian.Uint32(prefix[:]))
	if size > maxPacket {
		return errLongPacket
	}
	// Asking for a byte too many makes the decompressor reach and verify its checksum.
	switch n, err := io.Copy(w, io.LimitReader(r, size+1)); {
	case err != nil:
		return err
	case n < size:
		return io.ErrUnexpectedEOF
	case n > size:
		return fmt.Errorf("it unpacks to more than the %d bytes it claims", size)
	}
	return nil
}

// checkIndex looks only for a cut: the index repeats what the packets said.
func (d *aedat4) checkIndex() error {
	if d.hasIndex && isEOF(d.unpackTo(io.Discard, d.in)) {
		return errCutIndex
	}
	return io.EOF
}

func isEOF(err error) bool { return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) }

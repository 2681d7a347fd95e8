package events

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
)

// A decoder turns the body of one format into events.
type decoder interface {
	// next appends a bounded batch, perhaps empty, to out. The batch is good even if an error
	// comes with it: io.EOF at the end, a cutError at a cut, or else a fault.
	// It never waits for more bytes once it has an event to give.
	next(out []Event) ([]Event, error)
}

// A cutError ends a recording that stops short. Its text is the warning to give.
type cutError string

func (e cutError) Error() string { return string(e) }

// recording is what a format's header yields.
type recording struct {
	format      string
	compression string
	offset      int64 // µs to add to each time
	skipped     Skipped
	hints       sizeHints
	decoder     decoder
	warnings    []string
}

func (r *recording) warnf(format string, args ...any) {
	r.warnings = append(r.warnings, fmt.Sprintf(format, args...))
}

// Reader streams the events of one recording. It is not safe for concurrent use.
type Reader struct {
	in     input
	rec    *recording
	sensor sensor

	batch   []Event
	unread  []Event // the end of batch
	decoded int64
	err     error // returned once unread is empty
}

// Open opens a recording. It reads no more than the first few megabytes, so a fault further on
// shows only in [Reader.Read]. A pipe, named or at [Stdin], is read as by [NewReader].
func Open(path string, opts Options) (*Reader, error) {
	in, err := openInput(path)
	if err != nil {
		return nil, err
	}
	r, err := newReader(in, opts)
	if err != nil {
		in.close()
		return nil, in.blame(err)
	}
	return r, nil
}

// NewReader reads a live stream, such as a pipe or a socket. It returns once the header and the first
// few bytes after it have arrived, or for text as many rows as settle the columns and the time unit.
// To interrupt a wait, here or in [Reader.Read], close the stream or set its deadline.
func NewReader(stream io.Reader, opts Options) (*Reader, error) {
	return newReader(input{Reader: stream, live: true}, opts)
}

func newReader(in input, opts Options) (*Reader, error) {
	if opts.Size != (Size{}) && !opts.Size.valid() {
		return nil, fmt.Errorf("--size %v: each side must be from 1 to %d", opts.Size, MaxSide)
	}
	var err error
	if opts.Format, err = parseFormat(opts.Format); err != nil {
		return nil, err
	}
	rec, err := openRecording(newSource(in), opts)
	if err != nil {
		return nil, err
	}
	sensor, err := rec.hints.sensor(opts.Size)
	if err != nil {
		return nil, err
	}
	return &Reader{in: in, rec: rec, sensor: sensor}, nil
}

// Format returns the recording's format, as in [Summary].
func (r *Reader) Format() string { return r.rec.format }

// Size returns the size that the options, the header or the camera model gives. If none does it
// fails, since only [Summarize] has seen the largest coordinates.
func (r *Reader) Size() (Size, error) {
	if r.sensor.from == fromCoordinates {
		return Size{}, r.in.blame(errors.New("the stream does not state the sensor's size; " +
			"give it with --size, such as --size 1280x720"))
	}
	return r.sensor.Size, nil
}

// Warnings returns what the user should be told of the part that has been read, such as that it
// was cut short.
func (r *Reader) Warnings() []string {
	return slices.Concat(r.rec.warnings, r.rec.skipped.Warnings())
}

// Skipped counts the records that have given no event so far.
func (r *Reader) Skipped() Skipped { return r.rec.skipped }

// Read puts the next events in dst, in file order, and returns their number. From a file it fills
// dst. From a live stream it waits only while it has no event to give. It returns either
// events or an error, never both. The error is io.EOF at the end of the recording, also where that
// is cut short. Every event lies within the size that [Summarize] gives for the same options.
func (r *Reader) Read(dst []Event) (int, error) {
	n := 0
	for n < len(dst) && r.fill() {
		copied := copy(dst[n:], r.unread)
		r.unread = r.unread[copied:]
		n += copied
		if r.in.live {
			break
		}
	}
	switch {
	case n > 0 || len(dst) == 0:
		return n, nil
	case isEnd(r.err):
		return 0, io.EOF
	}
	return 0, r.in.blame(r.err)
}

// fill decodes until there are unread events, and reports whether there are.
func (r *Reader) fill() bool {
	for len(r.unread) == 0 && r.err == nil {
		r.batch, r.err = r.rec.decoder.next(r.batch[:0])
		r.unread = r.batch
		if offset := r.rec.offset; offset != 0 {
			for i := range r.batch {
				r.batch[i].T += offset
			}
		}
		for i, e := range r.batch {
			if !r.sensor.holds(e.X, e.Y) {
				r.unread = r.batch[:i]
				r.err = fmt.Errorf("event %d: %w", r.decoded+int64(i)+1, r.sensor.outside(e))
				break
			}
		}
		r.decoded += int64(len(r.unread))
		if cut, ok := errors.AsType[cutError](r.err); ok {
			r.rec.warnf("%v", cut)
		}
	}
	return len(r.unread) > 0
}

// isEnd reports whether decoding stopped at the end or at a cut, rather than at a fault.
func isEnd(err error) bool {
	_, cut := errors.AsType[cutError](err)
	return cut || err == io.EOF //nolint:errorlint // a library's wrapped EOF is a fault
}

// IsCut reports whether the recording has ended at a cut, beyond which it may have had more events.
func (r *Reader) IsCut() bool {
	cut, ok := errors.AsType[cutError](r.err)
	return ok && cut != errCutIndex
}

// Close closes the file that [Open] opened, if any. Read fails afterwards.
func (r *Reader) Close() error {
	r.unread = nil
	r.err = os.ErrClosed
	return r.in.close()
}

// quote makes text from a file or a flag short and safe to print on a terminal.
func quote[T string | []byte](text T) string {
	const most = 60
	if len(text) > most {
		return strconv.Quote(string(text[:most])) + "..."
	}
	return strconv.Quote(string(text))
}

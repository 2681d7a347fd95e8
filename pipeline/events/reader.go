package events

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
)

// A decoder turns the body of one format into events.
type decoder interface {
	// next appends a bounded batch, perhaps empty, to out. The batch is good even if an error
	// comes with it: io.EOF at the end, a cutError at a cut, or else a fault.
	next(out []Event) ([]Event, error)
}

// A cutError ends a recording that stops short. Its text is the warning to give.
type cutError string

func (e cutError) Error() string { return string(e) }

// recording is what a format's header yields.
type recording struct {
	format   string
	hints    sizeHints
	decoder  decoder
	warnings []string
}

func (r *recording) warnf(format string, args ...any) {
	r.warnings = append(r.warnings, fmt.Sprintf(format, args...))
}

// Reader streams the events of one recording. It is not safe for concurrent use.
type Reader struct {
	rec    *recording
	sensor sensor
	file   *os.File

	batch   []Event
	unread  []Event // the end of batch
	decoded int64
	err     error // returned once unread is empty
}

// Open opens a recording. It reads no more than the first few megabytes, so a fault further on
// shows only in [Reader.Read].
func Open(path string, opts Options) (*Reader, error) {
	file, length, err := openRegular(path)
	if err != nil {
		return nil, err
	}
	r, err := newReader(file, io.NewSectionReader(file, 0, length), length, opts)
	if err != nil {
		file.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	r.file = file
	return r, nil
}

func openRegular(path string) (*os.File, int64, error) {
	// Opening a pipe would block until it has a writer, so look first.
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, 0, err
	case info.IsDir():
		return nil, 0, fmt.Errorf("%s is a folder; name one recording in it", path)
	case !info.Mode().IsRegular():
		return nil, 0, fmt.Errorf("%s is a pipe or device, which cannot be read twice; "+
			"save the recording to a file first", path)
	}
	file, err := os.Open(path)
	return file, info.Size(), err
}

// newReader looks at the start of file to tell its format, and decodes stream, which must deliver
// the same bytes from the first on.
func newReader(file io.ReaderAt, stream io.Reader, length int64, opts Options) (*Reader, error) {
	if opts.Size != (Size{}) && !opts.Size.valid() {
		return nil, fmt.Errorf("--size %v: each side must be from 1 to %d", opts.Size, MaxSide)
	}
	head := make([]byte, min(length, maxHeader))
	if _, err := io.ReadFull(io.NewSectionReader(file, 0, length), head); err != nil {
		return nil, err
	}
	src := source{head: head, whole: int64(len(head)) == length, stream: bufio.NewReaderSize(stream, 64<<10)}
	rec, err := detect(src, opts)
	if err != nil {
		return nil, err
	}
	sensor, err := rec.hints.sensor(opts.Size)
	if err != nil {
		return nil, err
	}
	return &Reader{rec: rec, sensor: sensor}, nil
}

// Read fills dst with the next events in file order and returns their number. It returns either
// events or an error, never both. The error is io.EOF at the end of the recording, also where that
// is cut short. Every event lies within the size that [Summarize] gives for the same options.
func (r *Reader) Read(dst []Event) (int, error) {
	n := 0
	for n < len(dst) && r.fill() {
		copied := copy(dst[n:], r.unread)
		r.unread = r.unread[copied:]
		n += copied
	}
	switch {
	case n > 0 || len(dst) == 0:
		return n, nil
	case r.ended():
		return 0, io.EOF
	}
	return 0, fmt.Errorf("%s: %w", r.file.Name(), r.err)
}

// fill decodes until there are unread events, and reports whether there are.
func (r *Reader) fill() bool {
	for len(r.unread) == 0 && r.err == nil {
		r.batch, r.err = r.rec.decoder.next(r.batch[:0])
		r.unread = r.batch
		for i, e := range r.batch {
			if !r.sensor.holds(e.X, e.Y) {
				r.unread = r.batch[:i]
				r.err = fmt.Errorf("event %d: %w", r.decoded+int64(i)+1, r.sensor.outside(e))
				break
			}
		}
		r.decoded += int64(len(r.unread))
	}
	return len(r.unread) > 0
}

// ended reports whether decoding stopped at the end or at a cut, rather than at a fault.
func (r *Reader) ended() bool {
	_, cut := errors.AsType[cutError](r.err)
	return cut || r.err == io.EOF //nolint:errorlint // a library's wrapped EOF is a fault
}

// Close closes the file. Read fails afterwards.
func (r *Reader) Close() error {
	r.unread = nil
	r.err = os.ErrClosed
	return r.file.Close()
}

// quote makes text from a file or a flag short and safe to print on a terminal.
func quote[T string | []byte](text T) string {
	const most = 60
	if len(text) > most {
		return strconv.Quote(string(text[:most])) + "..."
	}
	return strconv.Quote(string(text))
}

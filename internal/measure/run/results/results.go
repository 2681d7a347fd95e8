// Package results writes each frame's list of flow vectors to a file or a pipe, for the next stage of a robot.
package results

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/term"

	"jetlag/internal/measure/run/worker"
	"jetlag/internal/sys/files"
	"jetlag/internal/sys/mono"
	"jetlag/pipeline"
	"jetlag/pipeline/events"
)

// Stdout is the path that stands for standard output.
const Stdout = "-"

const (
	// poll is how often the loop's ring is looked at while a frame is due. Waking the writer would cost the loop a
	// system call. The longer a frame is overdue, the less often it is looked for.
	poll         = 100 * time.Microsecond
	longestSleep = 20 * time.Millisecond
	// patience is how long a run that has ended waits for a reader that takes nothing.
	patience = time.Second
	// largestWrite gathers short results when there is a backlog. A pipe takes so much whole, or not at all.
	largestWrite = 4096
)

var errBinaryOnTerminal = errors.New("--results would put MessagePack on a terminal: " +
	"pipe it into a program, or give --results-format csv")

// Options says where results go.
type Options struct {
	Path      string // if empty, nowhere
	Format    Format
	Overwrite bool
}

// TakesStdout reports whether the results go to standard output.
func (o Options) TakesStdout() bool {
	return o.Path == Stdout || files.Same(o.Path, "/dev/stdout") && !files.Same(o.Path, os.DevNull)
}

// TakesTerminal reports whether that is a terminal.
func (o Options) TakesTerminal() bool { return o.TakesStdout() && term.IsTerminal(syscall.Stdout) }

// Validate refuses what it can before the run.
func (o Options) Validate() error {
	switch {
	case o.Format != "" && o.Format != MessagePack && o.Format != CSV:
		return fmt.Errorf("unknown results-format %q: choose from msgpack, csv", o.Format)
	case o.Format == MessagePack && o.TakesTerminal():
		return errBinaryOnTerminal
	case o.Path == "" || o.Path == Stdout:
		return nil
	}
	return o.explain(files.Check(o.Path, files.Options{Overwrite: o.Overwrite}))
}

func (o Options) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrExist):
		return fmt.Errorf("%s exists: give another --results, or --force to overwrite it", o.Path)
	}
	return fmt.Errorf("%w: give --results a file in a folder that you may write to", err)
}

// create waits for the reader of a named pipe. Standard output gets another descriptor, since Go ends a program that
// writes to a closed pipe on descriptor 1.
func (o Options) create() (out sink, format Format, err error) {
	if o.Path == Stdout {
		var fd int
		fd, err = syscall.Dup(syscall.Stdout)
		out = os.NewFile(uintptr(fd), "standard output")
	} else {
		out, err = files.Create(o.Path, files.Options{Overwrite: o.Overwrite})
	}
	if err != nil {
		return nil, "", o.explain(err)
	}
	onTerminal := term.IsTerminal(int(out.Fd()))
	switch {
	case o.Format == MessagePack && onTerminal:
		return nil, "", errors.Join(errBinaryOnTerminal, out.Close())
	case o.Format != "":
		return out, o.Format, nil
	case onTerminal || strings.EqualFold(filepath.Ext(o.Path), ".csv"):
		return out, CSV, nil
	}
	return out, MessagePack, nil
}

type sink interface {
	Write([]byte) (int, error)
	Close() error
	Fd() uintptr
}

// A Writer takes results as they come, and writes them in a goroutine of its own.
type Writer struct {
	period   time.Duration
	written  atomic.Int64 // frames
	draining atomic.Bool
	drained  chan struct{}
	done     chan error

	mu   sync.Mutex
	next func(*worker.Result) bool // nil once it must not be called any more
}

// Start writes the results that next gives. It sends at most one failure. A reader that has left is none.
func Start(o Options, config pipeline.Config, next func(*worker.Result) bool, failures chan<- error) *Writer {
	w := &Writer{period: config.Period, next: next, drained: make(chan struct{}), done: make(chan error, 1)}
	go func() {
		out, format, err := o.create()
		if err == nil {
			err = w.write(out, format, config.Sensor)
		} else {
			close(w.drained)
		}
		if err != nil {
			failures <- err
		}
		w.done <- err
	}()
	return w
}

func (w *Writer) write(out sink, format Format, sensor events.Size) error {
	err := w.copyTo(out, format, format.appendHeader(nil, sensor))
	close(w.drained)
	if closeErr := out.Close(); err == nil {
		err = closeErr
	}
	if err == nil || errors.Is(err, syscall.EPIPE) {
		return nil
	}
	return fmt.Errorf("writing the results: %w", err)
}

func (w *Writer) copyTo(out sink, format Format, data []byte) error {
	var result worker.Result
	var frames int64 // in data
	flush := func(length int) error {
		if _, err := out.Write(data[:length]); err != nil {
			return err
		}
		w.written.Add(frames)
		frames = 0
		data = append(data[:0], data[length:]...)
		return nil
	}
	for {
		wasLast := w.draining.Load()
		var err error
		switch before := len(data); {
		case w.take(&result):
			data = format.appendResult(data, &result)
			if len(data) > largestWrite && before > 0 {
				err = flush(before)
			}
			frames++
		case before > 0:
			err = flush(before)
		case wasLast:
			return nil
		default:
			w.awaitFrameAfter(cmp.Or(result.Due, mono.Now()))
		}
		if err != nil {
			return err
		}
	}
}

func (w *Writer) awaitFrameAfter(due time.Duration) {
	now := mono.Now()
	untilDue := due + w.period - now
	mono.SleepUntil(now + min(max(untilDue, -untilDue/8)+poll, longestSleep))
}

func (w *Writer) take(r *worker.Result) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.next != nil && w.next(r)
}

// Finish is for when no more results will come. It waits while the reader goes on taking them, unless it is told to
// hurry, and returns how many frames' results were written.
func (w *Writer) Finish(hurry <-chan struct{}) (written int64, err error) {
	w.draining.Store(true)
	defer func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.next = nil
	}()
	for {
		before := w.written.Load()
		select {
		case <-w.drained:
			return w.written.Load(), <-w.done
		case <-hurry:
			return w.written.Load(), nil
		case <-time.After(patience):
			if w.written.Load() == before {
				return before, nil
			}
		}
	}
}

// Package inbox makes ordinary run files of batches that arrive in any order, and any number of times.
package inbox

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"jetlag/internal/record"
	"jetlag/internal/sys/files"
)

// mostOpen bounds the runs that are kept open. Others are read again when more of them comes.
const mostOpen = 64

// Arrival is a batch that has just been stored for the first time.
type Arrival struct {
	Board, Path string
	Batch       *record.Batch // its frames must not be kept
	Missing     uint64        // earlier batches that the file lacks
	Whole       bool          // the file now has every batch of a run that has ended
}

// Inbox is a link.Inbox in a folder. The files are its only state.
type Inbox struct {
	folder  *files.Folder
	arrived func(Arrival)

	mu       sync.Mutex
	unpacker record.Unpacker
	runs     map[string]*runFile // by name
}

// Open makes the folder if need be. It calls arrived for one batch at a time.
func Open(dir string, arrived func(Arrival)) (*Inbox, error) {
	folder, err := files.OpenFolder(dir)
	if err != nil {
		return nil, fmt.Errorf("cannot write to %s: %w: give --out a folder that you may write to", dir, err)
	}
	return &Inbox{folder: folder, arrived: arrived, runs: map[string]*runFile{}}, nil
}

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9_]+`)

// FileName returns the name of a run's file. Nothing that a board calls itself can make it a path, a
// flag or a hidden file.
func FileName(board, run string) string {
	name := strings.Trim(fmt.Sprintf("%.40s", unsafeInName.ReplaceAllString(board, "-")), "-")
	if name == "" {
		name = "board"
	}
	return name + "-" + run + ".jetlag"
}

// Path returns where a run's file is, or will be.
func (in *Inbox) Path(board, run string) string {
	return in.folder.Path(FileName(board, run))
}

// Store returns once the batch is on the disk.
func (in *Inbox) Store(board string, data []byte) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	b, err := in.unpacker.Unpack(data)
	if err != nil {
		return err
	}
	run, err := in.open(FileName(board, b.Run), true)
	if err != nil || run.held.Has(b.Seq) {
		return err
	}
	if err := run.append(b, data); err != nil {
		return err
	}
	if run.isWhole() {
		err = run.sort()
	} else if run.disordered && run.sorter == nil {
		in.sortLater(run)
	}
	in.arrived(Arrival{Board: board, Path: run.path, Batch: b, Missing: run.held.Missing(), Whole: run.isWhole()})
	return err
}

func (in *Inbox) sortLater(run *runFile) {
	run.sorter = time.AfterFunc(run.sortPause(), func() {
		in.mu.Lock()
		defer in.mu.Unlock()
		run.sorter = nil
		if in.runs[run.name] == run {
			_ = run.sort() // Nothing is lost by a failure. Closing tries again, and reports it.
		}
	})
}

// Held returns what the run's file has.
func (in *Inbox) Held(board, run string) record.Spans {
	in.mu.Lock()
	defer in.mu.Unlock()
	if !record.IsRunID(run) {
		return nil
	}
	file, err := in.open(FileName(board, run), false)
	if err != nil {
		return nil
	}
	return append(record.Spans(nil), file.held...)
}

// open returns a run's file, which must exist unless it may be created.
func (in *Inbox) open(name string, create bool) (*runFile, error) {
	if run := in.runs[name]; run != nil {
		if run.isThere() {
			run.usedAt = time.Now()
			return run, nil
		}
		// The user has moved it away, so what comes now makes a new one.
		delete(in.runs, name)
		_ = run.file.Close() // it is synced
	}
	if len(in.runs) >= mostOpen {
		if err := in.close(in.leastRecentlyUsed()); err != nil {
			return nil, err
		}
	}
	run, err := openRunFile(in.folder, name, create)
	if err != nil {
		return nil, err
	}
	in.runs[name] = run
	return run, nil
}

func (in *Inbox) leastRecentlyUsed() (oldest *runFile) {
	for _, r := range in.runs {
		if oldest == nil || r.usedAt.Before(oldest.usedAt) {
			oldest = r
		}
	}
	return oldest
}

func (in *Inbox) close(run *runFile) error {
	delete(in.runs, run.name)
	return errors.Join(run.sort(), run.file.Close())
}

// Close puts every file in order.
func (in *Inbox) Close() (err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, run := range in.runs {
		err = errors.Join(err, in.close(run))
	}
	in.folder.Close()
	return err
}

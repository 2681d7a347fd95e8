// Package fleettest has a fleet in memory and made-up runs, for tests only.
package fleettest

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"slices"
	"sync"
	"time"

	"jetlag/internal/hub/fleet"
	"jetlag/internal/hub/history"
	"jetlag/internal/hub/ledger"
)

// Fleet is a [fleet.Fleet] that tests fill. The zero value is empty and healthy.
type Fleet struct {
	// Copy stands in for io.Copy, to make a run's file slow or broken. It is set before use.
	Copy func(ctx context.Context, to io.Writer, file []byte) error

	mu     sync.Mutex
	boards []fleet.Board
	runs   map[string][]fleet.Run
	files  map[[2]string][]byte
	health *fleet.Health
	book   *history.Book
}

// Put adds boards, or replaces those of the same ids.
func (f *Fleet) Put(boards ...fleet.Board) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.boards = slices.DeleteFunc(f.boards, func(old fleet.Board) bool {
		return slices.ContainsFunc(boards, func(b fleet.Board) bool { return b.ID() == old.ID() })
	})
	f.boards = append(f.boards, boards...)
}

// PutRun adds a board's newest run.
func (f *Fleet) PutRun(board string, run fleet.Run, file []byte) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.runs == nil {
		f.runs = map[string][]fleet.Run{}
		f.files = map[[2]string][]byte{}
	}
	f.runs[board] = append([]fleet.Run{run}, f.runs[board]...)
	f.files[[2]string{board, run.ID}] = file
}

// SetHealth changes what Health returns.
func (f *Fleet) SetHealth(health fleet.Health) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.health = &health
}

// Book returns the history, to which tests add batches. It knows no twins.
func (f *Fleet) Book() *history.Book {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.book == nil {
		f.book = history.NewBook(time.Time{}, func(string, *ledger.About) string { return "" })
	}
	return f.book
}

// History returns the [Fleet.Book].
func (f *Fleet) History() fleet.History { return f.Book() }

// Boards returns what was put. A board that was put with no last minutes gets those of its history.
func (f *Fleet) Boards() []fleet.Board {
	boards := f.Heard()
	for i, b := range boards {
		boards[i].Recent = cmp.Or(b.Recent, f.Book().Recent(b.ID(), time.Now()))
	}
	return boards
}

// Heard returns what was put.
func (f *Fleet) Heard() []fleet.Board {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.boards)
}

// Board returns one of the [Fleet.Boards].
func (f *Fleet) Board(id fleet.ID) (fleet.Board, error) {
	for _, b := range f.Boards() {
		if b.ID() == id {
			return b, nil
		}
	}
	return fleet.Board{}, fleet.ErrUnknown
}

// Runs returns what was put.
func (f *Fleet) Runs(_ context.Context, board fleet.ID) ([]fleet.Run, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !slices.ContainsFunc(f.boards, func(b fleet.Board) bool { return b.ID() == board }) {
		return nil, fleet.ErrUnknown
	}
	return f.runs[board.Name], nil
}

// WriteRun writes what was put.
func (f *Fleet) WriteRun(ctx context.Context, board, run string, to io.Writer) error {
	f.mu.Lock()
	file, ok := f.files[[2]string{board, run}]
	f.mu.Unlock()
	if !ok {
		return fleet.ErrUnknown
	}
	if f.Copy != nil {
		return f.Copy(ctx, to, file)
	}
	_, err := io.Copy(to, bytes.NewReader(file))
	return err
}

// Health returns what was set.
func (f *Fleet) Health(context.Context) fleet.Health {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.health == nil {
		return fleet.Health{Connected: true}
	}
	return *f.health
}

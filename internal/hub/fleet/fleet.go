// Package fleet is what a hub knows of its boards, apart from how that is stored and how it is shown.
// The JSON keys are those of the hub's API, and are a contract.
package fleet

import (
	"context"
	"errors"
	"io"
	"time"

	"jetlag/internal/record"
)

// ErrUnknown means that there is no such board or run, or not any more.
var ErrUnknown = errors.New("the hub has no such board or run")

// Fleet may be called from several goroutines. Every text in it is the boards' own, and may hold anything.
type Fleet interface {
	// Boards returns them all, in no order, from memory.
	Boards() []Board
	// Heard is like Boards, but leaves out each one's Recent, which takes nearly all of the time.
	Heard() []Board
	// Board returns one of them, or [ErrUnknown].
	Board(id ID) (Board, error)
	// Runs returns a board's runs, the one last begun first.
	Runs(ctx context.Context, board ID) ([]Run, error)
	// WriteRun writes the run file, with what has arrived and is still retained. A name and a run's id are enough.
	// It returns [ErrUnknown] before any write.
	WriteRun(ctx context.Context, name, run string, to io.Writer) error
	Health(ctx context.Context) Health
	History() History
}

// An ID picks one board. Twin is empty for the first that was heard under a name.
type ID struct{ Name, Twin string }

// Board is one sender. What is not known is absent.
type Board struct {
	Name   string `json:"name"`
	Serial string `json:"serial,omitempty"`
	Boot   string `json:"boot_id,omitempty"` // of its latest run
	// Twin tells it from the other boards of its name, if there are any. Later is true for all but the first of them.
	Twin  string `json:"twin,omitempty"`
	Later bool   `json:"-"`

	LastContact time.Time         `json:"last_contact"` // by the broker's clock, since a board's date may be wrong
	Model       string            `json:"model,omitempty"`
	JetPack     string            `json:"jetpack,omitempty"`
	Labels      map[string]string `json:"labels,omitempty"`
	Celsius     *float64          `json:"celsius,omitempty"`
	// These count all its runs, also those no longer retained. They fall only if a run turns out to be a twin's.
	Frames  int64 `json:"frames_total"`
	Misses  int64 `json:"misses_total"`
	Missing int64 `json:"missing_total"`
	// Withdrawn is what Missing has also lost: periods of a pipeline that turned out to have another rate.
	Withdrawn int64 `json:"-"`
	// Ended says that the run which was heard of last, of any kind, ended in order, and so did any agent of its boot.
	Ended bool `json:"ended,omitempty"`
	// Latest is the run with frames, chains or a doubt that was heard of last.
	Latest *Run `json:"latest,omitempty"`
	// Recent is absent while none of its frames is in the history.
	Recent *Recent `json:"recent,omitempty"`
}

// ID returns what picks the board. It stays the same when the board gets a twin.
func (b *Board) ID() ID {
	if b.Later {
		return ID{Name: b.Name, Twin: b.Twin}
	}
	return ID{Name: b.Name}
}

// Run is how a run stood in its latest summary.
type Run struct {
	ID      string `json:"id"`
	Command string `json:"command,omitempty"`
	Input   string `json:"input,omitempty"` // the scene, the recording or the watched command
	Profile string `json:"profile,omitempty"`
	// Began is when it was first heard of, or for a run that came long afterwards, its start by the board's date.
	Began     time.Time `json:"began"`
	FirstSeen time.Time `json:"first_seen"`
	LastSeen  time.Time `json:"last_seen"`
	Ended     bool      `json:"ended"`
	BudgetUS  float64   `json:"budget_us,omitempty"`
	Frames    int64     `json:"frames"`
	Misses    int64     `json:"misses"`
	Missing   int64     `json:"missing"`         // periods with no frame
	Doubt     string    `json:"doubt,omitempty"` // what keeps it from passing, whatever its counts
	P99US     *float64  `json:"p99_us,omitempty"`
	Series    string    `json:"pipeline,omitempty"` // whose p99 and budget those are, if there are several
	Cause     string    `json:"cause,omitempty"`
	// Labels are those that the run itself had.
	Labels map[string]string `json:"labels,omitempty"`
	// Uncounted says that no summary of it has counts, as a probe's have none. Its zeros then mean nothing.
	Uncounted bool `json:"uncounted,omitempty"`
	// Expired says that none of its batches is retained. Only [Fleet.Runs] sets it.
	Expired bool `json:"expired,omitempty"`
	// Chains has the worst first. Their messages are in no count of frames.
	Chains []record.ChainStanding `json:"chains,omitempty"`
}

// Health is the state of the hub itself.
type Health struct {
	Connected bool `json:"connected"` // to the broker; without it, the rest is as last known
	// Trouble is why the hub's own server takes no batches now.
	Trouble string `json:"trouble,omitempty"`
	// Pending is the batches that the broker has, and no hub has counted yet.
	Pending uint64 `json:"pending"`
	// SetAside counts the batches that were malformed or too large.
	SetAside uint64 `json:"set_aside"`
}

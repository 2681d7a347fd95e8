// Package top shows a board now: its sensors, and the pipelines and chains that its agent records.
// docs/reference/top.md describes it.
package top

import (
	"context"
	"time"

	"jetlag/internal/analysis/recent"
	"jetlag/internal/link/agentsock"
	"jetlag/internal/onboard/remote"
	"jetlag/internal/sys/boardname"
	"jetlag/profiles"
)

// Snapshot is a board at one moment. Its JSON keys are a contract; what is not known is absent.
type Snapshot struct {
	Board string `json:"board"`
	Hardware
	// Frames is absent if no agent has answered, and NoFrames then says why.
	Frames   *Frames `json:"frames,omitempty"`
	NoFrames string  `json:"no_frames,omitempty"`
}

// Frames is how all that the agent records stands.
type Frames struct {
	States map[recent.State]int `json:"states"` // of all the rows, also of those that are left out
	// Problems are those that belong to no row, and may concern any.
	Problems []string     `json:"problems,omitempty"`
	Skipped  int          `json:"skipped,omitempty"`
	Rows     []recent.Row `json:"rows"` // the worst first
}

// NewFrames takes rows that are sorted.
func NewFrames(rows []recent.Row, problems []string) *Frames {
	f := &Frames{States: map[recent.State]int{}, Problems: problems, Rows: append([]recent.Row{}, rows...)}
	for _, r := range rows {
		f.States[r.State]++
	}
	return f
}

// Page leaves out the first rows, and all but so many of the rest. Zero is all. A page past the end is the last row.
func (f *Frames) Page(skip, rows int) *Frames {
	page := *f
	page.Skipped = min(skip, max(len(f.Rows)-1, 0))
	page.Rows = f.Rows[page.Skipped:]
	if rows > 0 {
		page.Rows = page.Rows[:min(len(page.Rows), rows)]
	}
	return &page
}

func (f *Frames) count() (rows int) {
	for _, n := range f.States {
		rows += n
	}
	return rows
}

// A Source gives a snapshot with a page of the rows. It is asked by one goroutine at a time.
type Source func(ctx context.Context, skip, rows int) (*Snapshot, error)

// Remote asks the agent at the other end of a link.
func Remote(agent remote.Client) Source {
	return func(ctx context.Context, skip, rows int) (*Snapshot, error) {
		s := new(Snapshot)
		return s, agent.Top(ctx, skip, rows, s)
	}
}

// Local asks this board's agent, which as root can read more sensors. Without an answer, it reads them itself.
func Local(board profiles.Controller) Source {
	sensors := NewSensors(board)
	return func(ctx context.Context, skip, rows int) (*Snapshot, error) {
		s, err := askOnce(ctx, agentsock.Local().Under(board.Root), skip, rows)
		if err != nil {
			s = &Snapshot{Board: boardname.Of(board), Hardware: sensors.Read(), NoFrames: err.Error()}
		}
		return s, nil
	}
}

// askOnce hangs up after the answer, so that no screen takes the seat of a program that has a run to give.
func askOnce(ctx context.Context, socket agentsock.Link, skip, rows int) (*Snapshot, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	caller, err := socket.Dial(ctx)
	if err != nil {
		return nil, err
	}
	defer caller.Close()
	return Remote(remote.Client{Caller: caller})(ctx, skip, rows)
}

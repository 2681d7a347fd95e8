// Package doctor says how healthy a board is, within seconds, whatever on it hangs.
// docs/reference/doctor.md lists its findings, and describes the bundle that it saves for a bug report.
package doctor

import (
	"cmp"
	"context"
	"os"
	"slices"
	"time"

	"jetlag/internal/sys/boardname"
	"jetlag/internal/sys/inventory"
	"jetlag/profiles"
)

// timeout leaves one of the promised five seconds for a slow board to start the program and to print.
const timeout = 4 * time.Second

// Report is a board's health. Its JSON keys are a contract; a part that gave no answer is absent.
type Report struct {
	Host     string    `json:"host"` // the board's name
	Date     time.Time `json:"date"`
	Findings []Finding `json:"findings"` // the worst first
	// Next has the steps that take the record behind the findings off the board.
	Next []string `json:"next,omitempty"`

	Driver   *Driver              `json:"driver,omitempty"`
	Storage  *Storage             `json:"storage,omitempty"`
	Recorded *Recorded            `json:"recorded,omitempty"`
	Board    *inventory.Inventory `json:"inventory,omitempty"`
	// Steady names the over-current counters that rose all the time while it looked.
	Steady []string `json:"steady_counters,omitempty"`
}

// Examine reads the board's health. It changes nothing, and makes no CUDA context.
func Examine(board profiles.Controller, version string, askAgent func(context.Context) AgentSays) *Report {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	r := &Report{Date: time.Now().UTC().Truncate(time.Second)}
	name := begin(func() *string { return new(boardname.Of(board)) })
	storage := begin(func() *Storage { return readStorage(board) })
	recorded := begin(func() *Recorded {
		// An agent that is stuck must not keep its spool from being read.
		briefly, cancelBriefly := context.WithTimeout(ctx, timeout/2)
		defer cancelBriefly()
		return readRecorded(board).with(askAgent(briefly))
	})
	taken := begin(func() *inventory.Inventory { return inventory.Take(board, version) })
	steady := begin(func() *[]string { return new(steadyCounters(board.Board())) })

	// Starting the driver wakes the GPU, so its clock is read before that.
	soon, cancelSoon := context.WithTimeout(ctx, timeout/3)
	defer cancelSoon()
	r.Board = await(soon, taken)
	r.Driver = await(ctx, begin(func() *Driver { return askDriver(ctx) }))
	if r.Board == nil {
		r.Board = await(ctx, taken)
	}
	if known := await(ctx, name); known != nil {
		r.Host = *known
	} else {
		r.Host, _ = os.Hostname() // A disk is stuck, and this needs none.
	}
	if names := await(ctx, steady); names != nil {
		r.Steady = *names
	}
	r.Storage = await(ctx, storage)
	r.Recorded = await(ctx, recorded)
	r.Findings = r.diagnose()
	r.Next = r.next()
	return r
}

// diagnose returns the findings, the worst first.
func (r *Report) diagnose() []Finding {
	found := slices.Concat(
		r.ofSilentParts(), r.ofLastBoot(), r.ofSupply(), r.ofHeat(), r.ofFan(), r.ofShortfalls(), r.ofClocks(),
		r.ofDriver(), r.ofStorage(), r.ofFrames(), r.ofSetup(),
	)
	if found == nil {
		return []Finding{} // JSON has an empty list, and not null
	}
	slices.SortStableFunc(found, func(a, b Finding) int { return cmp.Compare(rank[a.Level], rank[b.Level]) })
	return found
}

// begin reads a part in the background. One that is stuck in the kernel stays so until the process ends.
func begin[T any](read func() *T) <-chan *T {
	result := make(chan *T, 1)
	go func() { result <- read() }()
	return result
}

// await returns nil for a part that is not there when the context ends.
func await[T any](ctx context.Context, result <-chan *T) *T {
	select {
	case part := <-result:
		return part
	case <-ctx.Done():
	}
	// If both were ready, select may have picked either.
	if len(result) > 0 {
		return <-result
	}
	return nil
}

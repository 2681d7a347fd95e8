// Package doctor says how healthy a board is, within seconds, whatever on it hangs. docs/doctor.md lists its findings.
package doctor

import (
	"cmp"
	"context"
	"os"
	"slices"
	"time"

	"jetlag/internal/sys/inventory"
	"jetlag/profiles"
)

// patience leaves a second of the five for a slow board to start the program and to print.
const patience = 4 * time.Second

// Report is a board's health. Its JSON keys are a contract; a part that gave no answer is absent.
type Report struct {
	Host     string    `json:"host"`
	Date     time.Time `json:"date"`
	Findings []Finding `json:"findings"` // the worst first

	Driver   *Driver              `json:"driver,omitempty"`
	Storage  *Storage             `json:"storage,omitempty"`
	Recorded *Recorded            `json:"recorded,omitempty"`
	Board    *inventory.Inventory `json:"inventory,omitempty"`
}

// Examine changes nothing, and makes no CUDA context.
func Examine(board profiles.Controller, version string) *Report {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	r := &Report{Date: time.Now().UTC().Truncate(time.Second)}
	r.Host, _ = os.Hostname() // the report stands without it
	storage := begin(func() *Storage { return readStorage(board) })
	recorded := begin(func() *Recorded { return readRecorded(board) })
	taken := begin(func() *inventory.Inventory { return inventory.Take(board, version) })

	// Starting the driver wakes the GPU, so its clock is read before that.
	soon, cancelSoon := context.WithTimeout(ctx, patience/3)
	defer cancelSoon()
	early := await(soon, taken)
	r.Driver = await(ctx, begin(func() *Driver { return askDriver(ctx) }))
	r.Board = early
	if early == nil {
		r.Board = await(ctx, taken)
	}
	r.Storage, r.Recorded = await(ctx, storage), await(ctx, recorded)

	r.Findings = slices.Concat(r.silentParts(), r.ofLastBoot(), r.ofSupply(), r.ofHeat(), r.ofClocks(), r.ofDriver(), r.ofStorage(), r.ofFrames(), r.ofSetup())
	slices.SortStableFunc(r.Findings, func(a, b Finding) int { return cmp.Compare(rank[a.Level], rank[b.Level]) })
	r.Findings = append([]Finding{}, r.Findings...)
	return r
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
	if len(result) > 0 {
		return <-result
	}
	return nil
}

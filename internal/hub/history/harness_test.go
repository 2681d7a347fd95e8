package history_test

import (
	"encoding/json"
	"math"
	"testing"
	"time"

	"jetlag/internal/hub/fleet"
	"jetlag/internal/hub/fleet/fleettest"
	"jetlag/internal/hub/history"
	"jetlag/internal/hub/ledger"
	"jetlag/internal/record"
)

const (
	ms  = time.Millisecond
	day = 24 * time.Hour
)

var (
	now      = time.Date(2026, 3, 20, 12, 0, 0, 0, time.UTC)
	release  = fleet.PropertyNamed("label:release")
	detector = fleet.Subject{Kind: fleet.Pipeline, Name: "detector"}
	all      fleet.Selection
)

type book struct {
	*history.Book
	t     *testing.T
	store map[history.Key][]byte
}

func newBook(t *testing.T) *book {
	noTwins := func(string, *ledger.About) string { return "" }
	return &book{Book: history.NewBook(time.Time{}, noTwins), t: t, store: map[history.Key][]byte{}}
}

// service runs a detector for some syncs, under a release.
func service(label string, began time.Time, syncs int, median time.Duration) fleettest.Service {
	s := fleettest.Service{Began: began, Syncs: syncs, Seed: uint64(began.Unix())}
	s.Loops = []fleettest.Loop{{Name: "detector", Median: median, Budget: 40 * ms}}
	if label != "" {
		s.Manifest.Labels = map[string]string{"release": label}
	}
	return s
}

// live sends each batch as it is made.
func (k *book) live(board string, s fleettest.Service) [][]time.Duration {
	return s.Play(func(b *record.Batch, at time.Duration) { k.Add(board, b, s.Began.Add(at)) })
}

// send delivers batches all at once.
func (k *book) send(board string, at time.Time, batches ...*record.Batch) {
	for _, b := range batches {
		k.Add(board, b, at)
	}
}

func batchesOf(s fleettest.Service) (batches []*record.Batch) {
	s.Play(func(b *record.Batch, _ time.Duration) { batches = append(batches, b) })
	return batches
}

func (k *book) save(at time.Time) {
	for _, key := range k.Unsaved(at, true) {
		page, _, _, err := k.Encode(key)
		if err != nil {
			k.t.Fatal(err)
		}
		k.store[key] = page
		k.Saved(key, 1)
	}
}

// restarted returns a book that has only what was saved.
func (k *book) restarted() *book {
	fresh := newBook(k.t)
	fresh.store = k.store
	for key, page := range k.store {
		var stored history.Record
		if err := json.Unmarshal(page, &stored); err != nil {
			k.t.Fatal(err)
		}
		fresh.Load(key, &stored, 1)
	}
	return fresh
}

// whole returns all of history as one group.
func (k *book) whole() fleet.HistoryGroup {
	k.t.Helper()
	groups, _ := k.Groups(all, func(*fleet.Setting) string { return "all" })
	if len(groups) != 1 {
		k.t.Fatalf("%d groups", len(groups))
	}
	return groups[0]
}

func isNear(got *float64, want, share float64) bool {
	return got != nil && math.Abs(*got-want) <= share*want
}

func text(value any) string {
	data, _ := json.Marshal(value)
	return string(data)
}

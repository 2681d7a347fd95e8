// Package history keeps what each board's pipelines and chains did, by interval, for longer than their frames are kept.
//
// It is a sum over the batches, in any order and with any repetitions. A run is kept in pages, each of which has the
// numbers of its batches together with what they added, so that a batch counts once whichever pages have been stored.
// Nothing is resolved as it comes: names, budgets, labels and the date are looked up when history is read, since the
// batch that tells of them may come last. Its stored types are JSON: keys may be added, and none may
// change its meaning.
package history

import (
	"maps"
	"slices"
	"sync"
	"time"

	"jetlag/internal/analysis/counters"
	"jetlag/internal/hub/fleet"
	"jetlag/internal/hub/ledger"
	"jetlag/internal/record"
)

// Book is a [fleet.History]. Several goroutines may read it, while one changes it.
type Book struct {
	opened time.Time
	twinOf TwinFunc

	mu     sync.RWMutex
	boards map[string]*board
}

// A TwinFunc returns which of the boards of a name made a run: an empty string for the first.
type TwinFunc func(name string, run *ledger.About) string

// A board has the runs of all the boards of one name.
type board struct {
	book *Book
	name string

	mu       sync.Mutex
	runs     map[string]*run
	counters map[string]*counters.Set // by twin
}

// NewBook returns an empty one. Its counters take only the batches that came after it was opened.
func NewBook(opened time.Time, twinOf TwinFunc) *Book {
	return &Book{opened: opened, twinOf: twinOf, boards: map[string]*board{}}
}

// find returns nil for a name that has no history.
func (k *Book) find(name string) *board {
	k.mu.RLock()
	defer k.mu.RUnlock()
	return k.boards[name]
}

// change calls a function with a run, which it begins if need be, while its board is locked.
func (k *Book) change(name, id string, edit func(*board, *run)) {
	b := k.find(name)
	if b == nil {
		b = &board{book: k, name: name, runs: map[string]*run{}, counters: map[string]*counters.Set{}}
		k.mu.Lock()
		k.boards[name] = b
		k.mu.Unlock()
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.runs[id] == nil {
		b.runs[id] = newRun(id)
	}
	edit(b, b.runs[id])
}

// each visits the boards of a name, or with none all boards. It locks one at a time, so that no batch waits for long.
func (k *Book) each(name string, visit func(*board)) {
	boards := []*board{k.find(name)}
	if name == "" {
		k.mu.RLock()
		boards = slices.Collect(maps.Values(k.boards))
		k.mu.RUnlock()
	}
	for _, b := range boards {
		if b != nil {
			b.mu.Lock()
			visit(b)
			b.mu.Unlock()
		}
	}
}

// Has reports whether any batch of a run has been added.
func (k *Book) Has(name, id string) (has bool) {
	k.each(name, func(b *board) { has = b.runs[id] != nil })
	return has
}

// Add counts a batch that the broker stored at a time, unless it has been counted. [ledger.Tell] must have accepted it.
func (k *Book) Add(name string, batch *record.Batch, at time.Time) {
	k.change(name, batch.Run, func(b *board, r *run) {
		p := r.pageOf(batch.Seq)
		if !p.Seen.add(uint32(batch.Seq % pageSize)) {
			return
		}
		p.unsaved = true
		p.settled = false
		r.learn(batch, at)
		e := entry{run: r, page: p, seq: batch.Seq, origin: r.ownOrigin(), now: at, isNews: at.After(k.opened)}
		e.add(batch)
		if id, found := subjectOf(batch); found {
			b.count(r, id, at, e.isNews)
		}
	})
}

// Describe gives a run the manifest of its first batch, which itself may never come.
func (k *Book) Describe(name string, first *record.Batch) {
	k.change(name, first.Run, func(_ *board, r *run) {
		r.join(&Head{Manifest: manifestOf(first.Manifest)})
		r.Clock.learnDate(first)
	})
}

// setting returns what a run says of itself.
func setting(about *ledger.About) fleet.Setting {
	if about == nil {
		return fleet.Setting{}
	}
	return fleet.Setting{Model: about.Model, JetPack: about.JetPack, Profile: about.Profile, Labels: about.Labels}
}

package history

import (
	"encoding/json"
	"slices"
	"time"
)

// A Key names a page.
type Key struct {
	Board, Run string
	Page       uint64
}

// Record is a page as it is stored.
type Record struct {
	Head
	page
}

// Load takes a page from the store, unless the book's own has as many batches.
func (k *Book) Load(key Key, stored *Record, revision uint64) {
	// Decoding has left spare room, and the parts of each cell far apart.
	stored.Cells = slices.Clone(stored.Cells)
	stored.Climates = slices.Clone(stored.Climates)
	for i := range stored.Cells {
		c := &stored.Cells[i]
		c.setLatency(unpack(c.Latency))
		if c.Seldom != nil {
			c.Seldom = new(*c.Seldom)
			c.Causes = addVotes(nil, c.Causes)
		}
	}
	k.change(key.Board, key.Run, func(_ *board, r *run) {
		r.join(&stored.Head)
		own := r.pageOf(key.Page * pageSize)
		if stored.Seen.Count > own.Seen.Count {
			*own = stored.page
		}
		own.revision = revision
	})
}

// Unsaved returns the pages that differ from the store's. To tidy is to merge the intervals that have aged first.
func (k *Book) Unsaved(now time.Time, tidy bool) (keys []Key) {
	k.each("", func(b *board) {
		var began boots
		if tidy {
			began = b.boots()
		}
		for _, r := range b.runs {
			for number, p := range r.pages {
				if tidy && !p.settled {
					p.tidy(began.originOf(r), now)
				}
				if p.unsaved {
					keys = append(keys, Key{b.name, r.id, number})
				}
			}
		}
	})
	return keys
}

// Encode returns a page's record, how many batches that has, and the revision at which the page was last stored.
func (k *Book) Encode(key Key) (record json.RawMessage, batches uint32, revision uint64, err error) {
	k.change(key.Board, key.Run, func(_ *board, r *run) {
		p := r.pageOf(key.Page * pageSize)
		batches = p.Seen.Count
		revision = p.revision
		record, err = json.Marshal(Record{r.Head, *p})
	})
	return record, batches, revision, err
}

// Saved notes where a page is stored. No batch may have been added since it was encoded.
func (k *Book) Saved(key Key, revision uint64) {
	k.change(key.Board, key.Run, func(_ *board, r *run) {
		p := r.pageOf(key.Page * pageSize)
		p.revision = revision
		p.unsaved = false
	})
}

// StoredBefore returns the pages that were stored before a revision, and have not changed since.
func (k *Book) StoredBefore(revision uint64) (keys []Key) {
	k.each("", func(b *board) {
		for _, r := range b.runs {
			for number, p := range r.pages {
				if p.revision < revision && !p.unsaved {
					keys = append(keys, Key{b.name, r.id, number})
				}
			}
		}
	})
	return keys
}

// Forget drops a page, and its run with the last.
func (k *Book) Forget(key Key) {
	k.change(key.Board, key.Run, func(b *board, r *run) {
		delete(r.pages, key.Page)
		if len(r.pages) == 0 {
			delete(b.runs, key.Run)
		}
	})
}

package hub

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"jetlag/internal/hub/ledger"
	"jetlag/internal/link/natslink"
	"jetlag/internal/record"
)

// runRecord is a run that is stored apart from its board.
type runRecord struct {
	ledger.Run
	// Manifest is the run's first batch. Without it, the rest of a run that outlasts retention could not be read.
	Manifest []byte `json:"manifest,omitempty"`
}

const largestManifest = 32 << 10

func runKey(board, run string) string { return natslink.Token(board) + "." + run }

// asideRecord is a message that was no batch.
type asideRecord struct {
	Subject string    `json:"subject"`
	At      time.Time `json:"at"`
	Why     string    `json:"why"`
	Size    int       `json:"size"`
	Start   []byte    `json:"start"`

	key, ack string
}

// work is what a round has to store.
type work struct {
	boards map[string]*news
	aside  []*asideRecord
}

// news is what a round has of one board.
type news struct {
	contact time.Time
	told    []runRecord // in the order of arrival
	acks    []string
}

func (l *lane) read(w *work, m *nats.Msg, at time.Time) {
	board, b, err := natslink.Open(&l.unpacker, m.Subject, m.Data)
	var told runRecord
	if err == nil {
		told.Run, err = ledger.Tell(b, at)
	}
	if newer, ok := errors.AsType[record.NewerFormatError](err); ok {
		err = fmt.Errorf("it has format %d: upgrade jetlag-hub", int(newer))
	}
	if err != nil {
		const kept = 16 << 10
		// The key makes it count once, however often it is delivered or sent.
		key := fmt.Sprintf("%x", sha256.Sum256(append([]byte(m.Subject+" "), m.Data...)))
		w.aside = append(w.aside, &asideRecord{m.Subject, at, err.Error(), len(m.Data), bytes.Clone(m.Data[:min(kept, len(m.Data))]), key, m.Reply})
		return
	}
	n := w.boards[board]
	if n == nil {
		n = &news{}
		w.boards[board] = n
	}
	n.acks = append(n.acks, m.Reply)
	if at.After(n.contact) {
		n.contact = at
	}
	if b.Seq == 0 && b.Manifest != nil && len(m.Data) <= largestManifest {
		told.Manifest = m.Data
	}
	if b.Class() == record.ClassSummary {
		n.told = append(n.told, told)
	}
}

// commit acknowledges a message only after what it told is stored. The rest is delivered again.
func (h *Hub) commit(ctx context.Context, w work) error {
	var writers errgroup.Group
	writers.SetLimit(64)
	for board, n := range w.boards {
		writers.Go(func() error {
			if err := h.count(ctx, board, n); err != nil {
				return err
			}
			return h.ack(n.acks...)
		})
	}
	for _, a := range w.aside {
		writers.Go(func() error {
			if _, err := h.aside.put(ctx, a.key, a, 0); err == nil {
				h.troubles.noteAside(a)
			} else if !errors.Is(err, errConflict) {
				return err
			}
			return h.ack(a.ack)
		})
	}
	return writers.Wait()
}

func (h *Hub) ack(subjects ...string) error {
	for _, subject := range subjects {
		if err := h.js.Conn().Publish(subject, nil); err != nil {
			return err
		}
	}
	return nil
}

func (h *Hub) count(ctx context.Context, board string, n *news) error {
	// Detail alone is worth a write only where no summary has told of the contact.
	if len(n.told) == 0 && n.contact.Sub(h.recall(board).LastContact) < 5*time.Second {
		return nil
	}
	for rest := n.told; ; {
		some := firstRuns(rest)
		err := h.update(ctx, board, h.recall(board), n.contact, some)
		for errors.Is(err, errConflict) {
			var stored boardRecord
			if stored.revision, err = h.boards.get(ctx, natslink.Token(board), &stored.Board); err == nil {
				err = h.update(ctx, board, stored, n.contact, some)
			}
		}
		rest = rest[len(some):]
		if err != nil || len(rest) == 0 {
			return err
		}
	}
}

// firstRuns returns as much as is of a few runs, which bounds a board's record.
func firstRuns(told []runRecord) []runRecord {
	const most = 16
	ids := map[string]bool{}
	for i, r := range told {
		ids[r.ID] = true
		if len(ids) > most {
			return told[:i]
		}
	}
	return told
}

// update changes a board's record in one write, which fails if the record is no longer as given.
//
// A run's count changes only in that write, together with the totals. A run is stored apart before it
// leaves the record, and is read back before it changes again. So a kill between any two writes loses and doubles nothing.
func (h *Hub) update(ctx context.Context, board string, stored boardRecord, contact time.Time, told []runRecord) error {
	b := stored.Clone()
	manifests := map[string][]byte{}
	for _, r := range told {
		if manifests[r.ID] == nil {
			manifests[r.ID] = r.Manifest
		}
	}
	for _, r := range b.Retire(func(id string) bool {
		_, wanted := manifests[id]
		return wanted
	}) {
		if _, err := h.storeApart(ctx, board, runRecord{Run: r}); err != nil {
			return err
		}
	}
	for _, id := range slices.Sorted(maps.Keys(manifests)) {
		if absent := b.Find(id) == nil; absent || manifests[id] != nil {
			apart, err := h.storeApart(ctx, board, runRecord{ledger.Run{ID: id}, manifests[id]})
			if err != nil {
				return err
			} else if absent {
				b.Admit(apart)
			}
		}
	}
	for _, r := range told {
		b.Add(r.Run)
	}
	b.Contact(contact)
	revision, err := h.boards.put(ctx, natslink.Token(board), b, stored.revision)
	if err == nil {
		h.remember(board, boardRecord{b, revision})
	}
	return err
}

// storeApart joins something to a run's own record, and returns the result. It writes even if that is
// no change: the write fails if the read was stale, and keeps the record from being the next to be discarded.
func (h *Hub) storeApart(ctx context.Context, board string, r runRecord) (ledger.Run, error) {
	var stored runRecord
	revision, err := h.runs.get(ctx, runKey(board, r.ID), &stored)
	if err != nil {
		return ledger.Run{}, err
	}
	stored.Run = stored.Join(r.Run)
	if stored.Manifest == nil {
		stored.Manifest = r.Manifest
	}
	_, err = h.runs.put(ctx, runKey(board, r.ID), stored, revision)
	return stored.Run, err
}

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

// pulled is what one round has read, and has to store.
type pulled struct {
	boards map[string]*boardUpdate
	aside  []*asideRecord
}

// A boardUpdate is what a round has read of one board.
type boardUpdate struct {
	contact  time.Time
	accounts []runRecord // what each summary says of its run, in the order of arrival
	acks     []string
}

func newAsideRecord(m *nats.Msg, at time.Time, why error) *asideRecord {
	const kept = 16 << 10
	if newer, ok := errors.AsType[record.NewerFormatError](why); ok {
		why = fmt.Errorf("it has format %d: upgrade jetlag-hub", int(newer))
	}
	return &asideRecord{
		Subject: m.Subject,
		At:      at,
		Why:     why.Error(),
		Size:    len(m.Data),
		Start:   bytes.Clone(m.Data[:min(kept, len(m.Data))]),
		// The key makes it count once, however often it is delivered or sent.
		key: fmt.Sprintf("%x", sha256.Sum256(append([]byte(m.Subject+" "), m.Data...))),
		ack: m.Reply,
	}
}

// read adds a message, which the broker stored at a time, to what a round has pulled.
func (l *lane) read(p *pulled, m *nats.Msg, at time.Time) {
	board, b, err := natslink.Open(&l.unpacker, m.Subject, m.Data)
	var account runRecord
	if err == nil {
		account.Run, err = ledger.Tell(b, at)
	}
	if err != nil {
		p.aside = append(p.aside, newAsideRecord(m, at, err))
		return
	}
	u := p.boards[board]
	if u == nil {
		u = &boardUpdate{}
		p.boards[board] = u
	}
	u.acks = append(u.acks, m.Reply)
	if at.After(u.contact) {
		u.contact = at
	}
	if b.Seq == 0 && b.Manifest != nil && len(m.Data) <= largestManifest {
		account.Manifest = m.Data
	}
	if b.Class() == record.ClassSummary {
		u.accounts = append(u.accounts, account)
	}
}

// commit acknowledges a message only after what it says is stored. The rest is delivered again.
func (h *Hub) commit(ctx context.Context, p pulled) error {
	var writers errgroup.Group
	writers.SetLimit(64)
	for board, u := range p.boards {
		writers.Go(func() error {
			if err := h.count(ctx, board, u); err != nil {
				return err
			}
			return h.ack(u.acks...)
		})
	}
	for _, a := range p.aside {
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

func (h *Hub) count(ctx context.Context, board string, u *boardUpdate) error {
	// Detail alone is worth a write only where no summary has recorded the contact.
	if len(u.accounts) == 0 && u.contact.Sub(h.cached(board).LastContact) < 5*time.Second {
		return nil
	}
	rest := u.accounts
	for {
		some := firstRuns(rest)
		if err := h.updateLatest(ctx, board, u.contact, some); err != nil {
			return err
		}
		rest = rest[len(some):]
		if len(rest) == 0 {
			return nil
		}
	}
}

// updateLatest begins with the cached record, and reads the stored one whenever another hub has been quicker.
func (h *Hub) updateLatest(ctx context.Context, board string, contact time.Time, accounts []runRecord) error {
	stored := h.cached(board)
	for {
		err := h.update(ctx, board, stored, contact, accounts)
		if !errors.Is(err, errConflict) {
			return err
		}
		stored = boardRecord{}
		if stored.revision, err = h.boards.get(ctx, natslink.Token(board), &stored.Board); err != nil {
			return err
		}
	}
}

// firstRuns returns the longest start of a list that concerns only a few runs. That bounds a board's record.
func firstRuns(accounts []runRecord) []runRecord {
	const most = 16
	ids := map[string]bool{}
	for i, r := range accounts {
		ids[r.ID] = true
		if len(ids) > most {
			return accounts[:i]
		}
	}
	return accounts
}

// update changes a board's record in one write, which fails if the record is no longer as given.
//
// A run's count changes only in that write, together with the totals. A run is stored apart before it leaves the
// record, and is read back before it changes again. So a kill between any two writes loses and doubles nothing.
func (h *Hub) update(
	ctx context.Context, board string, stored boardRecord, contact time.Time, accounts []runRecord,
) error {
	b := stored.Clone()
	manifests := map[string][]byte{}
	for _, r := range accounts {
		if manifests[r.ID] == nil {
			manifests[r.ID] = r.Manifest
		}
	}
	retired := b.Retire(func(id string) bool {
		_, wanted := manifests[id]
		return wanted
	})
	for _, r := range retired {
		if _, err := h.storeApart(ctx, board, runRecord{Run: r}); err != nil {
			return err
		}
	}
	for _, id := range slices.Sorted(maps.Keys(manifests)) {
		absent := b.Find(id) == nil
		if !absent && manifests[id] == nil {
			continue
		}
		apart, err := h.storeApart(ctx, board, runRecord{Run: ledger.Run{ID: id}, Manifest: manifests[id]})
		if err != nil {
			return err
		}
		if absent {
			b.Admit(apart)
		}
	}
	for _, r := range accounts {
		b.Add(r.Run)
	}
	b.Contact(contact)
	revision, err := h.boards.put(ctx, natslink.Token(board), b, stored.revision)
	if err != nil {
		return err
	}
	h.cache(board, boardRecord{b, revision})
	return nil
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

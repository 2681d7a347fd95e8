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

	"jetlag/internal/hub/fleet"
	"jetlag/internal/hub/ledger"
	"jetlag/internal/link/natslink"
	"jetlag/internal/record"
)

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

// A boardUpdate is what a round has read under one name.
type boardUpdate struct {
	details  map[string]time.Time // when each run's last batch other than a summary came
	accounts []runRecord          // what each summary says of its run, in the order of arrival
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
		u = &boardUpdate{details: map[string]time.Time{}}
		p.boards[board] = u
	}
	u.acks = append(u.acks, m.Reply)
	if b.Seq == 0 && b.Manifest != nil && len(m.Data) <= largestManifest {
		account.Manifest = m.Data
	}
	if b.Class() == record.ClassSummary {
		u.accounts = append(u.accounts, account)
	} else if at.After(u.details[b.Run]) {
		u.details[b.Run] = at
	}
}

// mostWriters is how many records are written at once, and so bounds their groups.
const mostWriters = 256

// commit acknowledges a message only after what it says is stored. The rest is delivered again.
func (h *Hub) commit(ctx context.Context, p pulled) error {
	var writers errgroup.Group
	writers.SetLimit(mostWriters)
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

// news is what one board's record has to take in.
type news struct {
	contact  time.Time // by a batch other than a summary
	accounts []runRecord
}

// newsByTwin has the news of a name's first board under the empty string.
type newsByTwin map[string]*news

func (all newsByTwin) of(twin string) *news {
	if all[twin] == nil {
		all[twin] = new(news)
	}
	return all[twin]
}

// count gives each run to the twin that has it already, or else to the name's first board, which knows whose it is.
func (h *Hub) count(ctx context.Context, name string, u *boardUpdate) error {
	twins := h.cachedTwins(name)
	first := h.cached(fleet.ID{Name: name})
	holders := twins.ByRun()
	all := newsByTwin{}
	for _, r := range u.accounts {
		twin := holders[r.ID]
		if r.Manifest != nil {
			twin = "" // The first board keeps it.
		}
		n := all.of(twin)
		n.accounts = append(n.accounts, r)
	}
	for run, at := range u.details {
		if holders[run] == "" && len(twins) > 0 && !first.Has(run) {
			continue // It is not known whom this shows to be alive.
		}
		if n := all.of(holders[run]); at.After(n.contact) {
			n.contact = at
		}
	}
	// The first board goes first, since it may write to its twins too.
	if err := h.tell(ctx, fleet.ID{Name: name}, *all.of("")); err != nil {
		return err
	}
	delete(all, "")
	return h.tellTwins(ctx, name, all)
}

func (h *Hub) tellTwins(ctx context.Context, name string, all newsByTwin) error {
	var writers errgroup.Group
	for twin, n := range all {
		writers.Go(func() error { return h.tell(ctx, fleet.ID{Name: name, Twin: twin}, *n) })
	}
	return writers.Wait()
}

func (h *Hub) tell(ctx context.Context, board fleet.ID, n news) error {
	// Detail alone is worth a write only where no summary has recorded the contact.
	if len(n.accounts) == 0 && n.contact.Sub(h.cached(board).LastContact) < 5*time.Second {
		return nil
	}
	rest := n.accounts
	for {
		n.accounts = firstRuns(rest)
		passed, err := h.updateLatest(ctx, board, n)
		if err != nil {
			return err
		}
		if err := h.tellTwins(ctx, board.Name, passed); err != nil {
			return err
		}
		rest = rest[len(n.accounts):]
		if len(rest) == 0 {
			return nil
		}
	}
}

// updateLatest begins with the cached record, and reads the stored one whenever another hub has been quicker.
func (h *Hub) updateLatest(ctx context.Context, board fleet.ID, n news) (passed newsByTwin, _ error) {
	stored := h.cached(board)
	for {
		passed, err := h.update(ctx, board, stored, n)
		if !errors.Is(err, errConflict) {
			return passed, err
		}
		stored = boardRecord{}
		if stored.revision, err = h.boards.get(ctx, boardKey(board), &stored.Board); err != nil {
			return nil, err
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
// It returns what belongs to the board's twins.
//
// A run's count changes only in that write, together with the totals. A run is stored apart before it leaves the
// record, and is read back before it changes again. A twin gets a run only after the record has given it up, and
// gets it again with each delivery. So a kill between any two writes loses and doubles nothing.
func (h *Hub) update(ctx context.Context, board fleet.ID, stored boardRecord, n news) (passed newsByTwin, _ error) {
	b := stored.Clone()
	if err := h.makeRoom(ctx, board, &b, n.accounts); err != nil {
		return nil, err
	}
	twins := h.cachedTwins(board.Name)
	passed = newsByTwin{}
	for _, r := range n.accounts {
		if board.Twin == "" {
			if twin, whole := b.PassOn(r.Run, twins); twin != "" {
				theirs := passed.of(twin)
				theirs.accounts = append(theirs.accounts, runRecord{Run: whole})
				continue
			}
		}
		b.Add(r.Run)
	}
	b.Contact(n.contact)
	revision, err := h.boards.put(ctx, boardKey(board), b, stored.revision)
	if err != nil {
		return nil, err
	}
	h.cache(board, boardRecord{b, revision})
	return passed, nil
}

// makeRoom stores apart the runs that a board's record no longer needs, and admits those of some accounts.
func (h *Hub) makeRoom(ctx context.Context, board fleet.ID, b *ledger.Board, accounts []runRecord) error {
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
	return nil
}

// storeApart joins something to a run's own record, and returns the result. It writes even if that is
// no change: the write fails if the read was stale, and keeps the record from being the next to be discarded.
func (h *Hub) storeApart(ctx context.Context, board fleet.ID, r runRecord) (ledger.Run, error) {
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

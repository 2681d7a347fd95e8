// Package hub counts a fleet's batches, and gives its runs back. JetStream holds all its state,
// so any number of hubs can work on one broker, and each can be killed at any time.
// docs/reference/fleet.md describes it.
package hub

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"jetlag/internal/hub/fleet"
	"jetlag/internal/hub/history"
	"jetlag/internal/hub/ledger"
	"jetlag/internal/sys/mono"
)

// replyTimeout is how long the broker may take over one reply.
const replyTimeout = 5 * time.Second

// Options are what a hub is opened with.
type Options struct {
	Retention
	Scratch string       // a folder in which downloads are put in order
	Say     func(string) // for trouble, and its end
	Own     OwnServer    // nil with a cluster
}

// An OwnServer is a broker that no other hub uses, and that syncs each write.
type OwnServer interface {
	// Trouble returns why no batch should be stored now, or nil.
	Trouble() error
}

// Hub is a fleet.Fleet.
type Hub struct {
	Options
	js                  jetstream.JetStream
	batches             jetstream.Stream
	boards, runs, aside table
	followed            uint64  // the revision of boards up to which known has all
	intake              *intake // nil with a cluster
	committing          sync.Mutex
	chronicle           *chronicle

	mu    sync.RWMutex
	known map[string]map[string]boardRecord // by name, and then by twin

	health   health
	troubles troubleLog
}

// Open sets up the streams, and reads each board's record. It waits for a cluster that is still starting.
func Open(ctx context.Context, conn *nats.Conn, options Options) (*Hub, error) {
	if err := checkServer(conn); err != nil {
		return nil, err
	}
	js, err := jetstream.New(conn)
	if err != nil {
		return nil, err
	}
	h := &Hub{Options: options, js: js, known: map[string]map[string]boardRecord{}}
	h.chronicle = &chronicle{lane: h.newLane(""), book: history.NewBook(time.Now(), h.twinOf)}
	h.troubles.say = options.Say
	deadline := time.Now().Add(30 * time.Second)
	for {
		err := h.tryOpen(ctx)
		if err == nil {
			return h, nil
		}
		if isPermanent(err) || time.Now().After(deadline) || !mono.Sleep(ctx, 200*time.Millisecond) {
			return nil, withFix(err)
		}
	}
}

func (h *Hub) tryOpen(ctx context.Context) error {
	brief, cancel := context.WithTimeout(ctx, replyTimeout)
	defer cancel()
	if err := h.setUp(brief); err != nil {
		return err
	}
	err := errors.Join(h.load(ctx), h.chronicle.load(ctx))
	if err == nil && h.Own != nil {
		h.intake, err = h.openIntake()
	}
	return err
}

// load makes sure that no total is shown lower than before a restart.
func (h *Hub) load(ctx context.Context) error {
	state, err := h.boards.state(ctx)
	if err != nil {
		return err
	}
	if err := h.follow(ctx); err != nil {
		return err
	}
	if state.Msgs > 0 && h.followed < state.LastSeq {
		return fmt.Errorf("a server is behind on the stream %s", boardsStream)
	}
	return nil
}

// follow reads what any hub has written since the last time.
func (h *Hub) follow(ctx context.Context) (err error) {
	h.followed, err = h.boards.scan(ctx, "*", h.followed, func(key string, revision uint64, data []byte) error {
		id, ok := parseBoardKey(key)
		if !ok || h.cached(id).revision >= revision {
			return nil
		}
		record := boardRecord{revision: revision}
		if err := decode(data, &record.Board); err != nil {
			return err
		}
		h.cache(id, record)
		return nil
	})
	return err
}

// Run counts batches until the context ends.
func (h *Hub) Run(ctx context.Context) {
	var all sync.WaitGroup
	defer all.Wait()
	if h.intake != nil {
		all.Go(func() { h.intake.run(ctx) })
	}
	for _, name := range lanes {
		lane := h.newLane(name)
		all.Go(func() {
			defer lane.close()
			h.repeat(ctx, "counting "+name, 0, lane.round)
		})
	}
	all.Go(func() { h.chronicle.run(ctx) })
	h.repeat(ctx, "reading the boards", roundTime, h.follow)
}

// repeat takes a step again and again until the context ends. After a failure it waits for a round's time.
func (h *Hub) repeat(ctx context.Context, what string, pause time.Duration, step func(context.Context) error) {
	for {
		err := step(ctx)
		if ctx.Err() != nil {
			return
		}
		h.troubles.note(what, err)
		wait := pause
		if err != nil {
			wait = roundTime
		}
		mono.Sleep(ctx, wait)
	}
}

// Boards returns them as last stored.
func (h *Hub) Boards() []fleet.Board {
	boards := h.Heard()
	now := time.Now()
	for i := range boards {
		boards[i].Recent = h.chronicle.book.Recent(boards[i].ID(), now)
	}
	return boards
}

// Board returns one as last stored.
func (h *Hub) Board(id fleet.ID) (fleet.Board, error) {
	record := h.cached(id)
	if record.revision == 0 {
		return fleet.Board{}, fleet.ErrUnknown
	}
	h.mu.RLock()
	shared := len(h.known[id.Name]) > 1
	h.mu.RUnlock()
	board := record.View(id, shared)
	board.Recent = h.chronicle.book.Recent(id, time.Now())
	return board, nil
}

// Heard returns them all as last stored, without their last minutes.
func (h *Hub) Heard() []fleet.Board {
	h.mu.RLock()
	defer h.mu.RUnlock()
	boards := make([]fleet.Board, 0, len(h.known))
	for name, twins := range h.known {
		for twin, record := range twins {
			boards = append(boards, record.View(fleet.ID{Name: name, Twin: twin}, len(twins) > 1))
		}
	}
	return boards
}

// Runs returns up to the last thousand that were heard of, also those whose batches have aged out.
func (h *Hub) Runs(ctx context.Context, board fleet.ID) ([]fleet.Run, error) {
	const most = 1000
	record := h.cached(board)
	if record.revision == 0 {
		return nil, fleet.ErrUnknown
	}
	var last [][]byte
	_, err := h.runs.scan(ctx, runKey(board, "*"), 0, func(_ string, _ uint64, data []byte) error {
		last = append(last[max(0, len(last)+1-most):], data)
		return nil
	})
	if err != nil {
		return nil, err
	}
	// A run that was stored anew during the scan comes twice.
	apart := []ledger.Run{}
	places := map[string]int{}
	for _, data := range last {
		var stored runRecord
		if err := decode(data, &stored); err != nil {
			return nil, err
		}
		if at, ok := places[stored.ID]; ok {
			apart[at] = stored.Run
			continue
		}
		places[stored.ID] = len(apart)
		apart = append(apart, stored.Run)
	}
	runs := record.List(apart)
	return runs, h.markExpired(ctx, board.Name, runs)
}

// markExpired must come after the runs are read, or one that has just begun could seem to have no batch.
func (h *Hub) markExpired(ctx context.Context, board string, runs []fleet.Run) error {
	addresses, _, err := h.retained(ctx, board, "*")
	if err != nil {
		return err
	}
	kept := map[string]bool{}
	for _, at := range addresses {
		kept[at.Run] = true
	}
	for i := range runs {
		runs[i].Expired = !kept[runs[i].ID]
	}
	return nil
}

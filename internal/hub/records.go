package hub

import (
	"strings"

	"jetlag/internal/hub/fleet"
	"jetlag/internal/hub/ledger"
	"jetlag/internal/link/natslink"
)

type boardRecord struct {
	ledger.Board
	revision uint64
}

// runRecord is a run that is stored apart from its board.
type runRecord struct {
	ledger.Run
	// Manifest is the run's first batch. Without it, the rest of a run that outlasts retention could not be read.
	// The first board of a name keeps it for its twins too.
	Manifest []byte `json:"manifest,omitempty"`
}

const largestManifest = 32 << 10

// twinMark is in no token, and so can join two.
const twinMark = "~"

func boardKey(board fleet.ID) string {
	if board.Twin == "" {
		return natslink.Token(board.Name)
	}
	return natslink.Token(board.Name) + twinMark + board.Twin
}

func parseBoardKey(key string) (fleet.ID, bool) {
	token, twin, _ := strings.Cut(key, twinMark)
	name, ok := natslink.Name(token)
	return fleet.ID{Name: name, Twin: twin}, ok
}

func runKey(board fleet.ID, run string) string { return boardKey(board) + "." + run }

func (h *Hub) cached(board fleet.ID) boardRecord {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return h.known[board.Name][board.Twin]
}

// cachedTwins returns the boards of a name other than the first.
func (h *Hub) cachedTwins(name string) ledger.Twins {
	h.mu.RLock()
	defer h.mu.RUnlock()
	twins := ledger.Twins{}
	for twin, record := range h.known[name] {
		if twin != "" {
			twins[twin] = &record.Board
		}
	}
	return twins
}

// twinOf returns the twin to which the ledger gives such a run.
func (h *Hub) twinOf(name string, run *ledger.About) string {
	h.mu.RLock()
	alone := len(h.known[name]) < 2
	h.mu.RUnlock()
	if alone {
		return ""
	}
	first := h.cached(fleet.ID{Name: name})
	return first.MakerOf(run, h.cachedTwins(name))
}

func (h *Hub) cache(board fleet.ID, record boardRecord) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.known[board.Name] == nil {
		h.known[board.Name] = map[string]boardRecord{}
	}
	if record.revision > h.known[board.Name][board.Twin].revision {
		h.known[board.Name][board.Twin] = record
	}
}

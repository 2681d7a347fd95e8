package web

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"jetlag/internal/hub/fleet"
	"jetlag/internal/hub/fleet/fleettest"
	"jetlag/internal/record"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type hub struct {
	*fleettest.Fleet
	*httptest.Server
	t *testing.T
}

func firstSteps() []Step { return []Step{{"This sends a run:", "jetlag run --to nats://127.0.0.1:42"}} }

func newHub(t *testing.T) *hub {
	f := new(fleettest.Fleet)
	h := &hub{f, httptest.NewServer(Handler(f, firstSteps)), t}
	t.Cleanup(h.Close)
	return h
}

// get checks the status, and that the body has each part.
func (h *hub) get(path string, status int, parts ...string) (string, http.Header) {
	h.t.Helper()
	response := must(h.Client().Get(h.URL + path))
	defer response.Body.Close()
	body := string(must(io.ReadAll(response.Body)))
	if response.StatusCode != status {
		h.t.Fatalf("%s: %s, want %d: %.300s", path, response.Status, status, body)
	}
	for _, part := range parts {
		if !strings.Contains(body, part) {
			h.t.Errorf("%s lacks %q: %.1000s", path, part, body)
		}
	}
	return body, response.Header
}

func getJSON[T any](h *hub, path string) (value T) {
	h.t.Helper()
	body, _ := h.get(path, http.StatusOK)
	if err := json.Unmarshal([]byte(body), &value); err != nil {
		h.t.Fatal(err)
	}
	return value
}

// record gives a board a run, and returns its id and its file.
func (h *hub) record(board string, r fleettest.Recipe) (string, []byte) {
	batches := r.Batches(h.t, new(record.Packer))
	id := batches[0].Run
	file := fleettest.File(batches)
	h.PutRun(board, fleet.Run{
		ID: id, Command: "run", Input: "scene", Began: time.Now(), LastSeen: time.Now(), Ended: true,
		BudgetUS: 1000, Frames: int64(r.Frames), Misses: int64(r.Misses), P99US: new(float64(r.WorkUS)),
	}, file)
	return id, file
}

// heard returns a live board, whose latest run has a budget of 1,000 µs.
func heard(name string, frames, misses int64, p99 float64) fleet.Board {
	return fleet.Board{
		Name: name, LastContact: time.Now().Add(time.Hour), // it stays live, however slow the test
		Frames: frames, Misses: misses,
		Latest: &fleet.Run{BudgetUS: 1000, Frames: frames, Misses: misses, P99US: &p99},
	}
}

// Package web serves a fleet over HTTP: the page, the JSON API behind it, and the metrics.
// docs/reference/hub-page.md describes it. Who may ask is for its caller to check.
package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"jetlag/internal/hub/fleet"
	"jetlag/internal/hub/metrics"
)

type server struct {
	fleet              fleet.Fleet
	firstSteps         func() []Step
	reports, downloads limiter
}

// A Step is a command that leads to a hub's first run, after a sentence on what it does.
type Step struct {
	Text    string `json:"text"`
	Command string `json:"command"`
}

// Handler serves a fleet. It changes nothing, and so answers only GET and HEAD.
// Its server needs no WriteTimeout, which would cut a long download short.
// While there is no board, the page shows the first steps.
func Handler(f fleet.Fleet, firstSteps func() []Step) http.Handler {
	s := &server{fleet: f, firstSteps: firstSteps, reports: newLimiter(maxReports), downloads: newLimiter(maxDownloads)}
	mux := http.NewServeMux()
	for path, serve := range map[string]endpoint{
		"/api/health":                           s.health,
		"/api/boards":                           s.boards,
		"/api/boards/{board}":                   s.board,
		"/api/boards/{board}/runs":              s.runs,
		"/api/boards/{board}/runs/{run}":        s.report("json"),
		"/api/boards/{board}/runs/{run}/report": s.report("html"),
		"/api/boards/{board}/runs/{run}/file":   s.download,
		"/api/history":                          s.history,
		"/api/history/change":                   s.change,
		"/api/history/trend":                    s.trend,
		"/api/compare":                          s.compare,
		"/":                                     noSuchPage,
	} {
		mux.Handle("GET "+path, serve)
	}
	mux.Handle("GET /{$}", pageHandler())
	mux.Handle("GET /metrics", metrics.Handler(f))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		protect(w)
		mux.ServeHTTP(w, r)
	})
}

func protect(w http.ResponseWriter) {
	// A page brings the rest of its policy with it.
	w.Header().Set("Content-Security-Policy", "frame-ancestors 'none'")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Referrer-Policy", "no-referrer")
	w.Header().Set("Cache-Control", "no-store")
}

// An endpoint returns an error only if it has written nothing.
type endpoint func(http.ResponseWriter, *http.Request) error

// A refusal is an error with its own status. Any other is the broker's.
type refusal struct {
	status int
	error
}

func badRequest(text string) error { return refusal{http.StatusBadRequest, errors.New(text)} }

func noSuchPage(http.ResponseWriter, *http.Request) error {
	return refusal{http.StatusNotFound, errors.New("the hub has no such page")}
}

func (serve endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	err := serve(w, r)
	if err == nil {
		return
	}
	status := http.StatusBadGateway
	if own, ok := errors.AsType[refusal](err); ok {
		status = own.status
	} else if errors.Is(err, fleet.ErrUnknown) {
		status = http.StatusNotFound
	}
	if followsLink(r) {
		writeRefusal(w, status, err.Error(), waysBack(r))
		return
	}
	_ = writeJSON(w, status, map[string]string{"error": err.Error()}) // a text can always be encoded
}

func writeJSON(w http.ResponseWriter, status int, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return refusal{http.StatusInternalServerError, err}
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(data, '\n')) // nobody is left to tell
	return nil
}

// health answers 503 while the hub takes no batches, so that a load balancer can use it.
func (s *server) health(w http.ResponseWriter, r *http.Request) error {
	health := s.healthNow(r.Context())
	if !health.Connected || health.Trouble != "" {
		return writeJSON(w, http.StatusServiceUnavailable, health)
	}
	return writeJSON(w, http.StatusOK, health)
}

func (s *server) healthNow(ctx context.Context) fleet.Health {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	return s.fleet.Health(ctx)
}

// boardID spells a board for a path or a query. Browsers and routers would act on the names ".", ".." and "/"
// however those are escaped, so they get a tilde in front. A later twin is ~TWIN~NAME.
func boardID(board fleet.ID) string {
	id := strings.ReplaceAll(url.QueryEscape(board.Name), "+", "%20")
	if board.Twin != "" {
		return "~" + board.Twin + "~" + id
	}
	if strings.Trim(board.Name, "./") == "" || board.Name[0] == '~' {
		return "~" + id
	}
	return id
}

// parseBoardID undoes what is left of [boardID] once the URL is decoded.
func parseBoardID(id string) fleet.ID {
	rest, marked := strings.CutPrefix(id, "~")
	if twin, name, _ := strings.Cut(rest, "~"); marked && twin != "" && name != "" {
		return fleet.ID{Name: name, Twin: twin}
	}
	return fleet.ID{Name: rest}
}

func queryOr(r *http.Request, key, otherwise string) string {
	return cmp.Or(r.FormValue(key), otherwise)
}

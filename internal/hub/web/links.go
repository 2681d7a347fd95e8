package web

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"jetlag/internal/hub/fleet"
	"jetlag/internal/report/htmlreport"
	"jetlag/internal/sys/termtext"
)

// This file ties the pages that a link opens to the hub's own: by a way back, and by the names that it gives runs.

// waysBack returns links to all boards, and to the one that the path names. They are relative, for a proxy's sake.
func waysBack(r *http.Request) []htmlreport.Link {
	root := "./" + strings.Repeat("../", max(strings.Count(r.URL.EscapedPath(), "/")-1, 0))
	links := []htmlreport.Link{{Text: "All boards", Address: root}}
	if given := r.PathValue("board"); given != "" && r.PathValue("run") != "" {
		board := parseBoardID(given)
		address := root + "#board=" + url.QueryEscape(boardID(board))
		links = append(links, htmlreport.Link{Text: board.Name, Address: address})
	}
	return links
}

// followsLink reports whether a person waits for the answer, and not a program.
func followsLink(r *http.Request) bool { return strings.Contains(r.Header.Get("Accept"), "text/html") }

// Deny answers a request that may not reach the [Handler], with status 401 or 403.
func Deny(w http.ResponseWriter, r *http.Request, status int, why string) {
	if !followsLink(r) {
		http.Error(w, why, status)
		return
	}
	links := waysBack(r)
	// Under the name that was refused, every page would be refused again.
	if own, ok := r.Context().Value(http.LocalAddrContextKey).(net.Addr); ok && status == http.StatusForbidden {
		address := url.URL{Scheme: "http", Host: own.String(), Path: "/"}
		if r.TLS != nil {
			address.Scheme = "https"
		}
		links = []htmlreport.Link{{Text: "All boards, on the hub's own machine", Address: address.String()}}
	}
	protect(w)
	writeRefusal(w, status, why, links)
}

func writeRefusal(w http.ResponseWriter, status int, why string, links []htmlreport.Link) {
	var page bytes.Buffer
	_ = htmlreport.Refusal(&page, why) // It has no figure, and a buffer takes all.
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = w.Write(htmlreport.WithLinks(page.Bytes(), links...)) // nobody is left to tell
}

// runName names a run as the page lists it, by when it began. The start of its id tells apart those
// of one second. A run that is not listed has only its id.
func (s *server) runName(ctx context.Context, board fleet.ID, id string) string {
	runs, err := s.fleet.Runs(ctx, board)
	at := slices.IndexFunc(runs, func(run fleet.Run) bool { return run.ID == id })
	if err != nil || at < 0 {
		return board.Name + "/" + id
	}
	began := runs[at].Began.Truncate(time.Second)
	name := strings.TrimSpace(board.Name+" "+board.Twin) + " at " + termtext.TimeOfDay(began.Local())
	isNamesake := func(run fleet.Run) bool { return run.ID != id && run.Began.Unix() == began.Unix() }
	if slices.ContainsFunc(runs, isNamesake) {
		return fmt.Sprintf("%s (%.8s)", name, id)
	}
	return name
}

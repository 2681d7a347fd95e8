package web

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"jetlag/internal/analysis/compare"
	"jetlag/internal/hub/fleet"
	"jetlag/internal/record"
	"jetlag/internal/report"
	"jetlag/internal/report/htmlreport"
)

const (
	maxReports   = 2 // at once, comparisons among them
	maxDownloads = 8
	maxWaiting   = 16 // for a turn at either
	maxSideRuns  = 10
	// writeTimeout is how long a client may take over one write, or over a whole report.
	writeTimeout = time.Minute
)

// A limiter lets a few requests work, and a few more wait.
type limiter struct{ working, admitted chan struct{} }

func newLimiter(n int) limiter {
	return limiter{working: make(chan struct{}, n), admitted: make(chan struct{}, n+maxWaiting)}
}

var errBusy = errors.New("the hub is busy with other reports or downloads: try again in a moment")

func (l limiter) take(ctx context.Context, work func() error) error {
	select {
	case l.admitted <- struct{}{}:
		defer func() { <-l.admitted }()
	default:
		return refusal{http.StatusTooManyRequests, errBusy}
	}
	select {
	case l.working <- struct{}{}:
		defer func() { <-l.working }()
		return work()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// read streams a run's batches, so that memory does not grow with its length.
func (s *server) read(ctx context.Context, board, run string, add func(*record.Batch)) error {
	if !record.IsRunID(run) {
		return fleet.ErrUnknown
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	in, out := io.Pipe()
	defer in.Close()
	go func() { out.CloseWithError(s.fleet.WriteRun(ctx, board, run, out)) }()
	return record.Read(in, add)
}

// unfit is for a run that was read, and does not allow what was asked.
func unfit(err error) error { return refusal{http.StatusUnprocessableEntity, err} }

func (s *server) report(format string) endpoint {
	return func(w http.ResponseWriter, r *http.Request) error {
		board := parseBoardID(r.PathValue("board"))
		run := r.PathValue("run")
		return s.reports.take(r.Context(), func() error {
			file := report.Digest{Charts: format == "html"}
			if err := s.read(r.Context(), board.Name, run, file.Add); err != nil {
				return err
			}
			result, err := file.Report(r.FormValue("pipeline"), nil)
			if err != nil {
				return unfit(err)
			}
			return writeReport(w, r, result, format, s.nameIn(r.Context(), format, board, run))
		})
	}
}

func (s *server) compare(w http.ResponseWriter, r *http.Request) error {
	format := queryOr(r, "format", "json")
	sides := [][]string{r.URL.Query()["old"], r.URL.Query()["new"]}
	if format != "json" && format != "html" {
		return badRequest("format must be json or html")
	}
	for _, side := range sides {
		if len(side) == 0 || len(side) > maxSideRuns {
			return badRequest(fmt.Sprintf("give old=BOARD/RUN and new=BOARD/RUN, each from 1 to %d times", maxSideRuns))
		}
	}
	return s.reports.take(r.Context(), func() error {
		var unread error
		result, err := report.Comparison(sides, func(place string) (*compare.Run, error) {
			slash := strings.LastIndexByte(place, '/')
			board := parseBoardID(place[:max(slash, 0)])
			run := place[slash+1:]
			name := s.nameIn(r.Context(), format, board, run)
			return compare.From(name, r.FormValue("pipeline"), func(add func(*record.Batch)) error {
				if err := s.read(r.Context(), board.Name, run, add); err != nil {
					unread = fmt.Errorf("%s: %w", place, err)
				}
				return unread
			})
		}, compare.DefaultMargins)
		if unread != nil {
			return unread
		}
		if err != nil {
			return unfit(err)
		}
		return writeReport(w, r, result, format, "")
	})
}

// nameIn gives a page the name that people know a run by, and a program the one that it asked with.
func (s *server) nameIn(ctx context.Context, format string, board fleet.ID, run string) string {
	if format == "html" {
		return s.runName(ctx, board, run)
	}
	return board.Name + "/" + run
}

func writeReport(w http.ResponseWriter, r *http.Request, result *report.Report, format, name string) error {
	var whole bytes.Buffer
	if err := result.Write(&whole, format, name); err != nil {
		return unfit(err)
	}
	contentType := "application/json"
	content := whole.Bytes()
	if format == "html" {
		contentType = "text/html; charset=utf-8"
		content = htmlreport.WithLinks(content, waysBack(r)...)
	}
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Length", fmt.Sprint(len(content)))
	_, _ = (&client{ResponseWriter: w}).Write(content) // nobody is left to tell
	return nil
}

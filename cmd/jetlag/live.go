package main

import (
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"jetlag/internal/analysis"
	"jetlag/internal/link/inbox"
	"jetlag/internal/record"
	"jetlag/internal/report/live"
	"jetlag/internal/report/textreport"
)

// liveProgress returns a measurement's progress, or nil if none is wanted.
func liveProgress(wanted bool, analyzer *analysis.Analyzer, shared bool) func(*statusLine) func(*record.Batch) {
	if !wanted {
		return nil
	}
	return func(s *statusLine) func(*record.Batch) { return s.liveView(analyzer, shared) }
}

// liveView returns a function that takes each batch after the analyzer has, and shows the run on the terminal.
// If another program writes to that too, no line is rewritten.
func (s *statusLine) liveView(analyzer *analysis.Analyzer, shared bool) func(*record.Batch) {
	s.openDock()
	var view live.View
	tallies := 0
	return func(b *record.Batch) {
		view.Add(b)
		if b.Tally == nil && b.Manifest == nil {
			return
		}
		const talliesToALine = 10
		tallies++
		switch {
		case s.dock != nil:
			s.offerPicture(view.Picture(analyzer.Summary()))
		case !shared:
			s.show(textreport.Progress(analyzer.Summary()))
		case tallies%talliesToALine == 1:
			s.mention(textreport.Progress(analyzer.Summary()))
		}
	}
}

// arrivalsView returns a function that shows the runs that come over a link, if the terminal can.
func (s *statusLine) arrivalsView(wanted bool) func(inbox.Arrival) {
	if wanted && s.enabled {
		s.openDock()
	}
	var view live.Arrivals
	var shownAt time.Time
	return func(a inbox.Arrival) {
		if s.dock == nil {
			return
		}
		// A backlog comes faster than a terminal should be redrawn.
		view.Add(filepath.Base(a.Path), a.Batch, a.Missing)
		if a.Missing == 0 || time.Since(shownAt) > 100*time.Millisecond {
			shownAt = time.Now()
			s.offerPicture(view.Picture())
		}
	}
}

func (s *statusLine) offerPicture(picture live.Picture) {
	s.offer(func() {
		s.clear()
		s.draw(picture)
	})
}

// openDock redraws the picture for a new size, and takes it away before a shell gets the terminal back.
func (s *statusLine) openDock() {
	s.dock = live.NewDock(os.Stderr)
	if s.dock == nil {
		return
	}
	signal.Notify(s.resized, syscall.SIGWINCH)
	live.BeforeSuspend(func() {
		hidden := make(chan struct{})
		s.offer(func() {
			s.draw(nil)
			close(hidden)
		})
		select {
		case <-hidden:
		case <-s.done:
		case <-time.After(time.Second): // the terminal is paused
		}
	})
}

// leavesTheScreenAlone reports whether a watched program can be taken to write no more than lines of warnings to the terminal.
// A pipe may end in a pager.
func leavesTheScreenAlone() bool {
	info, err := os.Stdout.Stat()
	return err == nil && (info.Mode().IsRegular() || sameFile("/dev/stdout", os.DevNull))
}

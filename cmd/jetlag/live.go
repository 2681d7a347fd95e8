package main

import (
	"os"
	"os/signal"
	"syscall"
	"time"

	"jetlag/internal/analysis"
	"jetlag/internal/live"
	"jetlag/internal/record"
	"jetlag/internal/report"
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
	if s.dock = live.NewDock(os.Stderr); s.dock != nil {
		s.followTerminal()
	}
	var view live.View
	tallies := 0
	return func(b *record.Batch) {
		if view.Add(b); b.Tally == nil && b.Manifest == nil {
			return
		}
		const talliesToALine = 10
		switch tallies++; {
		case s.dock != nil:
			picture := view.Picture(analyzer.Summary())
			s.offer(func() {
				s.clear()
				s.draw(picture)
			})
		case !shared:
			s.show(report.Progress(analyzer.Summary()))
		case tallies%talliesToALine == 1:
			s.mention(report.Progress(analyzer.Summary()))
		}
	}
}

// followTerminal redraws the picture for a new size, and takes it away before a shell gets the terminal back.
func (s *statusLine) followTerminal() {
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

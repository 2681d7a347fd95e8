package live

import (
	"os"
	"path/filepath"
	"time"

	"jetlag/internal/analysis"
	"jetlag/internal/record"
	"jetlag/internal/report/wording"
	"jetlag/internal/sys/files"
)

// talliesPerLine spaces the lines out where none can be rewritten. A tally comes about once a second.
const talliesPerLine = 10

// Progress shows a run that is being recorded: as a live view if the terminal can, and else as a line.
// A nil Progress shows nothing.
type Progress struct {
	status   *Status
	analyzer *analysis.Analyzer
	shared   bool
	view     View
	tallies  int
}

// Progress returns nil unless there is a terminal. If that is shared with another program, no line is rewritten.
func (s *Status) Progress(analyzer *analysis.Analyzer, shared bool) *Progress {
	if s.terminal == nil {
		return nil
	}
	s.openDock()
	return &Progress{status: s, analyzer: analyzer, shared: shared}
}

// Add takes each batch after the analyzer has.
func (p *Progress) Add(b *record.Batch) {
	if p == nil {
		return
	}
	p.view.Add(b)
	if b.Tally == nil && b.Manifest == nil {
		return
	}
	p.tallies++
	switch {
	case p.status.dock != nil:
		p.status.offerPicture(p.view.Picture(p.analyzer.Summary()))
	case !p.shared:
		p.status.Show(wording.Progress(p.analyzer.Summary()))
	case p.tallies%talliesPerLine == 1:
		p.status.Mention(wording.Progress(p.analyzer.Summary()))
	}
}

// Reception shows the runs that come over a link. A nil Reception shows nothing.
type Reception struct {
	status  *Status
	view    Arrivals
	shownAt time.Time
}

// Reception returns nil unless the terminal can show a live view.
func (s *Status) Reception() *Reception {
	s.openDock()
	if s.dock == nil {
		return nil
	}
	return &Reception{status: s}
}

// Add takes a batch that has been stored at path, where so many earlier ones are still missing.
func (r *Reception) Add(path string, b *record.Batch, missing uint64) {
	if r == nil {
		return
	}
	r.view.Add(filepath.Base(path), b, missing)
	// A backlog comes faster than a terminal should be redrawn.
	if missing == 0 || time.Since(r.shownAt) > 100*time.Millisecond {
		r.shownAt = time.Now()
		r.status.offerPicture(r.view.Picture())
	}
}

// FitsBesideProgram reports whether a live view can be shown beside a program that inherits this process's streams.
// That takes a program whose output goes elsewhere than the terminal. A pipe does not count, as it may end in a pager.
func FitsBesideProgram() bool {
	info, err := os.Stdout.Stat()
	if err != nil {
		return false
	}
	goesElsewhere := info.Mode().IsRegular() || files.Same("/dev/stdout", os.DevNull)
	return goesElsewhere && NewDock(os.Stderr) != nil
}

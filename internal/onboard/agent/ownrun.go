package agent

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"jetlag/internal/analysis"
	"jetlag/internal/measure/recorder"
	"jetlag/internal/measure/telemetry"
	"jetlag/internal/onboard/spool"
	"jetlag/internal/record"
	"jetlag/internal/sys/mono"
)

const (
	// longestRun keeps a receiver's files to a handy size.
	longestRun = 24 * time.Hour

	mostWaiting = 32   // batches that are kept for a spool that cannot take them yet
	notesShown  = 5    // in the status
	longestNote = 1000 // bytes
)

// An ownRunWriter writes the agent's own runs, one after another: telemetry and notes. An end mark is what tells an
// orderly stop from a power cut. Any goroutine may add a note or ask for the status; one does all the rest.
type ownRunWriter struct {
	*Options
	spool     *spool.Spool
	packer    *sharedPacker
	earlySync earlySync
	// shortestRun is how long the run must last before a change of profile ends it.
	shortestRun time.Duration

	mu      sync.Mutex
	run     *ownRun
	waiting [][]byte // manifests, notes and ends that the spool could not take yet
	failure error    // the latest since the last commit
	lost    int      // batches, since the trouble began
	trouble string   // why it cannot record, if it cannot
	notes   []Note
}

// An ownRun is one of the agent's own runs.
type ownRun struct {
	*recorder.Recorder
	id       string
	manifest *record.Manifest
	analyzer analysis.Analyzer
}

func (r *ownRun) age() time.Duration { return mono.Now() - time.Duration(r.manifest.OriginNS) }

func newOwnRunWriter(o *Options, s *spool.Spool) *ownRunWriter {
	w := &ownRunWriter{Options: o, spool: s, packer: new(sharedPacker)}
	w.begin()
	return w
}

// begin starts a run, and finds the sensors anew.
func (w *ownRunWriter) begin() {
	o := recorder.Options{
		Version:    w.Version,
		BoardName:  w.Board,
		Labels:     w.Labels,
		Telemetry:  telemetry.Options{Board: w.Clocks.Board(), Interval: w.Telemetry},
		NoEvidence: true,
	}
	origin := mono.Now()
	r := &ownRun{manifest: recorder.NewManifest(record.AgentRun, o, origin)}
	r.manifest.Profile = w.profile.inForce()
	r.manifest.Boundary = "no frames: the board's sensors, from the agent's start to its stop"
	// The spool keeps itself within the disk, so this output has no limit of room.
	r.Recorder = recorder.New(o, origin, recorder.Output{Write: func(b *record.Batch) error {
		r.id = b.Run
		r.analyzer.Stamp(b)
		r.analyzer.Add(b)
		w.store(b)
		return nil // what is lost shows as a gap, and the run goes on
	}})
	r.Observe(os.Getpid())
	w.mu.Lock()
	defer w.mu.Unlock()
	w.run = r
	r.Begin(r.manifest)
}

// store is called with the mutex held.
func (w *ownRunWriter) store(b *record.Batch) {
	data, err := w.packer.pack(b)
	if err == nil {
		err = w.spool.Store(spool.Agent, data)
	}
	if err == nil {
		return
	}
	w.failure = err
	// Readings and tallies are not kept, since more of them will come.
	if b.Kind != record.KindTelemetry && b.Kind != record.KindTally && data != nil && len(w.waiting) < mostWaiting {
		w.waiting = append(w.waiting, data)
	} else {
		w.lost++
	}
}

func (w *ownRunWriter) id() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.run.id
}

// note writes a text to the log and into the run.
func (w *ownRunWriter) note(text string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.addNote(text)
}

func (w *ownRunWriter) addNote(text string) {
	text = strings.ToValidUTF8(text[:min(len(text), longestNote)], "")
	w.Log(text)
	w.notes = append(w.notes[max(len(w.notes)+1-notesShown, 0):], Note{Text: text, at: mono.Now()})
	if w.run.analyzer.End == nil {
		w.run.Note(text)
	}
}

// gather takes the latest readings, and reports whether they should be on the disk at once.
func (w *ownRunWriter) gather() (urgent bool) {
	return w.earlySync.isDue(w.run.Gather(), mono.Now())
}

// commit puts all that is known on the disk, whoever stored it.
func (w *ownRunWriter) commit() {
	old := w.run
	if old.age() < longestRun && !w.makesWayForProfile(old) {
		w.flush(old, false)
	} else {
		// The next run begins first, so that a power cut between the two does not look like an orderly stop.
		old.StopObserving()
		w.gather()
		w.begin()
		w.flush(old, true)
	}
	w.sync()
}

// makesWayForProfile reports whether a run is to end because another profile is in force. While profiles follow each
// other quickly, as in a sweep, each run lasts longer than the one before, so that they do not crowd out all others.
func (w *ownRunWriter) makesWayForProfile(r *ownRun) bool {
	const calm = 5 * time.Minute
	if !w.profile.hasLeft(r.manifest.Profile) || r.age() < w.shortestRun {
		return false
	}
	w.shortestRun = min(2*w.shortestRun+time.Second, calm)
	if r.age() > 2*calm {
		w.shortestRun = 0
	}
	return true
}

func (w *ownRunWriter) end() {
	w.run.StopObserving()
	w.gather()
	w.flush(w.run, true)
	w.sync()
}

// flush stores what was gathered, and then a tally or the end mark, which carry the standing.
func (w *ownRunWriter) flush(r *ownRun, ended bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.waiting = slices.DeleteFunc(w.waiting, func(data []byte) bool { return w.spool.Store(spool.Agent, data) == nil })
	r.WriteGathered()
	if ended {
		_ = r.End(record.End{}, new(record.Tally), nil) // its output never fails
	} else {
		r.Tally(new(record.Tally))
	}
}

// sync says when trouble with the disk begins, and when it is over.
func (w *ownRunWriter) sync() {
	err := w.spool.Sync()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.failure != nil {
		err = w.failure // it came first, and may be why the sync failed
		w.failure = nil
	}
	switch {
	case err != nil && w.trouble == "":
		w.addNote("recording is held up: " + err.Error())
	case err == nil && w.trouble != "":
		w.addNote(fmt.Sprintf("recording again: %d batches of the agent's own were lost", w.lost))
		w.trouble = ""
		w.lost = 0
	}
	if err != nil {
		w.trouble = err.Error()
	}
}

// addStatus fills in the parts of a status that come from the agent's own run.
func (w *ownRunWriter) addStatus(s *Status) {
	w.mu.Lock()
	defer w.mu.Unlock()
	s.Run = w.run.id
	s.Trouble = w.trouble
	if board := w.run.manifest.Board; board != nil {
		s.Hardware = *board
	}
	if standing := w.run.analyzer.Standing; standing != nil {
		s.Celsius = standing.Celsius
	}
	for _, note := range w.notes {
		note.AgoS = secondsSince(note.at)
		s.Notes = append(s.Notes, note)
	}
}

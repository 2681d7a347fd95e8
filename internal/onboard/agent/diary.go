package agent

import (
	"bytes"
	"cmp"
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
	longestRun  = 24 * time.Hour
	mostWaiting = 32
	notesShown  = 5
	longestNote = 1000
)

// A diary is the agent's own run: telemetry and notes. Its end mark is what tells an orderly stop from a cut.
// Any goroutine may add a note; one does all the rest.
type diary struct {
	*Options
	spool *spool.Spool
	alarm alarm

	mu      sync.Mutex
	run     *ownRun
	packer  record.Packer
	waiting [][]byte // manifests, notes and ends that the spool could not take yet
	failure error    // since the last commit
	lost    int      // batches, since the trouble began
	trouble string
	notes   []Note
}

type ownRun struct {
	*recorder.Recorder
	id       string
	manifest *record.Manifest
	analyzer analysis.Analyzer
}

func (r *ownRun) age() time.Duration { return mono.Now() - time.Duration(r.manifest.OriginNS) }

func newDiary(o *Options, s *spool.Spool) *diary {
	d := &diary{Options: o, spool: s}
	d.begin()
	return d
}

// begin starts a run, and finds the sensors anew.
func (d *diary) begin() {
	o := recorder.Options{
		Version:    d.Version,
		Labels:     d.Labels,
		Telemetry:  telemetry.Options{Board: d.Clocks.Board(), Interval: d.Telemetry},
		NoEvidence: true,
	}
	origin := mono.Now()
	r := &ownRun{manifest: recorder.NewManifest(record.AgentRun, o, origin)}
	r.manifest.Boundary = "no frames: the board's sensors, from the agent's start to its stop"
	// The spool keeps itself within the disk, so this output has no limit of room.
	r.Recorder = recorder.New(o, origin, recorder.Output{Write: func(b *record.Batch) error {
		r.id = b.Run
		r.analyzer.Stamp(b)
		r.analyzer.Add(b)
		d.store(b)
		return nil // what is lost shows as a gap, and the run goes on
	}})
	r.Observe(os.Getpid())
	d.mu.Lock()
	defer d.mu.Unlock()
	d.run = r
	r.Begin(r.manifest)
}

func (d *diary) store(b *record.Batch) {
	p, err := d.packer.Pack(b)
	if err == nil {
		err = d.spool.Store(p.Data)
	}
	if err == nil {
		return
	}
	d.failure = err
	if b.Kind != record.KindTelemetry && b.Kind != record.KindTally && p.Data != nil && len(d.waiting) < mostWaiting {
		d.waiting = append(d.waiting, bytes.Clone(p.Data))
	} else {
		d.lost++
	}
}

func (d *diary) id() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.run.id
}

// note goes to the log and into the run.
func (d *diary) note(text string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.addNote(text)
}

func (d *diary) addNote(text string) {
	text = strings.ToValidUTF8(text[:min(len(text), longestNote)], "")
	d.Log(text)
	d.notes = append(d.notes[max(len(d.notes)+1-notesShown, 0):], Note{Text: text, at: mono.Now()})
	if d.run.analyzer.End == nil {
		d.run.Note(text)
	}
}

// gather takes the latest readings, and reports whether they should be on the disk at once.
func (d *diary) gather() (alarmed bool) {
	return d.alarm.rings(d.run.Gather(), mono.Now())
}

// commit puts all that is known on the disk, whoever stored it.
func (d *diary) commit() {
	old := d.run
	if old.age() < longestRun {
		d.flush(old, false)
	} else {
		// The next run begins first, so that no cut leaves an end mark as the last word.
		old.StopObserving()
		d.gather()
		d.begin()
		d.flush(old, true)
	}
	d.sync()
}

func (d *diary) end() {
	d.run.StopObserving()
	d.gather()
	d.flush(d.run, true)
	d.sync()
}

// flush stores what was gathered, and then a tally or the end mark, which carry the standing.
func (d *diary) flush(r *ownRun, ended bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.waiting = slices.DeleteFunc(d.waiting, func(data []byte) bool { return d.spool.Store(data) == nil })
	r.WriteGathered()
	if ended {
		_ = r.End(record.End{}, new(record.Tally), nil) // its output never fails
	} else {
		r.Tally(new(record.Tally))
	}
}

// sync says when trouble with the disk begins, and when it is over.
func (d *diary) sync() {
	err := d.spool.Sync()
	d.mu.Lock()
	defer d.mu.Unlock()
	err = cmp.Or(d.failure, err)
	d.failure = nil
	switch {
	case err != nil && d.trouble == "":
		d.addNote("recording is held up: " + err.Error())
	case err == nil && d.trouble != "":
		d.addNote(fmt.Sprintf("recording again: %d batches of the agent's own were lost", d.lost))
		d.trouble = ""
		d.lost = 0
	}
	if err != nil {
		d.trouble = err.Error()
	}
}

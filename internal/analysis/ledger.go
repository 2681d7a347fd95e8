package analysis

import (
	"fmt"

	"jetlag/internal/record"
)

// Ledger keeps what every run file says of itself, whichever command wrote it. The zero value is ready.
type Ledger struct {
	Kind     record.RunKind
	Manifest *record.Manifest
	Tally    record.Tally
	End      *record.End
	Standing *record.Standing
	Date     record.Date

	view             record.View // the latest
	notes            []Note      // the latest
	earlierNotes     int64
	leftOut          int64    // batches, for lack of room
	celsius          *float64 // of the hottest sensor in the latest readings
	batches, nextSeq uint64
	sensors          sensors
}

// Add takes the next batch.
func (l *Ledger) Add(b *record.Batch) {
	l.batches++
	l.nextSeq = b.Seq + 1
	l.Kind.Learn(b)
	l.Date.Learn(b)
	l.sensors.add(b)
	if b.View != nil {
		l.view = *b.View
	}
	if b.Manifest != nil {
		l.Manifest = b.Manifest
	}
	if b.Tally != nil {
		l.Tally = *b.Tally
	}
	if b.End != nil {
		l.End = b.End
	}
	if b.Standing != nil {
		l.Standing = b.Standing
	}
	if b.Note != nil {
		if len(l.notes) == mostNotes {
			l.notes = l.notes[1:]
			l.earlierNotes++
		}
		l.notes = append(l.notes, Note{Note: *b.Note})
	}
	if b.Kind == record.KindTelemetry {
		l.celsius = hottestLast(b.Telemetry)
	}
}

// Integrity says how far a run's figures can be trusted.
type Integrity struct {
	Lost int64 `json:"lost"` // frames that ran, and whose samples are missing

	Checked    int64  `json:"checked"`
	Wrong      int64  `json:"wrong"`
	FirstWrong *int64 `json:"first_wrong,omitempty"`

	Complete    bool     `json:"complete"`
	Problems    []string `json:"problems,omitempty"` // why it is not
	Interrupted bool     `json:"interrupted,omitempty"`
	Failed      bool     `json:"-"` // The run ended with an error, which is among the problems.
	// ExcerptAsSent says that the file is an excerpt which has lost nothing. The first problem then says so.
	ExcerptAsSent bool `json:"excerpt_as_sent,omitempty"`
	// Recording says that the run still goes on. That is none of its problems, though only a span of it is complete.
	Recording bool `json:"recording,omitempty"`

	unsettled string // why only the run's end could let it pass
}

// Integrity judges the file so far. Lost is the number of frames that ran, and are not in it.
func (l *Ledger) Integrity(lost int64) Integrity {
	i := Integrity{
		Lost:        max(lost, 0),
		Checked:     l.Tally.Checked,
		Wrong:       l.Tally.Wrong,
		FirstWrong:  l.Tally.FirstWrong,
		Problems:    l.problems(lost),
		Interrupted: l.End != nil && l.End.Interrupted,
		Failed:      l.End != nil && l.End.Error != "",
		Recording:   l.isRecording(),
		unsettled:   l.unsettled(),
	}
	i.ExcerptAsSent = l.isExcerptAsSent()
	i.Complete = len(i.Problems) == 0 && (!i.Recording || l.isSpan())
	return i
}

// problems lists the ways in which the file falls short of a whole run.
func (l *Ledger) problems(lost int64) []string {
	var problems []string
	add := func(format string, args ...any) { problems = append(problems, fmt.Sprintf(format, args...)) }
	excerpt := l.excerpt()
	switch {
	case excerpt != nil:
		problems = l.excerptProblems(excerpt)
	case l.isRecording():
	case l.End == nil && l.isSpan():
		add("the run has no end mark: what recorded it was killed, or the board stopped without warning")
	case l.End == nil && l.Kind == record.AgentRun:
		add("the file has no end mark: the agent is still running, or it or the board stopped without warning")
	case l.End == nil:
		add("the file has no end mark: the run was killed, ran out of disk or is still going, or the file was cut")
	}
	if l.End != nil && l.End.Error != "" {
		add("the run failed: %s", l.End.Error)
	}
	if l.nextSeq > l.batches && excerpt == nil {
		add("damaged or missing batches: %d", l.nextSeq-l.batches)
	}
	if l.leftOut > 0 {
		add("batches left out, since the run would take over %.0f MB of memory: %d", mostHeld/1e6, l.leftOut)
	}
	if l.sensors.leftOut > 0 {
		add("readings left out, since there are over %d sensors: %d", mostSensors, l.sensors.leftOut)
	}
	if lost > 0 && excerpt == nil {
		add("frames whose samples were lost: %d", lost)
	}
	if l.Tally.Dropped > 0 {
		add("driver calls that came too fast to be recorded: %d", l.Tally.Dropped)
	}
	return problems
}

package agent

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"jetlag/internal/analysis/counters"
	"jetlag/internal/analysis/recent"
	"jetlag/internal/onboard/spool"
	"jetlag/internal/onboard/top"
	"jetlag/internal/record"
	"jetlag/internal/report/block"
	"jetlag/internal/report/textreport"
	"jetlag/internal/report/wording"
	"jetlag/internal/sys/mono"
	"jetlag/internal/sys/termtext"
)

// Status is how an agent stands. It has no dates, since the board's may be wrong.
type Status struct {
	Board        string            `json:"board"`
	Labels       map[string]string `json:"labels,omitempty"`
	Hardware     record.Board      `json:"hardware,omitzero"`
	Version      string            `json:"version"`
	Boot         int               `json:"boot"`
	Run          string            `json:"run"` // the id of its own run
	UpS          float64           `json:"up_s"`
	Celsius      *float64          `json:"celsius,omitempty"`
	AllowControl bool              `json:"allow_control"`

	Spool    spool.Usage    `json:"spool"`
	Trouble  string         `json:"trouble,omitempty"` // why it cannot record
	Link     *LinkStatus    `json:"link,omitempty"`
	Pipeline PipelineStatus `json:"pipeline"`
	Budgets  *BudgetsStatus `json:"budgets,omitempty"`
	Runs     []RunStatus    `json:"runs,omitempty"`  // the latest that it was given, with those that go on last
	Notes    []Note         `json:"notes,omitempty"` // the latest
	// Now counts the pipelines and chains of all runs, and has the rows of the worst few that have a fault.
	Now *top.Frames `json:"now,omitempty"`

	rows     []recent.Row // all of them
	counters []counters.Counter
}

// LinkStatus is how the link stands.
type LinkStatus struct {
	URL     string   `json:"url"`
	Said    string   `json:"said,omitempty"`     // its latest change of state
	SilentS *float64 `json:"silent_s,omitempty"` // absent if the other end was never heard
	Refused int64    `json:"refused_batches"`
}

// PipelineStatus is how the built-in pipeline stands.
type PipelineStatus struct {
	Mode     string `json:"mode"`
	State    string `json:"state,omitempty"` // running, waiting or paused
	Failures int    `json:"failures"`
}

// BudgetsStatus is how the agent's budgets file stands.
type BudgetsStatus struct {
	Path  string `json:"path"`
	Error string `json:"error,omitempty"`
	// Misses counts the frames that it has found to miss since the agent began. They are in no total of the spool.
	Misses int64 `json:"misses"`
}

// RunStatus is how a run of frames stands.
type RunStatus struct {
	ID       string           `json:"id"`
	Command  string           `json:"command,omitempty"`
	Profile  string           `json:"profile,omitempty"`
	BudgetUS float64          `json:"budget_us,omitempty"`
	Standing *record.Standing `json:"standing,omitempty"`
	// JudgedBy is the agent's budgets file, if the standing goes by that, and is not the recorded one.
	JudgedBy string  `json:"judged_by,omitempty"`
	Ended    bool    `json:"ended"`
	SilentS  float64 `json:"silent_s"`

	heardAt     time.Duration
	standingSeq uint64
	judge       *judge
	recent      *recent.Run
}

// Note is one of the agent's notes.
type Note struct {
	AgoS float64 `json:"ago_s"`
	Text string  `json:"text"`

	at time.Duration
}

func secondsSince(then time.Duration) float64 {
	return float64((mono.Now() - then).Milliseconds()) / 1000
}

func (a *agent) status() *Status {
	s := &Status{
		Board:        a.Board,
		Labels:       a.Labels,
		Version:      a.Version,
		Boot:         a.spool.Boot(),
		UpS:          secondsSince(a.began),
		AllowControl: a.AllowControl,
		Spool:        a.spool.Usage(),
		Link:         a.uplink.status(),
		Pipeline:     a.pipeline.status(),
	}
	var misses int64
	s.Runs, misses = a.runs.list()
	if b := a.runs.currentBudgets(); b.Path != "" {
		s.Budgets = &BudgetsStatus{Path: b.Path, Misses: misses}
		if b.Err != nil {
			s.Budgets.Error = b.Err.Error()
		}
	}
	now := a.runs.now()
	s.rows = now.Rows
	s.counters = a.runs.counted()
	s.Now = onlyFaults(now)
	a.own.addStatus(s)
	return s
}

// Text writes the status for a terminal of 80 columns.
func (s *Status) Text(w io.Writer) error {
	var fields []block.Block
	add := func(label, format string, args ...any) {
		fields = append(fields, block.Field{Label: label, Text: fmt.Sprintf(format, args...)})
	}
	if s.Trouble != "" {
		add("TROUBLE", "%s", s.Trouble)
	}
	add("board", "%s", s.describeBoard())
	add("agent", "%s, up %v in boot %d; its run is %s", s.Version, elapsed(s.UpS), s.Boot, s.Run)
	totals := s.Spool.Totals
	add("spool", "%.1f of %.0f MB; in all its life, %s frames and %s misses%s",
		float64(s.Spool.Bytes)/1e6, float64(s.Spool.Cap)/1e6,
		termtext.Count(totals.Frames), termtext.Count(totals.Misses), andMissing(totals.Missing))
	add("link", "%s", s.describeLink())
	add("pipeline", "%s", s.Pipeline.describe())
	if b := s.Budgets; b != nil {
		add("budgets", "%s", cmp.Or(b.Error, b.Path+", for programs that have none of their own"))
	}
	if now := s.Now; now != nil && len(now.States) > 0 {
		add("now", "%s", wording.StateCounts(now.States))
	}
	if now := s.Now; now != nil {
		for i := range now.Rows {
			add("FAULT", "%s", wording.RecentFault(&now.Rows[i]))
		}
		for _, problem := range now.Problems {
			add("PROBLEM", "%s", problem)
		}
	}
	const latestShown = 3
	for i, run := range s.Runs {
		if run.Ended && i < len(s.Runs)-latestShown {
			continue
		}
		add("run", "%s", run.describe())
		if run.Standing != nil {
			const mostChains = 3
			for _, c := range run.Standing.Chains[:min(len(run.Standing.Chains), mostChains)] {
				add("chain", "%s", wording.ChainStanding(termtext.ASCIISigns, c))
			}
		}
	}
	for _, note := range s.Notes {
		add("note", "%v ago: %s", elapsed(note.AgoS), note.Text)
	}
	return textreport.Render(w, fields...)
}

// andMissing follows a count of misses. It is empty if no frame is missing.
func andMissing(periods int64) string {
	if periods == 0 {
		return ""
	}
	return ", " + termtext.Count(periods) + " missing"
}

func elapsed(seconds float64) time.Duration { return time.Duration(seconds) * time.Second }

func (s *Status) describeBoard() string {
	parts := []string{s.Board, s.Hardware.Model}
	if s.Celsius != nil {
		parts = append(parts, fmt.Sprintf("%.1f C", *s.Celsius))
	}
	parts = append(parts, pairs(s.Labels)...)
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	return strings.Join(parts, ", ")
}

const noLink = "none: nothing is sent"

func (s *Status) describeLink() string {
	l := s.Link
	if l == nil {
		return noLink
	}
	text := l.URL + ", never heard"
	if l.SilentS != nil {
		text = fmt.Sprintf("%s, heard %v ago", l.URL, elapsed(*l.SilentS))
	}
	text += fmt.Sprintf("; %s batches (%.1f MB) to send",
		termtext.Count(s.Spool.Backlog), float64(s.Spool.BacklogBytes)/1e6)
	if s.Spool.DroppedUnsent > 0 {
		text += fmt.Sprintf(", %s dropped unsent", termtext.Count(s.Spool.DroppedUnsent))
	}
	if l.Refused > 0 {
		text += fmt.Sprintf(", %s refused", termtext.Count(l.Refused))
	}
	if s.AllowControl {
		text += "; it may control the board"
	}
	if l.Said != "" {
		text += "; last: " + l.Said
	}
	return text
}

func (p PipelineStatus) describe() string {
	if p.Mode == Off {
		return "off"
	}
	return fmt.Sprintf("%s, now %s; failures: %d", p.Mode, p.State, p.Failures)
}

func (r *RunStatus) describe() string {
	text := strings.TrimSpace(r.ID + " " + r.Command)
	if r.Ended {
		text += fmt.Sprintf(", ended %v ago", elapsed(r.SilentS))
	} else if r.SilentS > 10 {
		text += fmt.Sprintf(", silent for %v", elapsed(r.SilentS))
	}
	if s := r.Standing; s != nil {
		text += fmt.Sprintf(": %s frames, %s missed", termtext.Count(s.Frames), termtext.Count(s.Misses))
		text += andMissing(s.Missing)
		if s.P99US != nil {
			text += ", p99 " + termtext.Span(*s.P99US)
		}
		if s.Series != "" {
			text += " in " + s.Series
		}
		if s.Worst != nil {
			text += "; " + wording.WorstSeries(s.Worst)
		}
		if s.Doubt != nil {
			text += "; in doubt: " + s.Doubt.Text
		}
	}
	return text
}

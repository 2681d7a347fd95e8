package agent

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// commitsPerTextfile makes it 15 s by default, which is as often as Prometheus usually scrapes.
const commitsPerTextfile = 3

// A textfile is what node_exporter's textfile collector reads. Its names are those of the hub's metrics.
type textfile struct {
	path    string
	log     func(string)
	failing bool
}

func (t *textfile) write(status func() *Status) {
	if t.path == "" {
		return
	}
	err := replace(t.path, metrics(status(), time.Now()))
	if err != nil && !t.failing {
		t.log(fmt.Sprintf("textfile: %v: give a file in node_exporter's folder, and let the agent write there", err))
	} else if err == nil && t.failing {
		t.log("textfile: written again")
	}
	t.failing = err != nil
}

// replace lets no reader see half a file. The folder is often another user's, so it follows no link there.
func replace(path, text string) error {
	draft := path + ".draft" // not *.prom, or it would be read
	_ = unix.Unlink(draft)   // only a crash leaves one
	file, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	if err = cmp.Or(err, file.Chmod(0o644), file.Close()); err == nil {
		err = os.Rename(draft, path)
	}
	if err != nil {
		_ = unix.Unlink(draft) // or the next write will
	}
	return err
}

// An exposition is Prometheus's text format, written here since its client library would double the binary.
type exposition struct {
	strings.Builder
	board, family string
}

var escaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// add takes labels as names and values in turn.
func (e *exposition) add(name, help string, value float64, labels ...string) {
	kind := "gauge"
	if name = "jetlag_" + name; strings.HasSuffix(name, "_total") {
		kind = "counter"
	}
	if e.family != name {
		e.family = name
		fmt.Fprintf(e, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, kind)
	}
	var pairs []string
	for pair := range slices.Chunk(append([]string{"board", e.board}, labels...), 2) {
		pairs = append(pairs, pair[0]+`="`+escaper.Replace(strings.ToValidUTF8(pair[1], "\uFFFD"))+`"`)
	}
	fmt.Fprintf(e, "%s{%s} %s\n", name, strings.Join(pairs, ","), strconv.FormatFloat(value, 'f', -1, 64))
}

var truth = map[bool]float64{true: 1}

func metrics(s *Status, now time.Time) string {
	e := &exposition{board: s.Board}
	var latest RunStatus
	if len(s.Runs) > 0 {
		latest = s.Runs[len(s.Runs)-1]
	}
	e.add("frames_total", "Frames of all the board's runs, without warm-up.", float64(s.Spool.Totals.Frames))
	e.add("misses_total", "Frames that missed their budget, without warm-up.", float64(s.Spool.Totals.Misses))
	e.add("last_contact_timestamp_seconds", "When the agent wrote this file, by the board's clock.", float64(now.Unix()))
	e.add("board_info", "What the board is, and the clock profile of its latest run.", 1,
		"model", s.Hardware.Model, "jetpack", s.Hardware.JetPack, "profile", latest.Profile)
	for _, key := range slices.Sorted(maps.Keys(s.Labels)) {
		e.add("board_label_info", "One of the board's own labels.", 1, "label", key, "value", s.Labels[key])
	}
	if s.Celsius != nil {
		e.add("temperature_celsius", "The board's hottest sensor, as last heard.", *s.Celsius)
	}
	if latest.ID != "" {
		e.add("run_ended", "1 if the board's latest run has ended, and 0 if not.", truth[latest.Ended])
	}
	if latest.Standing != nil && latest.Standing.P99US != nil {
		e.add("run_p99_seconds", "The 99th percentile of end_to_end, over the board's latest run.", *latest.Standing.P99US/1e6)
	}
	if latest.BudgetUS > 0 {
		e.add("run_budget_seconds", "The frame budget of the board's latest run.", latest.BudgetUS/1e6)
	}
	e.add("agent_recording", "1 if the agent can write to its spool, and 0 if not.", truth[s.Trouble == ""])
	e.add("agent_pipeline_failures_total", "Failed runs of the built-in pipeline.", float64(s.Pipeline.Failures))
	e.add("agent_spool_bytes", "The size of the spool.", float64(s.Spool.Bytes))
	if s.Link != nil {
		e.add("agent_backlog_bytes", "What the link has yet to deliver.", float64(s.Spool.BacklogBytes))
		e.add("agent_dropped_batches_total", "Batches that the full spool dropped before the link took them.", float64(s.Spool.DroppedUnsent))
	}
	return e.String()
}

package agent

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"jetlag/internal/analysis/counters"
	"jetlag/internal/record"
	"jetlag/internal/report/metricnames"
	"jetlag/internal/sys/files"
	"jetlag/internal/sys/termtext"
)

// commitsPerTextfile has the file written every 15 s by default, which is as often as Prometheus usually scrapes.
const commitsPerTextfile = 3

// A textfile is what node_exporter's textfile collector reads.
type textfile struct {
	path    string
	log     func(string)
	failing bool
}

func (t *textfile) write(status func() *Status) {
	if t.path == "" {
		return
	}
	err := files.Replace(t.path, []byte(metrics(status(), time.Now())))
	if err != nil && !t.failing {
		t.log(fmt.Sprintf("textfile: %v: give a file in node_exporter's folder, and let the agent write there", err))
	} else if err == nil && t.failing {
		t.log("textfile: written again")
	}
	t.failing = err != nil
}

// An exposition is Prometheus's text format, written here since its client library would add to the agent's memory.
type exposition struct {
	strings.Builder
	board, family string
}

var escaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// add writes one sample. labels are the values of the family's labels, after that of the board.
func (e *exposition) add(f metricnames.Family, value float64, labels ...string) {
	kind := "gauge"
	if f.IsCounter() {
		kind = "counter"
	}
	e.begin(f, kind)
	e.sample(f.Name, e.pairs(f, labels...), value)
}

// begin describes a family, unless its samples have begun.
func (e *exposition) begin(f metricnames.Family, kind string) {
	if e.family != f.Name {
		e.family = f.Name
		fmt.Fprintf(e, "# HELP %s %s\n# TYPE %s %s\n", f.Name, f.Help, f.Name, kind)
	}
}

func (e *exposition) pairs(f metricnames.Family, labels ...string) string {
	var pairs []string
	for i, text := range append([]string{e.board}, labels...) {
		pairs = append(pairs, f.Labels[i]+`="`+escaper.Replace(termtext.Line(text))+`"`)
	}
	return strings.Join(pairs, ",")
}

func (e *exposition) sample(name, pairs string, value float64) {
	fmt.Fprintf(e, "%s{%s} %s\n", name, pairs, strconv.FormatFloat(value, 'f', -1, 64))
}

func (e *exposition) addCounters(all []counters.Counter) {
	for _, c := range all {
		e.addHistogram(&c)
	}
	for _, c := range all {
		e.add(metricnames.EndToEndMisses, float64(c.Misses), c.Kind, c.Name)
	}
	for _, c := range all {
		e.add(metricnames.EndToEndMissing, float64(c.Missing), c.Kind, c.Name)
	}
}

func (e *exposition) addHistogram(c *counters.Counter) {
	f := metricnames.EndToEnd
	e.begin(f, "histogram")
	pairs := e.pairs(f, c.Kind, c.Name)
	for _, bound := range metricnames.Bounds {
		withBound := fmt.Sprintf(`%s,le="%g"`, pairs, metricnames.Seconds(bound))
		e.sample(f.Name+"_bucket", withBound, float64(c.Latency.AtMost(bound)))
	}
	e.sample(f.Name+"_bucket", pairs+`,le="+Inf"`, float64(c.Latency.Count()))
	e.sample(f.Name+"_sum", pairs, c.Sum.Seconds())
	e.sample(f.Name+"_count", pairs, float64(c.Latency.Count()))
}

func (e *exposition) addChains(all []record.ChainStanding) {
	byName := metricnames.WithBudgets(all)
	for _, f := range metricnames.OfChains {
		for _, name := range slices.Sorted(maps.Keys(byName)) {
			if value := f.Value(byName[name]); value != nil {
				e.add(f.Family, *value, name)
			}
		}
	}
}

// The metrics that only an agent has.
var (
	recordingMetric = metricnames.New("agent_recording", "1 if the agent can write to its spool, and 0 if not.")
	failuresMetric  = metricnames.New("agent_pipeline_failures_total", "Failed runs of the built-in pipeline.")
	spoolMetric     = metricnames.New("agent_spool_bytes", "The size of the spool.")
	backlogMetric   = metricnames.New("agent_backlog_bytes", "What the link has yet to deliver.")
	judgedMetric    = metricnames.New("agent_judged_misses_total",
		"Frames that missed the agent's budgets file, in runs with no budget of their own.")
	droppedMetric = metricnames.New("agent_dropped_batches_total",
		"Batches that the full spool dropped before the link took them.")
)

// addRuns gives the worst figures of the runs that go on, or else those of the latest.
func (e *exposition) addRuns(s *Status) {
	if len(s.Runs) == 0 {
		return
	}
	runs := slices.DeleteFunc(slices.Clone(s.Runs), func(r RunStatus) bool { return !r.isLive() })
	if len(runs) == 0 {
		runs = s.Runs[len(s.Runs)-1:]
	}
	inDoubt := false
	var chains []record.ChainStanding
	for _, run := range runs {
		if run.Standing != nil {
			inDoubt = inDoubt || run.Standing.Doubt != nil
			chains = append(chains, run.Standing.Chains...)
		}
	}
	e.add(metricnames.Ended, metricnames.Truth(runs[0].Ended))
	e.add(metricnames.InDoubt, metricnames.Truth(inDoubt))
	tightest := slices.MaxFunc(runs, func(x, y RunStatus) int {
		return cmp.Or(cmp.Compare(x.usedShare(), y.usedShare()), cmp.Compare(x.p99US(), y.p99US()))
	})
	if p99 := tightest.p99US(); p99 >= 0 {
		e.add(metricnames.P99, p99/1e6)
	}
	if tightest.BudgetUS > 0 {
		e.add(metricnames.Budget, tightest.BudgetUS/1e6)
	}
	e.addChains(chains)
}

// p99US is negative if it is not known.
func (r *RunStatus) p99US() float64 {
	if r.Standing == nil || r.Standing.P99US == nil {
		return -1
	}
	return *r.Standing.P99US
}

func (r *RunStatus) usedShare() float64 {
	if r.BudgetUS <= 0 {
		return 0
	}
	return max(r.p99US(), 0) / r.BudgetUS
}

func metrics(s *Status, now time.Time) string {
	e := &exposition{board: s.Board}
	var latest RunStatus
	if len(s.Runs) > 0 {
		latest = s.Runs[len(s.Runs)-1]
	}
	e.add(metricnames.Frames, float64(s.Spool.Totals.Frames))
	e.add(metricnames.Misses, float64(s.Spool.Totals.Misses))
	e.add(metricnames.Missing, float64(s.Spool.Totals.Missing))
	e.add(metricnames.LastContact, float64(now.Unix()))
	e.add(metricnames.BoardInfo, 1, s.Hardware.Model, s.Hardware.JetPack, latest.Profile)
	for _, key := range slices.Sorted(maps.Keys(s.Labels)) {
		e.add(metricnames.LabelInfo, 1, key, s.Labels[key])
	}
	if s.Celsius != nil {
		e.add(metricnames.Temperature, *s.Celsius)
	}
	e.addRuns(s)
	e.addRecent(s.rows)
	e.addCounters(s.counters)
	e.add(recordingMetric, metricnames.Truth(s.Trouble == ""))
	e.add(failuresMetric, float64(s.Pipeline.Failures))
	if s.Budgets != nil {
		e.add(judgedMetric, float64(s.Budgets.Misses))
	}
	e.add(spoolMetric, float64(s.Spool.Bytes))
	if s.Link != nil {
		e.add(backlogMetric, float64(s.Spool.BacklogBytes))
		e.add(droppedMetric, float64(s.Spool.DroppedUnsent))
	}
	return e.String()
}

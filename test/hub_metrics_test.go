package test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"jetlag/internal/hub/fleet/fleettest"
	"jetlag/internal/link/natslink"
	"jetlag/internal/record"
	"jetlag/internal/testkit/testenv"
)

// samples has jetlag's own metrics by their series, as those are written.
type samples map[string]float64

func samplesOf(metrics []byte) samples {
	all := samples{}
	for line := range strings.Lines(string(metrics)) {
		if i := strings.LastIndex(line, " "); strings.HasPrefix(line, "jetlag_") {
			all[line[:i]] = must(strconv.ParseFloat(strings.TrimSpace(line[i:]), 64))
		}
	}
	return all
}

func (h *hub) samples() samples {
	_, metrics := h.get("/metrics")
	return samplesOf(metrics)
}

// sum adds the samples whose series begin with a text.
func (s samples) sum(prefix string) (sum float64) {
	for series, value := range s {
		if strings.HasPrefix(series, prefix) {
			sum += value
		}
	}
	return sum
}

// The hub is scraped after each sync of the boards, and promtool takes that for a minute.
func TestTheAlertsFireOnWhatAHubExportsOfDroppedFrames(t *testing.T) {
	t.Parallel()
	const syncs, framesInASync = 14, 3 * 3000
	h := newUser(t).newHub()
	clean := fleettest.Loop{Name: "clean", Median: 100 * time.Microsecond, Budget: time.Millisecond, Frames: 2999}
	// This one drops every other frame, which is less than 0.1% of its board's.
	dropping := fleettest.Loop{Name: "detector", Median: 10 * time.Millisecond, Budget: time.Second, Frames: 1}
	healthy := dropping
	dropping.GapEvery = 1
	type batch struct {
		board string
		data  []byte
	}
	var batches [syncs + 1][]batch
	for board, loop := range map[string]fleettest.Loop{"dropping": dropping, "healthy": healthy, "other": healthy} {
		for _, loop := range []fleettest.Loop{loop, clean} {
			s := fleettest.Service{Syncs: syncs, Loops: []fleettest.Loop{loop}, GoesOn: true}
			s.Manifest.Labels = map[string]string{"release": board}
			var packer record.Packer
			s.Play(func(b *record.Batch, at time.Duration) {
				sync := at / time.Second
				batches[sync] = append(batches[sync], batch{board, bytes.Clone(must(packer.Pack(b)).Data)})
			})
		}
	}
	gateway := must(must(natslink.Parse(h.url)).Gateway(t.Context(), func(string) {}))
	var scrapes []samples
	for sync, due := range batches {
		for _, b := range due {
			eventually(t, "the batch to be taken", func() bool { return gateway.Store(b.board, b.data) == nil })
		}
		var now samples
		eventually(t, "the frames to be counted", func() bool {
			now = h.samples()
			want := float64(sync * framesInASync)
			return now.sum("jetlag_end_to_end_seconds_count") == want && now.sum("jetlag_frames_total") == want
		})
		scrapes = append(scrapes, now)
	}

	rules := filepath.Join(testenv.Root(), "deploy/monitoring/alerts.yml")
	variables := strings.NewReplacer("$__rate_interval", "5m", "$label", "release")
	byRelease := variables.Replace(panelQuery(t, "Recent p99 by $label"))
	h.write("test.yml", fmt.Sprintf(`
rule_files: [%q]
tests:
  - interval: 1m
    input_series:
%s
    promql_expr_test:
      - expr: count by (alertname, board, name) (ALERTS)
        eval_time: 14m
        exp_samples: [{labels: '{alertname="JetlagBudgetMissed", board="dropping", name="detector"}', value: 1}]
      - expr: %q
        eval_time: 14m
        exp_samples: [{labels: '{}', value: 3}]
    alert_rule_test:
      - alertname: JetlagBudgetMissed
        eval_time: 14m
        exp_alerts:
          - exp_labels: {severity: warning, board: dropping, kind: pipeline, name: detector}
            exp_annotations:
              summary: detector on dropping misses or drops 50%% of its frames
              description: The hub's page has the top cause, and jetlag top on the board the last one.
`, rules, asFromTwoHubs(scrapes), "count("+byRelease+" > 0.008 < 0.016)"))
	h.command(testenv.Tool(t, "promtool"), "test", "rules", "test.yml").start().exits(0)
}

// asFromTwoHubs returns promtool's input series.
func asFromTwoHubs(scrapes []samples) string {
	var input strings.Builder
	for _, series := range slices.Sorted(maps.Keys(scrapes[len(scrapes)-1])) {
		var values []string
		for _, scrape := range scrapes {
			text := "_"
			if value, ok := scrape[series]; ok {
				text = strconv.FormatFloat(value, 'f', -1, 64)
			}
			values = append(values, text)
		}
		name, labels, _ := strings.Cut(strings.TrimSuffix(series, "}"), "{")
		for _, hub := range []string{"one", "two"} {
			labelled := fmt.Sprintf("%s{instance=%q,%s}", name, hub, labels)
			fmt.Fprintf(&input, "      - {series: %q, values: %q}\n", labelled, strings.Join(values, " "))
		}
	}
	return input.String()
}

func panelQuery(t *testing.T, title string) string {
	t.Helper()
	var dashboard struct {
		Panels []struct {
			Title   string
			Targets []struct{ Expr string }
		}
	}
	text := must(os.ReadFile(filepath.Join(testenv.Root(), "deploy/monitoring/dashboard.json")))
	if err := json.Unmarshal(text, &dashboard); err != nil {
		t.Fatal(err)
	}
	for _, panel := range dashboard.Panels {
		if panel.Title == title {
			return panel.Targets[0].Expr
		}
	}
	t.Fatalf("no panel %q", title)
	return ""
}

func TestASilenceRaisesTheMissingCounterAsItGoesAndOnlyOnce(t *testing.T) {
	t.Parallel()
	d := newDeveloper(t)
	h := d.newHub()
	withoutBoard(d.user).agent("board = 'bot'\ntextfile = 'm.prom'\nto = '" + h.url + "'")
	textfile := func() samples {
		metrics, _ := os.ReadFile(d.path("m.prom"))
		return samplesOf(metrics)
	}
	const frames, missing = "jetlag_end_to_end_seconds_count", "jetlag_end_to_end_missing_total"
	inBoth := func(what string, holds func(samples) bool) {
		t.Helper()
		eventually(t, what, func() bool { return holds(textfile()) })
		eventually(t, what+" on the hub", func() bool { return holds(h.samples()) })
	}
	watch := d.watch("--frame sync --period 20ms --budget 20ms --to agent", repeat(1e6, "sleep 19000;"+launch+wait))
	t.Cleanup(watch.kill)
	inBoth("frames", func(s samples) bool { return s.sum(frames) > 0 })
	program := decode[struct{ Pipelines []struct{ PID int } }](d.start("report --json r").exits(0)).Pipelines[0].PID
	if program <= 0 {
		t.Fatal("the report has no process")
	}
	t.Cleanup(func() { _ = syscall.Kill(program, syscall.SIGCONT) })

	before := textfile().sum(missing)
	_ = syscall.Kill(program, syscall.SIGSTOP)
	inBoth("the silence", func(s samples) bool { return s.sum(missing) >= before+100 })
	silent := textfile().sum(frames)
	_ = syscall.Kill(program, syscall.SIGCONT)
	inBoth("more frames", func(s samples) bool { return s.sum(frames) > silent+50 })
	back := textfile()
	// A busy machine may have begun another silence, which the report has only once a frame follows it.
	inBoth("yet more frames", func(s samples) bool { return s.sum(frames) > back.sum(frames) })
	_ = syscall.Kill(program, syscall.SIGKILL)
	_ = watch.Wait()

	report := decode[struct{ Frames, Missing float64 }](d.start("report --json r").exits(0))
	inBoth("the last frames", func(s samples) bool { return s.sum(frames) == report.Frames })
	if back.sum(missing) > report.Missing {
		t.Errorf("the text file had %v missing, and the report has %v", back.sum(missing), report.Missing)
	}
	eventually(t, "the hub to agree", func() bool { return h.samples().sum(missing) == textfile().sum(missing) })
	d.promtoolAccepts(must(os.ReadFile(d.path("m.prom"))))
}

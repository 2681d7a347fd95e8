package metrics_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"jetlag/internal/hub/fleet"
	"jetlag/internal/hub/fleet/fleettest"
	"jetlag/internal/hub/metrics"
	"jetlag/internal/record"
	"jetlag/internal/report/metricnames"
)

// scrape checks that each of some texts begins a line, and that each of some others begins none.
func scrape(t *testing.T, f fleet.Fleet, present, absent []string) {
	t.Helper()
	response := httptest.NewRecorder()
	metrics.Handler(f).ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	body := response.Body.String()
	for _, line := range present {
		if !strings.Contains(body, "\n"+line) {
			t.Errorf("no %q in:\n%.20000s", line, body)
		}
	}
	for _, line := range absent {
		if strings.Contains(body, "\n"+line) {
			t.Errorf("it has %q", line)
		}
	}
}

func TestFiguresAreInSecondsAndWhatIsUnknownIsAbsent(t *testing.T) {
	f := new(fleettest.Fleet)
	f.Put(fleet.Board{Name: "bare"}, fleet.Board{
		Name: "a", LastContact: time.UnixMilli(1500), Frames: 7, Misses: 2, Missing: 4, Withdrawn: 1,
		Latest: &fleet.Run{BudgetUS: 2000, P99US: new(500.0), Doubt: "lidar hung"},
	})
	f.SetHealth(fleet.Health{Pending: 9, SetAside: 3})
	scrape(t, f, []string{
		`jetlag_frames_total{board="a"} 7` + "\n",
		metricnames.Misses.Name + `{board="a"} 2` + "\n",
		`jetlag_missing_total{board="a"} 5` + "\n",
		`jetlag_missing_withdrawn_total{board="a"} 1` + "\n",
		`jetlag_run_in_doubt{board="a"} 1` + "\n",
		metricnames.P99.Name + `{board="a"} 0.0005` + "\n",
		metricnames.Budget.Name + `{board="a"} 0.002` + "\n",
		metricnames.LastContact.Name + `{board="a"} 1.5` + "\n",
		"jetlag_hub_broker_connected 0\n",
		"jetlag_hub_set_aside_batches_total 3\n",
	}, []string{
		metricnames.Temperature.Name,
		metricnames.LastContact.Name + `{board="bare"}`,
		metricnames.P99.Name + `{board="bare"}`,
		"jetlag_hub_pending_batches",
	})
}

func TestALabelCannotActOnATerminal(t *testing.T) {
	f := new(fleettest.Fleet)
	f.Put(fleet.Board{Name: "a", Labels: map[string]string{"site": "x\r\x1b[2J\u202e"}})
	want := metricnames.LabelInfo.Name + `{board="a",label="site",value="x\\r\\x1b[2J\\u202e"} 1`
	scrape(t, f, []string{want}, nil)
}

func TestTwinsHaveSeriesOfTheirOwnAndAFullDiskShows(t *testing.T) {
	f := new(fleettest.Fleet)
	f.Put(fleet.Board{Name: "a", Twin: "14", Frames: 1}, fleet.Board{Name: "a", Twin: "15", Later: true, Frames: 2},
		fleet.Board{Name: "b", Frames: 3})
	f.SetHealth(fleet.Health{Connected: true, Trouble: "full"})
	scrape(t, f, []string{
		`jetlag_frames_total{board="a",twin="14"} 1` + "\n",
		`jetlag_frames_total{board="a",twin="15"} 2` + "\n",
		`jetlag_frames_total{board="b"} 3` + "\n",
		"jetlag_hub_omitted_boards 0\n",
		"jetlag_hub_storing 0\n",
	}, nil)
}

func TestWhatGoesBeyondTheLimitsIsLeftOutAndCounted(t *testing.T) {
	labels := map[string]string{}
	for i := range 20 {
		labels[fmt.Sprint(i)] = "\xff"
	}
	long := strings.Repeat("x", 256) // Two names that begin so are the same label.
	f := new(fleettest.Fleet)
	f.Put(fleet.Board{Name: "a", Labels: labels}, fleet.Board{Name: long + "1"}, fleet.Board{Name: long + "2"})
	want := []string{"jetlag_hub_boards 3\n", "jetlag_hub_omitted_boards 1\n", "jetlag_hub_omitted_labels 4\n"}
	scrape(t, f, want, nil)
}

func TestEachChainWithABudgetHasSeriesOfItsOwn(t *testing.T) {
	f := new(fleettest.Fleet)
	f.Put(fleet.Board{Name: "a", Latest: &fleet.Run{Chains: []record.ChainStanding{
		{Name: "c", BudgetUS: 80_000, Frames: 90, Misses: 4, Missing: 3, P99US: new(95_000.0)},
		{Name: "c", BudgetUS: 1}, // A repeated series would fail the scrape.
		{Name: "found", Frames: 7},
	}}})
	scrape(t, f, []string{
		`jetlag_frames_total{board="a"} 0` + "\n",
		`jetlag_chain_messages_total{board="a",chain="c"} 90` + "\n",
		`jetlag_chain_misses_total{board="a",chain="c"} 4` + "\n",
		`jetlag_chain_missing_total{board="a",chain="c"} 3` + "\n",
		`jetlag_chain_budget_seconds{board="a",chain="c"} 0.08` + "\n",
		`jetlag_chain_p99_seconds{board="a",chain="c"} 0.095` + "\n",
	}, []string{`jetlag_chain_messages_total{board="a",chain="found"}`})
}

const ms = time.Millisecond

// serve gives a board a service that has run for ten seconds, until some time ago.
func serve(f *fleettest.Fleet, board string, ago time.Duration, loops ...fleettest.Loop) (latencies [][]time.Duration) {
	s := fleettest.Service{Began: time.Now().Add(-ago - 10*time.Second), Syncs: 10, Loops: loops}
	f.Put(fleet.Board{Name: board})
	return s.Play(func(b *record.Batch, at time.Duration) { f.Book().Add(board, b, s.Began.Add(at)) })
}

func TestACleanServiceHidesNoneThatDropsFrames(t *testing.T) {
	f := new(fleettest.Fleet)
	dropping := fleettest.Loop{Name: "bad", Median: 8 * ms, Budget: 20 * ms, GapEvery: 1, SlowEvery: 5}
	latencies := serve(f, "a", 0, dropping)
	serve(f, "a", 0, fleettest.Loop{Name: "clean", Median: 15 * time.Microsecond, Budget: ms})
	const bad, clean = `{board="a",kind="pipeline",name="bad"`, `{board="a",kind="pipeline",name="clean"`
	want := []string{
		"jetlag_end_to_end_seconds_count" + bad + "} 300\n",
		"jetlag_end_to_end_misses_total" + bad + "} 60\n",
		"jetlag_end_to_end_missing_total" + bad + "} 300\n",
		"jetlag_recent_fault_ratio" + bad + "} 0.6\n",
		"jetlag_recent_budget_seconds" + bad + "} 0.02\n",
		"jetlag_recent_fault_ratio" + clean + "} 0\n",
		"jetlag_end_to_end_seconds_bucket" + clean + `,le="3.125e-05"} 300` + "\n",
	}
	for label, bound := range map[string]time.Duration{"0.008": 8 * ms, "0.012": 12 * ms, "0.032": 32 * ms} {
		count := 0
		for _, latency := range latencies[0] {
			if latency <= bound {
				count++
			}
		}
		want = append(want, fmt.Sprintf("jetlag_end_to_end_seconds_bucket%s,le=%q} %d\n", bad, label, count))
	}
	scrape(t, f, want, nil)
}

func TestABoardWhoseProgramsHaveEndedKeepsOnlyItsCounters(t *testing.T) {
	f := new(fleettest.Fleet)
	serve(f, "a", 2*time.Minute, fleettest.Loop{Name: "bad", Median: ms, Budget: 20 * ms, GapEvery: 1})
	scrape(t, f, []string{`jetlag_end_to_end_missing_total{board="a",kind="pipeline",name="bad"} 300`},
		[]string{"jetlag_recent_"})
}

func TestTheDoubtOfAnyRecentRunShows(t *testing.T) {
	f := new(fleettest.Fleet)
	f.Put(fleet.Board{Name: "a", Latest: new(fleet.Run), Recent: &fleet.Recent{Doubt: "lidar hung"}})
	scrape(t, f, []string{`jetlag_run_in_doubt{board="a"} 1`, `jetlag_board_ended{board="a"} 0`}, nil)
}

func TestNamesThatAreSpeltAlikeCountTogether(t *testing.T) {
	f := new(fleettest.Fleet)
	serve(f, "a", 0, fleettest.Loop{Name: "x\r", Median: ms}, fleettest.Loop{Name: `x\r`, Median: ms})
	scrape(t, f, []string{`jetlag_end_to_end_seconds_count{board="a",kind="pipeline",name="x\\r"} 600`}, nil)
}

func TestALargeFleetKeepsWhatHasABudgetOnEveryBoard(t *testing.T) {
	loops := make([]fleettest.Loop, 50)
	for i := range loops {
		loops[i] = fleettest.Loop{Name: fmt.Sprint("free-", i), Median: ms, Frames: 1}
	}
	loops[49] = fleettest.Loop{Name: "judged", Median: ms, Budget: 20 * ms, Frames: 1}
	f := new(fleettest.Fleet)
	for i := range 170 {
		serve(f, fmt.Sprint(i), 0, loops...)
	}
	scrape(t, f, []string{
		"jetlag_hub_omitted_pipelines 4500\n",
		`jetlag_end_to_end_misses_total{board="0",kind="pipeline",name="judged"}`,
		`jetlag_end_to_end_misses_total{board="99",kind="pipeline",name="judged"}`, // the last by name
		`jetlag_end_to_end_misses_total{board="99",kind="pipeline",name="free-0"}`,
	}, nil)
}

// discard counts the bytes of a response, and keeps none.
type discard struct {
	http.ResponseWriter
	bytes int
}

func (d *discard) Write(data []byte) (int, error) {
	d.bytes += len(data)
	return len(data), nil
}

func BenchmarkAScrapeOf500BoardsWith4Pipelines(b *testing.B) {
	var loops []fleettest.Loop
	for _, name := range []string{"detector", "tracker", "planner", "lidar"} {
		loops = append(loops, fleettest.Loop{Name: name, Median: 8 * ms, Budget: 20 * ms, SlowEvery: 100})
	}
	f := new(fleettest.Fleet)
	for i := range 500 {
		serve(f, fmt.Sprint("robot-", i), 0, loops...)
	}
	handler := metrics.Handler(f)
	b.ReportAllocs()
	for b.Loop() {
		response := &discard{ResponseWriter: httptest.NewRecorder()}
		handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/metrics", nil))
		b.ReportMetric(float64(response.bytes), "B/scrape")
	}
}

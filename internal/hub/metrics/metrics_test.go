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
			t.Errorf("no %q in:\n%s", line, body)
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

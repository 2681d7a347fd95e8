package web

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"jetlag/internal/hub/fleet"
	"jetlag/internal/hub/fleet/fleettest"
)

// smallFleet has each kind of board. By their count of misses, long would be worse than bad.
func smallFleet(t *testing.T) *hub {
	bad := heard("bad", 1000, 100, 1500)
	long := heard("long", 99_000, 200, 800)
	near := heard("near", 1000, 0, 900)
	calm := heard("calm", 1000, 0, 2000)
	free := heard("free", 5000, 0, 3000)
	calm.Latest.BudgetUS = 20_000
	free.Latest.BudgetUS = 0
	bad.JetPack = "6.2"
	long.JetPack = "6.2"
	near.JetPack = "6.2"
	free.JetPack = "6.2"
	calm.JetPack = "5.1"
	bad.Latest.Cause = "thermal"
	long.Latest.Cause = "thermal"
	bad.Latest.Profile = "Night"
	bad.Celsius = new(-5.0)
	near.Celsius = new(-2.5)
	near.Labels = map[string]string{"site": "oslo"}
	long.LastContact = time.Now().Add(-2 * time.Minute)
	calm.LastContact = time.Now().Add(-time.Hour)
	calm.Ended = true
	h := newHub(t)
	h.Put(fleet.Board{Name: "bare", LastContact: time.Now().Add(-3 * time.Minute)}, calm, free, near, long, bad)
	return h
}

func TestBoardsAreChosenAndOrdered(t *testing.T) {
	t.Parallel()
	h := smallFleet(t)
	for query, want := range map[string]string{
		"":                                "bad long near calm bare free",
		"limit=2":                         "bad long",
		"sort=p99":                        "free calm bad near long bare",
		"sort=temperature":                "near bad bare calm free long",
		"sort=contact&limit=3":            "calm bare long",
		"sort=name":                       "bad bare calm free long near",
		"state=silent":                    "long bare",
		"state=stopped":                   "calm",
		"filter=+THERMAL++night":          "bad",
		"filter=site%3Doslo":              "near",
		"filter=.*":                       "",
		"group=jetpack&value=5.1":         "calm",
		"group=jetpack&value=":            "bare",
		"group=label:site&value=oslo":     "near",
		"group=profile&value=&filter=6.2": "long near free",
	} {
		var names []string
		for _, b := range getJSON[struct{ Boards []struct{ Name string } }](h, "/api/boards?"+query).Boards {
			names = append(names, b.Name)
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("%s: %q, want %q", query, got, want)
		}
	}
	h.get("/api/boards?limit=1&state=silent", http.StatusOK, `"matched":2`, `"fleet":{"boards":6,`, `"labels":["site"]`)
}

func TestGroupsPoolCountsAndNeverPercentiles(t *testing.T) {
	t.Parallel()
	want := []map[string]any{
		{
			"value": "6.2", "boards": 4.0, "silent": 1.0, "stopped": 0.0,
			"judged": 3.0, "missing": 2.0, "frames": 101_000.0, "misses": 300.0, "miss_share": 300.0 / 101_000,
			"median_board_p99_us": 1500.0, "worst_board_p99_us": 3000.0, "cause": "thermal", "max_celsius": -2.5,
			"missing_frames": 0.0, "in_doubt": 0.0,
		},
		{
			"value": "5.1", "boards": 1.0, "silent": 0.0, "stopped": 1.0,
			"judged": 1.0, "missing": 0.0, "frames": 1000.0, "misses": 0.0, "miss_share": 0.0,
			"median_board_p99_us": 2000.0, "worst_board_p99_us": 2000.0, "missing_frames": 0.0, "in_doubt": 0.0,
		},
		{
			"boards": 1.0, "silent": 1.0, "stopped": 0.0, "judged": 0.0, "missing": 0.0, "frames": 0.0, "misses": 0.0,
			"missing_frames": 0.0, "in_doubt": 0.0,
		},
	}
	got := getJSON[struct{ Groups []map[string]any }](smallFleet(t), "/api/boards?group=jetpack").Groups
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestWhatIsUnknownIsAbsent(t *testing.T) {
	t.Parallel()
	board := getJSON[map[string]any](smallFleet(t), "/api/boards/bare")
	for _, key := range []string{"now", "last_contact", "health"} {
		if board[key] == nil {
			t.Errorf("no %s", key)
		}
		delete(board, key)
	}
	want := map[string]any{
		"id": "bare", "name": "bare", "state": "silent", "frames_total": 0.0, "misses_total": 0.0, "missing_total": 0.0,
	}
	if diff := cmp.Diff(want, board); diff != "" {
		t.Error(diff)
	}
	newHub(t).get("/api/boards", http.StatusOK, `"boards":[]`, `"labels":[]`)
}

func TestABadRequestIsToldTheFix(t *testing.T) {
	t.Parallel()
	h := smallFleet(t)
	for path, says := range map[string]string{
		"boards?sort=size":                             "misses, p99",
		"boards?limit=-1":                              "such as 100",
		"boards?limit=99999999999":                     "such as 100",
		"boards?state=gone":                            "live, stopped",
		"boards?group=colour":                          "label:NAME",
		"boards?value=x":                               "label:NAME",
		"compare?old=a/b":                              "new=BOARD/RUN",
		"compare?old=a&new=b&format=csv":               "json or html",
		"compare?old=a" + strings.Repeat("&new=b", 11): "1 to 10",
	} {
		h.get("/api/"+path, http.StatusBadRequest, `{"error":`, says)
	}
	const run = "0123456789abcdef"
	for _, path := range []string{
		"boards/none", "boards/none/runs",
		"boards/bad/runs/" + run, "boards/bad/runs/" + run + "/report", "boards/bad/runs/" + run + "/file",
		"boards/bad/runs/%22%0d%0a/file", "compare?old=bad/" + run + "&new=x", "compare?old=&new=/",
	} {
		_, header := h.get("/api/"+path, http.StatusNotFound, "no such board or run")
		if header.Get("Content-Disposition") != "" {
			t.Errorf("%s: an error is offered as a file", path)
		}
	}
}

func TestHealthTellsOfALostBroker(t *testing.T) {
	t.Parallel()
	h := newHub(t)
	h.get("/api/health", http.StatusOK, `"connected":true`)
	h.SetHealth(fleet.Health{Pending: 7, SetAside: 3})
	h.get("/api/health", http.StatusServiceUnavailable, `{"connected":false,"pending":7,"set_aside":3}`)
}

// BenchmarkListing is what one open page costs the hub every two seconds.
func BenchmarkListing(b *testing.B) {
	for _, size := range []int{500, 5000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) { benchmarkGet(b, size, "/api/boards?limit=100&group=jetpack") })
	}
}

func BenchmarkMetrics(b *testing.B) { benchmarkGet(b, 5000, "/metrics") }

func benchmarkGet(b *testing.B, size int, path string) {
	f := new(fleettest.Fleet)
	f.Put(warehouse(size)...)
	handler := Handler(f, firstSteps)
	sent := 0
	for b.Loop() {
		response := httptest.NewRecorder()
		handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, path, nil))
		sent = response.Body.Len()
	}
	b.ReportMetric(float64(sent)/1000, "kB")
}

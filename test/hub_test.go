package test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"jetlag/internal/hub/fleet/fleettest"
	"jetlag/internal/link/natslink"
	"jetlag/internal/record"
	"jetlag/internal/testkit/browsertest"
	"jetlag/internal/testkit/fakeline"
	"jetlag/internal/testkit/testenv"
)

func TestEachFrameCountsOnceThroughResendsAndRestarts(t *testing.T) {
	t.Parallel()
	h := withH100(t).newHub()
	live := h.start(shortRun+"--out live --json --board bot --label site=north --to", h.url).exits(0).summary()
	h.start("send live r --board bot --to", h.url).exits(0)
	h.awaitIdle()
	h = h.restart() // which also empties any window of duplicates
	h.start("send r live --board bot --to", h.url).exits(0)
	b := h.awaitIdle().Boards[0]
	if b.Frames != 21_200 || b.Misses != 4+live.Misses {
		t.Errorf("%+v", b)
	}
	h.awaitHistory(21_200, 4+live.Misses)
	var listed struct{ Runs []struct{ ID, Input string } }
	if _, body := h.get("/api/boards/bot/runs"); json.Unmarshal(body, &listed) != nil || len(listed.Runs) != 2 {
		t.Fatalf("%s", body)
	}
	for _, run := range listed.Runs {
		file := "live"
		if strings.Contains(run.Input, "10000") {
			file = "r"
		}
		h.gives(b, run.ID, file)
	}
	_, metrics := h.restart().get("/metrics")
	h.promtoolAccepts(metrics)
	if !bytes.Contains(metrics, []byte(`jetlag_frames_total{board="bot"} 21200`+"\n")) {
		t.Errorf("%s", metrics)
	}
}

func TestBadBatchesAreSetAsideAndStopNothing(t *testing.T) {
	t.Parallel()
	h := withH100(t).newHub()
	conn := connect(t, h.url)
	const subject = "jetlag.batch.bot.0123456789abcdef.0.summary"
	otherRun := fleettest.Recipe{Frames: 10}.Batches(t, new(record.Packer))[0].Data
	for _, data := range [][]byte{[]byte("junk"), []byte("junk"), nil, make([]byte, 3<<19), otherRun} {
		must(conn.Request(subject, data, time.Minute))
	}
	h.start("send r --board bot --to", h.url).exits(0)
	if l := h.awaitIdle(); l.Health.SetAside != 4 || len(l.Boards) != 1 || l.Boards[0].Frames != 20_000 {
		t.Errorf("%+v", l)
	}
	h.process.stop().exits(0, "set aside a message at "+subject)
}

func TestRetentionDropsBatchesAndKeepsTheCounts(t *testing.T) {
	t.Parallel()
	h := withH100(t).newHub("--keep-size", "4MB")
	h.start("send r --board first --to", h.url).exits(0)
	first := h.awaitBoard("first", ended)
	h.replay("long", 700)
	h.start("send long --board second --to", h.url).exits(0)
	second := h.awaitIdle().Boards
	if status, _ := h.get("/api/boards/first/runs/" + first.Latest.ID + "/file"); status != http.StatusNotFound {
		t.Errorf("beyond the size: %d", status)
	}
	h.process.stop()
	h = h.newHub("--keep-for", "1s")
	for _, b := range second {
		eventually(t, "the batches to age out", func() bool {
			status, _ := h.get("/api/boards/" + b.ID + "/runs/" + b.Latest.ID + "/file")
			return status == http.StatusNotFound
		})
	}
	h.start("send r --board first --to", h.url).exits(0)
	h.awaitIdle()
	if h.awaitBoard("first", ended).Frames != 20_000 {
		t.Error("a run whose batches were gone was counted again")
	}
	h.awaitHistory(second[0].Frames+second[1].Frames, second[0].Misses+second[1].Misses)
}

func TestAGatewayPassesOnWhatASerialLineBrings(t *testing.T) {
	t.Parallel()
	h := withH100(t).newHub()
	line := fakeline.New(t, noisy(921600))
	gateway := h.start("receive "+serialURL(line.B, 921600)+" --to", h.url)
	h.start("send r --board cart.7 --to " + serialURL(line.A, 921600)).exits(0)
	b := h.awaitBoard("cart.7", ended)
	h.gives(b, b.Latest.ID, "r")
	gateway.stop()
}

func TestReceiveEndsOnceItHasCaughtUp(t *testing.T) {
	t.Parallel()
	h := withH100(t).newHub()
	h.start("receive --catch-up --out none", h.url).exits(0, "caught up")
	h.start("send r --board a --to", h.url).exits(0)
	h.start("send r --board b --to", h.url).exits(0)
	run := h.awaitBoard("a", ended).Latest.ID
	h.start("receive --catch-up --out one", h.url+"/a").exits(0, "caught up")
	for range 2 { // The second time, nothing is new.
		h.start("receive --catch-up --out all", h.url).exits(0, "caught up")
	}
	files := must(filepath.Glob(h.path("*/*.jetlag")))
	if len(files) != 3 {
		t.Errorf("received %q", files)
	}
	for _, file := range []string{"one/a-", "all/a-", "all/b-"} {
		if !h.sameBytes("r", file+run+".jetlag") {
			t.Errorf("%s%s.jetlag differs from what was sent", file, run)
		}
	}
	h.start("receive --catch-up --runs 1", h.url).exits(2, "not both")
	h.start("receive --catch-up serial:absent").exits(2, "only a hub can tell")
}

func TestARealHubInABrowserWithNoBoardsAndWith500(t *testing.T) {
	t.Parallel()
	h := newUser(t).newHub()
	browser := browsertest.New(t)
	browser.Visit(h.page)
	browser.Awaits("main", "No board has been heard yet.")

	gateway := must(must(natslink.Parse(h.url)).Gateway(t.Context(), func(string) {}))
	packer := new(record.Packer)
	names := fleettest.HostileNames
	for i := range 500 {
		name := fmt.Sprint("robot-", i)
		if i < len(names) {
			name = names[i]
		}
		manifest := record.Manifest{Labels: map[string]string{"site": name}}
		run := fleettest.Recipe{Frames: 100, Misses: max(30-i, 0), WorkUS: 100, Manifest: manifest}.Batches(t, packer)
		for _, p := range run {
			eventually(t, "the batch to be taken", func() bool { return gateway.Store(name, p.Data) == nil })
		}
		h.write(fmt.Sprint("r", i), string(fleettest.File(run)))
	}
	browser.Awaits("#verdict", "30 of 500 boards missed the budget")
	browser.Shows("#boards tbody tr:first-child", names[0], "30 of 100")
	if n := browser.Count("img, script, [onerror]"); n != 1 {
		t.Errorf("%d scripts and images, want the page's own", n)
	}
	browser.Click("#boards tbody tr:first-child a")
	browser.Click(`#runs a[href$="/report"]`)
	browser.Awaits("h1", "missed in 30 of 100 frames")

	for i, b := range h.awaitIdle().Boards[:len(names)] {
		h.gives(b, b.Latest.ID, fmt.Sprint("r", i))
		if b.Name != names[i] || b.Labels["site"] != names[i] || b.Frames != 100 {
			t.Errorf("%q became %+v", names[i], b)
		}
	}
	_, metrics := h.get("/metrics")
	h.promtoolAccepts(metrics)
	h.start(fmt.Sprint("receive --out in/deep --runs ", len(names)), h.url).exits(0)
	outside := must(filepath.Glob(h.path("in/*")))
	if len(outside) != 1 || len(must(filepath.Glob(h.path("in/deep/*.jetlag")))) < len(names) {
		t.Errorf("a name has left its folder: %v", outside)
	}
}

func TestTheAlertsAndTheDashboardAskOnlyForWhatIsExported(t *testing.T) {
	t.Parallel()
	h := withH100(t).newHub()
	promtool := testenv.Tool(t, "promtool")
	h.command(promtool, "test", "rules", testdata("alerts-test.yml")).start().exits(0)

	monitoring := filepath.Join(testenv.Root(), "deploy/monitoring")
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	err := json.Unmarshal(must(os.ReadFile(monitoring+"/dashboard.json")), &dashboard)
	if err != nil || len(dashboard.Panels) == 0 {
		t.Fatal(err)
	}
	queries := "groups:\n- name: dashboard\n  rules:\n"
	for i, panel := range dashboard.Panels {
		query := strings.ReplaceAll(panel.Targets[0].Expr, "$__rate_interval", "5m")
		queries += fmt.Sprintf("  - {record: panel%d, expr: %q}\n", i, query)
	}
	h.write("queries.yml", queries)
	h.command(promtool, "check", "rules", "queries.yml", monitoring+"/alerts.yml").start().exits(0)

	withBoard(h.user, "orin-nano-jp6").agent("board = 'bot'\ntextfile = 'm.prom'\nto = '" + h.url + "'")
	h.start("send r --to agent").exits(0)
	// An old run has no recent metrics.
	h.start("run" + lightLoad + "--frames 100 --budget 500us --label release=1 --to agent").exits(0)
	h.forgeRobot()
	h.start("send robot --board robot --to", h.url).exits(0)
	alerts := string(must(os.ReadFile(monitoring + "/alerts.yml")))
	for _, name := range regexp.MustCompile(`jetlag_\w+`).FindAllString(queries+alerts, -1) {
		eventually(t, name, func() bool {
			_, metrics := h.get("/metrics")
			textfile, _ := os.ReadFile(h.path("m.prom"))
			return regexp.MustCompile(`(?m)^` + name + `[{ ]`).Match(append(metrics, textfile...))
		})
	}
}

func TestTheGoldenHubDataOpensWhole(t *testing.T) {
	t.Parallel()
	u := withH100(t)
	u.command("tar", "-xzf", testdata("format1-hub.tar.gz")).start().exits(0)
	h := u.newHub()
	if status, _ := h.get("/api/boards"); status != http.StatusUnauthorized {
		t.Errorf("its operator is forgotten: %d", status)
	}
	h.password = "golden"
	b := h.awaitBoard("robot.7", func(b listedBoard) bool { return b.Frames == 20_000 })
	h.gives(b, b.Latest.ID, "r")
	h.awaitHistory(20_000, 4)
	h.hubCommand("members").start().exits(0, `"ana" operator`, `"robot.7" board`)
}

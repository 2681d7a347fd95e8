package test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/network"

	"jetlag/internal/hub/fleet/fleettest"
	"jetlag/internal/record"
	"jetlag/internal/testkit/browsertest"
	"jetlag/internal/testkit/testenv"
)

func TestAKilledAgentHasNotEndedAndAProbeHas(t *testing.T) {
	t.Parallel()
	o := withBoard(withH100(t), "tk1")
	h := o.newHub()
	config := fmt.Sprintf("board = 'bot'\nto = '%s'", h.url)
	agent := o.agent(config)
	h.awaitBoard("bot", func(listedBoard) bool { return true })
	o.start("send r --to agent").exits(0)
	h.awaitBoard("bot", ended)
	agent.kill()
	if b := h.awaitIdle().Boards[0]; b.Ended {
		t.Errorf("with its agent killed: %+v", b)
	}
	agent = o.agent(config)
	eventually(t, "the second agent to be heard", func() bool {
		_, runs := h.get("/api/boards/bot/runs")
		return bytes.Count(runs, []byte(`"command":"agent"`)) >= 2
	})
	agent.stop()
	h.awaitBoard("bot", func(b listedBoard) bool { return b.Ended })

	probe := filepath.Join(testenv.Root(), "test/testdata/format1-probe.jetlag")
	o.start("send --board bench --to", h.url, probe).exits(0)
	h.awaitBoard("bench", func(b listedBoard) bool { return b.Ended })
}

func TestACrashWithNoFramesTakesThePlaceOfACleanRun(t *testing.T) {
	t.Parallel()
	d := newDeveloper(t)
	h := d.newHub()
	clean := fleettest.Recipe{Frames: 100, WorkUS: 100}.Batches(t, new(record.Packer))
	d.write("clean", string(fleettest.File(clean)))
	d.start("send clean --board bot --to", h.url).exits(0)
	browser := browsertest.New(t)
	browser.Visit(h.page)
	browser.Awaits("#verdict", "No miss in the last minutes of 1 board.")

	crash := d.start("watch --out crash --budget 1ms --board bot --to", h.url, "--", "sh", "-c", "kill -KILL $$")
	if crash.Wait() == nil {
		t.Fatal("the program did not crash")
	}
	browser.Awaits("#verdict", "1 board is in doubt.")
	browser.Shows("#boards tbody", "IN DOUBT")
	if row := browser.Text("#boards tbody"); strings.Contains(row, "0%") {
		t.Errorf("the older run's share is shown: %s", row)
	}
	browser.Click("#boards tbody a")
	browser.Awaits("#board", "Its latest run is in doubt: ")
	browser.Portray("hub-crash")
}

func TestThePageSaysWhatHasExpiredAndWhatIsUnknown(t *testing.T) {
	t.Parallel()
	h := withH100(t).newHub()
	probe := filepath.Join(testenv.Root(), "test/testdata/format1-probe.jetlag")
	h.start("send --board bot --to", h.url, probe).exits(0)
	browser := browsertest.New(t)
	browser.Excuse("Failed to load resource")
	browser.Visit(h.page + "#board=bot")
	browser.Awaits("#board", "all runs unknown")
	browser.Shows("#runs tbody", "probe", "unknown", "report")
	h.start("send r --board bot --to", h.url).exits(0)
	browser.Awaits("#board", "20,000 frames, of which 4 missed; the frames of 1 run are unknown")
	h.awaitIdle()
	h.process.stop()

	h = h.newHub("--keep-for", "1s")
	browser = browsertest.New(t)
	browser.Visit(h.page + "#board=bot")
	browser.Awaits("#runs tbody tr:first-child", "expired")
	browser.Awaits("#runs tbody tr:last-child", "expired")
	browser.Shows("#runs tbody", "4 of 20,000")
	if n := browser.Count("#runs tbody :is(a, button)"); n > 0 {
		t.Errorf("expired runs have %d links and buttons", n)
	}
	browser.FitsAPhone("html, .scroll")
	browser.Portray("hub-expired")
}

func TestTheEmptyPagesCommandsWorkAsPrinted(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, enrolled, says string }{
		{name: "open", says: "this sends a first run:"},
		{name: "guarded", enrolled: "other", says: "this gives a board credentials:"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			h := withFakeGPU(t).newHub()
			if c.enrolled != "" {
				h.enrol(c.enrolled) // while it runs
			}
			browser := browsertest.New(t)
			browser.Visit(h.page)
			browser.Awaits("#welcome", c.says)
			browser.FitsAPhone("html")
			browser.Portray("hub-empty-" + c.name)
			// Only the run's length is changed, and the folder is not the hub's.
			const prelude = `J=$1 H=$2; jetlag() { "$J" "${@/#10s/100ms}"; }; jetlag-hub() { "$H" "$@"; }; ` +
				"mkdir elsewhere; cd elsewhere; "
			commands := browsertest.Evaluate[string](browser,
				`[...document.querySelectorAll(".command")].map(e => e.innerText).join("\n")`)
			h.runs("bash", "-ec", prelude+commands, "bash", binary, hubBinary())
			browser.Awaits("#boards h2", "1 board")
			h.hubCommand("members").start().exits(0, "BOARD")
		})
	}
}

func TestARevokedPasswordIsNamedAsThat(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	password := u.enrol("--operator", "ana")[1]
	h := u.newHub()
	browser := browsertest.New(t)
	browser.Excuse("Failed to load resource")
	browsertest.Call(browser, network.SetExtraHTTPHeaders, network.SetExtraHTTPHeadersParams{
		Headers: network.Headers{"Authorization": "Bearer " + password},
	})
	browser.Visit(h.page)
	browser.Awaits("main", "No board has been heard yet.")
	u.hubCommand("revoke", "ana").start().exits(0)
	browser.Awaits("#trouble", "The hub refuses this page: this password has been revoked")
	browser.Portray("hub-revoked")

	// It is still known once the name has a new one.
	u.hubCommand("enrol", "--operator", "ana", "--out", "new.creds").start().exits(0)
	h = h.restart()
	for given, want := range map[string]string{password: "has been revoked", "wrong": "give an operator's name"} {
		h.password = given
		status, body := h.get("/metrics")
		if status != http.StatusUnauthorized || !strings.Contains(string(body), want) {
			t.Errorf("%d %s, want 401 and %q", status, body, want)
		}
	}
}

func TestARefusedVisitorHasAWayBack(t *testing.T) {
	t.Parallel()
	h := newUser(t).newHub()
	visit := func(host string, want int, parts ...string) {
		t.Helper()
		request := must(http.NewRequestWithContext(t.Context(), http.MethodGet, h.page+"/api/boards/bot", nil))
		request.Host = host
		request.Header.Set("Accept", "text/html")
		response := must(h.client.Do(request))
		defer response.Body.Close()
		page := string(must(io.ReadAll(response.Body)))
		for _, part := range parts {
			if response.StatusCode != want || !strings.Contains(page, part) {
				t.Errorf("%s, want %d and %q: %s", response.Status, want, part, page[max(len(page)-800, 0):])
			}
		}
	}
	visit("hub.example", http.StatusForbidden, "answers only to localhost", `<a href="`+h.page+`/">`)
	h.enrol("--operator", "ana")
	eventually(t, "the password to be needed", func() bool {
		status, _ := h.get("/api/health")
		return status == http.StatusUnauthorized
	})
	visit("", http.StatusUnauthorized, "http_password", `<a href="./../../">← All boards`)
}

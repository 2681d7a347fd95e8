package web

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"jetlag/internal/hub/fleet"
	"jetlag/internal/hub/fleet/fleettest"
	"jetlag/internal/record"
	"jetlag/internal/testkit/browsertest"
)

// warehouse has boards of 100,000 frames. Board i has a p99 of 300+i/10 µs, and each tenth one has
// JetPack 6.2 and i+1 misses.
func warehouse(size int) (boards []fleet.Board) {
	for i := range size {
		b := heard(fmt.Sprintf("robot-%04d", i), 100_000, 0, 300+float64(i)/10)
		b.Model = []string{"Jetson Orin Nano", "Jetson AGX Orin", "Jetson Xavier NX"}[i%3]
		b.JetPack = "5.1.3"
		b.Celsius = new(40 + float64(i%300)/10)
		b.Labels = map[string]string{"site": []string{"oslo", "lyon"}[i%2]}
		b.Latest.Profile = []string{"max", "eco", "eco", ""}[i%4]
		if i%10 == 0 {
			b.JetPack = "6.2"
			b.Latest.Misses = int64(i + 1)
			b.Latest.Cause = "gpu-clock"
		}
		boards = append(boards, b)
	}
	return boards
}

const firstRow = "#boards tbody tr:first-child"

// pick clicks a run's button from the end of the page, where the bar of earlier picks covers nothing.
func pick(b *browsertest.Browser, button string) {
	b.Awaits("#runs tbody", "report")
	browsertest.Evaluate[bool](b, `scrollTo(0, document.body.scrollHeight), true`)
	b.Click(button)
}

func TestTheFleetInABrowser(t *testing.T) {
	t.Parallel()
	h := newHub(t)
	b := browsertest.New(t)
	boards := warehouse(500)
	boards[480].LastContact = time.Now().Add(-3*time.Hour - time.Minute)
	boards[470].LastContact = time.Now().Add(-50 * time.Hour)
	boards[470].Ended = true
	boards[1].Latest.BudgetUS = 0
	boards[2] = fleet.Board{Name: "bare", LastContact: boards[2].LastContact}
	h.Put(boards...)
	b.Visit(h.URL + "/")
	b.Awaits("#verdict", "50 of 498 boards missed the budget", "1 board fell silent", "leaves out 2 boards")
	b.Shows(firstRow, "robot-0490 Jetson AGX Orin · JetPack 6.2 0 s ago – 349 µs budget 1 ms 0.491% 491 of 100,000 "+
		"gpu-clock eco 59.0 °C")
	b.Shows("#boards th a", "robot-0490 robot-0480 robot-0470", "robot-0010 robot-0000 robot-0499 robot-0498")
	b.Shows("#boards", "3 h ago SILENT", "2 d ago STOPPED", "first 100 of 500 boards")
	b.FitsAPhone("html, .scroll")

	b.Choose("#group", "jetpack")
	b.Awaits("#groups tbody", "6.2 50 1 silent 50 of 50 gpu-clock 69.0 °C 5.1.3 449 0 of 448", "not given 1 – – –")
	b.Click("#groups tbody tr:first-child a")
	b.Awaits("#boards h2", "50 boards with JetPack 6.2")
	b.Choose("#filter", "robot-04")
	b.Awaits("#boards h2", "10 boards with JetPack 6.2")
	b.FitsAPhone("html, .scroll")
	b.Choose("#group", "label:site")
	b.Awaits("#groups th", "label site", "oslo lyon")
	b.Choose("#group", "jetpack")
	b.Awaits("#boards h2", "100 boards")
	b.Choose("#filter", "robot-047")
	b.Awaits("#boards h2", "10 boards")
	b.Portray("hub-groups")

	b.Choose("#filter", "bare")
	b.Awaits(firstRow, "bare 0 s ago – – – – –")
	b.Choose("#filter", "robot-0001")
	b.Awaits(firstRow, "300.1 µs – no budget")
	b.Click("#verdict a")
	b.Awaits("#boards tbody", "robot-0480")
	b.Choose("#filter", "nothing like it")
	b.Awaits("#boards", "No board matches.")
	b.Click("#boards p a")
	b.Awaits("#boards h2", "500 boards")
	b.Choose("#group", "")
	b.Choose("#sort", "temperature")
	b.Awaits(firstRow, "robot-0299", "69.9 °C")
	b.Choose("#sort", "misses")
	b.Awaits(firstRow, "robot-0490")
	b.Portray("hub-fleet")
}

func TestThePageCountsMissingFramesAndDoubts(t *testing.T) {
	t.Parallel()
	h := newHub(t)
	b := browsertest.New(t)
	doubted := heard("doubted", 300, 0, 500)
	doubted.Latest.Doubt = "lidar crashed"
	h.Put(heard("clean", 300, 0, 900), doubted)
	b.Visit(h.URL + "/")
	b.Awaits("#verdict", "1 board is in doubt.")
	b.Shows(firstRow, "doubted", "IN DOUBT")
	b.Click(firstRow + " a")
	b.Awaits("#board", "Its latest run is in doubt: lidar crashed.")

	starved := heard("starved", 300, 0, 500)
	starved.Latest.Missing = 100
	h.Put(starved)
	b.Visit(h.URL + "/")
	b.Awaits("#verdict", "1 of 3 boards missed the budget", "1 board is in doubt")
	b.Shows(firstRow, "starved", "25% 0 of 300 · 100 missing")
	b.FitsAPhone("html, .scroll")
}

func TestThePageShowsTwinsApartAndAFullDisk(t *testing.T) {
	t.Parallel()
	h := newHub(t)
	b := browsertest.New(t)
	first := heard("~cart", 300, 0, 500)
	first.Twin = "1420000000001"
	later := heard("~cart", 300, 30, 1500)
	later.Twin = "1420000000002"
	later.Serial = later.Twin
	later.Later = true
	h.Put(first, later, heard("~1420000000002~~cart", 300, 0, 500))
	h.SetHealth(fleet.Health{Connected: true, Trouble: "the hub's disk is full"})
	h.get("/api/health", 503, "disk is full")
	b.Visit(h.URL + "/")
	b.Awaits("#verdict", "1 of 3 boards missed", "2 boards share a name")
	b.Shows("#trouble", "The hub takes no batches: the hub's disk is full.")
	b.Shows(firstRow, "~cart TWIN 1420000000002", "30 of 300")
	b.Portray("twins")
	b.FitsAPhone("html, .scroll")
	b.Click(firstRow + " a")
	b.Awaits("#board", "the twin 1420000000002", "serial number 1420000000002", "of which 30 missed")
	b.Portray("twin")
}

func TestUpdatesKeepTheReadersPlace(t *testing.T) {
	t.Parallel()
	h := newHub(t)
	b := browsertest.New(t)
	h.Put(warehouse(5000)...)
	b.Visit(h.URL + "/")
	b.Awaits("#boards", "first 100 of 5,000 boards")
	b.Do(chromedp.SendKeys(chromedp.CSS("#filter"), "robot-1"))
	b.Awaits("#boards h2", "1,000 boards")
	place := func() string {
		return browsertest.Evaluate[string](b, `(e => [
			scrollY, e.id || e.innerText, e.selectionStart, document.querySelector("#filter").value,
		].join(" "))(document.activeElement)`)
	}
	browsertest.Evaluate[bool](b, `document.activeElement.setSelectionRange(2, 2), true`)
	h.Put(heard("robot-1777", 1000, 900, 5000), heard("other", 1000, 1000, 5000))
	b.Awaits(firstRow, "robot-1777", "90%", "5 ms")
	if got := place(); got != "0 filter 2 robot-1" {
		t.Errorf("while typing, an update left the reader at %q", got)
	}

	b.Click(`[data-do="more"]`)
	b.Awaits("#boards", "first 400 of 1,000 boards")
	browsertest.Evaluate[bool](b,
		`document.querySelector('[data-key="robot-1500"] a').focus(), scrollTo(0, 2500), true`)
	h.Put(heard("robot-1500", 1000, 950, 5000))
	b.Awaits(firstRow, "robot-1500")
	if got := place(); got != "2500 robot-1500  robot-1" || b.Count("#boards tbody tr") != 400 {
		t.Errorf("when the focused row moved, the reader was left at %q", got)
	}

	b.Do(chromedp.KeyEvent("\r"))
	b.Awaits("#board h1", "robot-1500")
	b.Back()
	b.Awaits("#boards h2", "1,000 boards")
	if got := place(); !strings.HasPrefix(got, "2500 ") || !strings.HasSuffix(got, " robot-1") {
		t.Errorf("going back left the reader at %.50q", got)
	}
}

func TestABoardsRunsInABrowser(t *testing.T) {
	t.Parallel()
	h := newHub(t)
	b := browsertest.New(t)
	h.Put(warehouse(2)...)
	h.record("robot-0000", fleettest.Recipe{Frames: 3000, WorkUS: 100})
	run, file := h.record("robot-0000", fleettest.Recipe{Frames: 2000, Misses: 7, WorkUS: 200})
	h.record("robot-0001", fleettest.Recipe{Frames: 2000, WorkUS: 50})
	b.Visit(h.URL + "/")
	b.Click(firstRow + " a")
	b.Awaits("#board", "LIVE robot-0000", "Jetson Orin Nano", "site=oslo")
	b.Shows("#runs tbody tr:first-child", "200 µs", "0.35% 7 of 2,000")
	name, saved := b.Download("#runs a[download]")
	if name != "robot-0000-"+run+".jetlag" || !bytes.Equal(saved, file) {
		t.Errorf("saved %d bytes as %s, of %d", len(saved), name, len(file))
	}
	b.Click(`#runs a[href$="/report"]`)
	b.Awaits("h1", "missed in 7 of 2,000 frames")
	b.Awaits("#timeline", "misses in view: 7")
	b.Back()

	b.Awaits("#runs", "7 of 2,000")
	pick(b, `#runs tr:last-child [data-side="old"]`)
	b.Awaits("#picks", "Now pick a new run.")
	pick(b, `#runs tr:first-child [data-side="new"]`)
	b.FitsAPhone("html, .scroll")
	b.Portray("hub-board")
	b.Click("#compare")
	b.Awaits(".verdict", "SLOWER")
	b.Portray("hub-comparison")
	b.Back()

	b.Awaits("#runs", "7 of 2,000")
	b.Click(".crumb a")
	b.Click(`[data-key="robot-0001"] a`)
	pick(b, `#runs [data-side="new"]`)
	b.Awaits("#picks", "Pick one run on each side, or several on each.")
	b.Click(`[data-do="clear"]`)
	pick(b, `#runs [data-side="new"]`)
	b.Back()
	b.Click(`[data-key="robot-0000"] a`)
	pick(b, `#runs [data-side="old"]`)
	b.Click("#compare")
	b.Awaits("body", "FASTER", "robot-0001 at 20", "against robot-0000 at 20")
}

func TestHostileNamesStayTextInABrowser(t *testing.T) {
	t.Parallel()
	h := newHub(t)
	b := browsertest.New(t)
	for i, name := range fleettest.HostileNames {
		board := heard(name, 1000, int64(100-i), 100)
		board.Model = name
		board.JetPack = name
		board.Latest.Profile = name
		board.Latest.Cause = name
		board.Labels = map[string]string{name: name}
		h.Put(board)
		h.record(name, fleettest.Recipe{Frames: 100 + i, WorkUS: 100})
	}
	onlyOwnScript := func() {
		t.Helper()
		if n := b.Count("img, script, [onerror]"); n != 1 {
			t.Errorf("%d scripts and images, want the page's own", n)
		}
	}
	b.Visit(h.URL + "/")
	b.Awaits("#boards h2", "19 boards")
	b.Choose("#group", "label:"+fleettest.HostileNames[0])
	b.Awaits("#groups tbody th", fleettest.HostileNames[0]+" not given")
	b.FitsAPhone("html, .scroll")
	b.Portray("hub-hostile")
	for i, name := range fleettest.HostileNames {
		shown := strings.NewReplacer("\n", `\u000a`, "\x1b", `\u001b`, "\u202e", `\u202e`).Replace(name)
		row := fmt.Sprintf("#boards tbody tr:nth-child(%d)", i+1)
		b.Awaits(row, shown+" "+shown+" · JetPack "+shown)
		onlyOwnScript()
		b.Click(row + " a")
		b.Awaits("#runs", fmt.Sprintf("0 of %d", 100+i))
		b.Shows("#board", "LIVE "+shown+" last contact", shown+"="+shown)
		onlyOwnScript()
		link := browsertest.Evaluate[string](b, `document.querySelector("#runs a").href`)
		h.get(strings.TrimPrefix(link, h.URL), http.StatusOK, fmt.Sprintf("no miss in %d frames", 100+i))
		b.Back()
	}
}

func TestThePolicyAllowsOnlyThePagesOwnCodeAndTheHub(t *testing.T) {
	t.Parallel()
	_, header := newHub(t).get("/", http.StatusOK)
	policy := header.Get("Content-Security-Policy")
	for _, part := range []string{
		"default-src 'none';", "script-src 'sha256-", "connect-src 'self';", "frame-ancestors 'none'",
		"require-trusted-types-for 'script'",
	} {
		if !strings.Contains(policy, part) || strings.Contains(policy, "unsafe") {
			t.Errorf("%s: want %s, and nothing unsafe", policy, part)
		}
	}
}

func TestNoBoardsNoBrokerAndNoHubInABrowser(t *testing.T) {
	t.Parallel()
	// This hub is behind a proxy, under a path of its own.
	f := new(fleettest.Fleet)
	b := browsertest.New(t)
	var down atomic.Bool
	handler := http.StripPrefix("/robots", Handler(f, firstSteps))
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if down.Load() {
			http.Error(w, "no upstream", http.StatusBadGateway)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	defer proxy.Close()
	b.Visit(proxy.URL + "/robots/")
	b.Awaits("main", "No board has been heard yet.", "--to nats://")
	b.FitsAPhone("html")
	b.Portray("hub-empty")

	f.Put(warehouse(3)...)
	f.SetHealth(fleet.Health{Connected: true, Pending: 50_000, SetAside: 2})
	b.Awaits("body", "3 boards", "50,000 batches wait", "malformed or too large: 2")
	f.SetHealth(fleet.Health{})
	b.Click(firstRow + " a")
	b.Awaits("body", "The hub has lost its broker", "The runs cannot be listed")
	b.Portray("hub-no-broker")

	b.Excuse("Failed to load resource")
	down.Store(true)
	b.Awaits("#trouble", "The hub does not answer (HTTP status 502). What you see is from")
	b.Shows("main.stale", "robot-0000")
	f.SetHealth(fleet.Health{Connected: true})
	down.Store(false)
	b.Click(".crumb a")
	b.AwaitsNo("#trouble p, .stale")
	proxy.Close()
	b.Awaits("#trouble", "The hub does not answer (no connection).")
	b.Portray("hub-no-hub")
}

func TestThePageShowsAChainThatMissesApartFromTheFrames(t *testing.T) {
	t.Parallel()
	h := newHub(t)
	b := browsertest.New(t)
	robot := heard("robot", 30_000, 0, 500)
	robot.Latest.Series = "/detector"
	robot.Latest.Chains = []record.ChainStanding{
		{
			Name: "camera-to-command", BudgetUS: 80e3, Frames: 396, Misses: 6, Missing: 4,
			P99US: new(95e3), Hop: "/planner",
		},
		{Name: "/scan -> /map", Frames: 100, P99US: new(4e3)},
	}
	h.Put(heard("clean", 300, 0, 900), robot)
	b.Visit(h.URL + "/")
	b.Awaits("#verdict", "1 of 2 boards missed the budget", "On 1 board, a chain missed")
	b.Shows(firstRow, "robot", "/detector 500 µs budget 1 ms", "0% 0 of 30,000 2.5% chain camera-to-command")
	b.Portray("hub-chain-fleet")
	b.Click(firstRow + " a")
	b.Awaits("#board", "the chain camera-to-command missed its budget")
	b.Shows("#chains tbody", "camera-to-command 95 ms budget 80 ms 2.5% 6 of 396 · 4 missing /planner",
		"/scan -> /map 4 ms – no budget")
	b.FitsAPhone("html, .scroll")
	b.Portray("hub-chain-board")
}

func TestNothingIsCutOffOrOutOfReachOnAPhone(t *testing.T) {
	t.Parallel()
	h := newHub(t)
	b := browsertest.New(t)
	h.Put(warehouse(3)...)
	for _, id := range []string{someRun, "fedcba9876543210"} {
		h.PutRun("robot-0000", fleet.Run{ID: id, Command: "watch", Doubt: "lidar hung in its last frame"}, nil)
	}
	// A menu's arrow takes about 24 pixels, and a finger needs about 30.
	const faults = `[
		...[...document.querySelectorAll("select, input")].filter(e => {
			const pen = document.createElement("canvas").getContext("2d");
			pen.font = getComputedStyle(e).font;
			const texts = e.options ? [...e.options].map(o => o.text) : [e.placeholder];
			return texts.some(text => pen.measureText(text).width > e.clientWidth - 16 - (e.options ? 24 : 0));
		}).map(e => "cut off: " + e.id),
		...[...document.querySelectorAll(".list a, .list button, .crumb a")].filter(e => {
			const {width, height} = e.getBoundingClientRect();
			return Math.min(width, height) < 30;
		}).map(e => "too small: " + e.innerText),
	]`
	check := func(name string) {
		t.Helper()
		b.Resize(360)
		if found := browsertest.Evaluate[[]string](b, faults); len(found) > 0 {
			t.Errorf("%s: %q", name, found)
		}
		b.FitsAPhone("html, .scroll")
		b.Portray(name)
	}
	b.Visit(h.URL + "/#group=label:site")
	b.Awaits("#boards h2", "3 boards")
	check("phone-fleet")
	b.Click(firstRow + " a")
	b.Awaits("#runs tbody", "IN DOUBT lidar hung in its last frame") // A finger cannot hover.
	pick(b, `#runs tr:last-child [data-side="old"]`)
	pick(b, `#runs tr:first-child [data-side="new"]`)
	b.Awaits("#picks", "Compare")
	check("phone-board")

	h.play("robot-0000", released("1.4", 2))
	h.play("robot-0000", released("1.5", 1))
	b.Visit(h.URL + "/#group=label:release")
	b.Awaits("#shifts", "detector")
	check("phone-change")
	b.Click("#to-trends")
	b.Awaits("#trend .marks", "release 1.5")
	check("phone-trend")
}

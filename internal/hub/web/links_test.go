package web

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"jetlag/internal/hub/fleet"
	"jetlag/internal/hub/fleet/fleettest"
	"jetlag/internal/record"
	"jetlag/internal/record/recordtest"
	"jetlag/internal/testkit/browsertest"
)

// stack returns the file of a new run with two pipelines.
func stack(t *testing.T) []byte {
	batches := recordtest.Program(5*time.Millisecond, nil,
		recordtest.Loop{Series: record.Series{Name: "camera"}, Frames: 200},
		recordtest.Loop{Series: record.Series{Name: "lidar"}, Frames: 200})
	return recordtest.File(recordtest.Pack(t, batches...)...)
}

func TestReportsAndErrorsLeadBackBehindAProxy(t *testing.T) {
	t.Parallel()
	f := new(fleettest.Fleet)
	proxy := httptest.NewServer(http.StripPrefix("/robots", Handler(f, firstSteps)))
	defer proxy.Close()
	const name = "hall 2/<cart>"
	f.Put(heard(name, 100, 0, 100))
	put := func(id, command string, day int, file []byte) {
		f.PutRun(name, fleet.Run{
			ID: id, Command: command, Began: time.Date(2026, 3, day, 12, 30, 0, 5e8, time.Local),
			Labels: map[string]string{"release": "1." + id[:1]},
		}, file)
	}
	put("4000000000000000", "watch", 1, stack(t))
	put("5000000000000000", "watch", 2, stack(t))
	put("6000000000000000", "probe", 3, golden("format1-probe.jetlag"))
	put("7000000000000000", "run", 3, []byte("damaged"))

	b := browsertest.New(t)
	b.Excuse("Failed to load resource")
	b.Visit(proxy.URL + "/robots/")
	b.Click(firstRow + " a")
	b.Awaits(`[data-key^="4"]`, "release=1.4")
	if b.Count(`[data-key^="6"] button`) > 0 {
		t.Error("a probe is offered for a comparison")
	}
	b.Click(`[data-key^="6"] a`)
	b.Awaits("header .name", name+" at 2026-03-03 12:30:00 ", "(60000000)")
	b.Portray("hub-report")
	b.Click("nav a:last-child")
	b.Awaits("#board h1", name)

	b.Click(`[data-key^="7"] a`)
	b.Awaits(".verdict", "This cannot be shown.", "not a jetlag run file")
	b.FitsAPhone("html")
	b.Portray("hub-error")
	b.Click("nav a:last-child")
	b.Awaits("#board h1", name)

	pick(b, `[data-key^="4"] [data-side="old"]`)
	pick(b, `[data-key^="5"] [data-side="new"]`)
	b.Portray("hub-picks")
	b.Click("#compare")
	b.Awaits("header .name", "at 2026-03-02 12:30:00 ", "against "+name+" at 2026-03-01 12:30:00 ")
	b.Awaits("main", "Each pipeline and chain", "camera", "lidar")
	b.Click("nav a")
	b.Awaits("#boards h2", "1 board")
	b.Choose("#pipeline", "radar")
	b.Click("#compare")
	b.Awaits(".verdict", "This cannot be shown.", "radar", "camera", "lidar")
	b.Click("nav a")
	b.Awaits("#boards h2", "1 board")

	browsertest.Evaluate[bool](b, `setTimeout(() => location.assign("no/such/page")) > 0`)
	b.Awaits(".verdict", "no such page")
	b.Click("nav a")
	b.Awaits("#boards h2", "1 board")
}

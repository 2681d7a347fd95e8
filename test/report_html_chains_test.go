package test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"jetlag/internal/record"
	"jetlag/internal/testkit/browsertest"
)

func TestThePageHasAWaterfallOfATypicalMessageAndOfTheWorst(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	b := browsertest.New(t)
	u.forgeRobot()
	b.Open(u.start("report robot --format html").exits(0).stdout.Bytes())
	b.Shows("h1", "camera-to-command missed", "80 ms")
	const typical, worst = ".waterfall:nth-of-type(1) ", ".waterfall:nth-of-type(2) "
	b.Shows(typical, "A typical message 32 ms", "19 ms queue 1 ms · host 3 ms · GPU 15 ms",
		"/controller assumed /plan → /cmd_vel 6.8 ms")
	b.Shows(worst, "The slowest message 81 ms message 198, at 2025-06-01 12:00:08 UTC (8.040 s)",
		"/detections +51 ms 70 ms")

	// The detector waits for the GPU from 4 ms to 70 ms, and the planner begins there.
	scale := b.Box(worst + "rect.queue")
	perMS := (b.Box(worst+".budget").X - scale.X) / 80
	gpu := b.Box(worst + "rect.gpu")
	planner := b.Box(worst + ".step:nth-of-type(2) rect")
	for ms, x := range map[float64]float64{4: gpu.X, 70: gpu.X + gpu.Width, 70.01: planner.X} {
		if got := (x - scale.X) / perMS; math.Abs(got-ms) > 0.3 {
			t.Errorf("what should be at %g ms is at %.1f ms", ms, got)
		}
	}
	b.Shows("main", "Why camera-to-command missed", "in /detector waiting for the GPU 1", "lost in /planner 2")
	b.FitsAPhone("html, .scroll")
	b.Portray("chain")

	b.Shows("#timeline .lane:nth-of-type(2)", "camera-to-command", "misses in view: 1",
		"missing messages", "budget 80 ms")
	b.Click(worst + "a")
	b.Shows("#timeline", "message 198 at 8.040 s: 81 ms, a miss queue 5.2 ms host 9.8 ms gpu 66 ms")
}

func TestThePageOfFortyPipelinesLeadsWithTheOneThatMissedAndPoolsNone(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	b := browsertest.New(t)
	u.forge("many", func(send func(record.Batch)) {
		budgets := &record.Budgets{Series: []record.SeriesBudget{{Name: "*", BudgetUS: 1}}}
		manifest := &record.Manifest{Watch: &record.Watch{Budgets: budgets}}
		send(record.Batch{Kind: record.KindManifest, Manifest: manifest})
		for id := 1; id <= 40; id++ {
			name := fmt.Sprintf("/perception/node_%d:/camera/image_raw", id)
			described := &record.Series{ID: id, Name: name, BudgetUS: float64(200 * id)}
			send(record.Batch{Kind: record.KindSeries, Series: described})
			columns := record.NewColumns(time.Microsecond)
			for i := range int64(200) {
				f := record.Frame{Series: id, Index: i, Due: time.Duration(i) * 50 * time.Millisecond}
				f.Work = time.Duration(100*id) * time.Microsecond
				if id == 33 && i == 70 {
					f.Work = 9 * time.Millisecond
					f.Flags = record.Miss
				}
				columns.Append(&f)
			}
			send(record.Batch{Kind: record.KindFrames, Frames: columns})
		}
		send(record.Batch{Kind: record.KindEnd, End: new(record.End)})
	})
	b.Open(u.start("report many --format html").exits(0).stdout.Bytes())
	b.Shows("h1", "node_33")
	b.Shows("section:nth-of-type(2) tbody.bad", "node_33:/camera/image_raw 20 Hz 6.6 ms 3.3 ms 3.3 ms 1 of 200")
	const drawn = "#timeline .lane:not([hidden])"
	tiles, lanes, open := b.Count(".tiles"), b.Count(drawn), b.Count(".fold[open]")
	if tiles != 0 || lanes != 6 || open != 1 {
		t.Errorf("%d rows of tiles, %d lanes and %d open folds", tiles, lanes, open)
	}
	b.FitsAPhone("html, .scroll")
	b.Portray("forty")
	b.Choose("#timeline select", "/perception/node_40:/camera/image_raw")
	b.Shows(drawn, "budget 6.6 ms", "node_40", "budget 8 ms")
}

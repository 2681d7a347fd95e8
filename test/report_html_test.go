package test

import (
	"math"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"jetlag/internal/record"
	"jetlag/internal/testkit/browsertest"
)

// The expected figures are those of the text reports in testdata, or those that were forged.
func TestEachKindOfPageInABrowser(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	b := browsertest.New(t)
	u.forgeSpike("spike")
	u.forgeWatch("watch", "")
	u.forgeAgent("agent", "the worker was restarted: <i>it</i> got SIGSEGV")
	u.forgePart("part")
	u.forgeSweep("unpowered", func(b *record.Batch) {
		for i := range b.Telemetry {
			b.Telemetry[i].Name = strings.Replace(b.Telemetry[i].Name, "power.", "other.", 1)
		}
	})
	u.forge("empty", func(send func(record.Batch)) {
		send(record.Batch{Kind: record.KindTally, Tally: &record.Tally{}})
	})
	for _, c := range []struct {
		name   string
		args   []string
		drawn  []string
		answer []string
		rest   []string
	}{
		{
			name:   "run",
			args:   []string{"report", golden()},
			drawn:  []string{"#timeline .range", "#timeline .budget", "#tail .curve"},
			answer: []string{"missed in 84 of 3,000 frames", "PASS"},
			rest:   []string{"copy_in", "gpu NVIDIA"},
		},
		{
			name:   "spike",
			args:   []string{"report", "spike"},
			drawn:  []string{"#timeline .lane:nth-of-type(5) path.c0:not(.solid)"},
			answer: []string{"missed in 1 of 200,000 frames"},
			rest:   []string{"Clocks (MHz)", "Temperature (C)", "Power (W)", "900 µs"},
		},
		{
			name:   "watch",
			args:   []string{"report", "watch"},
			drawn:  []string{"#tail .curve.c1"},
			answer: []string{"1 of 1,200 frames", "Pin the buffer."},
			rest:   []string{"went in camera", "went in lidar"},
		},
		{
			name:   "pipeline",
			args:   []string{"report", "watch", "--pipeline", "camera"},
			drawn:  []string{"#tail .curve"},
			answer: []string{"no miss in 600 frames"},
			rest:   []string{"misses in view: 0"},
		},
		{
			name:   "probe",
			args:   []string{"report", testdata("format1-probe.jetlag")},
			drawn:  []string{".bars .p50"},
			answer: []string{"jetlag run --memory"},
			rest:   []string{"What does idling cost?", "after 33 ms 84.3 23.1 108 108"},
		},
		{
			name:   "sweep",
			args:   []string{"report", testdata("format1-sweep.jetlag")},
			drawn:  []string{"#sweep .ring"},
			answer: []string{"is gpu=510MHz", "Against max, it saves 3.26 W", "sudo jetlag clocks apply pick.toml"},
			rest:   []string{"Latency against power", "pick: gpu=510MHz", "5.56 ±0%"},
		},
		{
			name:   "unpowered",
			args:   []string{"report", "unpowered"},
			drawn:  []string{"#sweep .ring"},
			answer: []string{"No power was measured"},
			rest:   []string{"Latency against the GPU clock"},
		},
		{
			name:   "comparison",
			args:   []string{"compare", golden(), "spike"},
			drawn:  []string{"#tail .curve.c1", ".bars .interval"},
			answer: []string{"spike against", "WARNING"},
			rest:   []string{"budget_us: 200 → 500"},
		},
		{
			name:   "agent",
			args:   []string{"report", "agent"},
			drawn:  []string{"#timeline .lane:last-child path.c0:not(.range)"},
			answer: []string{"THROTTLED", "read 4 sensors", "cooling device gpu was active"},
			rest: []string{
				"hottest 76.0 °C", "lowest GPU clock 306 MHz",
				"3,600 s the worker was restarted: <i>it</i> got SIGSEGV",
				"Sensors over time", "Showing 7,320 s", "Throttling",
			},
		},
		{
			name:   "part",
			args:   []string{"report", "part"},
			answer: []string{"MISSED", "missed in 3 of 10,000 frames", "let the rest arrive"},
			rest: []string{
				"frames 10,000 misses 3 missing 7 p50 90 µs p99 120 µs max 950 µs frames in this file 1,000",
				"the worker was restarted", "misses in view: 2",
			},
		},
		{
			name:   "empty",
			args:   []string{"report", "empty"},
			answer: []string{"No frames were recorded.", "INCOMPLETE"},
		},
	} {
		t.Log(c.name)
		b.Open(u.start("", append(c.args, "--format", "html")...).exits(0).stdout.Bytes())
		for _, selector := range c.drawn {
			if b.Box(selector).Width < 1 {
				t.Errorf("%s is not drawn", selector)
			}
		}
		b.Shows("main > :first-child", c.answer...)
		b.Shows("main", c.rest...)
		const hasBadNumber = `/NaN|Infinity|undefined|%!/.test(document.querySelector("main").innerHTML)`
		if browsertest.Evaluate[bool](b, hasBadNumber) {
			t.Error("the page holds what is not a number")
		}
		b.FitsAPhone("html, .scroll")
		b.Portray(c.name)
	}
}

func TestThePageZoomsToSingleFrames(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	b := browsertest.New(t)
	u.forgeSpike("spike")
	b.Open(u.start("report spike --format html --max-miss 0").exits(1).stdout.Bytes())
	b.Shows("#timeline", "Showing 200 s", "misses in view: 1")

	// The one miss is drawn above the budget, 123.456 s into the 200.
	b.Do(chromedp.ScrollIntoView(chromedp.CSS("#timeline")))
	miss := b.Box("#timeline .dots.miss")
	budget := b.Box("#timeline .budget")
	if share := (miss.X - budget.X) / budget.Width; miss.Y >= budget.Y || math.Abs(share-0.617) > 0.005 {
		t.Errorf("the miss is at %+v, and the budget at %+v", miss, budget)
	}
	b.Do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, miss.X, budget.Y))
	b.Shows("#timeline", "frame 123456 at 123.456 s: 900 µs, a miss", "gpu.clock 306", "temp.gpu 52.3", "power.total 7")

	b.Do(chromedp.DragAndDropXY(budget.X+budget.Width/10, budget.Y, budget.X+budget.Width*0.35, budget.Y, 2))
	b.Shows("#timeline", "misses in view: 0")
	seconds := must(strconv.ParseFloat(strings.Fields(b.Text(".controls span"))[1], 64))
	if math.Abs(seconds-50) > 0.5 {
		t.Errorf("a drag across a quarter shows %g s", seconds)
	}

	b.Click(`a[data-due="123.456"]`)
	b.Shows("#timeline", "Showing 80 ms", "frame 123456", "wake 20 µs", "work 880 µs")
	const countBars = `document.querySelector("#timeline .solid.work").getAttribute("d").split("M").length - 1`
	if bars := browsertest.Evaluate[int](b, countBars); bars != 81 {
		t.Errorf("80 ms show %d frames", bars)
	}
	b.Portray("zoomed")
	b.Click(`button[title="Zoom out"]`)
	b.Shows("#timeline", "Showing 240 ms")
	b.Click(`button[title="Whole run"]`)
	b.Shows("#timeline", "Showing 200 s")

	browsertest.Call(b, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
	b.Do(chromedp.Reload())
	b.Shows("main", "FAIL", "missed in 1 of 200,000 frames", "123456", "end_to_end", "This chart needs JavaScript")
}

func TestNamesStayTextInABrowser(t *testing.T) {
	t.Parallel()
	const markup = `"'><img src=x onerror=console.log(1)><!--<script>{script}%s=1+1`
	const name = "</script></title>" + markup + "\x1b[2J\u009b\u202e"
	const shown = "</script></title>" + markup + `\x1b[2J\u009b\u202e`
	u := newUser(t)
	b := browsertest.New(t)
	u.forgeWatch(markup, name)
	u.forgeWatch("other", name)
	u.forgeSweep("sweep", func(b *record.Batch) {
		for i := 0; b.Manifest != nil && i < len(b.Manifest.Sweep.Profiles); i++ {
			b.Manifest.Sweep.Profiles[i].Name += name
			b.Manifest.Sweep.Profiles[i].TOML += name
		}
	})
	for _, c := range []struct {
		args  []string
		shows map[string][]string
	}{
		{[]string{"report", markup}, map[string][]string{
			"header":    {markup, "Orin" + shown},
			"#timeline": {"lidar" + shown, "temp.soc" + shown, "C" + shown},
			"#tail":     {"camera" + shown},
			".fields": {
				"./robot" + shown, "a note" + shown, "night" + shown,
				`detect</script></tit...1+1\x1b[2J\u009b\u202e`, // A kernel's long name loses its middle.
			},
			"table": {"track</script>", "temp.soc" + shown},
		}},
		{
			[]string{"report", "sweep"},
			map[string][]string{
				"h1":            {"gpu=510MHz" + shown},
				"#sweep .label": {"gpu=510MHz</script>"},
				".next":         {shown},
			},
		},
		{
			[]string{"compare", markup, "other", "--pipeline", "lidar" + name},
			map[string][]string{"h1": {markup}, "#tail": {markup}},
		},
	} {
		p := u.start("", append(c.args, "--format", "html")...).exits(0)
		if strings.ContainsAny(p.stdout.String(), "\x1b\u009b\u202e") {
			t.Errorf("%v: a terminal would act on the page", c.args)
		}
		b.Open(p.stdout.Bytes())
		for selector, parts := range c.shows {
			b.Shows(selector, parts...)
		}
		elements := browsertest.Evaluate[int](b, `document.querySelectorAll("img, script, [onerror]").length`)
		if elements != 2 {
			t.Errorf("%v: %d scripts and images, want the page's own 2", c.args, elements)
		}
		b.FitsAPhone("html")
	}
}

func TestThePageOfAProgramThatCeasedDoesNotSayHeld(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.forge("r", func(send func(record.Batch)) {
		send(record.Batch{
			Kind:     record.KindManifest,
			Manifest: &record.Manifest{BudgetUS: 500, Watch: new(record.Watch)},
		})
		columns := record.NewColumns(time.Microsecond)
		columns.Append(&record.Frame{Series: 1, Work: 100 * time.Microsecond})
		send(record.Batch{Kind: record.KindFrames, Frames: columns})
		send(record.Batch{Kind: record.KindSeries, Series: &record.Series{ID: 1, Name: "lidar", Ceased: true}})
		send(record.Batch{Kind: record.KindEnd, End: new(record.End)})
	})
	u.start("report r --format html").exits(0, `"badge">inconclusive`, "the frames of lidar ceased early")
}

func TestAnIncidentsLinkShowsTheTimeInItsRow(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	// Frame 500 takes 3 ms, and the next waits 2 ms for it and takes 1.2 ms. Eight more such make the backlog grow.
	u.forge("backlog", func(send func(record.Batch)) {
		send(record.Batch{
			Kind:     record.KindManifest,
			Manifest: &record.Manifest{Command: "run", PeriodUS: 1000, BudgetUS: 1000},
		})
		columns := record.NewColumns(time.Microsecond)
		var free time.Duration
		for i := range int64(1000) {
			f := record.Frame{Index: i, Due: time.Duration(i) * time.Millisecond, Work: 100 * time.Microsecond}
			if i == 500 {
				f.Work = 3 * time.Millisecond
			} else if i > 500 && i < 510 {
				f.Work = 1200 * time.Microsecond
			}
			f.Wake = max(free-f.Due, 0)
			free = f.Due + f.Wake + f.Work
			if f.Wake+f.Work > time.Millisecond {
				f.Flags = record.Miss
			}
			columns.Append(&f)
		}
		send(record.Batch{Kind: record.KindFrames, Frames: columns})
	})
	b := browsertest.New(t)
	b.Open(u.start("report backlog --format html").exits(0).stdout.Bytes())
	const link = `a[data-due="0.5"]`
	b.Shows("tbody:has("+link+")", "500 0.500 3 ms", "its backlog grew to 4.8 ms")
	b.Click(link)
	b.Shows("#timeline .readout", "frame 500 at 0.500 s: 3 ms, a miss")
	b.FitsAPhone("html, .scroll")
	b.Portray("backlog")
}

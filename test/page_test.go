package test

import (
	"math"
	"path/filepath"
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

func testdata(name string) string { return must(filepath.Abs("testdata/" + name)) }

// forge writes a run file from the batches that fill sends.
func (u *user) forge(name string, fill func(send func(record.Batch))) {
	file := must(record.NewFile(u.path(name), true))
	stream := record.NewStream(file.Write)
	fill(stream.Send)
	if stream.Err() != nil || file.Close() != nil {
		u.t.Fatal("cannot write", name)
	}
}

// forgeSpike writes 200 s at 1 kHz, which is more than a page keeps singly. Frames take 100 to 196 us, but for
// number 123,456, which takes 900 and misses. Meanwhile the GPU's clock is down from 612 to 306 MHz, for one reading.
func (u *user) forgeSpike(name string) {
	u.forge(name, func(send func(record.Batch)) {
		send(record.Batch{Kind: record.KindManifest, Manifest: &record.Manifest{Command: "run", PeriodUS: 1000, BudgetUS: 500}})
		for second := range int64(200) {
			columns := record.NewColumns(time.Microsecond)
			for i := second * 1000; i < (second+1)*1000; i++ {
				f := record.Frame{Index: i, Due: time.Duration(i) * time.Millisecond, Wake: 20 * time.Microsecond, Work: time.Duration(80+i*i%97) * time.Microsecond}
				if i == 123_456 {
					f.Work = 880 * time.Microsecond
					f.Flags = record.Miss
				}
				columns.Append(&f)
			}
			reading := func(name, unit string, value float64) record.Readings {
				return record.Readings{Name: name, Unit: unit, AtUS: []int64{second*1e6 + 456_000}, Values: []float64{value}}
			}
			send(record.Batch{Kind: record.KindFrames, Frames: columns})
			send(record.Batch{Kind: record.KindTelemetry, Telemetry: []record.Readings{
				reading("gpu.clock", "MHz", map[bool]float64{false: 612, true: 306}[second == 123]),
				reading("temp.gpu", "C", 40+float64(second)/10), reading("power.total", "W", 7),
			}})
		}
		send(record.Batch{Kind: record.KindEnd, End: &record.End{}})
	})
}

// forgeWatch writes a program with two pipelines, in which every name ends as given.
func (u *user) forgeWatch(name, ending string) {
	u.forge(name, func(send func(record.Batch)) {
		send(record.Batch{Kind: record.KindManifest, Manifest: &record.Manifest{
			Command: "watch", Watch: &record.Watch{}, BudgetUS: 20_000, Input: record.Input{Name: "./robot" + ending},
			Notes: []string{"a note" + ending}, Board: &record.Board{Model: "Orin" + ending}, Profile: &record.Profile{Name: "night" + ending},
		}})
		for id, pipeline := range []string{"camera", "lidar"} {
			send(record.Batch{Kind: record.KindSeries, Series: &record.Series{
				ID: id + 1, Name: pipeline + ending, Cut: "by its kernel",
				Findings: []record.Finding{{Title: "a fault", Call: "cuMemcpy", Kernel: "detect" + ending, Change: "Pin the buffer."}},
				Examples: []record.Example{{Calls: []record.Call{{API: "cuLaunchKernel", Name: "track" + ending}}}},
			}})
			columns := record.NewColumns(time.Microsecond)
			for i := range time.Duration(600) {
				f := record.Frame{Series: id + 1, Index: int64(i), Due: i * 33 * time.Millisecond, Launch: time.Millisecond, Copy: 2 * time.Millisecond}
				f.Wait = (i*i%7 + time.Duration(4+4*id)) * time.Millisecond
				if i == 300 && id == 1 {
					f.Wait = 26 * time.Millisecond
					f.Flags = record.Miss | record.Slow
				}
				f.Work = f.Wait + 4*time.Millisecond
				columns.Append(&f)
			}
			send(record.Batch{Kind: record.KindFrames, Frames: columns})
		}
		send(record.Batch{Kind: record.KindTelemetry, Telemetry: []record.Readings{{Name: "temp.soc" + ending, Unit: "C" + ending, AtUS: []int64{1e6, 9e6}, Values: []float64{50, 51}}}})
		send(record.Batch{Kind: record.KindEnd, End: &record.End{}})
	})
}

// forgeAgent writes two hours of the agent's own run, which has not ended. The board warms from 40 to 76 C, and throttles for the last 10 minutes.
func (u *user) forgeAgent(name, note string) {
	u.forge(name, func(send func(record.Batch)) {
		send(record.Batch{Kind: record.KindManifest, Manifest: &record.Manifest{
			Command: "agent", Board: &record.Board{Model: "Jetson Orin Nano"}, Host: record.Host{Name: "cart-7"}, Labels: map[string]string{"site": "oslo"},
		}})
		for minute := range int64(121) {
			reading := func(name, unit string, value float64) record.Readings {
				return record.Readings{Name: name, Unit: unit, AtUS: []int64{minute * 60e6}, Values: []float64{value}}
			}
			hot := float64(minute / 111)
			send(record.Batch{Kind: record.KindTelemetry, Telemetry: []record.Readings{
				reading("temp.gpu", "C", float64(400+3*minute)/10), reading("gpu.clock", "MHz", 612-306*hot), reading("throttle.gpu", "state", hot), reading("power.total", "W", 7),
			}})
		}
		send(record.Batch{Kind: record.KindNote, Note: &record.Note{AtUS: 3600e6, Text: note}})
	})
}

// forgePart writes a run of 10,000 frames and 3 misses, of whose frames only the first second has arrived, with 2 of the misses.
func (u *user) forgePart(name string) {
	u.forge(name, func(send func(record.Batch)) {
		send(record.Batch{Kind: record.KindManifest, Manifest: &record.Manifest{Command: "run", PeriodUS: 1000, BudgetUS: 500}})
		columns := record.NewColumns(time.Microsecond)
		for i := range time.Duration(1000) {
			f := record.Frame{Index: int64(i), Due: i * time.Millisecond, Work: (100 + i%7) * time.Microsecond}
			if i%500 == 250 {
				f.Work = 700 * time.Microsecond
				f.Flags = record.Miss
			}
			columns.Append(&f)
		}
		send(record.Batch{Kind: record.KindFrames, Frames: columns})
		send(record.Batch{Kind: record.KindNote, Note: &record.Note{AtUS: 800_000, Text: "the worker was restarted"}})
		send(record.Batch{Kind: record.KindEnd, End: &record.End{}, Tally: &record.Tally{Served: 10_000}, Standing: &record.Standing{
			Frames: 10_000, Misses: 3, Missing: 7, P50US: new(90.0), P99US: new(120.0), MaxUS: new(950.0), Cause: "gpu-clock",
		}})
	})
}

func TestTextReportsOfTheAgentAndOfPartOfARun(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.forgeAgent("agent", "the worker was restarted\x1b[2J")
	u.forgePart("part")
	for name, parts := range map[string][]string{
		"agent": {
			"the agent is still running", "read 4 sensors, up to 2h0m0s", "cooling device gpu was active", `3,600 s the worker was restarted\x1b[2J`,
			"labels site=oslo", "gpu 306-612 MHz", "temp.gpu C 40 58 76 121",
		},
		"part": {
			"INCOMPLETE", "As recorded, the 500 us budget was missed in 3 of 10,000 frames (0.03%).", "p50 90 us, p99 120 us and max 950 us", "top cause was gpu-clock",
			"7 periods had no frame", "only this file's 1,000 frames, with 2 misses", "0 s the worker was restarted",
		},
	} {
		text := u.start("report " + name).exits(0).stdout.String()
		t.Log("\n" + text)
		for _, part := range parts {
			if !strings.Contains(strings.Join(strings.Fields(text), " "), part) {
				t.Errorf("the report of %s lacks %q", name, part)
			}
		}
		if name == "agent" && (strings.Contains(text, "budget") || strings.Contains(text, "back to back")) {
			t.Error("the agent's own run has no budget and no loop")
		}
	}
}

// forgeSweep copies the golden sweep with changes.
func (u *user) forgeSweep(name string, change func(*record.Batch)) {
	u.forge(name, func(send func(record.Batch)) {
		if err := record.ReadFile(testdata("format1-sweep.jetlag"), func(b *record.Batch) {
			change(b)
			send(*b)
		}); err != nil {
			u.t.Fatal(err)
		}
	})
}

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
	u.forge("empty", func(send func(record.Batch)) { send(record.Batch{Kind: record.KindTally, Tally: &record.Tally{}}) })
	for _, c := range []struct {
		name   string
		args   []string
		drawn  []string
		answer []string
		rest   []string
	}{
		{"run", []string{"report", golden()}, []string{"#timeline .range", "#timeline .budget", "#tail .curve"}, []string{"missed in 84 of 3,000 frames", "PASS"}, []string{"copy_in", "gpu NVIDIA"}},
		{
			"spike", []string{"report", "spike"}, []string{"#timeline .lane:nth-of-type(5) path.c0:not(.solid)"},
			[]string{"missed in 1 of 200,000 frames"}, []string{"Clocks (MHz)", "Temperature (C)", "Power (W)", "900 µs"},
		},
		{"watch", []string{"report", "watch"}, []string{"#tail .curve.c1"}, []string{"1 of 1,200 frames", "Pin the buffer."}, []string{"went in camera", "went in lidar"}},
		{"pipeline", []string{"report", "watch", "--pipeline", "camera"}, []string{"#tail .curve"}, []string{"no miss in 600 frames"}, []string{"misses in view: 0"}},
		{"probe", []string{"report", testdata("format1-probe.jetlag")}, []string{".bars .p50"}, []string{"jetlag run --memory"}, []string{"What does idling cost?", "108.1"}},
		{
			"sweep", []string{"report", testdata("format1-sweep.jetlag")}, []string{"#sweep .ring"},
			[]string{"is gpu=510MHz", "sudo jetlag clocks apply pick.toml"}, []string{"Latency against power", "pick: gpu=510MHz", "5.56 ±0%"},
		},
		{"unpowered", []string{"report", "unpowered"}, []string{"#sweep .ring"}, []string{"No power was measured"}, []string{"Latency against the GPU clock"}},
		{"comparison", []string{"compare", golden(), "spike"}, []string{"#tail .curve.c1", ".bars .interval"}, []string{"spike against", "WARNING"}, []string{"budget_us: 200 → 500"}},
		{"agent", []string{"report", "agent"}, []string{"#timeline .lane:last-child path.c0:not(.range)"}, []string{"THROTTLED", "read 4 sensors", "cooling device gpu was active"}, []string{
			"hottest 76.0 °C", "lowest GPU clock 306 MHz", "3,600 s the worker was restarted: <i>it</i> got SIGSEGV", "Sensors over time", "Showing 7,320 s", "Throttling",
		}},
		{"part", []string{"report", "part"}, nil, []string{"MISSED", "missed in 3 of 10,000 frames", "let the rest arrive"}, []string{
			"frames 10,000 misses 3 p50 90 µs p99 120 µs max 950 µs frames in this file 1,000", "the worker was restarted", "misses in view: 2",
		}},
		{"empty", []string{"report", "empty"}, nil, []string{"No frames were recorded.", "INCOMPLETE"}, nil},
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
		if browsertest.Evaluate[bool](b, `/NaN|Infinity|undefined|%!/.test(document.querySelector("main").innerHTML)`) {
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
	if seconds := must(strconv.ParseFloat(strings.Fields(b.Text(".controls span"))[1], 64)); math.Abs(seconds-50) > 0.5 {
		t.Errorf("a drag across a quarter shows %g s", seconds)
	}

	b.Click(`a[data-due="123.456"]`)
	b.Shows("#timeline", "Showing 80 ms", "frame 123456", "wake 20 µs", "work 880 µs")
	if bars := browsertest.Evaluate[int](b, `document.querySelector("#timeline .solid.work").getAttribute("d").split("M").length - 1`); bars != 81 {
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
	const name, shown = "</script></title>" + markup + "\x1b[2J\u009b\u202e", "</script></title>" + markup + `\x1b[2J\u009b\u202e`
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
			"header": {markup, "Orin" + shown}, "#timeline": {"lidar" + shown, "temp.soc" + shown, "C" + shown}, "#tail": {"camera" + shown},
			".fields": {"./robot" + shown, "a note" + shown, "night" + shown, "detect" + shown}, "table": {"track</script>", "temp.soc" + shown},
		}},
		{[]string{"report", "sweep"}, map[string][]string{"h1": {"gpu=510MHz" + shown}, "#sweep .label": {"gpu=510MHz</script>"}, ".next": {shown}}},
		{[]string{"compare", markup, "other", "--pipeline", "lidar" + name}, map[string][]string{"h1": {markup}, "#tail": {markup}}},
	} {
		p := u.start("", append(c.args, "--format", "html")...).exits(0)
		if strings.ContainsAny(p.stdout.String(), "\x1b\u009b\u202e") {
			t.Errorf("%v: a terminal would act on the page", c.args)
		}
		b.Open(p.stdout.Bytes())
		for selector, parts := range c.shows {
			b.Shows(selector, parts...)
		}
		if elements := browsertest.Evaluate[int](b, `document.querySelectorAll("img, script, [onerror]").length`); elements != 2 {
			t.Errorf("%v: %d scripts and images, want the page's own 2", c.args, elements)
		}
		b.FitsAPhone("html")
	}
}

func TestCompareRefusesAnUnknownFormat(t *testing.T) {
	t.Parallel()
	newUser(t).start("compare a b --format csv").exits(2, "choose from text, json, html")
	newUser(t).start("compare a b --format html --json").exits(2, "--json contradicts --format html")
}

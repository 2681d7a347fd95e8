package test

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/perf/benchfmt"

	"jetlag/internal/record"
)

func TestCSVLeavesOutWhatWasNotMeasured(t *testing.T) {
	t.Parallel()
	columns := table(&newUser(t).start("report --format csv", golden()).exits(0).stdout)
	for i, stamped := range columns["stamped"] {
		if (stamped == "1") != (columns["device_us"][i] != "") {
			t.Fatalf("row %d: stamped %s, device %q", i, stamped, columns["device_us"][i])
		}
	}
	if len(numbers(columns["device_us"])) < 20 {
		t.Error("too few stamped rows")
	}
}

func TestStampsAreNeverSaidToSaveTime(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	for stampedUS, want := range map[time.Duration]string{
		107: "the timing adds 7 us",
		100: "too small to show",
		97:  "too small to show",
	} {
		name := fmt.Sprintf("stamped%d", stampedUS)
		u.forge(name, func(send func(record.Batch)) {
			columns := record.NewColumns(time.Microsecond)
			for i := range int64(20) {
				f := record.Frame{Index: i, Due: time.Duration(i) * time.Millisecond, Work: 100 * time.Microsecond}
				if i%2 == 1 {
					f.Work = stampedUS * time.Microsecond
					f.Device = 50 * time.Microsecond
					f.Flags = record.Stamped
				}
				columns.Append(&f)
			}
			send(record.Batch{
				Kind:     record.KindManifest,
				Manifest: &record.Manifest{Command: "run", PeriodUS: 1000, BudgetUS: 1000},
			})
			send(record.Batch{Kind: record.KindFrames, Frames: columns})
			send(record.Batch{Kind: record.KindEnd, End: &record.End{}})
		})
		u.start("report", name).exits(0, want)
	}
}

func TestADamagedBatchCostsOnlyItself(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	whole := u.report(golden())
	file := must(os.ReadFile(golden()))
	file[100] ^= 0xff // in the manifest
	file[len(file)/4] ^= 0xff
	u.write("damaged", string(file))
	s := u.report("damaged")
	if s.Complete || s.Lost == 0 || s.Lost > 1100 ||
		s.Frames+s.Lost != whole.Frames || s.Manifest["backend"] != "cuda" {
		t.Errorf("got %+v", s)
	}
	u.start("report damaged --format csv").exits(0, "warning: incomplete: damaged or missing batches: 2")
}

func TestNamesStayText(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	name := "a\x1b[2J\u009b\u202e\nPASS.csv"
	u.write(name, "t,x,y,p\n1,2,3,1\n")
	run := u.start("run --backend cpu --warmup 0 --out r --events", name).exits(0, `a\x1b[2J`)
	for _, text := range []string{
		run.stdout.String(),
		u.start("report r").exits(0).stdout.String(),
		u.start("report r --json").exits(0).stdout.String(),
	} {
		if strings.ContainsAny(text, "\x1b\u009b\u202e") || strings.Contains(text, "\nPASS") {
			t.Errorf("got %q", text)
		}
	}
	if got := u.report("r").Manifest["input"].(map[string]any)["name"]; got != name {
		t.Errorf("JSON has the name %q", got)
	}
}

func TestTextReportsOfTheAgentAndOfPartOfARun(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.forgeAgent("agent", "the worker was restarted\x1b[2J")
	u.forgePart("part")
	for name, parts := range map[string][]string{
		"agent": {
			"the agent is still running", "read 4 sensors, up to 2h0m0s", "cooling device gpu was active",
			`3,600 s the worker was restarted\x1b[2J`,
			"labels site=oslo", "gpu 306-612 MHz", "temp.gpu C 40 58 76 121",
		},
		"part": {
			"INCOMPLETE",
			"As recorded, the 500 us budget was missed in 3 of 10,000 frames (0.03%),",
			"and 7 of 10,007 periods had no frame",
			"p50 90 us, p99 120 us and max 950 us",
			"top cause was gpu-clock",
			"only this file's 1,000 frames, with 2 misses", "0 s the worker was restarted",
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

func TestAFileOfSummariesAloneTellsHowTheRunStood(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	whole := u.start(shortRun + "--budget 1us --out r --json").exits(0).summary()
	var summaries []byte
	var packer record.Packer
	if err := record.ReadFile(u.path("r"), func(b *record.Batch) {
		if b.Kind != record.KindFrames {
			summaries = append(summaries, must(packer.Pack(b)).Data...)
		}
	}); err != nil {
		t.Fatal(err)
	}
	u.write("summaries", string(summaries))
	u.start("report summaries").exits(0, "INCOMPLETE", "the run had 1200 frames and 1200 misses")
	got := decode[struct {
		AsRecorded map[string]any `json:"as_recorded"`
	}](u.start("report --json summaries").exits(0)).AsRecorded
	if got["p99_us"] != whole.Latency["end_to_end"].P99 ||
		got["max_us"] != whole.Latency["end_to_end"].Max || got["cause"] == nil {
		t.Errorf("%v, of %+v", got, whole.Latency)
	}
	if p := u.start("report --json r").exits(0); bytes.Contains(p.stdout.Bytes(), []byte("as_recorded")) {
		t.Error("a whole file needs no second account")
	}
}

func TestBenchFeedsBenchstat(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	var tables []string
	for name, pace := range map[string]string{"a": "busy", "b": "sleep"} {
		manifest := record.Manifest{Work: "flow", PeriodUS: 1000, Pace: pace, Started: name}
		u.makeRun(name, madeRun{Manifest: manifest, frames: 3200, leastUS: 96})
		reader := benchfmt.NewReader(&u.start("report --format bench", name).exits(0, "# pace: "+pace).stdout, name)
		lines := 0
		frames := 0
		for reader.Scan() {
			result, ok := reader.Result().(*benchfmt.Result)
			if !ok {
				t.Fatalf("got %v", reader.Result())
			}
			if result.Name.String() != "Frame/stage=end_to_end" {
				continue
			}
			lines++
			frames += result.Iters
			p50, _ := result.Value("p50-sec")
			p99, _ := result.Value("p99-sec")
			if p50 < 99.9e-6 || p50 > 101.1e-6 || p99 < 104.9e-6 || p99 > 105.1e-6 {
				t.Errorf("got %v", result.Values)
			}
			table := ""
			for _, c := range result.Config {
				table += c.Key + "=" + string(c.Value) + " "
			}
			tables = append(tables, table)
		}
		if lines != 1 || frames != 3200 {
			t.Errorf("%d lines of %d frames in all", lines, frames)
		}
	}
	tables = slices.Compact(tables)
	if !slices.Equal(tables, []string{"period_us=1000 work=flow "}) {
		t.Errorf("benchstat would make the tables %q", tables)
	}
	u.start("report --format bench --max-miss 0.1", golden()).exits(1, "BenchmarkFrame/stage=device")
}

package test

import (
	"os/exec"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/creack/pty"

	"jetlag/internal/record"
	"jetlag/internal/record/recordtest"
	"jetlag/internal/testkit/testenv"
)

// forgeExported writes 60 s of a stack that began at noon and a quarter of a second. Message 100 takes 70 ms more
// in the planner, and the GPU's temperature is read twice.
func (u *user) forgeExported(name string) (origin time.Time) {
	origin = time.Date(2025, 6, 1, 12, 0, 0, 250e6, time.UTC)
	stack := recordtest.Stack{Messages: 1500, Extra: func(message, hop int) (extra record.Passage) {
		if message == 100 && hop == recordtest.Planner {
			extra.Host = 70 * time.Millisecond
		}
		return extra
	}}
	u.forge(name, func(send func(record.Batch)) {
		for _, b := range stack.Batches() {
			if b.Manifest != nil {
				b.Manifest.OriginUnixNS = origin.UnixNano()
			}
			if b.End != nil {
				readings := record.Readings{Name: "temp.gpu", Unit: "C", AtUS: []int64{1e6, 2e6}}
				readings.Values = []float64{40, 41.5}
				send(record.Batch{Kind: record.KindTelemetry, Telemetry: []record.Readings{readings}})
			}
			send(*b)
		}
	})
	return origin
}

func TestCSVHasNamesAndTheTimeOfDay(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.forgeExported("r")
	columns := table(&u.start("report r --format csv").exits(0).stdout)
	if !slices.IsSorted(columns["time"]) || len(columns["time"]) != 5*1500 {
		t.Errorf("%d rows, not all in order", len(columns["time"]))
	}
	for row, want := range map[int]map[string]string{
		0: {
			"kind": "frame", "pipeline": "1", "pipeline_name": "/camera", "chain": "",
			"time": "2025-06-01T12:00:00.289500Z",
		},
		slices.Index(columns["miss"], "1"): {
			"kind": "message", "pipeline": "", "chain": "camera-to-command", "time": "2025-06-01T12:00:04.290000Z",
			"frame": "100", "end_to_end_us": "100000", "budget_us": "80000", "work_us": "", "age_us": "12000",
			"hop": "/planner", "cause": "host-code",
			"hops_queue_us": "5200", "hops_host_us": "79800", "hops_gpu_us": "15000",
		},
	} {
		for heading, cell := range want {
			if got := columns[heading][row]; got != cell {
				t.Errorf("row %d has %s %q, want %q", row, heading, got, cell)
			}
		}
	}
	again := table(&u.start("report r --format csv --budget 50ms").exits(0).stdout)
	if i := slices.Index(again["miss"], "1"); again["pipeline_name"][i] != "/planner" || again["cause"][i] == "" {
		t.Errorf("judged again, the first miss is in %q, by %q", again["pipeline_name"][i], again["cause"][i])
	}
	const sensors = "time,at_us,round,sensor,value,unit\n" +
		"2025-06-01T12:00:01.250000Z,1000000,,temp.gpu,40,C\n" +
		"2025-06-01T12:00:02.250000Z,2000000,,temp.gpu,41.5,C\n"
	if got := u.start("report r --format csv --sensors").exits(0).stdout.String(); got != sensors {
		t.Errorf("got %s", got)
	}
	u.start("report r --sensors").exits(2, "give --format csv")
	u.start("report --format csv", golden()).exits(0, "may be a second or two off")
}

func TestARecordedFrameHasTheTimeAtWhichItRan(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	before := time.Now()
	u.start("run --backend cpu --rate 100 --frames 3 --warmup 0 --out r").exits(0)
	after := time.Now()
	for _, cell := range table(&u.start("report r --format csv").exits(0).stdout)["time"] {
		if at := must(time.Parse(time.RFC3339, cell)); at.Before(before) || at.After(after) {
			t.Errorf("%v is not between %v and %v", at, before, after)
		}
	}
}

type mcapContents struct {
	Topics   map[string][]map[string]any
	Metadata map[string]string
	Chunks   int
}

func (u *user) asMCAP(file string) mcapContents {
	testenv.Tool(u.t, "zstd")
	if exec.Command(testenv.Tool(u.t, "node"), "-e", `require("@mcap/core"); require("ajv")`).Run() != nil {
		testenv.Missing(u.t, "npm's @mcap/core and ajv are not in $NODE_PATH")
	}
	u.write("run.mcap", u.start("report --format mcap", file).exits(0).stdout.String())
	return decode[mcapContents](u.runs("node", testdata("read-mcap.js"), "run.mcap"))
}

func TestTheFormatsOwnLibraryReadsMCAP(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	origin := u.forgeExported("r")
	at := func(d time.Duration) string { return strconv.FormatInt(origin.Add(d).UnixNano(), 10) }
	got := u.asMCAP("r")
	messages := got.Topics["/jetlag/chains/camera_to_command"]
	readings := got.Topics["/jetlag/sensors/temp_gpu"]
	misses := got.Topics["/jetlag/misses"]
	if len(got.Topics) != 7 || len(got.Topics["/jetlag/frames/planner"]) != 1500 || len(messages) != 1500 ||
		len(readings) != 2 || len(misses) != 1 || got.Chunks < 2 {
		t.Fatalf("%d topics in %d chunks, and the misses %v", len(got.Topics), got.Chunks, misses)
	}
	hop := messages[100]["hops"].([]any)[1].(map[string]any)
	if hop["name"] != "/planner" || hop["host_us"] != 76000.0 {
		t.Errorf("the message is %v", messages[100])
	}
	if m := misses[0]; m["at"] != at(4040*time.Millisecond) || m["chain"] != "camera-to-command" ||
		m["hop"] != "/planner" || m["cause"] != "host-code" {
		t.Errorf("the miss is %v", m)
	}
	if r := readings[1]; r["at"] != at(2*time.Second) || r["value"] != 41.5 || r["unit"] != "C" {
		t.Errorf("the reading is %v", r)
	}

	old := u.asMCAP(golden())
	s := u.report(golden())
	frames := len(old.Topics["/jetlag/frames"])
	if int64(frames) != s.Frames+s.Warmup.Frames || old.Metadata["warnings"] == "" {
		t.Errorf("an older file gives %d frames, and %v", frames, old.Metadata)
	}
}

func TestMCAPIsRefusedOnATerminal(t *testing.T) {
	t.Parallel()
	master, terminal, err := pty.Open()
	if err != nil {
		testenv.Missing(t, "there is no terminal to open: %v", err)
	}
	defer master.Close()
	defer terminal.Close()
	u := newUser(t)
	u.forge("r", func(send func(record.Batch)) { send(*recordtest.Stack{}.Batches()[0]) })
	report := u.command(binary, "report", "r", "--format", "mcap")
	report.Stdout = terminal
	report.start().exits(2, "not for a terminal")
}

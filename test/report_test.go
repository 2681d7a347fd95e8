package test

import (
	"bytes"
	"encoding/csv"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"jetlag/internal/record"
	"jetlag/internal/testkit/testenv"
)

var update = flag.Bool("update", false, "rewrite the expected reports in testdata")

// golden is a run on a real GPU in format 1, as is the probe beside it. The sweep is of a fake board.
// Users have such files: never change or replace them.
func golden() string { return must(filepath.Abs("testdata/format1.jetlag")) }

func TestFormat1StillReads(t *testing.T) {
	t.Parallel()
	for _, path := range []string{"testdata/format1.text", "testdata/format1.json", "testdata/format1-probe.text", "testdata/format1-sweep.text"} {
		stem, format, _ := strings.Cut(path, ".")
		got := newUser(t).start("report --format "+format, must(filepath.Abs(stem+".jetlag"))).exits(0).stdout.Bytes()
		if *update {
			_ = os.WriteFile(path, got, 0o600)
		}
		if !bytes.Equal(got, must(os.ReadFile(path))) {
			t.Errorf("%s differs from\n%s", path, got)
		}
	}
}

// table returns the columns of a CSV text by name.
func table(text *bytes.Buffer) map[string][]string {
	rows := must(csv.NewReader(text).ReadAll())
	columns := map[string][]string{}
	for _, row := range rows[1:] {
		for i, cell := range row {
			columns[rows[0][i]] = append(columns[rows[0][i]], cell)
		}
	}
	return columns
}

func numbers(cells []string) (values []float64) {
	for _, cell := range cells {
		if cell != "" {
			values = append(values, must(strconv.ParseFloat(cell, 64)))
		}
	}
	return values
}

func TestTheManualsPythonReadsARunFile(t *testing.T) {
	t.Parallel()
	testenv.Tool(t, "zstd")
	pythons := []string{"python3", "/usr/bin/python3"}
	at := slices.IndexFunc(pythons, func(python string) bool { return exec.Command(python, "-c", "import msgpack").Run() == nil })
	if at < 0 {
		testenv.Missing(t, "Python's msgpack is not installed")
	}
	_, script, _ := strings.Cut(string(must(os.ReadFile("../docs/run-file.md"))), "```python\n")
	script, _, _ = strings.Cut(script, "```")
	u := newUser(t)
	u.write("read.py", script)
	u.start("run --backend cpu --rate 100 --frames 1100 --budget 60us --out fresh").exits(0)

	for _, file := range []string{golden(), "fresh"} {
		got := table(&u.command("sh", "-c", `zstd -dc "$0" | "$1" read.py`, file, pythons[at]).start().exits(0).stdout)
		want := table(&u.start("report --format csv", file).exits(0).stdout)
		s := u.report(file)
		for _, name := range []string{"frame", "end_to_end_us", "miss"} {
			if len(got[name]) != int(s.Frames) || !slices.Equal(numbers(got[name]), numbers(want[name][s.Warmup.Frames:])) {
				t.Errorf("%s: Python and the CSV differ in %s", file, name)
			}
		}
		sorted := slices.Sorted(slices.Values(numbers(got["end_to_end_us"])))
		p50 := sorted[(len(sorted)-1)/2]
		l := s.Latency["end_to_end"]
		if l.P50 < p50 || l.P50 > p50*1.001 || l.Max != slices.Max(sorted) || int(s.Misses) != strings.Count(fmt.Sprint(got["miss"]), "1") {
			t.Errorf("%s: Python has p50 %v, and the summary %+v", file, p50, s)
		}
	}
}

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
	for stampedUS, want := range map[time.Duration]string{107: "they add 7.0 us", 100: "too small to show", 97: "too small to show"} {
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
			send(record.Batch{Kind: record.KindManifest, Manifest: &record.Manifest{Command: "run", PeriodUS: 1000, BudgetUS: 1000}})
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
	if s.Complete || s.Lost == 0 || s.Lost > 1100 || s.Frames+s.Lost != whole.Frames || s.Manifest["backend"] != "cuda" {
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
	for _, text := range []string{run.stdout.String(), u.start("report r").exits(0).stdout.String(), u.start("report r --json").exits(0).stdout.String()} {
		if strings.ContainsAny(text, "\x1b\u009b\u202e") || strings.Contains(text, "\nPASS") {
			t.Errorf("got %q", text)
		}
	}
	if got := u.report("r").Manifest["input"].(map[string]any)["name"]; got != name {
		t.Errorf("JSON has the name %q", got)
	}
}

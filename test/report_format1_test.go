package test

import (
	"bytes"
	"flag"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the expected reports in testdata")

func TestFormat1StillReads(t *testing.T) {
	t.Parallel()
	for _, path := range []string{
		"testdata/format1.text", "testdata/format1.json", "testdata/format1-probe.text", "testdata/format1-sweep.text",
	} {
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

// The file is from a real GPU. Users have such files: never change or replace it.
func TestAWatchInFormat1StillReads(t *testing.T) {
	t.Parallel()
	file := must(filepath.Abs("testdata/format1-watch.jetlag"))
	s := decode[watchSummary](newUser(t).start("report --json", file).exits(0))
	if s.Frames != 1000 || s.Misses != 447 || s.Latency["end_to_end"].P50 != 97.3 || !s.Complete ||
		len(s.Findings) != 1 || s.Findings[0].ID != "pageable-copy" {
		t.Errorf("%+v", s)
	}
}

// The file is from real ROS 2, and the expected latencies are those of the robot's own account of its five faults.
// Users have such files: never change or replace it.
func TestAChainInFormat1StillReads(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	file := testdata("format1-chains.jetlag")
	u.start("report", file).exits(0, "camera-to-command missed 80 ms in 5 of 240: 2 in /detector waiting")

	accounted := map[int]float64{112: 95_070, 127: 103_390, 143: 104_458, 164: 92_145, 178: 95_059}
	latencies := numbers(u.readWithTheManualsPython(2, file)["end_to_end_us"])
	for i, us := range latencies {
		if want, faulty := accounted[i]; faulty != (us > 80_000) || faulty && math.Abs(us-want) > 100 {
			t.Errorf("message %d took %g us, and by the account %g", i, us, want)
		}
	}
	if len(latencies) != 240 {
		t.Errorf("Python read %d messages", len(latencies))
	}
}

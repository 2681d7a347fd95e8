package test

import (
	"bytes"
	"flag"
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

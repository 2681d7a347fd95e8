package test

import (
	"os"
	"path/filepath"
	"testing"
)

func TestWatchSavesItsSummaryApartFromTheProgramsOutput(t *testing.T) {
	t.Parallel()
	d := newDeveloper(t)
	script := repeat(20, "cuLaunchKernel kernel:blur; cuStreamSynchronize;") + "print done"
	saved := func(path string) int64 { return decodeFile[watchSummary](t, path).Frames }
	run := d.watch("--frame sync --json --json-out s.json", script).exits(0, "20 frames")
	if run.stdout.String() != "done\n" || saved(d.path("s.json")) != 20 {
		t.Errorf("standard output has %q, and the file %d frames", &run.stdout, saved(d.path("s.json")))
	}

	d.write("s.json", "earlier")
	d.start("watch --out r2 --json-out s.json -- true").exits(0, "s.json exists and is kept")
	beside := must(filepath.Glob(d.path("s-*.json")))
	if len(beside) != 1 || saved(beside[0]) != 0 || string(must(os.ReadFile(d.path("s.json")))) != "earlier" {
		t.Errorf("beside it are %v", beside)
	}

	d.start("watch --out none/r --force --json-out s.json --budget 1ms --max-miss 1 -- true").exits(3, "unwatched")
	if s := decodeFile[watchSummary](t, d.path("s.json")); s.Verdict != "inconclusive" {
		t.Errorf("an unwatched program has %+v", s)
	}
	d.start("watch --out r3 --json-out none/s.json -- sh -c", "exit 7").exits(7, "give --json-out a file in a folder")
	d.start("watch --out r4 --json-out ./r4 -- true").exits(2, "names the run file")
}

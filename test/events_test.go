package test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"jetlag/internal/testkit/testenv"
)

const realCSV = "hd_1280x720.csv"

// wantEventsOf compares what `events --json` printed with an independent decoder's figures for a real recording.
func wantEventsOf(t *testing.T, recording string, p *process) {
	t.Helper()
	var got map[string]any
	decoder := json.NewDecoder(&p.exits(0).stdout)
	decoder.UseNumber()
	if err := decoder.Decode(&got); err != nil || p.stderr.Len() > 0 {
		t.Fatalf("%v: %v\n%s", p.Args[1:], err, &p.stderr)
	}
	for key, want := range expectedRecordings(t)[recording] {
		ofTheFile := slices.Contains([]string{"format", "geometry_in_file", "bytes", "sha256", "truth", "note"}, key)
		if !ofTheFile && got[key] != want {
			t.Errorf("%v: %s is %v, want %v", p.Args[1:], key, got[key], want)
		}
	}
}

// shell starts a command line in which jetlag is the binary under test.
func (u *user) shell(line string, args ...string) *process {
	script := `set -o pipefail; jetlag() { "$0" "$@"; }; ` + line
	return u.command("bash", append([]string{"-c", script, binary}, args...)...).start()
}

// savedByPython has Python save a real recording in several ways, and returns the files.
func (u *user) savedByPython(kind, modules string) []string {
	cache, _ := os.UserCacheDir()
	python := filepath.Join(cache, "jetlag-ci/python/bin/python3")
	if exec.Command(python, "-c", "import "+modules).Run() != nil {
		testenv.Missing(u.t, "%s is absent, or lacks %s; .ci/run installs it", python, modules)
	}
	u.env = append(u.env, "PATH="+filepath.Dir(python)+":"+os.Getenv("PATH"))
	u.runs("mkdir", "out")
	u.runs(python, testdata("write_events.py"), testenv.Shared(u.t, "events/"+realCSV), kind)
	files := must(filepath.Glob(u.path("out/*")))
	if len(files) < 3 {
		u.t.Fatalf("Python wrote only %v", files)
	}
	return files
}

func TestRealRecordingsCompressedAndPiped(t *testing.T) {
	t.Parallel()
	testenv.Tool(t, "zstd")
	u := newUser(t)
	for name := range expectedRecordings(t) {
		for _, line := range []string{
			`cat "$1" | jetlag events --json -`,
			`jetlag events --json - <"$1"`,
			`gzip -1 <"$1" >packed && jetlag events --json packed`,
			`jetlag events --json <(zstd -c "$1")`,
		} {
			wantEventsOf(t, name, u.shell(line, testenv.Shared(t, "events/"+name)))
		}
	}
}

func TestARealRecordingSavedByNumPy(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	for _, file := range u.savedByPython("numpy", "numpy") {
		wantEventsOf(t, realCSV, u.start("events --json", file))
	}
	s := u.start("run --backend cpu --period 0 --json --events out/lists.npz").exits(0).summary()
	if want := must(expectedRecordings(t)[realCSV]["events"].(json.Number).Int64()); s.Events != want {
		t.Errorf("run played %d events, want %d", s.Events, want)
	}
}

func TestTheCommandInARefusalWorks(t *testing.T) {
	t.Parallel()
	for kind, modules := range map[string]string{"hdf5": "h5py, hdf5plugin", "bags": "rosbags"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			files := u.savedByPython(kind, modules)
			mcap := must(filepath.Glob(u.path("out/*/*.mcap")))
			sqlite := must(filepath.Glob(u.path("out/*/*.db3")))
			for _, file := range slices.Concat(files, mcap, sqlite) {
				_, command, _ := strings.Cut(u.start("events", file).exits(2).stderr.String(), "pipe it in: ")
				wantEventsOf(t, realCSV, u.shell(strings.TrimSpace(command)+" --json"))
			}
			u.shell(`jetlag events --converter | python3 - "$1" /other`, files[0]).exits(1, "give one of", "events'")
		})
	}
}

func TestEventsSaysWhatItSkipped(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("e.raw", "% evt 3.0\n\x01\x20\x00\x80\x00\x00\x01\xa0\x00\xa0\x01\x20")
	u.start("events e.raw").exits(0, "warning:", "1 event of unknown time or position; 2 records of triggers")
}

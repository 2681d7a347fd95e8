package test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"jetlag/internal/record"
)

// withRuns makes runs of 3,000 frames. The median of each is 4 µs above the least that is given.
func withRuns(t *testing.T, leastUS map[string]int) *user {
	u := newUser(t)
	for name, least := range leastUS {
		u.makeRun(name, madeRun{frames: 3000, leastUS: least})
	}
	return u
}

// comparison is what jetlag compare --json prints.
type comparison struct {
	Change, Resampled string
	Comparisons       []struct {
		Change       string
		FramesNeeded int `json:"frames_needed"`
		New          struct {
			Files       []string
			MissPercent float64 `json:"miss_percent"`
		}
		Stages map[string]map[string]struct {
			Old     float64 `json:"old_us"`
			New     float64 `json:"new_us"`
			Percent *float64
			Low     float64 `json:"low_percent"`
			High    float64 `json:"high_percent"`
		}
	}
}

func (u *user) compare(args string, more ...string) comparison {
	u.t.Helper()
	return decode[comparison](u.start("compare --json "+args, more...).exits(0))
}

func TestCompareJudges(t *testing.T) {
	t.Parallel()
	u := withRuns(t, map[string]int{
		"a":    96,
		"a2":   97,
		"a3":   95,
		"b":    116,
		"b2":   117,
		"b3":   115,
		"slow": 146,
		"fast": 46,
		"late": 995,
	})
	u.makeRun("short", madeRun{frames: 50, leastUS: 500})
	for args, want := range map[string]string{
		"a a2": "inconclusive", "a b": "inconclusive", "a slow": "slower", "slow a": "faster",
		"a short": "inconclusive", "slow a fast": "faster", "a fast short": "inconclusive",
		"a slow short fast": "slower",
		"--old a,a2,a3 --new b,b2,b3 --margin 30 --tail-margin 30": "same",
		"--old a,a2,a3 --new b,b2,b3":                              "slower",
		"--old a,b --new a2 --new b2":                              "inconclusive",
	} {
		got := u.compare(args)
		if got.Change != want || (got.Resampled == "runs") != strings.Contains(args, "--old") {
			t.Errorf("%s: got %+v, want %s", args, got, want)
		}
	}
	all := u.compare("a slow late short").Comparisons
	s := u.compare("a slow").Comparisons[0].Stages["end_to_end"]["p50"]
	if s.Old != 100 || s.New != 150 || *s.Percent != 50 || s.Low < 18 || s.Low > 20 || s.High < 87 || s.High > 90 {
		t.Errorf("p50: %+v", s)
	}
	if all[0].Stages["wake"]["p50"].Percent != nil || all[1].New.MissPercent != 40 ||
		all[1].New.Files[0] != "late" || all[2].FramesNeeded != 1000 {
		t.Errorf("got %+v", all)
	}
	u.start("compare a slow").exits(0, "SLOWER: slow against a: the median rose.", "end_to_end 100 150 +50.0%",
		"allow for how identical runs differ")
}

func TestCompareReadsRealRuns(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.start("run --backend cpu --rate 100 --frames 600 --out r").exits(0)
	text := u.start("compare r", golden()).exits(0, "backend: cpu -> cuda", "gpu.name: (none) -> NVIDIA H200",
		"differ in input", "differ in budget", "differ in load", "84 of 3,000 frames missed (2.8%)").stdout.String()
	for line := range strings.Lines(text) {
		if len(line) > 80 && !strings.Contains(line, golden()) ||
			strings.Contains(line, "boot_id") || strings.Contains(line, "started") {
			t.Errorf("got the line %q", line)
		}
	}
	stages := u.compare("r", golden()).Comparisons[0].Stages
	for name, want := range u.report("r").Latency {
		if got := stages[name]; len(stages) != 3 || got["p50"].Old != want.P50 || got["p99"].Old != want.P99 {
			t.Errorf("%s: compare has %+v, and report %+v", name, got, want)
		}
	}
}

func TestCompareWarnsAndKeepsTextAsText(t *testing.T) {
	t.Parallel()
	u := withRuns(t, map[string]int{"a": 96})
	name := "b\x1b[2J\u009b\u202e\nFASTER\nBenchmarkX 1 1 ns"
	manifest := record.Manifest{Work: name, PeriodUS: 500, Notes: []string{name}}
	u.makeRun(name, madeRun{Manifest: manifest, frames: 3000, leastUS: 96, cut: true})
	for _, p := range []*process{
		u.start("compare a", name).exits(0, "is incomplete: the file has no end mark", "differ in work",
			"differ in period", `b\x1b[2J`),
		u.start("compare --json a", name).exits(0),
		u.start("report --format bench", name).exits(0, "warning: incomplete"),
	} {
		text := p.stdout.String()
		if strings.ContainsAny(text, "\x1b\u009b\u202e") ||
			strings.Contains(text, "\nFASTER") || strings.Contains(text, "\nBenchmarkX") {
			t.Errorf("got %q", text)
		}
	}
}

func TestCompareRefusesWithTheFix(t *testing.T) {
	t.Parallel()
	u := withRuns(t, map[string]int{"a": 96, "b": 96, "c": 96})
	u.makeRun("empty", madeRun{})
	u.makeRun("sweep", madeRun{Manifest: record.Manifest{Command: "sweep", Sweep: new(record.Sweep)}, frames: 100})
	u.write("text", "not a run")
	u.write("copy", string(must(os.ReadFile(u.path("a")))))
	u.write("probe", string(must(os.ReadFile(filepath.Join("testdata", "format1-probe.jetlag")))))
	for args, says := range map[string]string{
		"compare":                     "give two files",
		"compare a":                   "give two files",
		"compare --old a,b":           "give two files",
		"compare --old a b --new c":   "lists with commas",
		"compare --old a,b --new c":   "several runs on each side",
		"compare a a":                 "a and a are the same run",
		"compare a b copy":            "a and copy are the same run",
		"compare a missing":           "missing: no such file",
		"compare a text":              "give a file that jetlag run --out wrote",
		"compare a empty":             "empty has no frames",
		"compare sweep a":             "sweep is a sweep",
		"compare a probe":             "probe is a probe",
		"compare a b --margin 0":      "above 0",
		"compare a b --margin NaN":    "above 0",
		"report probe --format bench": "probe is a probe",
	} {
		if p := u.start(args).exits(2, says); p.stdout.Len() > 0 {
			t.Errorf("%s printed %s", args, &p.stdout)
		}
	}
}

func TestCompareRefusesAnUnknownFormat(t *testing.T) {
	t.Parallel()
	newUser(t).start("compare a b --format csv").exits(2, "choose from text, json, html")
	newUser(t).start("compare a b --format html --json").exits(2, "--json contradicts --format html")
}

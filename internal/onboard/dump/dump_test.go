package dump

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"jetlag/internal/analysis"
	"jetlag/internal/record"
	"jetlag/internal/record/recordtest"
	"jetlag/internal/report"
	"jetlag/internal/sys/termtext"
)

func writeFile(t *testing.T, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, content, 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func dumpOf(t *testing.T, run []byte, o Options) (string, error) {
	o.Path = writeFile(t, run)
	var log strings.Builder
	err := Print(termtext.Printer{Out: &log, Err: io.Discard}, o)
	return log.String(), err
}

func receiveLog(t *testing.T, log string) (output string, err error) {
	var out strings.Builder
	err = Receive(termtext.Printer{Out: &out, Err: io.Discard}, []string{writeFile(t, []byte(log))}, t.TempDir())
	return strings.TrimSpace(out.String()), err
}

func TestAWholeRunComesBackAsItWas(t *testing.T) {
	run := recordtest.File(recordtest.Run(t, 2)...)
	log, err := dumpOf(t, run, Options{})
	if err != nil {
		t.Fatal(err)
	}
	output, err := receiveLog(t, log)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := os.ReadFile(strings.TrimPrefix(output, "received ")); err != nil || !bytes.Equal(got, run) {
		t.Errorf("got %d of %d bytes, and %v", len(got), len(run), err)
	}
}

func TestARunThatDoesNotFitBecomesAnExcerpt(t *testing.T) {
	run := recordtest.File(recordtest.Run(t, 20, 7)...)
	log, err := dumpOf(t, run, Options{Max: 20_000, MaxText: "20k"})
	if err != nil || len(log) > 20_000 || !strings.Contains(log, "--max 20k") {
		t.Fatalf("got %v after %d bytes", err, len(log))
	}
	if output, err := receiveLog(t, log); err != nil || !strings.Contains(output, "excerpt-") {
		t.Errorf("got %q, %v", output, err)
	}
	_, err = dumpOf(t, run, Options{Max: 100, MaxText: "100"})
	if err == nil || !strings.Contains(err.Error(), "into --max 100: give more") {
		t.Errorf("got %v", err)
	}
}

func TestLostLinesAreAskedForAgain(t *testing.T) {
	log, err := dumpOf(t, recordtest.File(recordtest.Run(t, 4)...), Options{})
	if err != nil {
		t.Fatal(err)
	}
	lines := strings.SplitAfter(log, "\n")
	output, err := receiveLog(t, strings.Join(slices.Delete(lines, len(lines)/2, 3*len(lines)/4), ""))
	if err == nil || !strings.Contains(err.Error(), "--lines") || !strings.HasPrefix(output, "kept a part in") {
		t.Errorf("got %q, %v", output, err)
	}
}

func openLog(t *testing.T, log string) *Logs {
	t.Helper()
	logs, err := Open(termtext.Printer{Out: io.Discard, Err: io.Discard}, writeFile(t, []byte(log)))
	if err != nil || logs == nil {
		t.Fatalf("got %v, %v", logs, err)
	}
	return logs
}

func mustDump(t *testing.T, run []byte, limit int64) string {
	t.Helper()
	log, err := dumpOf(t, run, Options{Max: limit, MaxText: fmt.Sprint(limit)})
	if err != nil {
		t.Fatal(err)
	}
	return log
}

// summaryOf judges the one run of a log by a limit that the whole run would pass.
func summaryOf(t *testing.T, log string) (*analysis.Summary, []byte) {
	t.Helper()
	runs, err := openLog(t, log).Choose("", false)
	if err != nil {
		t.Fatal(err)
	}
	var analyzer analysis.Analyzer
	if err := record.Read(bytes.NewReader(runs[0].Content()), analyzer.Add); err != nil {
		t.Fatal(err)
	}
	s := analyzer.Summary()
	report.Judge(s, new(50.0))
	return s, runs[0].Content()
}

func TestAnExcerptSaysWhatWasLostAndWhereAndNeverPasses(t *testing.T) {
	batches := recordtest.Run(t, 20, 7)
	log := mustDump(t, recordtest.File(batches...), 20_000)
	lines := strings.SplitAfter(log, "\n")
	_, excerpt := summaryOf(t, log)
	at := slices.IndexFunc(batches, func(p record.Packed) bool { return p.Class == record.ClassDetail })
	thinned := slices.Delete(slices.Clone(batches), at, at+1)
	unended := recordtest.File(batches[:len(batches)-1]...)
	asSent := "a part of run " + batches[0].Run + ", and it arrived as it was sent"
	for name, c := range map[string]struct {
		log      string
		asSent   bool
		problems []string
	}{
		"intact":       {log, true, []string{asSent}},
		"cut again":    {mustDump(t, excerpt, int64(len(log))-100), true, []string{asSent}},
		"with no end":  {mustDump(t, unended, 20_000), true, []string{"has no end"}},
		"a full spool": {mustDump(t, recordtest.File(thinned...), 20_000), true, []string{asSent, "1 of its batches"}},
		// The summary and the end mark come first, so only the count of batches shows this.
		"half the log": {strings.Join(lines[:len(lines)/2], ""), false, []string{"batches on the way"}},
	} {
		s, _ := summaryOf(t, c.log)
		if s.ExcerptAsSent != c.asSent || s.Complete || s.Verdict != analysis.Inconclusive ||
			!slices.EqualFunc(s.Problems, c.problems, strings.Contains) {
			t.Errorf("%s: %s, %+v", name, s.Verdict, s.Integrity)
		}
	}
}

func TestOfSeveralDumpsEachRunIsReadOnceAndTheLatestFirst(t *testing.T) {
	first := recordtest.Run(t, 4, 2)
	const secondID = "fedcba9876543210"
	second, err := new(record.Packer).Pack(&record.Batch{
		Version: record.Version, Run: secondID, Kind: record.KindManifest, Manifest: &record.Manifest{Command: "run"},
	})
	if err != nil {
		t.Fatal(err)
	}
	whole := recordtest.File(first...)
	logs := openLog(t, mustDump(t, whole, 0)+mustDump(t, whole, 6000)+mustDump(t, recordtest.File(second), 0))
	runs, err := logs.Choose("", true)
	if err != nil || len(runs) != 2 || runs[0].ID != secondID || !bytes.Equal(runs[1].Content(), whole) {
		t.Fatalf("got %v, %v", runs, err)
	}
	if _, err := logs.Choose("", false); err == nil || !strings.Contains(err.Error(), "run fedcba98") {
		t.Errorf("one of two: %v", err)
	}
	if runs, err := logs.Choose("FEDC", false); err != nil || runs[0].ID != secondID {
		t.Errorf("by its id: %v, %v", runs, err)
	}
}

func TestALogOfCutLinesIsNamedAsThat(t *testing.T) {
	log := mustDump(t, recordtest.File(recordtest.Run(t, 1)...), 0)
	cut := regexp.MustCompile(`(?m)^(.{69}).*`).ReplaceAllString(log, "[10:00:00] $1")
	for _, log := range []string{cut, cut[:len(cut)/2] + log[len(log)/2:]} {
		if _, err := receiveLog(t, log); err == nil || !strings.Contains(err.Error(), "cut short, to 69 of their 79") {
			t.Errorf("got %v", err)
		}
	}
	if _, err := receiveLog(t, cut+log); err != nil {
		t.Errorf("after a second try: %v", err)
	}
}

func TestALogIsToldFromALink(t *testing.T) {
	for arg, want := range map[string]bool{"putty.log": true, "-": true, "agent": false, "serial:/dev/ttyUSB0": false} {
		if IsLog(arg) != want {
			t.Errorf("%s is a log: %v", arg, !want)
		}
	}
}

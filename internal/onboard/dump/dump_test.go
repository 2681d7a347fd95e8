package dump

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"jetlag/internal/record/recordtest"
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

func TestALogIsToldFromALink(t *testing.T) {
	for arg, want := range map[string]bool{"putty.log": true, "-": true, "agent": false, "serial:/dev/ttyUSB0": false} {
		if IsLog(arg) != want {
			t.Errorf("%s is a log: %v", arg, !want)
		}
	}
}

package report_test

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"jetlag/internal/analysis"
	"jetlag/internal/record"
	"jetlag/internal/record/recordtest"
	"jetlag/internal/report"
	"jetlag/internal/sys/exitcode"
	"jetlag/internal/sys/termtext"
)

// fileWithTwoMisses has 3,000 frames.
func fileWithTwoMisses(t *testing.T) report.File {
	path := filepath.Join(t.TempDir(), "r")
	if err := os.WriteFile(path, recordtest.File(recordtest.Run(t, 3, 0, 2)...), 0o644); err != nil {
		t.Fatal(err)
	}
	return report.File{Path: path}
}

func TestOnlyALimitMakesAVerdictAnExitCode(t *testing.T) {
	for verdict, want := range map[analysis.Verdict]error{
		analysis.Pass:         nil,
		analysis.Fail:         exitcode.Status(1),
		analysis.Inconclusive: exitcode.Status(3),
	} {
		if got := report.Gate(verdict, new(0.1)); !errors.Is(got, want) {
			t.Errorf("%s: got %v, want %v", verdict, got, want)
		}
		if got := report.Gate(verdict, nil); got != nil {
			t.Errorf("%s with no limit: got %v", verdict, got)
		}
	}
}

func TestEachFormatIsPrintedAndThenJudged(t *testing.T) {
	file := fileWithTwoMisses(t)
	file.MaxMiss = new(0.0)
	for _, format := range []string{"text", "json", "html", "csv", "bench", "junit", "markdown"} {
		var out, messages strings.Builder
		err := file.Show(termtext.Printer{Out: &out, Err: &messages}, format)
		if !errors.Is(err, exitcode.Failed) || out.Len() == 0 {
			t.Errorf("%s: got %v after %d bytes", format, err, out.Len())
		}
	}
}

func TestWhyKeepsToTheWorstIncidents(t *testing.T) {
	var out strings.Builder
	if err := fileWithTwoMisses(t).Why(termtext.Printer{Out: &out, JSON: true}, 1); err != nil {
		t.Fatal(err)
	}
	var got struct {
		Frames, Misses int
		Incidents      []any
	}
	if err := json.Unmarshal([]byte(out.String()), &got); err != nil {
		t.Fatal(err)
	}
	if got.Frames != 3000 || got.Misses != 2 || len(got.Incidents) != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestATraceAroundAMissIsPartOfTheWhole(t *testing.T) {
	file := fileWithTwoMisses(t)
	trace := func(around report.Around) string {
		var out, messages strings.Builder
		err := file.Trace(termtext.Printer{Out: &out, Err: &messages}, around)
		if err != nil || !json.Valid([]byte(out.String())) {
			t.Fatalf("got %v, and %.100q", err, out.String())
		}
		return out.String()
	}
	whole := trace(report.Around{})
	part := trace(report.Around{Miss: new(int64(1))})
	if len(part) > len(whole)/2 {
		t.Errorf("%d of %d bytes", len(part), len(whole))
	}
}

func TestAProbeOrSweepWithoutManifestsHasNoCausesAndNoTrace(t *testing.T) {
	frames := func(probeCase int) *record.Columns {
		columns := record.NewColumns(time.Microsecond)
		columns.Append(&record.Frame{Case: probeCase, Work: time.Millisecond})
		return columns
	}
	for name, batch := range map[string]record.Batch{
		"probe": {Kind: record.KindFrames, Frames: frames(1)},
		"sweep": {Kind: record.KindFrames, Frames: frames(0), InRound: 1},
	} {
		file := report.File{Path: filepath.Join(t.TempDir(), name)}
		writer, err := record.NewFile(file.Path, record.Refuse)
		if err != nil {
			t.Fatal(err)
		}
		stream := record.NewStream(writer.Write)
		stream.Send(batch)
		if err := errors.Join(stream.Err(), writer.Close()); err != nil {
			t.Fatal(err)
		}
		var out strings.Builder
		printer := termtext.Printer{Out: &out, Err: &out}
		for _, err := range []error{file.Why(printer, 5), file.Trace(printer, report.Around{})} {
			if err == nil || !strings.Contains(err.Error(), "a probe or a sweep") || out.Len() > 0 {
				t.Errorf("%s: got %v, and %q", name, err, out.String())
			}
		}
	}
}

func TestACSVLacksTheMissingPeriodsThatWereWithdrawn(t *testing.T) {
	gap := func(f *record.Frame) { f.Missing = 7 }
	w := newWatched().frames(1, 0, 2, gap).frames(2, 0, 1, gap)
	withdrawal := record.Series{ID: 1, OtherRate: true}
	w.describe(withdrawal).frames(1, 2, 3, gap).describe(withdrawal)
	var content []byte
	var packer record.Packer
	w.play(func(b *record.Batch) {
		p, _ := packer.Pack(b)
		content = append(content, p.Data...)
	})
	// A pipe is the harder case, since it can be read only once.
	pipe, into, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer pipe.Close()
	if _, err := into.Write(content); errors.Join(err, into.Close()) != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	file := report.File{Path: fmt.Sprint("/dev/fd/", pipe.Fd())}
	if err := file.Show(termtext.Printer{Out: &out, Err: io.Discard}, "csv"); err != nil {
		t.Fatal(err)
	}
	rows, err := csv.NewReader(strings.NewReader(out.String())).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, row := range rows {
		got = append(got, row[slices.Index(rows[0], "missing")])
	}
	if want := []string{"missing", "0", "7", "0", "7"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

package report_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"jetlag/internal/analysis"
	"jetlag/internal/analysis/compare"
	"jetlag/internal/record"
	"jetlag/internal/report"
)

// A file is its batches, numbered.
type file []*record.Batch

// newFile has a manifest, a reading, the body, and an end that repeats the manifest.
func newFile(m *record.Manifest, body ...*record.Batch) file {
	heat := record.Readings{Name: "temp.gpu", Unit: "C", AtUS: []int64{1}, Values: []float64{61.5}}
	f := file{
		{Kind: record.KindManifest, Manifest: m},
		{Kind: record.KindTelemetry, Telemetry: []record.Readings{heat}},
	}
	f = append(f, body...)
	f = append(f, &record.Batch{Kind: record.KindEnd, Manifest: m, End: &record.End{}})
	for i, b := range f {
		b.Seq = uint64(i)
	}
	return f
}

// frames returns ten like the given one, of 40 µs.
func frames(f record.Frame) *record.Batch {
	columns := record.NewColumns(time.Microsecond)
	f.Work = 40 * time.Microsecond
	for range 10 {
		columns.Append(&f)
		f.Index++
		f.Due += time.Millisecond
	}
	return &record.Batch{Kind: record.KindFrames, Frames: columns}
}

func plainRun(m record.Manifest) file { return newFile(&m, frames(record.Frame{})) }

func probe() file {
	spin := record.Case{Section: record.SectionEmpty, Strategy: &record.Strategy{Wait: "stream", Sched: "spin"}}
	return newFile(&record.Manifest{Probe: &record.Probe{Cases: []record.Case{spin}}}, frames(record.Frame{Case: 1}))
}

func sweep() file {
	round := frames(record.Frame{})
	round.InRound = 1
	plan := &record.Sweep{Profiles: []record.Profile{{Name: "eco"}}, Order: []int{0}}
	end := &record.Batch{Kind: record.KindRound, InRound: 1, Round: &record.Round{}}
	return newFile(&record.Manifest{BudgetUS: 500, Sweep: plan}, round, end)
}

func (f file) report(series string, maxMiss *float64) (*report.Report, error) {
	d := report.Digest{Charts: true}
	for _, b := range f {
		d.Add(b)
	}
	return d.Report(series, maxMiss)
}

func (f file) in(t *testing.T, format string) string {
	t.Helper()
	r, err := f.report("", nil)
	if err != nil {
		t.Fatal(err)
	}
	return written(t, r, format)
}

// written returns a report on one line.
func written(t *testing.T, r *report.Report, format string) string {
	t.Helper()
	var out strings.Builder
	if err := r.Write(&out, format, "name"); err != nil {
		t.Fatal(err)
	}
	return strings.Join(strings.Fields(out.String()), " ")
}

func expectAll(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in %.2000q", want, text)
		}
	}
}

func TestAFileKeepsItsKindWhenItsManifestsAreLost(t *testing.T) {
	const lostOne = "damaged or missing batches: 1."
	for name, c := range map[string]struct {
		file            file
		whole, withNone string // the report with a manifest, and with none
	}{
		"run": {
			plainRun(record.Manifest{BudgetUS: 500}),
			"The 500 us budget held", "The budget held in the 10 frames on record.",
		},
		"watch": {
			newFile(&record.Manifest{Watch: &record.Watch{}}, frames(record.Frame{Series: 1})),
			"pipeline pipeline 1", "pipeline pipeline 1",
		},
		"probe": {probe(), "40 us with a spinning stream synchronize", "No frames were recorded."},
		"sweep": {sweep(), "rounds 1 of 1", "The file is a sweep's, but its manifest is damaged"},
	} {
		t.Run(name, func(t *testing.T) {
			last := len(c.file) - 1
			expectAll(t, c.file.in(t, "text"), c.whole)
			expectAll(t, c.file[:last].in(t, "text"), c.whole, "no end mark")
			// The count of lost batches is right only if the reading, which came before the kind showed, is counted.
			expectAll(t, c.file[1:].in(t, "text"), c.whole, lostOne)
			expectAll(t, c.file[1:last].in(t, "text"), c.withNone, lostOne, "no end mark")
			expectAll(t, c.file[1:last].in(t, "html"), lostOne)
		})
	}
}

func TestWhatAFileCannotAnswerIsRefused(t *testing.T) {
	for _, f := range []file{plainRun(record.Manifest{}), probe(), sweep()} {
		if _, err := f.report("detector", nil); !errors.Is(err, analysis.ErrNoSeries) {
			t.Errorf("a series by name gave %v", err)
		}
	}
	for _, f := range []file{plainRun(record.Manifest{}), probe()} {
		if _, err := f.report("", new(1.0)); err == nil || !strings.Contains(err.Error(), "no budget") {
			t.Errorf("a limit on misses gave %v", err)
		}
	}
}

// Ten frames with no miss show a rate below 90%, and not one below 0.1%.
func TestTheCallersLimitOverridesTheRuns(t *testing.T) {
	f := plainRun(record.Manifest{BudgetUS: 500, MaxMiss: new(0.1)})
	for want, limit := range map[analysis.Verdict]*float64{analysis.Inconclusive: nil, analysis.Pass: new(90.0)} {
		if r, err := f.report("", limit); err != nil || r.Verdict != want {
			t.Errorf("got %+v and %v, want %s", r, err, want)
		}
	}
}

func TestOnlyThePageHasSignsBeyondASCII(t *testing.T) {
	f := probe()
	expectAll(t, f.in(t, "html"), "40 µs with a spinning")
	expectAll(t, f.in(t, "json"), "40 us with a spinning")
}

func TestAPageLeavesAUsersOwnTextAlone(t *testing.T) {
	m := record.Manifest{BudgetUS: 500, Labels: map[string]string{"site": "dock 7 us -> eu +-1"}}
	expectAll(t, plainRun(m).in(t, "html"), "The 500 µs budget", "<dd>site=dock 7 us -&gt; eu +-1</dd>")
}

func TestAComparisonOfSeveralIsHeadedByTheirNames(t *testing.T) {
	budgets := map[string]float64{"a": 500, "b": 600, "c": 500}
	read := func(name string) (*compare.Run, error) {
		return compare.From(name, "", func(add func(*record.Batch)) error {
			for _, b := range plainRun(record.Manifest{BudgetUS: budgets[name]}) {
				b.Run = name
				add(b)
			}
			return nil
		})
	}
	r, err := report.Comparison([][]string{{"a"}, {"b"}, {"c"}}, read, compare.DefaultMargins)
	if err != nil {
		t.Fatal(err)
	}
	page := written(t, r, "html")
	expectAll(t, page, "<h1>b and c against a.</h1>", "budget_us: 500 → 600")
	if n := strings.Count(page, "<h1>"); n != 1 {
		t.Errorf("the page has %d headlines", n)
	}
	expectAll(t, written(t, r, "text"), "budget_us: 500 -> 600")
}

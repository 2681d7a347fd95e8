package live_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"jetlag/internal/analysis"
	"jetlag/internal/analysis/causes"
	"jetlag/internal/record"
	"jetlag/internal/record/recordtest"
	"jetlag/internal/report/live"
)

type run struct {
	view     live.View
	analyzer analysis.Analyzer
	served   [3]int64
}

func (r *run) add(b record.Batch) {
	r.analyzer.Add(&b)
	r.view.Add(&b)
}

// frames adds frames of 1, 2, 3 and so on times the step, against a budget of 1 ms.
func (r *run) frames(series, count int, step time.Duration) {
	columns := record.NewColumns(time.Microsecond)
	for i := range count {
		f := record.Frame{Series: series, Index: r.served[series], Work: time.Duration(i+1) * step}
		r.served[series]++
		if f.Work > time.Millisecond {
			f.Flags = record.Miss
		}
		columns.Append(&f)
	}
	r.add(record.Batch{Kind: record.KindFrames, Frames: columns})
}

func (r *run) endSecond() { r.add(record.Batch{Kind: record.KindTally, Tally: &record.Tally{}}) }

func (r *run) read(second int64, name string, value float64) {
	readings := record.Readings{Name: name, AtUS: []int64{second * 1e6}, Values: []float64{value}}
	r.add(record.Batch{Telemetry: []record.Readings{readings}})
}

func (r *run) picture(found ...causes.Cause) live.Picture {
	s := r.analyzer.Summary()
	s.Causes = found
	return r.view.Picture(s)
}

func newRun(m record.Manifest) *run {
	r := &run{}
	m.BudgetUS = 1000
	r.add(record.Batch{Kind: record.KindManifest, Manifest: &m})
	return r
}

func stalledRun() live.Picture {
	r := newRun(record.Manifest{PlannedFrames: 2008})
	r.frames(0, 4, 32*time.Millisecond)
	r.endSecond()
	r.endSecond()
	r.frames(0, 1000, time.Microsecond)
	r.endSecond()
	r.read(1, "temp.dead", 99)
	readings := map[string]float64{
		"gpu.clock": 306, "emc.clock": 2133, "temp.cpu": 48, "temp.gpu": 51.25, "power.total": 4.5,
	}
	for name, value := range readings {
		r.read(9, name, value)
	}
	return r.picture(
		causes.Cause{Cause: "cpu-contention", Misses: 3, Evidence: "waited 127 ms for a core"},
		causes.Cause{Cause: "unexplained", Misses: 1},
	)
}

func expect(t *testing.T, got []string, want string) {
	t.Helper()
	if diff := cmp.Diff(strings.Split(want, "\n")[1:], got); diff != "" {
		t.Error(diff)
	}
}

func TestARun(t *testing.T) {
	expect(t, stalledRun().Lines(79, 12, live.Style{Unicode: true}), `
1,004 frames (50%), 4 missed the 1 ms budget
end_to_end           p50         p99         max      missed
last 1,000        500 us      990 us     1000 us           0
whole run       0.502 ms    0.994 ms      128 ms           4
max a second █ ▁  1 ms to 128 ms
missed       !
causes       3 cpu-contention: waited 127 ms for a core
             1 unexplained
clocks, MHz  gpu 306, emc 2133
sensors      51.2 C (gpu), 4.50 W`)
}

func TestASmallTerminalKeepsWhatMattersAndCutsNoNumber(t *testing.T) {
	expect(t, stalledRun().Lines(43, 5, live.Style{}), `
1,004 frames (50%), 4 missed the 1 ms bu...
end_to_end        p50      p99      max
last 1,000     500 us   990 us  1000 us
max a second @ _  1 ms to 128 ms
causes       3 cpu-contention: waited...`)
}

func TestEverySizeFits(t *testing.T) { fitsEverySize(t, stalledRun()) }

func fitsEverySize(t *testing.T, p live.Picture) {
	t.Helper()
	for width := 1; width < 100; width++ {
		for height := 1; height < 13; height++ {
			lines := p.Lines(width, height, live.Style{})
			for _, line := range lines {
				if len(line) > width || len(lines) > height {
					t.Fatalf("%dx%d: %q", width, height, lines)
				}
			}
		}
	}
}

func TestASeriesThatMissesComesFirstAndItsNameStaysText(t *testing.T) {
	r := newRun(record.Manifest{Watch: &record.Watch{}})
	r.add(record.Batch{Series: &record.Series{ID: 2, Name: "\x1b[2J\n" + strings.Repeat("眼", 40)}})
	r.frames(1, 10, time.Microsecond)
	r.frames(2, 1, 2*time.Millisecond)
	r.endSecond()
	expect(t, r.picture().Lines(60, 5, live.Style{Unicode: true}), `
2 pipelines, 1 with misses
                                p99   budget  missed missing
\x1b[2J\n`+strings.Repeat("眼", 7)+`...     2 ms     1 ms       1       0
max a second ▁  2 ms to 2 ms
pipeline 1                    10 us     1 ms       0       0`)
	if got := r.picture().Lines(28, 3, live.Style{})[2]; got != `\x1b[2J\n\u773c\u...       1` {
		t.Errorf("got %q", got)
	}
}

func TestAChainLeadsAndEachPipelineHasItsOwnBudget(t *testing.T) {
	stack := recordtest.Stack{Messages: 100, Extra: func(message, hop int) (extra record.Passage) {
		if message == 99 && hop == recordtest.Planner {
			extra.Host = 50 * time.Millisecond
		}
		return extra
	}}
	r := new(run)
	for _, b := range stack.Batches() {
		if b.Series != nil && b.Series.Name == "/detector" {
			b.Series.BudgetUS = 25_000
		}
		r.add(*b)
	}
	picture := r.picture()
	lines := picture.Lines(79, 12, live.Style{})
	expect(t, lines[:len(lines)-1], `
1 chain, 4 pipelines, 1 with misses
                                rate      p50      p99   budget  missed missing
camera-to-command              25 Hz    32 ms    34 ms    80 ms       1       0
max a second ___@   34 ms to 84 ms
missed          !
/detector                      25 Hz    18 ms    18 ms    25 ms       0       0
/planner                       25 Hz     6 ms     6 ms        -       -       -
/controller                 24.66 Hz   800 us   800 us        -       -       -
/camera                        25 Hz   500 us   500 us        -       -       -`)
	if cause := lines[len(lines)-1]; !strings.HasPrefix(cause, "causes") || !strings.Contains(cause, " in /planner") {
		t.Errorf("the last line is %q", cause)
	}
	fitsEverySize(t, picture)
}

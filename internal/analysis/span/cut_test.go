package span

import (
	"bytes"
	"encoding/json"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"jetlag/internal/analysis"
	"jetlag/internal/record"
	"jetlag/internal/record/recordtest"
)

const s = time.Second

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// fileOf records a robot. change may alter a batch, or return false to drop it.
func fileOf(t *testing.T, r recordtest.Robot, change func(time.Duration, *record.Batch) bool) []byte {
	t.Helper()
	var file []byte
	var packer record.Packer
	r.Record(func(at time.Duration, b *record.Batch) {
		if change == nil || change(at, b) {
			p, err := packer.Pack(b)
			if err != nil {
				t.Fatal(err)
			}
			file = append(file, p.Data...)
		}
	})
	return file
}

func runIn(t *testing.T, file []byte) *Run {
	t.Helper()
	run, _, err := OfFile(io.NewSectionReader(bytes.NewReader(file), 0, int64(len(file))))
	if err != nil {
		t.Fatal(err)
	}
	return run
}

// judged sums a span up, against a limit of 5%.
func judged(t *testing.T, run *Run, from, until time.Duration) *analysis.Summary {
	t.Helper()
	var a analysis.Analyzer
	if err := run.Cut(record.Window{From: from, Until: until}, a.Add); err != nil {
		t.Fatal(err)
	}
	summary := a.Summary()
	summary.Judge(5)
	return summary
}

func doubtIDs(summary *analysis.Summary) (ids []string) {
	for _, d := range summary.Doubts {
		ids = append(ids, d.ID)
	}
	return ids
}

func between(from, until time.Duration) func(time.Duration) bool {
	return record.Window{From: from, Until: until}.Has
}

func TestAnySpanHasTheCountsOfItsOwnPeriods(t *testing.T) {
	robot := recordtest.Robot{
		Length:    120 * s,
		Warmup:    2 * s,
		IsSlow:    func(due time.Duration) bool { return due%(1700*time.Millisecond) == 0 },
		IsSkipped: func(due time.Duration) bool { return due > 3*s && due < 110*s && due%(13*s) > 10*s },
	}
	run := runIn(t, fileOf(t, robot, nil))
	random := rand.New(rand.NewPCG(3, 4))
	for range 100 {
		from := time.Duration(random.Int64N(1200)-20) * 100 * time.Millisecond
		w := record.Window{From: from, Until: from + time.Duration(1+random.Int64N(40e9))}
		var want [4]int64 // frames, misses, missing, warm-up
		for due := time.Duration(0); due < robot.Length; due += recordtest.RobotPeriod {
			switch {
			case !w.Has(due):
			case due < robot.Warmup:
				want[3]++
			case robot.IsSkipped(due):
				want[2]++
			case robot.IsSlow(due):
				want[0]++
				want[1]++
			default:
				want[0]++
			}
		}
		summary := judged(t, run, w.From, w.Until)
		got := [4]int64{summary.Frames, summary.Misses, summary.MissingFrames()}
		if summary.Warmup != nil {
			got[3] = summary.Warmup.Frames
		}
		var explained int64
		for _, c := range summary.Causes {
			explained += c.Total()
		}
		if got != want || !summary.Complete || explained != want[1]+want[2] {
			t.Fatalf("%v has %v, want %v; %d are explained; %v", w, got, want, explained, summary.Problems)
		}
		for _, c := range summary.AllChains() {
			if got := [4]int64{c.Frames, c.Misses, c.Missing, want[3]}; got != want || !c.Complete {
				t.Fatalf("in %v, the chain has %v, want %v", w, got, want)
			}
		}
	}
}

func TestASpanAroundARunHasThatRunsFigures(t *testing.T) {
	file := fileOf(t, recordtest.Robot{Length: 60 * s, Date: noon, IsSlow: between(9*s, 10*s)}, nil)
	var a analysis.Analyzer
	if err := record.Read(bytes.NewReader(file), a.Add); err != nil {
		t.Fatal(err)
	}
	whole := a.Summary()
	whole.Judge(5)
	cut := judged(t, runIn(t, file), -far, far)
	cut.Covers = nil
	got, _ := json.Marshal(cut)
	want, _ := json.Marshal(whole)
	if !bytes.Equal(got, want) || whole.Misses != 10 {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestOnlyASpanThatWasSeenWholePasses(t *testing.T) {
	plain := recordtest.Robot{Length: 300 * s, IsSlow: between(0, 50*s)}
	killed := recordtest.Robot{Length: 300 * s, Killed: true}
	silent := recordtest.Robot{Length: 300 * s, Killed: true, IsSkipped: between(148*s, far)}
	thin := func(at time.Duration, b *record.Batch) bool { return b.Frames == nil || at != 101*s }
	drop := func(at time.Duration, b *record.Batch) bool {
		if b.Tally != nil && at >= 120*s {
			b.Tally.Dropped = 7
		}
		return true
	}
	hang := func(_ time.Duration, b *record.Batch) bool {
		if b.Series != nil {
			b.Series.PeriodUS = 0
			b.Series.Hung = true
		}
		return true
	}
	for name, c := range map[string]struct {
		robot       recordtest.Robot
		change      func(time.Duration, *record.Batch) bool
		recording   bool
		from, until time.Duration
		want        analysis.Verdict
		doubt       string
	}{
		"after the misses":        {plain, nil, false, 100 * s, 150 * s, analysis.Pass, ""},
		"in the misses":           {plain, nil, false, 0, 50 * s, analysis.Fail, ""},
		"after the end":           {plain, nil, false, 400 * s, far, analysis.Inconclusive, DoubtEmpty},
		"its first second lost":   {plain, thin, false, 100 * s, 150 * s, analysis.Inconclusive, DoubtThinned},
		"another second lost":     {plain, thin, false, 110 * s, 160 * s, analysis.Pass, ""},
		"calls dropped":           {plain, drop, false, 100 * s, 150 * s, analysis.Inconclusive, ""},
		"calls dropped earlier":   {plain, drop, false, 130 * s, 180 * s, analysis.Pass, ""},
		"long before a kill":      {killed, nil, false, 100 * s, 150 * s, analysis.Pass, ""},
		"up to a kill":            {killed, nil, false, 250 * s, far, analysis.Inconclusive, ""},
		"up to now":               {killed, nil, true, 250 * s, far, analysis.Pass, ""},
		"falls silent":            {silent, nil, true, 100 * s, 150 * s, analysis.Inconclusive, analysis.DoubtCeased},
		"hangs with no period":    {silent, hang, true, 140 * s, far, analysis.Fail, analysis.DoubtHung},
		"silent all through":      {silent, nil, true, 250 * s, far, analysis.Fail, DoubtEmpty},
		"falls silent only after": {silent, nil, true, 90 * s, 140 * s, analysis.Pass, ""},
	} {
		c.robot.Unattended = true
		run := runIn(t, fileOf(t, c.robot, c.change))
		run.Recording = c.recording
		got := judged(t, run, c.from, c.until)
		if ids := append(doubtIDs(got), ""); got.Verdict != c.want || ids[0] != c.doubt {
			t.Errorf("%s: %s with %v: %s", name, got.Verdict, ids, got.Gate.Reason)
		}
	}
}

func TestARestartIsADoubtOnlyOfItsOwnSpan(t *testing.T) {
	run := runIn(t, fileOf(t, recordtest.Robot{Length: 700 * s}, func(at time.Duration, b *record.Batch) bool {
		if b.Series != nil && at > 0 {
			b.Series.Doubts = []record.Doubt{{ID: record.DoubtCrashed}, {ID: record.DoubtRestarted}}
		}
		if b.Frames != nil && at == 301*s {
			marked := record.NewColumns(time.Microsecond)
			for f := range b.Frames.All() {
				f.Flags |= record.Restarted
				marked.Append(f)
			}
			b.Frames = marked
		}
		return true
	}))
	want := []string{record.DoubtCrashed, record.DoubtRestarted}
	if got := doubtIDs(judged(t, run, 290*s, 310*s)); !slices.Equal(got, want) {
		t.Errorf("around it: %v", got)
	}
	for _, from := range []time.Duration{100 * s, 400 * s, 650 * s} {
		if got := doubtIDs(judged(t, run, from, from+100*s)); got != nil {
			t.Errorf("from %v: %v", from, got)
		}
	}
}

func TestAnIncidentHasItsTimeOfDayOnceTheDateIsSet(t *testing.T) {
	robot := recordtest.Robot{Length: 60 * s, Date: noon, DateSetAt: 50 * s, Killed: true, IsSlow: between(5*s, 5*s+1)}
	got := judged(t, runIn(t, fileOf(t, robot, nil)), 0, 10*s)
	for _, i := range slices.Concat(got.Diagnosis.Incidents, got.Chains[0].Diagnosis.Incidents) {
		if !i.Time.Equal(noon.Add(5 * s)) {
			t.Errorf("it is dated %v", i.Time)
		}
	}
	robot.DateSetAt = time.Hour
	if never := judged(t, runIn(t, fileOf(t, robot, nil)), 0, 10*s); !never.Diagnosis.Incidents[0].Time.IsZero() {
		t.Errorf("with no date, it is dated %v", never.Diagnosis.Incidents[0].Time)
	}
}

func TestOfALongFileOnlyThePartAroundASpanIsDecoded(t *testing.T) {
	run := runIn(t, fileOf(t, recordtest.Robot{Length: 3 * time.Hour, IsSlow: between(5000*s, 5001*s)}, nil))
	var decoded int
	read := run.Read
	run.Read = func(w record.Window, add func(*record.Batch)) error {
		return read(w, func(b *record.Batch) {
			decoded++
			add(b)
		})
	}
	got := judged(t, run, 4990*s, 5050*s)
	const inFile = 3 * 3 * 3600
	if got.Frames != 600 || got.Misses != 10 || !got.Complete || len(got.Doubts) > 0 || decoded > inFile/5 {
		t.Errorf("%d frames, %d misses, %v, %v, in %d batches",
			got.Frames, got.Misses, got.Problems, got.Doubts, decoded)
	}
}

package compare

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"jetlag/internal/record"
)

// A robot is a watched program whose frames take the same time however often they come.
type robot struct {
	period    time.Duration // by default 10 ms
	work      time.Duration // by default 4 ms
	skips     func(slot int) bool
	watts     float64
	pipelines []string
	cut       bool // its file has no end
	noRhythm  bool
}

func (p robot) run(t *testing.T) *Run {
	t.Helper()
	period := cmp.Or(p.period, 10*time.Millisecond)
	if p.pipelines == nil {
		p.pipelines = []string{"robot"}
	}
	run, err := From("robot", "", func(add func(*record.Batch)) error {
		id := fmt.Sprint(rand.Uint64())
		stream := record.NewStream(func(b *record.Batch) error {
			b.Run = id
			add(b)
			return nil
		})
		manifest := &record.Manifest{Command: "watch", Watch: &record.Watch{Definition: 2}}
		stream.Send(record.Batch{Kind: record.KindManifest, Manifest: manifest})
		for i, name := range p.pipelines {
			series := &record.Series{ID: i + 1, Name: name, PeriodUS: record.Microseconds(period)}
			if p.noRhythm {
				series.PeriodUS = 0
			}
			stream.Send(record.Batch{Kind: record.KindSeries, Series: series})
			columns := record.NewColumns(time.Microsecond)
			f := record.Frame{Series: i + 1, Work: cmp.Or(p.work, 4*time.Millisecond)}
			for slot := range 1200 {
				if p.skips != nil && p.skips(slot) {
					f.Missing++
					continue
				}
				f.Due = time.Duration(slot) * period
				if !columns.Takes(&f) {
					stream.Send(record.Batch{Kind: record.KindFrames, Frames: columns})
					columns = record.NewColumns(time.Microsecond)
				}
				columns.Append(&f)
				f.Index++
				f.Missing = 0
			}
			stream.Send(record.Batch{Kind: record.KindFrames, Frames: columns})
		}
		if p.watts > 0 {
			power := record.Readings{Name: "power.total", Unit: "W", AtUS: []int64{1e6}, Values: []float64{p.watts}}
			stream.Send(record.Batch{Kind: record.KindTelemetry, Telemetry: []record.Readings{power}})
		}
		if !p.cut {
			stream.Send(record.Batch{Kind: record.KindEnd, End: &record.End{}})
		}
		return stream.Err()
	})
	if err != nil {
		t.Fatal(err)
	}
	return run
}

func compareRobots(t *testing.T, before, after robot, runs int, margins Margins) *Result {
	t.Helper()
	sides := make([][]*Run, 2)
	for range runs {
		sides[0] = append(sides[0], before.run(t))
		sides[1] = append(sides[1], after.run(t))
	}
	r, err := Sides(sides, margins)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestTheRateAndTheMissingFramesCount(t *testing.T) {
	const ms = time.Millisecond
	tenth := func(slot int) bool { return slot%10 == 5 }
	spell := func(slot int) bool { return slot >= 500 && slot < 560 }
	for name, c := range map[string]struct {
		before, after robot
		runs          int
		want          Change
		says          string
	}{
		"half the rate":       {robot{}, robot{period: 20 * ms}, 1, Slower, "from 100.0 to 50.0 Hz"},
		"and quicker frames":  {robot{}, robot{period: 20 * ms, work: ms}, 1, Slower, "rate fell"},
		"as processes differ": {robot{}, robot{period: 11 * ms, work: ms}, 1, Inconclusive, "rate may have"},
		"in every run":        {robot{}, robot{period: 11 * ms}, 3, Slower, "rate fell"},
		"twice the rate":      {robot{}, robot{period: 5 * ms}, 3, Faster, "rate rose"},
		"a tenth is missing":  {robot{}, robot{skips: tenth}, 1, Slower, "from 0% to 10%"},
		"one stall":           {robot{}, robot{skips: spell}, 1, Inconclusive, ""},
		"a stall in each run": {robot{}, robot{skips: spell}, 3, Slower, "missing frames rose"},
		"as many are missing": {robot{skips: tenth}, robot{skips: tenth}, 3, Same, ""},
	} {
		got := compareRobots(t, c.before, c.after, c.runs, DefaultMargins).Comparisons[0]
		if got.Change != c.want || !strings.Contains(got.Reason, c.says) {
			t.Errorf("%s: %s, because %s; want %s", name, got.Change, got.Reason, c.want)
		}
	}
}

func TestOneRunWithNoRhythmHidesNoMissingFrames(t *testing.T) {
	sides := [][]*Run{{robot{noRhythm: true}.run(t)}, nil}
	for range 4 {
		sides[0] = append(sides[0], robot{}.run(t))
		sides[1] = append(sides[1], robot{skips: func(slot int) bool { return slot%25 == 5 }}.run(t))
	}
	r, err := Sides(sides, DefaultMargins)
	if err != nil || r.Change != Slower {
		t.Errorf("%+v, %v", r.Comparisons[0], err)
	}
}

func TestPowerIsShownAndDecidesNothing(t *testing.T) {
	c := compareRobots(t, robot{watts: 5}, robot{watts: 8}, 3, DefaultMargins).Comparisons[0]
	if c.Change != Same || c.Power.By != 60 || c.Power.Change != More || c.Energy.Old != 50 || c.Energy.New != 80 {
		t.Errorf("%s, with %+v and %+v", c.Change, c.Power, c.Energy)
	}
	if c := compareRobots(t, robot{watts: 5}, robot{}, 1, DefaultMargins).Comparisons[0]; c.Power != nil {
		t.Errorf("unknown power is %+v", c.Power)
	}
}

func TestAGatePassesOnlyWhatWasShown(t *testing.T) {
	quick := robot{work: 3 * time.Millisecond}
	for name, c := range map[string]struct {
		before  robot
		runs    int
		margins Margins
		want    Change
	}{
		"no gate":             {robot{}, 1, DefaultMargins, Faster},
		"the rate is open":    {robot{}, 1, Margins{Median: 5, Tail: 100, Gate: true}, Inconclusive},
		"the tail is open":    {robot{}, 1, Margins{Median: 22, Tail: 25, Gate: true}, Inconclusive},
		"wide margins":        {robot{}, 1, Margins{Median: 22, Tail: 100, Gate: true}, Faster},
		"the rate is unknown": {robot{cut: true}, 1, Margins{Median: 22, Tail: 100, Gate: true}, Inconclusive},
		"several runs":        {robot{}, 3, Margins{Median: 5, Tail: 25, Gate: true}, Faster},
	} {
		if got := compareRobots(t, c.before, quick, c.runs, c.margins); got.Change != c.want {
			t.Errorf("%s: %s, because %s", name, got.Change, got.Comparisons[0].Reason)
		}
	}
}

func TestPipelinesMeetAcrossARenamedProgram(t *testing.T) {
	before := robot{pipelines: []string{"v1/camera", "v1/lidar"}}
	after := robot{pipelines: []string{"v2/camera", "v2/radar"}}
	r := compareRobots(t, before, after, 3, DefaultMargins)
	got := fmt.Sprintln(r.Change, r.Each[0].Name, r.Each[0].Change, r.OnlyOld, r.OnlyNew)
	if got != "inconclusive v1/camera same [v1/lidar] [v2/radar]\n" {
		t.Error(got)
	}
}

package htmlreport

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"jetlag/internal/analysis"
	"jetlag/internal/analysis/causes"
	"jetlag/internal/record"
)

// feed gives a timeline frames at 1 kHz. Those that take over 1,000 µs miss.
func feed(t *Timeline, series int, latenciesUS []int) {
	index := 0
	for batch := range slices.Chunk(latenciesUS, 1000) {
		columns := record.NewColumns(time.Microsecond)
		for _, us := range batch {
			f := record.Frame{
				Series: series,
				Index:  int64(index),
				Due:    time.Duration(index) * time.Millisecond,
				Work:   time.Duration(us) * time.Microsecond,
			}
			index++
			if us > 1000 {
				f.Flags = record.Miss
			}
			columns.Append(&f)
		}
		t.Add(&record.Batch{Frames: columns})
	}
}

func noise(frames int) []int {
	random := rand.New(rand.NewPCG(1, 2))
	latencies := make([]int, frames)
	for i := range latencies {
		latencies[i] = 100 + random.IntN(100)
	}
	return latencies
}

// singlesOf returns the latency of each frame that the chart has singly.
func singlesOf(c trackChart) map[int]int {
	singles := map[int]int{}
	frame := 0
	for i, step := range c.Frames["frame"] {
		frame += int(step)
		singles[frame] = int(c.Frames["end_to_end"][i])
	}
	return singles
}

func TestAMinuteKeepsEveryFrame(t *testing.T) {
	var timeline Timeline
	latencies := noise(65_000)
	feed(&timeline, 0, latencies)
	c := timeline.tracks[0].chart("")
	singles := singlesOf(c)
	for i, us := range latencies {
		if singles[i] != us || len(c.Buckets) > 0 {
			t.Fatalf("frame %d took %d, and the chart has %d, and %d groups", i, us, singles[i], len(c.Buckets))
		}
	}
}

func TestThinningHidesNoSpikeAndNoMiss(t *testing.T) {
	const frames, spikes = 1_000_000, 2000 // more spikes than can be kept singly
	latencies := noise(frames)
	for i := range spikes {
		latencies[i*499+7] = 1001 + i*7919%spikes
		latencies[i*499+300] = 10
	}
	var timeline Timeline
	feed(&timeline, 0, latencies)
	c := timeline.tracks[0].chart("")
	singles := singlesOf(c)
	count := len(singles)
	misses := 0
	for _, miss := range c.Frames["miss"] {
		misses += int(miss)
	}
	for _, b := range c.Buckets {
		var own []int
		for i := int(b[0] / 1000); i <= int((b[0]+b[1])/1000); i++ {
			if _, single := singles[i]; !single {
				own = append(own, latencies[i])
			}
		}
		if int(b[2]) != slices.Min(own) || int(b[4]) != slices.Max(own) || latencies[int(b[6])] != int(b[4]) ||
			b[0]+b[5] != 1000*b[6] ||
			int(b[7]) != len(own) {
			t.Fatalf("the group %v stands for %v", b, own)
		}
		count += len(own)
		misses += int(b[8])
	}
	if count != frames || misses != spikes || len(singles) > 70_000 || len(c.Buckets) > 10_000 {
		t.Errorf("%d frames and %d misses, in %d singles and %d groups", count, misses, len(singles), len(c.Buckets))
	}
	for i, us := range latencies {
		if worstHundred := us > 1000+spikes-100; worstHundred &&
			(singles[i] != us || singles[max(i-100, 0)] == 0 || singles[i+100] == 0) {
			t.Fatalf("frame %d, of %d µs, is not kept with its surroundings", i, us)
		}
	}
}

func TestALongBacklogLeavesRoomForOtherStalls(t *testing.T) {
	latencies := noise(300_000)
	for i := range 100_000 {
		latencies[1000+i] = 90_000_000 - 900*i
	}
	latencies[200_000] = 1500
	var timeline Timeline
	feed(&timeline, 0, latencies)
	if singles := singlesOf(timeline.tracks[0].chart("")); singles[1000] != 90_000_000 || singles[200_000] != 1500 {
		t.Errorf("the stalls are kept as %d and %d", singles[1000], singles[200_000])
	}
}

func TestManySeriesAndSensorsShareOnePage(t *testing.T) {
	var timeline Timeline
	s := &analysis.Summary{Kind: record.WatchRun, Watched: &analysis.Watched{}}
	for id := 1; id <= 40; id++ {
		feed(&timeline, id, noise(20_000))
		s.Series = append(s.Series, &analysis.Series{ID: id, Summary: &analysis.Summary{}})
	}
	for _, name := range []string{"temp.a", "temp.b", "temp.c", "temp.d", "temp.e", "temp.gpu"} {
		readings := record.Readings{Name: name}
		for i := range int64(100_000) {
			readings.AtUS = append(readings.AtUS, 250_000*i)
			readings.Values = append(readings.Values, 50)
		}
		readings.Values[777] = 60
		if name == "temp.e" {
			readings.Values[777] = 99
		}
		readings.Values[778] = 20
		timeline.Add(&record.Batch{Telemetry: []record.Readings{readings}})
	}
	var out strings.Builder
	if err := Run(&out, "", s, &timeline); err != nil || out.Len() > 5e6 {
		t.Errorf("%d bytes, %v", out.Len(), err)
	}
	drawn := timeline.sensors.charts()[0].Sensors
	holdsBoth := func(b [4]float64) bool { return b[2] == 20 && b[3] == 99 }
	if drawn[0].Name != "temp.gpu" || drawn[1].Name != "temp.e" || !slices.ContainsFunc(drawn[1].Buckets, holdsBoth) {
		t.Errorf(
			"the GPU and the hottest zone should lead, with their extremes: got %s and %s",
			drawn[0].Name,
			drawn[1].Name,
		)
	}
}

func TestTheTailCountsExactly(t *testing.T) {
	var timeline Timeline
	feed(&timeline, 0, []int{100, 0, 5000, 100, 5001, 250, 5001})
	got, _ := json.Marshal(timeline.tracks[0].tail.curve("", 0).Points)
	if want := "[[0,7],[100,6],[250,4],[5000,3],[5001,2]]"; string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTheTopCausesRemedyComesFirst(t *testing.T) {
	list := []causes.Cause{
		{Cause: "cpu-contention", Misses: 33, Evidence: "<rosbag2> ran", InGood: new(1.5), Remedy: "Pin the loop."},
		{Cause: "stopped", Misses: 8, Remedy: "Do not stop it."},
	}
	s := &analysis.Summary{Frames: 1000, Misses: 41, Causes: list, Diagnosis: causes.Diagnosis{
		Causes:   list,
		RuledOut: []string{"thermal"},
		Unseen:   []causes.Unseen{{Cause: "gpu-clock", Reason: "no sensor"}},
		Incidents: []causes.Incident{
			{Frame: 48213, Due: 48.213, Grew: "wake", Stages: []causes.Stage{{Name: "wake", US: 4200, NormalUS: 55}}},
		},
	}}
	var out strings.Builder
	if err := Run(&out, "", s, new(Timeline)); err != nil {
		t.Fatal(err)
	}
	rest := out.String()
	for _, want := range []string{
		"missed in 41 of 1,000", "Pin the loop.", "33 of 41 misses: cpu-contention", "&lt;rosbag2&gt; ran", "1.5%",
		"Do not stop it.",
		"thermal", "gpu-clock: no sensor", `data-due="48.213"`, "wake took 4.2 ms, against 55 µs",
	} {
		var found bool
		_, rest, found = strings.Cut(rest, want)
		if !found {
			t.Fatalf("%q is absent, or out of order", want)
		}
	}
}

func TestTheLegendNamesOnlyPartsThatTookTime(t *testing.T) {
	columns := record.NewColumns(time.Microsecond)
	columns.Append(&record.Frame{Series: 1, Work: 5 * time.Millisecond, Blocked: time.Millisecond})
	var timeline Timeline
	timeline.Add(&record.Batch{Frames: columns})
	if got := timeline.tracks[1].chartOf(analysis.Subject{}).Parts; !slices.Equal(got, []string{"host", "blocked"}) {
		t.Errorf("the parts are %v", got)
	}
}

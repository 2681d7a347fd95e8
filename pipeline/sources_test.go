package pipeline_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"jetlag/internal/testkit/testenv"
	"jetlag/pipeline"
	"jetlag/pipeline/events"
)

func TestSceneRateIsExact(t *testing.T) {
	for _, rate := range []int{0, 1, 199, 2400, 10_000, pipeline.MaxEvents} {
		for k, in := range sceneFrames(rate, 70) {
			if len(in.Events) != rate || in.Start != int64(1000*k) {
				t.Fatalf("rate %d: frame %d has %d events from %d", rate, k, len(in.Events), in.Start)
			}
			for _, e := range in.Events {
				if e.X >= 320 || e.Y >= 240 || e.Offset() < 0 || e.Offset() >= 1000 {
					t.Fatalf("rate %d: frame %d has %+v", rate, k, e)
				}
			}
		}
	}
}

func TestSceneSwingsAndBursts(t *testing.T) {
	scene := must(pipeline.NewScene(pipeline.SceneConfig{Burst: 60_000, BurstEvery: 500}))
	least := pipeline.MaxEvents
	most := 0
	bursting := 0
	for range 4000 {
		if n := len(must(scene.Next()).Events); n == 60_000 {
			bursting++
		} else {
			least = min(least, n)
			most = max(most, n)
		}
	}
	if least != 200 || most != 10_000 || bursting != 8*5 {
		t.Errorf("%d to %d events, and %d frames of bursts", least, most, bursting)
	}
}

func TestSceneDependsOnItsSeedAlone(t *testing.T) {
	frames := func(seed uint64) inputs { return take(must(pipeline.NewScene(pipeline.SceneConfig{Seed: seed})), 5) }
	if first := frames(1); !reflect.DeepEqual(first, frames(1)) || reflect.DeepEqual(first, frames(2)) {
		t.Error("equal seeds differ, or different ones agree")
	}
}

// recordingOf writes a CSV file with an event at each time.
func recordingOf(t *testing.T, times ...int64) (*pipeline.Recording, string) {
	var text strings.Builder
	text.WriteString("t,x,y,p\n")
	for _, time := range times {
		fmt.Fprintf(&text, "%d,1,2,1\n", time)
	}
	path := filepath.Join(t.TempDir(), "events.csv")
	if err := os.WriteFile(path, []byte(text.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	return must(pipeline.ScanRecording(path, events.Options{})), path
}

func TestRecordingIsCutAtTheFirstEventsMilliseconds(t *testing.T) {
	const first = 1<<32 - 1500
	r, _ := recordingOf(t, first, first+999, first+1000, first+990, first+3000)
	player := r.Play(time.Millisecond, 6)
	defer player.Close()
	var got []string
	for _, in := range take(player, 100) {
		var offsets []int64
		for _, e := range in.Events {
			offsets = append(offsets, e.Offset())
		}
		got = append(got, fmt.Sprint(in.Start, offsets))
	}
	want := []string{"0 [0 999]", "1000 [0 -10]", "2000 []", "3000 [0]", "4000 [0 999]", "5000 [0 -10]"}
	if !reflect.DeepEqual(got, want) || r.Frames(time.Millisecond) != 4 || r.Frames(2*time.Millisecond) != 2 {
		t.Errorf("got %q", got)
	}
}

func TestRecordingPlaysPast32BitsOfTime(t *testing.T) {
	r, _ := recordingOf(t, 5, 5+1<<32)
	player := r.Play(time.Minute, r.Frames(time.Minute))
	defer player.Close()
	frames := take(player, 100)
	if last := frames[len(frames)-1]; len(frames) != 72 || last.Start+last.Events[0].Offset() != 1<<32 {
		t.Errorf("%d frames, the last %+v", len(frames), last)
	}
}

func TestRecordingCountsItsExcess(t *testing.T) {
	r, _ := recordingOf(t, append(make([]int64, pipeline.MaxEvents+3), 1000)...)
	player := r.Play(time.Millisecond, 2)
	defer player.Close()
	f := take(player, 2)
	if len(f[0].Events) != 131072 || f[0].Excess != 3 || len(f[1].Events) != 1 || f[1].Excess != 0 {
		t.Errorf("%d+%d and %d+%d events", len(f[0].Events), f[0].Excess, len(f[1].Events), f[1].Excess)
	}
}

func TestRecordingThatShrinksIsAnError(t *testing.T) {
	r, path := recordingOf(t, 1, 2, 3)
	if err := os.WriteFile(path, []byte("t,x,y,p\n1,1,2,1\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	player := r.Play(time.Millisecond, 1)
	defer player.Close()
	if _, err := player.Next(); !strings.Contains(fmt.Sprint(err), "became shorter") {
		t.Errorf("got %v", err)
	}
}

type figures struct {
	Events  int64 `json:"events"`
	On      int64 `json:"on_events"`
	SumX    int64 `json:"sum_x"`
	SumY    int64 `json:"sum_y"`
	Fullest int   `json:"max_events_per_ms"`
}

func expectedRecordings(t *testing.T) (expected map[string]figures) {
	text := must(os.ReadFile(testenv.Shared(t, "events/expected.json")))
	if err := json.Unmarshal(text, &expected); err != nil || len(expected) == 0 {
		t.Fatal(err)
	}
	return expected
}

func TestRealRecordingsFillTheirFrames(t *testing.T) {
	for name, want := range expectedRecordings(t) {
		r := must(pipeline.ScanRecording(testenv.Shared(t, "events/"+name), events.Options{}))
		player := r.Play(time.Millisecond, r.Frames(time.Millisecond))
		var got figures
		for _, in := range take(player, 1e6) {
			got.Fullest = max(got.Fullest, len(in.Events))
			for _, e := range in.Events {
				got.Events++
				got.SumX += int64(e.X)
				got.SumY += int64(e.Y)
				if e.On() {
					got.On++
				}
			}
		}
		if err := player.Close(); err != nil || got != want {
			t.Errorf("%s: got %+v and %v, want %+v", name, got, err, want)
		}
	}
}

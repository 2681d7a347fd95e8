package test

import (
	"encoding/json"
	"os"
	"reflect"
	"testing"

	"jetlag/internal/testkit/testenv"
)

func expectedRecordings(t *testing.T) (expected map[string]map[string]any) {
	decoder := json.NewDecoder(must(os.Open(testenv.Shared(t, "events/expected.json"))))
	decoder.UseNumber()
	if err := decoder.Decode(&expected); err != nil || len(expected) == 0 {
		t.Fatal(err)
	}
	return expected
}

func checkRecordings(t *testing.T, u *user, period string) {
	for name, want := range expectedRecordings(t) {
		path := testenv.Shared(t, "events/"+name)
		var got map[string]any
		decoder := json.NewDecoder(&u.start("events --json", path).exits(0).stdout)
		decoder.UseNumber()
		delete(want, "truth")
		delete(want, "note")
		err := decoder.Decode(&got)
		delete(got, "skipped")
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}

		number := func(key string) int64 { return must(want[key].(json.Number).Int64()) }
		frames := (number("last_t_us")-number("first_t_us"))/1000 + 1
		s := u.start("run --verify --json --period "+period+" --events", path).exits(0).summary()
		if s.Events != number("events") || s.Frames != frames || s.Checked != frames || s.Wrong != 0 || !s.Complete ||
			s.Manifest["input"].(map[string]any)["sha256"] != want["sha256"] {
			t.Errorf("%s: got %+v", name, s)
		}
		t.Logf("%s: %d frames, %d events, %d wrong, %d missed, work %+v",
			name, s.Frames, s.Events, s.Wrong, s.Misses, s.Latency["work"])
	}
}

func TestRecordings(t *testing.T) { t.Parallel(); checkRecordings(t, withFakeGPU(t), "0") }

func TestGPURecordings(t *testing.T) { checkRecordings(t, withRealGPU(t), "1ms") }

func TestARecordingPlaysOnceUnlessAskedForMore(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("e.csv", "\ufeffTitle\r\n\r\nP;Y;X;Time\r\n1;2;3;0,0010\r\n-1;2;4;0,0035\r\n")
	for flags, want := range map[string][2]int64{
		"":                      {3, 2},
		"--frames 7":            {7, 5},
		"--frames 1":            {1, 1},
		"--period 2ms":          {2, 2},
		"--for 6ms --budget 1m": {6, 4},
	} {
		s := u.start("run --backend cpu --warmup 0 --verify --json --events e.csv " + flags).exits(0).summary()
		if [2]int64{s.Frames, s.Events} != want {
			t.Errorf("%q: %d frames and %d events, want %v", flags, s.Frames, s.Events, want)
		}
	}
	u.start("events e.csv").exits(0, "csv", "2, of which 1 ON", "2.5 ms")
}

func TestACutRecordingPlaysWithAWarning(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("cut.raw", string(must(os.ReadFile(testenv.Shared(t, "events/gen3_640x480.evt2.raw")))[:10_001]))
	p := u.start("run --backend cpu --json --events cut.raw").exits(0, "warning:", "cut")
	if s := p.summary(); s.Events < 2000 || s.Events > 2500 || s.Manifest["notes"] == nil {
		t.Errorf("got %+v", s)
	}
}

func TestARunThatReachesTheCutOfARecordingDoesNotPass(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	// Each has events in 100 milliseconds. The second lacks only gzip's closing checksum and length.
	whole := words(0, 100, 10)
	u.write("cut.raw", string(whole[:len(whole)-1]))
	u.write("whole.raw", string(whole))
	u.runs("sh", "-c", "gzip <whole.raw | head -c -8 >cut.gz")
	const gate = "run --backend cpu --format evt2 --size 64x64 --budget 1m --max-miss 50 --out /dev/null --events "
	u.start(gate + "whole.raw").exits(0)
	for _, name := range []string{"cut.raw", "cut.gz"} {
		u.start(gate+name).exits(3, "the recording is cut short", "--frames 99 ")
		u.start(gate + name + " --frames 99").exits(0)
	}
}

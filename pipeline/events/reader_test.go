package events

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestEventsSurviveEveryFormatAndItsWraps(t *testing.T) {
	for _, f := range formats {
		t.Run(f.name, func(t *testing.T) {
			rng := rand.New(rand.NewPCG(3, 3))
			// Dense events jitter across one wrap; sparse ones cross many, and pass 2^32 µs.
			for _, maxGap := range []int64{8, f.maxGap} {
				want := randomEvents(rng, 5000, f.wrap-200, maxGap, f.jitter)
				path := writeFile(t, f.encode(want))
				for _, batchSize := range []int{1, 7, 100_000} {
					if got := readFile(t, path, Options{}, batchSize); !slices.Equal(got, want) {
						t.Fatalf("batches of %d (-want +got):\n%s", batchSize, cmp.Diff(want, got))
					}
				}
			}
		})
	}
}

func TestCutAtAnyByteGivesOnlyTrueEvents(t *testing.T) {
	for _, f := range formats {
		t.Run(f.name, func(t *testing.T) {
			want := randomEvents(rand.New(rand.NewPCG(4, 4)), 12, 99_950, 20, false)
			data := f.encode(want)
			played := 0
			warned := 0
			for length := range len(data) + 1 {
				got, summary, err := decodeBytes(data[:length], Options{})
				switch {
				case !slices.Equal(got, want[:len(got)]):
					t.Fatalf("cut at %d: got %v", length, got)
				case len(got) < played || (err == nil) != (len(got) > 0):
					t.Fatalf("cut at %d: %d events after %d, error %v", length, len(got), played, err)
				}
				played = len(got)
				warned += len(summary.Warnings)
			}
			if played != len(want) || warned < len(want) {
				t.Errorf("played %d of %d events, with %d warnings", played, len(want), warned)
			}
		})
	}
}

func TestSummaryMatchesPlainCounting(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 5))
	for range 20 {
		events := randomEvents(rng, 3000, 1e6, 1+rng.Int64N(5000), false)
		for i := 1; i < len(events); i += 1 + rng.IntN(5) {
			events[i].T -= rng.Int64N(3000)
		}
		data := encodeAEDAT4(0)(events)
		want := Summary{
			Format: "aedat4", Width: 346, Height: 260, GeometryInFile: true, SizeFrom: "file header",
			Events: 3000, FirstT: events[0].T, LastT: events[2999].T,
			Bytes: int64(len(data)), SHA256: fmt.Sprintf("%x", sha256.Sum256(data)),
		}
		windows := map[int64]int{}
		for i, e := range events {
			window := (e.T - want.FirstT + 1e6) / 1000
			windows[window]++
			want.MaxEventsPerMS = max(want.MaxEventsPerMS, windows[window])
			want.OnEvents += int64(e.bit())
			want.SumX += int64(e.X)
			want.SumY += int64(e.Y)
			want.MaxT = max(want.MaxT, e.T)
			want.MaxX = max(want.MaxX, int(e.X))
			want.MaxY = max(want.MaxY, int(e.Y))
			if i > 0 && e.T < events[i-1].T {
				want.BackwardSteps++
			}
		}
		_, got, err := decodeBytes(data, Options{})
		check(t, err)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatalf("(-want +got):\n%s", diff)
		}
	}
}

func TestSummaryWarns(t *testing.T) {
	for want, events := range map[string][]Event{
		"steps back by 2.0 s at event 2": {{T: 2e6}, {T: 0}},
		"for 60.0 s before event 2":      {{T: 0}, {T: 60e6}},
	} {
		wantWarning(t, wantEvents(t, encodeEVT2(events), Options{}, events...), want)
	}
	wantWarning(t, wantEvents(t, encodeEVT2([]Event{{}}), Options{TimeUnit: "ms"}, Event{}), "ignored")
}

func TestOtherFilesAreNamed(t *testing.T) {
	for data, want := range map[string]string{
		"":                  "empty",
		"#!AER-DAT1.0\r\n":  "AEDAT 1",
		"#!AER-DAT3.1\r\n":  "AEDAT 3",
		"\x89HDF\r\n\x1a\n": "HDF5",
		"#ROSBAG V2.0\n":    "ROS bag",
		"\x89MCAP0\r\n":     "MCAP",
		"\x1f\x8b\x08\x00":  "gzip",
		"PK\x03\x04":        "cut short or damaged",
		"\x93NUMPY\x01\x00": "cut short",
		string(compress(3, []byte("\x85\xa6jetlag\x01"))):                "jetlag report",
		string(zipped(t, map[string][]byte{"a.xml": nil, "b.xml": nil})): "xlsx",
		string(zipped(t, map[string][]byte{"events.txt": nil})):          "unzip -p FILE | jetlag events -",
		string(gzipped([]byte("\x89HDF\r\n"))):                           "unpack it first",
		string(gzipped(gzipped([]byte("1 2 3 1\n")))):                    "twice",
		string(make([]byte, 257)) + "ustar  \x00":                        "tar archive",
		"\x00\x00\x00\x00\x01\x02":                                       "no known header",
		"Dear diary\n":                                                   "no events",
	} {
		wantError(t, []byte(data), Options{}, want)
	}

	dir := t.TempDir()
	for name, want := range map[string]string{".": "is a folder", "absent": "no such file"} {
		_, err := Open(filepath.Join(dir, name), Options{})
		wantMessage(t, err, want)
		_, err = Summarize(filepath.Join(dir, name), Options{})
		wantMessage(t, err, want)
	}
}

func TestReadGivesGoodEventsBeforeAFault(t *testing.T) {
	path := writeFile(t, encodeEVT2([]Event{{X: 1}, {X: 9}, {X: 2}}))
	r := must(Open(path, Options{Size: Size{4, 4}}))
	batch := make([]Event, 10)
	if n, err := r.Read(batch); n != 1 || err != nil {
		t.Errorf("got %d events and error %v, want one event", n, err)
	}
	for range 2 {
		_, err := r.Read(batch)
		wantMessage(t, err, path, "event 2", "--size")
	}
	check(t, r.Close())
	_, err := r.Read(batch)
	wantMessage(t, err, os.ErrClosed.Error())
}

func TestReadingDoesNotAllocatePerEvent(t *testing.T) {
	events := randomEvents(rand.New(rand.NewPCG(6, 6)), 60_000, 1e6, 4, false)
	batch := make([]Event, len(events))
	for _, f := range formats {
		r := must(Open(writeFile(t, f.encode(events)), Options{}))
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		n := must(r.Read(batch))
		runtime.ReadMemStats(&after)
		if allocations := after.Mallocs - before.Mallocs; n != len(events) || allocations > 500 {
			t.Errorf("%s: %d allocations for %d events", f.name, allocations, n)
		}
		check(t, r.Close())
	}
}

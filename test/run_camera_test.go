package test

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"testing"
	"time"

	"jetlag/internal/sys/mono"
	"jetlag/internal/testkit/testenv"
	"jetlag/pipeline/events"
)

// A lump is bytes of a recording that a camera's driver would hand over at once. Times count from the first event.
type lump struct {
	end            int // in the file
	oldest, newest time.Duration
	due            time.Duration
}

// trickle gives so few bytes at a time that it shows where in a file each event ends.
type trickle struct {
	data       []byte
	read, step int
}

func (r *trickle) Read(p []byte) (int, error) {
	if r.read == len(r.data) {
		return 0, io.EOF
	}
	n := copy(p[:min(len(p), r.step)], r.data[r.read:])
	r.read += n
	return n, nil
}

// partsOf returns the length of a recording's header, and the smallest lumps in which the rest can be read.
// A header that cannot be read without some events counts as part of the first lump.
func partsOf(data []byte) (header int, parts []lump) {
	source := &trickle{data: data, step: 1}
	reader := must(events.NewReader(source, events.Options{}))
	header = source.read
	source.step = 32
	batch := make([]events.Event, 1<<16)
	var origin int64
	for {
		n, err := reader.Read(batch)
		if err != nil {
			break
		}
		if len(parts) == 0 {
			origin = batch[0].T
		}
		if len(parts) == 0 || parts[len(parts)-1].end < source.read {
			parts = append(parts, lump{end: source.read, oldest: time.Duration(batch[0].T-origin) * time.Microsecond})
		}
		parts[len(parts)-1].newest = time.Duration(batch[n-1].T-origin) * time.Microsecond
	}
	parts[len(parts)-1].end = len(data)
	if parts[0].end == header {
		header = 0
	}
	return header, parts
}

// lumpsOf cuts a recording into lumps of a length. The first is the header alone.
func lumpsOf(data []byte, length time.Duration) []lump {
	header, parts := partsOf(data)
	lumps := []lump{{end: header}}
	for _, part := range parts {
		part.due = part.newest.Truncate(length) + length
		if last := &lumps[len(lumps)-1]; part.due <= last.due {
			last.end = part.end
			last.newest = part.newest
		} else {
			lumps = append(lumps, part)
		}
	}
	return lumps
}

// playInRealTime writes each lump when it is due. By its own account, it returns the median age in µs of a lump's
// oldest event, less the delay that all events shared. The first lump is left out, since it only ties the clocks.
func playInRealTime(w io.Writer, data []byte, lumps []lump, afterHeader time.Duration) (ageUS float64) {
	var ages []time.Duration
	shared := time.Duration(math.MaxInt64)
	written := 0
	var start time.Duration
	for i, l := range lumps {
		mono.SleepUntil(start + l.due)
		at := mono.Now() - start
		_, _ = w.Write(data[written:l.end]) // If jetlag has gone, its own output says why.
		written = l.end
		if i == 0 {
			start = mono.Now() + afterHeader
			continue
		}
		shared = min(shared, at-l.newest)
		ages = append(ages, at-l.oldest)
	}
	ages = slices.Sorted(slices.Values(ages[min(1, len(ages)-1):]))
	return float64(ages[(len(ages)-1)/2]-shared) / 1e3
}

// A feed is one way to play a recording into a pipe.
type feed struct {
	name        string
	lump        time.Duration
	afterHeader time.Duration // by default, time enough for jetlag to begin reading
	flags       string
}

// checkCameras plays each real recording as a camera would. It returns each reported age over the planted one.
func checkCameras(t *testing.T, u *user, f feed) (ratios map[string]float64) {
	ratios = map[string]float64{}
	for name, want := range expectedRecordings(t) {
		data := must(os.ReadFile(testenv.Shared(t, "events/"+name)))
		lumps := lumpsOf(data, f.lump)
		p, pipe := u.startOnAPipe(fmt.Sprintf("run --events - --size %vx%v --verify --json --out /dev/null %s",
			want["width"], want["height"], f.flags))
		planted := playInRealTime(pipe, data, lumps, cmp.Or(f.afterHeader, 200*time.Millisecond))
		_ = pipe.Close()
		s := decode[streamSummary](p.exits(0))
		if fmt.Sprint(s.Events) != fmt.Sprint(want["events"]) || s.Excess != 0 ||
			s.Checked != s.Frames || s.Wrong != 0 || !s.Complete {
			t.Errorf("%s: got %+v", name, s)
		}
		age := s.Latency["input_age"]
		ratios[name] = age.P50 / planted
		t.Logf("%s: %d events in %d frames, %d wrong; age planted %.0f µs, reported %.0f of %.0f frames (%.3f); "+
			"lumps of %.0f µs",
			name, s.Events, s.Frames, s.Wrong, planted, age.P50, age.Count, ratios[name], s.Live.LumpUS)
	}
	return ratios
}

// These leave the ages to the log, since a busy machine adds to them. Package stream checks them on a clock of its own.
func TestRealRecordingsAsCameras(t *testing.T) {
	t.Parallel()
	t.Run("cpu", func(t *testing.T) {
		t.Parallel()
		checkCameras(t, newUser(t), feed{lump: 4 * time.Millisecond, flags: "--backend cpu"})
	})
	t.Run("fake GPU", func(t *testing.T) {
		t.Parallel()
		checkCameras(t, withFakeGPU(t), feed{lump: time.Millisecond, flags: "--source live"})
	})
}

func TestGPURealRecordingsAsCameras(t *testing.T) {
	for _, f := range []feed{
		{name: "each millisecond", lump: time.Millisecond, flags: "--source live"},
		{name: "lumps", lump: 4 * time.Millisecond},
		{name: "lumps once the loop is ready", lump: 4 * time.Millisecond, afterHeader: 1500 * time.Millisecond,
			flags: "--source live --submit resident"},
	} {
		t.Run(f.name, func(t *testing.T) {
			t.Parallel()
			for name, ratio := range checkCameras(t, withRealGPU(t), f) {
				if math.Abs(ratio-1) > 0.1 {
					t.Errorf("%s: the reported age is %.2f of the planted one", name, ratio)
				}
			}
		})
	}
}

package perfetto_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"jetlag/internal/analysis"
	"jetlag/internal/analysis/causes"
	"jetlag/internal/record"
	"jetlag/internal/report/perfetto"
)

const us = time.Microsecond

type run []*record.Batch

func newRun(frames ...record.Frame) run {
	r := run{{Kind: record.KindManifest, Manifest: &record.Manifest{BudgetUS: 100}}}
	for i, f := range frames {
		if i == 0 || !r[len(r)-1].Frames.Takes(&f) {
			r = append(r, &record.Batch{Kind: record.KindFrames, Frames: record.NewColumns(time.Nanosecond)})
		}
		r[len(r)-1].Frames.Append(&f)
	}
	return r
}

func (r run) summary(incidents ...causes.Incident) *analysis.Summary {
	var a analysis.Analyzer
	for _, b := range r {
		a.Add(b)
	}
	s := a.Summary()
	s.Diagnosis.Incidents = incidents
	return s
}

type event struct {
	Ph, Name     string
	PID, TID, ID int
	TS, Dur      float64
	Args         map[string]any
}

// tracks returns each track's events in words. The second lane of a name has a "+".
func (r run) tracks(t *testing.T, s *analysis.Summary, window perfetto.Window) (map[string][]string, []event) {
	t.Helper()
	var out bytes.Buffer
	w := perfetto.NewWriter(&out, s, window)
	for _, b := range r {
		w.Add(b)
	}
	var file struct{ TraceEvents []event }
	err := errors.Join(w.Close(), json.Unmarshal(out.Bytes(), &file))
	if err != nil || strings.ContainsAny(out.String(), "\x1b\u009b<") {
		t.Fatalf("%v\n%s", err, &out)
	}
	tracks := map[string][]string{}
	names := map[int]string{}
	for _, e := range file.TraceEvents {
		name := names[e.TID]
		switch e.Ph {
		case "M":
			if e.TID > 0 {
				names[e.TID] = e.Args["name"].(string)
				if tracks[names[e.TID]] != nil {
					names[e.TID] += "+"
				}
			}
		case "X":
			tracks[name] = append(tracks[name], fmt.Sprintf("%s %v-%v", e.Name, e.TS, e.TS+e.Dur))
		case "i":
			tracks[name] = append(tracks[name], fmt.Sprint(e.Name, " ", e.TS))
		case "C":
			tracks[e.Name] = append(tracks[e.Name], fmt.Sprint(e.TS, " ", e.Args))
		}
	}
	return tracks, file.TraceEvents
}

func TestARunWithABacklog(t *testing.T) {
	r := newRun(
		record.Frame{
			Due:     100 * us,
			Wake:    10 * us,
			Work:    150 * us,
			Split:   true,
			Stage:   20 * us,
			Submit:  30 * us,
			Flags:   record.Miss | record.Stamped,
			CopyIn:  5 * us,
			Kernels: 25 * us,
			CopyOut: 10 * us,
			Running: 20 * us,
		},
		record.Frame{Index: 1, Due: 200 * us, Wake: 62 * us, Work: 18 * us, Split: true, Submit: 8 * us},
		record.Frame{Index: 4, Due: 500 * us, Work: 9 * us},
	)
	clock := record.Readings{Name: "gpu.clock", Unit: "MHz", AtUS: []int64{50, 60}, Values: []float64{306, math.NaN()}}
	r = append(r, &record.Batch{Telemetry: []record.Readings{clock}})
	got, _ := r.tracks(t, r.summary(causes.Incident{Due: 100e-6, Cause: "late-wake"}), perfetto.Whole)
	if diff := cmp.Diff(map[string][]string{
		"host": {
			"missed frame 100-260", "wake 100-110", "stage 110-130", "submit 130-160", "wait 160-260",
			"queued frame 260-280", "wake 260-262", "submit 262-270", "wait 270-280", "frame 500-509", "work 500-509",
		},
		"GPU (start not measured)":   {"device 220-260", "copy_in 220-225", "kernels 225-250", "copy_out 250-260"},
		"misses":                     {"miss 200", "lost before this 500"},
		"causes of the worst misses": {"late-wake 100"},
		"end_to_end":                 {"100 map[us:160]", "200 map[us:80]", "500 map[us:9]"},
		"gpu.clock (MHz)":            {"50 map[value:306]"},
	}, got); diff != "" {
		t.Error(diff)
	}
}

func TestAWatchedFramesSumsAreNotPlaced(t *testing.T) {
	r := newRun(
		record.Frame{Series: 1, Due: 100 * us, Work: 80 * us, Launch: 7 * us, Wait: 30 * us},
		record.Frame{Series: 1, Index: 1, Due: 150 * us, Work: 80 * us, Flags: record.Unsplit, Missing: 2},
	)
	described := &record.Batch{Series: &record.Series{ID: 1, Name: "<b>\u009b", Examples: []record.Example{{
		StartUS: 100, WorkUS: 80, Calls: []record.Call{{API: "cuLaunchKernel", Name: "\"\x1b[2J", AtUS: 3, TookUS: 7}},
	}}}}
	r = append(r, described, described)
	got, events := r.tracks(t, r.summary(), perfetto.Whole)
	if diff := cmp.Diff(map[string][]string{
		"host": {"frame 100-180", "work 100-180"}, "host+": {"frame 150-230", "work 150-230"},
		"host calls of kept frames": {`cuLaunchKernel "\x1b[2J 103-110`},
		"misses":                    {"missing before this 150"},
		"end_to_end":                {"100 map[us:80]", "150 map[us:80]"},
	}, got); diff != "" {
		t.Error(diff)
	}
	if args := events[2].Args; args["launch_us"] != 7.0 || args["host_us"] != 43.0 {
		t.Errorf("the first frame has %v", args)
	}
}

// Perfetto 34 multiplies by 1000 and drops the fraction.
func TestNoLengthLosesANanosecond(t *testing.T) {
	var frames []record.Frame
	for i := range 3000 {
		f := record.Frame{Index: int64(i), Due: time.Duration(i) * 10 * us, Work: time.Duration(i + 1)}
		frames = append(frames, f)
	}
	r := newRun(frames...)
	_, events := r.tracks(t, r.summary(), perfetto.Whole)
	for _, e := range events {
		if e.Name == "frame" && math.Trunc(e.Dur*1000) != e.Args["frame"].(float64)+1 {
			t.Fatalf("%+v", e)
		}
	}
}

func TestTheFramesAroundASubject(t *testing.T) {
	var frames []record.Frame
	for i := range 1000 {
		frames = append(frames, record.Frame{Index: int64(i), Due: time.Duration(i) * time.Millisecond, Work: 10 * us})
	}
	frames[700].Work = 90 * us
	frames[20].Work = 80 * us
	r := newRun(frames...)
	diagnosed := r.summary(causes.Incident{Frame: 100, Misses: 1}, causes.Incident{Frame: 300, Misses: 10})
	for want, find := range map[string]func() (*perfetto.Subject, error){
		"250 to 359":                 func() (*perfetto.Subject, error) { return perfetto.Miss(diagnosed, 2) },
		"the worst misses ends at 2": func() (*perfetto.Subject, error) { return perfetto.Miss(diagnosed, 3) },
		"650 to 750":                 func() (*perfetto.Subject, error) { return perfetto.Miss(r.summary(), 1) },
		"frames 0 to 70":             func() (*perfetto.Subject, error) { return perfetto.Miss(r.summary(), 2) },
		"949 to 999":                 func() (*perfetto.Subject, error) { return perfetto.Frame(diagnosed, 999) },
		"has no frame 1000":          func() (*perfetto.Subject, error) { return perfetto.Frame(diagnosed, 1000) },
	} {
		var window perfetto.Window
		subject, err := find()
		if err == nil {
			for _, b := range r {
				subject.Add(b)
			}
			window, err = subject.Window()
		}
		got := fmt.Sprint(err)
		if err == nil {
			var numbers []any
			_, events := r.tracks(t, diagnosed, window)
			for _, e := range events {
				if e.Name == "frame" {
					numbers = append(numbers, e.Args["frame"])
				}
			}
			got = fmt.Sprintf("frames %v to %v", numbers[0], numbers[len(numbers)-1])
		}
		if !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

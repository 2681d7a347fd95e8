package causes_test

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"jetlag/internal/analysis"
	"jetlag/internal/analysis/causes"
	"jetlag/internal/record"
)

const us, ms = time.Microsecond, time.Millisecond

// A scenario is 1 kHz frames of 100 µs on a calm board, with one thing wrong at frame 1,500.
type scenario struct {
	watched    bool
	backend    string // if not cuda
	change     func(*record.Frame)
	counts     map[string]int64
	clients    []string
	sensors    map[string]float64
	always     bool // the change is in every frame
	noEvidence bool
	frames     int64

	usual         map[string]int64 // counts around every frame
	lacks         string           // the counts that the kernel does not keep
	budget        float64          // in µs, if not the period
	overCurrentAt int64            // the frame at which the count rises for good
	// course changes a reading, by the frame at which it is taken.
	course func(sensor string, at int64, value float64) float64
}

// faulty is the index of the frame that a scenario changes.
const faulty = 1500

func (s scenario) run() *analysis.Summary {
	var a analysis.Analyzer
	budget := cmp.Or(s.budget, 1000)
	out := record.NewStream(func(b *record.Batch) error {
		a.Add(b)
		return nil
	})
	out.Send(record.Batch{Manifest: &record.Manifest{
		PeriodUS: 1000, BudgetUS: budget, Pace: "sleep", Backend: cmp.Or(s.backend, "cuda"),
		Host: record.Host{Cores: 4},
	}})
	var end time.Duration
	for first := int64(0); first < max(s.frames, 3000); first += 1000 {
		columns := record.NewColumns(us)
		var evidence []record.Evidence
		for i := first; i < first+1000; i++ {
			f := s.frame(i)
			f.Wake += max(end-f.Due, 0)
			if record.Microseconds(f.Wake+f.Work) > budget {
				f.Flags |= record.Miss
			}
			end = f.Due + f.Wake + f.Work
			columns.Append(&f)
			if !s.noEvidence && (i%500 == 1 && !f.Has(record.Miss) || i == faulty) {
				evidence = append(evidence, s.evidence(&f))
			}
		}
		out.Send(record.Batch{Frames: columns})
		out.Send(record.Batch{Evidence: evidence, Telemetry: s.readings(first)})
	}
	return a.Summary()
}

func (s scenario) frame(i int64) record.Frame {
	f := record.Frame{
		Index:  i,
		Due:    time.Duration(i) * ms,
		Wake:   10 * us,
		Work:   100 * us,
		Events: 1000,
		Split:  true,
		Stage:  10 * us,
		Submit: 30 * us,
	}
	if s.watched {
		f = record.Frame{
			Index:  i,
			Due:    f.Due,
			Work:   f.Work,
			Series: 1,
			Launch: 20 * us,
			Copy:   10 * us,
			Wait:   50 * us,
			Bytes:  4096,
		}
	}
	if i == faulty || s.always {
		s.change(&f)
	}
	return f
}

func (s scenario) evidence(f *record.Frame) record.Evidence {
	e := record.Evidence{Series: f.Series, Frame: f.Index, Counts: map[string]int64{
		"span_us":        20_000,
		"run_queue_us":   150,
		"minor_faults":   2,
		"major_faults":   0,
		"seen_stopped":   0,
		"seen_blocked":   0,
		"throttled_us":   0,
		"io_pressure_us": 0,
	}}
	maps.Copy(e.Counts, s.usual)
	if f.Index == faulty {
		maps.Copy(e.Counts, s.counts)
		e.GPUClients = s.clients
	}
	for key := range strings.FieldsSeq(s.lacks) {
		delete(e.Counts, key)
	}
	return e
}

func (s scenario) readings(first int64) (all []record.Readings) {
	for name, calm := range map[string]float64{
		"gpu.clock":       900,
		"gpu.limit":       900,
		"emc.clock":       3199,
		"emc.limit":       3199,
		"emc.load":        8,
		"voltage.in":      19,
		"throttle.gpu":    0,
		"overcurrent.oc1": 7,
		"overcurrent.oc3": 1000,
	} {
		sensor := record.Readings{Name: name}
		for at := first + 100; at < first+1000; at += 250 {
			value, changed := s.sensors[name]
			if !changed || at != faulty+100 && !s.always {
				value = calm
			}
			if name == "overcurrent.oc1" && s.overCurrentAt > 0 && at > s.overCurrentAt {
				value++
			}
			if s.course != nil {
				value = s.course(name, at, value)
			}
			sensor.AtUS = append(sensor.AtUS, at*1000)
			sensor.Values = append(sensor.Values, value)
		}
		all = append(all, sensor)
	}
	return all
}

func lateStart(f *record.Frame) { f.Wake += 10 * ms }
func longHost(f *record.Frame)  { f.Work += 10 * ms } // in a run, it is the wait that takes the rest
func longWait(f *record.Frame) {
	f.Work += 10 * ms
	f.Wait += 10 * ms
}

func TestEachCauseNeedsItsEvidence(t *testing.T) {
	for i, c := range []struct {
		want string
		scenario
	}{
		{"stopped", scenario{change: lateStart, counts: counts{"seen_stopped": 2}}},
		{"cpu-quota", scenario{change: lateStart, counts: counts{"throttled_us": 9000, "run_queue_us": 9900}}},
		{"cpu-contention", scenario{
			change: longWait, counts: counts{"run_queue_us": 9900}, sensors: sensors{"throttle.gpu": 1},
		}},
		{"late-wake", scenario{
			change: lateStart, counts: counts{"run_queue_us": 900}, sensors: sensors{"throttle.gpu": 1},
		}},
		{"unexplained", scenario{change: lateStart, noEvidence: true}},
		{"unexplained", scenario{change: longWait}},
		{"page-faults", scenario{watched: true, change: longHost, counts: counts{"minor_faults": 8000}}},
		{"host-code", scenario{
			watched: true, change: longHost, counts: counts{"minor_faults": 100, "io_pressure_us": 9000},
			clients: []string{"other"},
		}},
		{"io-wait", scenario{
			watched: true, change: longHost, counts: counts{"disk_bytes": 4096, "io_pressure_us": 9000},
		}},
		{"io-wait", scenario{
			watched: true, change: longHost, counts: counts{"disk_bytes": 4096, "io_pressure_us": 2000},
		}},
		{"host-code", scenario{watched: true, change: longHost, counts: counts{"disk_bytes": 4096}}},
		{"unexplained", scenario{
			watched: true, change: longHost, counts: counts{"disk_bytes": 4096}, lacks: "io_pressure_us",
		}},
		{"host-code", scenario{
			watched: true, change: longHost, usual: counts{"disk_bytes": 4096}, lacks: "io_pressure_us",
		}},
		{"hidden-sync", scenario{watched: true, change: func(f *record.Frame) {
			f.Work += 10 * ms
			f.Alloc = 10 * ms
			f.Flags = record.ImplicitSync
		}}},
		{"input-burst", scenario{change: func(f *record.Frame) {
			f.Work += 10 * ms
			f.Events = 100_000
		}}},
		{"unexplained", scenario{change: func(f *record.Frame) {
			f.Work += 10 * ms
			f.Events = 2000
		}}},
		{"gpu-contention", scenario{change: longWait, clients: []string{"other"}}},
		{"gpu-clock", scenario{change: longWait, sensors: sensors{"gpu.clock": 300}}},
		{"unexplained", scenario{change: longWait, sensors: sensors{"gpu.clock": 300, "gpu.limit": 300}}},
		{"thermal", scenario{change: longWait, sensors: sensors{"gpu.clock": 300, "throttle.gpu": 1}}},
		{"over-current", scenario{change: longWait, sensors: sensors{"overcurrent.oc1": 9}}},
		{"under-voltage", scenario{change: longWait, sensors: sensors{"overcurrent.oc1": 9, "voltage.in": 16}}},
	} {
		s := c.run()
		// Ten milliseconds take 11 or 12 frames to work off, at 0.9 ms a frame.
		if len(s.Causes) != 1 || s.Causes[0].Cause != c.want || s.Causes[0].Misses != s.Misses || s.Misses < 11 ||
			s.Diagnosis.Incidents[0].Frame != faulty {
			t.Errorf("case %d: want %s, got %+v in %d misses", i, c.want, s.Causes, s.Misses)
		}
	}
}

func TestARunOnTheCPUIsNotAdvisedToTryTheCPU(t *testing.T) {
	for backend, advised := range map[string]bool{"cuda": true, "cpu": false} {
		remedy := scenario{backend: backend, change: lateStart, noEvidence: true}.run().Causes[0].Remedy
		if strings.Contains(remedy, "--backend cpu") != advised {
			t.Errorf("on %s, the remedy is %q", backend, remedy)
		}
	}
}

func TestAStallWithoutEvidenceTakesOnlyThatOfASimilarOne(t *testing.T) {
	s := scenario{always: true, clients: []string{"other"}, change: func(f *record.Frame) {
		switch f.Index {
		case faulty, faulty - 100, faulty + 100, faulty + 1200:
			longWait(f)
		case faulty + 200:
			lateStart(f)
		case faulty + 300:
			f.Work += ms
		}
	}}.run()
	got := map[int64]string{}
	for _, i := range s.Diagnosis.Incidents {
		if i.Cause != "unexplained" {
			got[i.Frame] = i.Evidence
		}
	}
	const own = "the GPU was also in use by other"
	const indirect = " (going by the counters of a similar stall close in time)"
	if !maps.Equal(got, map[int64]string{faulty: own, faulty - 100: own + indirect, faulty + 100: own + indirect}) {
		t.Error(got)
	}
}

func TestWaitsBetweenGoodFramesExcuseNoStall(t *testing.T) {
	for want, waited := range map[string]int64{"cpu-contention": 10_000, "late-wake": 2000} {
		steady := counts{"run_queue_us": waited}
		s := scenario{change: func(f *record.Frame) { f.Wake += 3 * ms }, usual: steady}.run()
		if s.Causes[0].Cause != want {
			t.Errorf("want %s, got %+v", want, s.Causes)
		}
	}
}

// These kernels do not time the run queue. The readings around a frame are 20 ms apart, and the stall is of 10.
func TestOnlyARiseInCPUPressureShowsContention(t *testing.T) {
	for _, c := range []struct {
		name         string
		usual, stall int64
		want, listed string
	}{
		{"a calm machine", 0, 9000, "cpu-contention", ""},
		{"a busy machine, and more pressure", 8000, 17_000, "cpu-contention", ""},
		{"a busy machine, as ever", 8000, 8500, "host-code", "ruled out"},
		{"a saturated machine", 19_000, 20_000, "host-code", "not seen"},
	} {
		d := scenario{
			watched: true, change: longHost, lacks: "run_queue_us",
			usual:  counts{"cpu_pressure_us": c.usual, "preemptions": 0},
			counts: counts{"cpu_pressure_us": c.stall, "preemptions": 1},
		}.run().Diagnosis
		if d.Causes[0].Cause != c.want || listing(d, "cpu-contention") != c.listed {
			t.Errorf("%s: %+v", c.name, d)
		}
	}
}

func listing(d causes.Diagnosis, cause string) string {
	switch {
	case slices.Contains(d.RuledOut, cause):
		return "ruled out"
	case slices.ContainsFunc(d.Unseen, func(u causes.Unseen) bool { return u.Cause == cause }):
		return "not seen"
	}
	return ""
}

func TestAnOverCurrentLastsAsLongAsTheMissesThatItBegan(t *testing.T) {
	for _, c := range []struct{ first, want int64 }{{faulty, 1000}, {faulty + 120, 880}, {faulty - 800, 0}} {
		s := scenario{budget: 500, always: true, overCurrentAt: faulty, change: func(f *record.Frame) {
			if f.Index >= c.first && f.Index < faulty+1000 || f.Index > faulty+1200 {
				f.Work += 600 * us
			}
		}}.run()
		// The 250 frames between the readings around the rise, and the next 100, are its own in any case.
		i := slices.IndexFunc(s.Causes, func(c causes.Cause) bool { return c.Cause == "over-current" })
		if i < 0 || s.Causes[i].Misses < c.want || s.Causes[i].Misses > max(c.want, 351) {
			t.Errorf("from frame %d: %+v", c.first, s.Causes)
		}
	}
}

func TestAFaultInEveryFrame(t *testing.T) {
	slow := func(f *record.Frame) { f.Work = 1200 * us }
	for want, sensors := range map[string]map[string]float64{
		"over-budget": nil,
		"gpu-clock":   {"gpu.clock": 300},
		"thermal":     {"throttle.gpu": 3},
	} {
		s := scenario{change: slow, always: true, sensors: sensors}.run()
		if len(s.Causes) != 1 || s.Causes[0].Cause != want || s.Causes[0].Misses != 3000 {
			t.Errorf("want %s, got %+v", want, s.Causes)
		}
	}
}

func TestWhatWasRuledOutAndWhatWasNotSeen(t *testing.T) {
	d := scenario{
		change:  lateStart,
		counts:  map[string]int64{"run_queue_us": 9900},
		sensors: map[string]float64{"throttle.gpu": 1},
	}.run().Diagnosis
	if !slices.Contains(d.RuledOut, "gpu-clock") || slices.Contains(d.RuledOut, "thermal") || len(d.Unseen) > 0 ||
		*d.Causes[0].InGood != 0 {
		t.Errorf("%+v", d)
	}
	if i := d.Incidents[0]; i.Grew != "wake" || i.Stages[0].US != 10_010 || i.Stages[0].NormalUS != 10 || i.Due != 1.5 {
		t.Errorf("%+v", i)
	}
	d = scenario{change: lateStart, noEvidence: true}.run().Diagnosis
	if slices.Contains(d.RuledOut, "cpu-contention") || len(d.Unseen) < 5 {
		t.Errorf("%+v", d)
	}
}

func TestEveryMissOfALongRunHasOneCause(t *testing.T) {
	s := scenario{frames: 200_000, always: true, change: func(f *record.Frame) {
		if f.Index%7 == 3 {
			f.Wake += time.Duration(f.Index%5000) * us
		}
	}}.run()
	var charged int64
	for _, c := range s.Causes {
		charged += c.Misses
	}
	worst := s.Diagnosis.Incidents
	if charged != s.Misses || len(worst) != 1000 || worst[0].LatencyUS != s.Latency["end_to_end"].Max {
		t.Errorf("%d of %d misses, %d incidents", charged, s.Misses, len(worst))
	}
}

func TestABacklogThatGrowsRanksByItsPeak(t *testing.T) {
	s := scenario{always: true, change: func(f *record.Frame) {
		if f.Index == 100 {
			lateStart(f)
		} else if f.Index >= 1000 && f.Index < 1100 {
			f.Work = 1500 * us
		}
	}}.run()
	worst := s.Diagnosis.Incidents[0]
	if worst.Frame < 1000 || worst.PeakUS != s.Latency["end_to_end"].Max || worst.LatencyUS > 5000 {
		t.Errorf("%+v", worst)
	}
}

package test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"jetlag/internal/record"
)

type diagnosis struct {
	Misses int64
	Causes []struct {
		Cause  string
		Misses int64
	}
	Incidents []struct {
		Frame, Misses int64
		Grew, Cause   string
	}
	RuledOut []string `json:"ruled_out"`
	Unseen   []struct{ Cause, Reason string }
}

func (u *user) why() diagnosis {
	u.t.Helper()
	return decode[diagnosis](u.start("why r --json").exits(0))
}

// The faults here last half a second or more, and the budgets dwarf the machine's own noise.

func TestAStopIsChargedWithItsBacklog(t *testing.T) {
	t.Parallel()
	for _, whole := range []bool{false, true} {
		u := newUser(t)
		run := u.start("run --backend cpu --rate 10 --period 10ms --budget 300ms --for 1h --out r")
		before := u.awaitFrames()
		target := run.worker()
		if whole {
			target = -run.Process.Pid
		}
		_ = syscall.Kill(target, syscall.SIGSTOP)
		time.Sleep(time.Second)
		_ = syscall.Kill(target, syscall.SIGCONT)
		eventually(t, "the backlog to pass", func() bool {
			s := u.report("r")
			return s.Misses > 0 && s.Frames > before+400
		})
		run.signalGroup(syscall.SIGINT)
		run.exits(0, "stopped. jetlag why")
		d := u.why()
		if d.Causes[0].Cause != "stopped" || d.Causes[0].Misses < 65 || d.Incidents[0].Misses != d.Causes[0].Misses {
			t.Errorf("%+v", d)
		}
		u.start("why r").exits(0, "stopped: ", "remedy", "unchecked", "1. Frame")
	}
}

func TestWhyAWatchedFrameMissed(t *testing.T) {
	t.Parallel()
	d := newDeveloper(t)
	good := repeat(100, "tick 2000;"+push+frame+pop)
	odd := func(body string) string { return push + body + frame + pop + good }
	burst := odd("cuMemcpyHtoDAsync_v2 device pinned 900000000; cuStreamSynchronize sleep=500000;")
	const linger = "sleep 500000;" // The last stall has evidence only if the thread is read once more after it.
	d.watch("--frame nvtx:frame --budget 400ms",
		good+odd("sleep 900000;")+odd("cuMemFree_v2 device sleep=700000;")+burst+linger).exits(0)
	var got []string
	why := d.why()
	for _, incident := range why.Incidents {
		got = append(got, incident.Grew+":"+incident.Cause)
	}
	want := "blocked:blocked alloc:hidden-sync wait:input-burst"
	if strings.Join(got, " ") != want || !slices.Contains(why.RuledOut, "stopped") {
		t.Errorf("got %+v, want %s", why, want)
	}
}

func TestWhyNamesARestartAndALoopsOwnSleep(t *testing.T) {
	t.Parallel()
	d := newDeveloper(t)
	d.launcher = []string{"sh", "-c", `"$@"; sleep 1; "$@"`, "launcher"}
	d.watch("--period 10ms --budget 1s", repeat(60, "sleep 20000;"+frame)).exits(0)
	var got []string
	why := d.why()
	for _, c := range why.Causes {
		got = append(got, c.Cause)
	}
	sleeps := slices.Contains(got, "own-sleep") && !slices.Contains(got, "late-input")
	if why.Incidents[0].Cause != "restarted" || !sleeps {
		t.Errorf("got %+v", why)
	}
}

// A forgedFault is a frame that misses, with the evidence that goes with it.
type forgedFault struct {
	frame   record.Frame // what it has beyond a normal one
	counter string       // the one that rose
	clients []string
	sleeps  bool // whether a watched loop's own sleep paces it
	sensor  string
	values  []float64 // just before the frame, and during it
}

// forgeFault writes frames of 8 ms against a budget of 9, of which the last has the fault.
func (u *user) forgeFault(name string, kind record.RunKind, fault forgedFault) {
	const last = 50
	manifest := &record.Manifest{PeriodUS: 10_000, BudgetUS: 9000, Pace: "sleep", Backend: "cuda"}
	var series int
	if kind == record.WatchRun {
		manifest.Watch = &record.Watch{Definition: record.FrameDefinition}
		series = 1
	}
	columns := record.NewColumns(time.Microsecond)
	for i := range int64(last + 1) {
		var f record.Frame
		if i == last {
			f = fault.frame
			f.Flags |= record.Miss
		}
		f.Index = i
		f.Series = series
		f.Split = kind == record.PlainRun
		f.Due += time.Duration(i) * 10 * time.Millisecond
		f.Work += 8 * time.Millisecond
		f.Events++
		columns.Append(&f)
	}
	counts := map[string]int64{"span_us": 20_000, "run_queue_us": 0, "minor_faults": 0}
	counts[fault.counter] = 1e6
	around := []int64{499_000, 505_000}
	u.forge(name, func(send func(record.Batch)) {
		send(record.Batch{Kind: record.KindManifest, Manifest: manifest})
		if series > 0 {
			send(record.Batch{Kind: record.KindSeries, Series: &record.Series{ID: series, Sleeps: fault.sleeps}})
		}
		send(record.Batch{Kind: record.KindFrames, Frames: columns})
		send(record.Batch{Kind: record.KindEvidence, Evidence: []record.Evidence{
			{Series: series, Frame: last, Counts: counts, GPUClients: fault.clients},
		}})
		send(record.Batch{Kind: record.KindTelemetry, Telemetry: []record.Readings{
			{Name: "gpu.limit", AtUS: around, Values: []float64{900, 900}},
			{Name: fault.sensor, AtUS: around[:len(fault.values)], Values: fault.values},
		}})
	})
}

func forgedFaults() []forgedFault {
	const long = 20 * time.Millisecond
	late := record.Frame{Wake: long}
	waits := record.Frame{Work: long, Wait: long}
	faults := []forgedFault{
		{frame: late},
		{frame: late, sleeps: true},
		{frame: record.Frame{Wake: long, Flags: record.Restarted}},
		{frame: waits},
		{frame: record.Frame{Work: long}},
		{frame: record.Frame{Work: long / 10}},
		{frame: record.Frame{Work: long, Events: 100}},
		{frame: record.Frame{Work: long, Wait: long, Due: time.Second}},
		{frame: record.Frame{Work: long, Alloc: long, Flags: record.ImplicitSync}},
		{frame: waits, clients: []string{"other"}},
		{frame: waits, sensor: "voltage.in", values: []float64{5, 4}},
		{frame: waits, sensor: "overcurrent.oc1", values: []float64{0, 1}},
		{frame: waits, sensor: "throttle.gpu", values: []float64{0, 1}},
		{frame: waits, sensor: "gpu.clock", values: []float64{900, 300}},
		{frame: waits, sensor: "emc.clock", values: []float64{3199, 665.6}},
		{frame: waits, sensor: "emc.load", values: []float64{8, 90}},
	}
	for _, counter := range []string{"seen_stopped", "throttled_us", "run_queue_us", "minor_faults", "seen_blocked"} {
		faults = append(faults, forgedFault{frame: late, counter: counter})
	}
	for on := record.BlockedUnknown; on <= record.BlockedJoin; on++ {
		faults = append(faults, forgedFault{frame: record.Frame{Work: long, Blocked: long, BlockedOn: on}})
	}
	return faults
}

func TestAdviceNamesOnlyFlagsOfTheCommandThatWasUsed(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	flag := regexp.MustCompile(`--[a-z][a-z-]*`)
	shown := map[string]bool{}
	for _, kind := range []record.RunKind{record.PlainRun, record.WatchRun} {
		_, list, _ := strings.Cut(u.help(kind.Command()), "\nCommon flags:")
		offered := flag.FindAllString(list, -1)
		for _, fault := range forgedFaults() {
			u.forgeFault("r", kind, fault)
			cause := u.why().Causes[0].Cause
			shown[cause] = true
			for _, named := range flag.FindAllString(u.start("why r").exits(0).stdout.String(), -1) {
				if !slices.Contains(offered, named) {
					t.Errorf("for %s, why names %s, which jetlag %s lacks", cause, named, kind.Command())
				}
			}
		}
	}
	_, table, _ := strings.Cut(string(must(os.ReadFile("../docs/reference/why.md"))), "| cause | evidence |")
	table, _, _ = strings.Cut(table, "\n\n")
	documented := regexp.MustCompile("(?m)^\\| `([a-z-]+)`").FindAllStringSubmatch(table, -1)
	for _, row := range documented {
		if !shown[row[1]] {
			t.Errorf("no forged fault is %s", row[1])
		}
	}
	if len(documented) != len(shown) {
		t.Errorf("the manual has %d causes, and why showed %d", len(documented), len(shown))
	}
}

func TestWhyExplainsARunWithOnlyMissingFrames(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	columns := record.NewColumns(time.Microsecond)
	for i := range int64(20) {
		due := time.Duration(i) * 80 * time.Millisecond
		columns.Append(&record.Frame{Series: 1, Index: i, Due: due, Work: time.Millisecond, Missing: min(i, 1)})
	}
	u.forge("r", func(send func(record.Batch)) {
		manifest := &record.Manifest{PeriodUS: 40_000, BudgetUS: 40_000, Watch: &record.Watch{}}
		send(record.Batch{Kind: record.KindManifest, Manifest: manifest})
		send(record.Batch{Kind: record.KindFrames, Frames: columns})
	})
	u.start("why r").exits(0, "late-input: 19 missing frames in 19 incidents", "a gap cost 1 missing frame", "40 ms")
	u.start("report r").exits(0, "Causes: 19 late-input")
}

func TestWhySaysWhatItCannotKnow(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.start("why", golden()).exits(0, "unchecked", "has no counters")
	u.start("why", strings.Replace(golden(), "format1", "format1-sweep", 1)).exits(2, "jetlag run or jetlag watch")
	u.start("run --backend cpu --rate 10 --frames 20 --budget 10s --out r").exits(0)
	if d := u.why(); d.Causes == nil || len(d.Causes)+len(d.Incidents)+len(d.RuledOut) > 0 {
		t.Errorf("%+v", d)
	}
}

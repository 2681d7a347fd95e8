package evidence

import (
	"os/exec"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"jetlag/internal/record"
	"jetlag/internal/sys/mono"
)

const ms = time.Millisecond

func TestAReadingThatAStallCutInTwoBoundsNothing(t *testing.T) {
	th := thread{readings: []reading{
		{0, 1 * ms, counters{}}, {20 * ms, 61 * ms, counters{}}, {80 * ms, 81 * ms, counters{runQueue: 40_000}},
	}}
	e, _ := th.evidence(request{from: 21 * ms, to: 60 * ms})
	if e.Counts[record.CountRunQueue] != 40_000 || e.Counts[record.CountSpan] != 81_000 {
		t.Error(e)
	}
	if e, ok := th.evidence(request{from: 70 * ms, to: 90 * ms}); ok {
		t.Error("no reading follows it, yet", e)
	}
}

func TestAChildsStopBetweenTwoReadingsCountsOnceForEachThread(t *testing.T) {
	child := exec.CommandContext(t.Context(), "sleep", "10")
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = child.Wait() })
	pid := child.Process.Pid
	c := Collector{threads: map[int]*thread{1: {pid: pid}, 2: {pid: pid}}}
	c.noteStops(false)
	_ = child.Process.Signal(unix.SIGSTOP)
	_ = unix.Waitid(unix.P_PID, pid, new(unix.Siginfo), unix.WSTOPPED, nil)
	_ = child.Process.Signal(unix.SIGCONT)
	c.noteStops(true)
	c.noteStops(true)
	a := c.threads[1].now[seenStopped]
	b := c.threads[2].now[seenStopped]
	if a != 1 || b != 1 {
		t.Error(a, b)
	}
}

func TestASharedStopGoesIntoItsGapThoughPollsCameFirst(t *testing.T) {
	th := thread{readings: []reading{{from: 0}, {from: 20 * ms}, {from: 200 * ms}, {from: 201 * ms}}}
	th.noteSharedStop(202 * ms)
	var got []int64
	for _, r := range th.readings {
		got = append(got, r.counters[seenStopped])
	}
	if !slices.Equal(got, []int64{0, 0, 1, 1}) || th.now[seenStopped] != 1 {
		t.Error(got, th.now)
	}
}

// When a stop ends, every timer fires at once: the survey may come before any poll, and polls before the signal.
func TestEvidenceWaitsForTheThreadsReadingsThoughTheSurveyIsIn(t *testing.T) {
	for pollsFirst := range 3 {
		resumed := mono.Now() + time.Hour // so that a slow machine cannot make the request expire
		before := resumed - time.Second
		th := &thread{files: new(threadFiles), readings: []reading{{from: before, to: before}}}
		c := Collector{
			threads: map[int]*thread{1: th}, surveys: []survey{{to: resumed}},
			wanted: []request{{tid: 1, from: resumed - 990*ms, to: resumed}},
		}
		taken := c.Take()
		for poll := range 10 {
			now := resumed + time.Duration(poll)*pollEvery
			if poll == pollsFirst {
				th.noteSharedStop(now)
			}
			th.readings = append(th.readings, reading{now, now, th.now})
			taken = append(taken, c.Take()...)
		}
		if len(taken) != 1 || taken[0].Counts[record.CountStopped] != 1 {
			t.Errorf("with %d polls before the signal: %v", pollsFirst, taken)
		}
	}
}

func TestAClientThatLeftHadTheGPUForOneMoreSurvey(t *testing.T) {
	const noProcess = 1 << 30
	var s surveyor
	s.withFormerGPUClients([]activity{{noProcess, "trainer", 50, true}, {noProcess + 1, "logger", 50, false}})
	for _, want := range []int{1, 0} {
		found := survey{active: s.withFormerGPUClients(nil)}
		if busiest, clients := found.others(1); len(busiest) > 0 || len(clients) != want {
			t.Error(busiest, clients)
		}
	}
}

func TestALongFrameGetsTheEvidenceOfItsOwnThreadThoughItDidNotMiss(t *testing.T) {
	c := Collector{series: map[int]*series{}}
	frames := record.NewColumns(time.Microsecond)
	var tids []int
	for i := range 12 {
		f := record.Frame{Series: 1, Index: int64(i), Due: time.Duration(i) * 40 * ms, Work: 8 * ms}
		f.Work += time.Duration(i%3) * ms / 2
		if i == 7 {
			f.Work = 30 * ms
		}
		frames.Append(&f)
		tids = append(tids, 100+i)
	}
	c.Note(frames, tids)
	sampled := request{series: 1, tid: 101, frame: 1, from: 40 * ms, to: 48*ms + ms/2}
	long := request{series: 1, tid: 107, frame: 7, from: 280 * ms, to: 310 * ms}
	if !slices.Equal(c.wanted, []request{sampled, long}) {
		t.Errorf("%+v", c.wanted)
	}
}

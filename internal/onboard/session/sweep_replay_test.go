package session

import (
	"context"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"jetlag/internal/analysis"
	"jetlag/internal/analysis/sweepstats"
	"jetlag/internal/measure/recorder"
	"jetlag/internal/measure/sweep"
	"jetlag/internal/record"
	"jetlag/internal/report"
	"jetlag/internal/report/live"
	"jetlag/internal/report/textreport"
	"jetlag/internal/sys/termtext"
	"jetlag/internal/testkit/fakeboard"
	"jetlag/internal/testkit/orinreplay"
	"jetlag/profiles"
)

// A virtualOrin is a workload whose rounds take no time. All else of a sweep is real, down to the writes of the clocks.
type virtualOrin struct {
	*orinreplay.Orin
	board  *fakeboard.Board
	budget time.Duration
	// pinsCPU plays the traces as they were measured, whatever the CPU's clock is.
	pinsCPU bool
	// stallEvery, if set, makes one in so many frames miss, whatever the clocks are.
	stallEvery int
	frames     int // played so far
	// said has the lines of progress, and those that were announced.
	said []string
}

const virtualRate = 30

func newVirtualOrin(t *testing.T, orin *orinreplay.Orin, budget time.Duration) *virtualOrin {
	board := fakeboard.New(t, orinreplay.BoardName)
	board.SetPowerMode(orinreplay.PowerMode)
	return &virtualOrin{Orin: orin, board: board, budget: budget}
}

// prepare leaves the rate to be found, as with a program.
func (v *virtualOrin) prepare(_ *live.Status, o *sweep.Options) error {
	o.Workload = v.play
	o.Progress = func(line string) { v.said = append(v.said, line) }
	o.Announce = o.Progress
	return nil
}

func (v *virtualOrin) cleanUp() {}

func (v *virtualOrin) play(_ context.Context, _ *record.Profile, length time.Duration, out recorder.Output) error {
	const period = time.Second / virtualRate
	clocks := orinreplay.ClocksOf(v.board)
	if v.pinsCPU {
		clocks.CPU = orinreplay.TopCPU
	}
	stream := record.NewStream(out.Write)
	manifest := &record.Manifest{PeriodUS: record.Microseconds(period), BudgetUS: record.Microseconds(v.budget)}
	stream.Send(record.Batch{Kind: record.KindManifest, Manifest: manifest})
	times := v.Play(clocks, int(length/period))
	columns := record.NewColumns(time.Microsecond)
	for i, work := range times {
		if v.stallEvery > 0 && (v.frames+i+1)%v.stallEvery == 0 {
			work += v.budget
		}
		f := record.Frame{Index: int64(i), Due: time.Duration(i) * period, Work: work}
		if work > v.budget {
			f.Flags = record.Miss
		}
		columns.Append(&f)
	}
	v.frames += len(times)
	watts, _ := v.Watts(clocks)
	stream.Send(record.Batch{Kind: record.KindFrames, Frames: columns})
	stream.Send(record.Batch{Kind: record.KindTelemetry, Telemetry: []record.Readings{
		{Name: "power.total", AtUS: []int64{1}, Values: []float64{watts}},
	}})
	tally := &record.Tally{Served: int64(len(times))}
	stream.Send(record.Batch{Kind: record.KindEnd, End: new(record.End), Tally: tally})
	return stream.Err()
}

// sweep searches, unless choose says otherwise.
func (v *virtualOrin) sweep(t *testing.T, choose func(*sweep.Options)) *sweepstats.Summary {
	t.Helper()
	controller := profiles.Controller{Root: t.TempDir(), StateDir: t.TempDir(), Files: v.board}
	options, err := sweep.SearchOf(controller, true)
	if err != nil {
		t.Fatal(err)
	}
	options.Rounds = 5
	options.Telemetry.Board = controller.Board()
	choose(&options)
	m := &sweepRun{options: options, workload: v}
	status := live.NewStatus(termtext.Printer{Out: io.Discard, Err: io.Discard})
	defer status.Close()
	if err := m.announce(status); err != nil {
		t.Fatal(err)
	}
	held, err := controller.Begin()
	if err != nil {
		t.Fatal(err)
	}
	defer held.Close()
	write := func(b *record.Batch) error {
		m.take(nil, b)
		return nil
	}
	if err := sweep.Run(t.Context(), held, m.options, recorder.Output{Write: write}); err != nil {
		t.Fatal(err)
	}
	return report.Sweep(&m.analyzer, nil)
}

// searchTraces searches only the clocks that were measured, with the memory at these steps.
func (v *virtualOrin) searchTraces(t *testing.T, emc ...float64) (pick orinreplay.Clocks, s *sweepstats.Summary) {
	t.Helper()
	v.pinsCPU = true
	s = v.sweep(t, func(o *sweep.Options) {
		o.Space.CPU = nil
		all := o.Space.EMC
		o.Space.EMC = nil
		for _, step := range all {
			if slices.Contains(emc, step.MHz()) {
				o.Space.EMC = append(o.Space.EMC, step)
			}
		}
	})
	for _, p := range s.Profiles {
		if s.Pick == nil || p.Name != s.Pick.Name {
			continue
		}
		pick = orinreplay.Clocks{GPU: p.Pinned("gpu"), EMC: p.Pinned("emc"), CPU: orinreplay.TopCPU}
		if p.Name == record.UntouchedProfile {
			pick.GPU = orinreplay.ClocksOf(v.board).GPU
			pick.EMC = orinreplay.ClocksOf(v.board).EMC
		}
	}
	return pick, s
}

// wholeGrid returns the power of the cheapest clocks whose trace holds. One miss in its 300 frames is over the limit.
func wholeGrid(orin *orinreplay.Orin, budget time.Duration) float64 {
	least := math.Inf(1)
	for _, emc := range orinreplay.EMCSteps {
		for _, gpu := range orinreplay.GPUSteps {
			c := orinreplay.Clocks{GPU: gpu, EMC: emc, CPU: orinreplay.TopCPU}
			if trace, _ := orin.Trace(c); slices.Max(trace) <= budget {
				watts, _ := orin.Watts(c)
				least = min(least, watts)
			}
		}
	}
	return least
}

func TestTheSearchMatchesTheWholeGridOfARealOrin(t *testing.T) {
	// No fewer frames can pass a limit of 0.1%, so the whole grid needs these.
	const gridFrames = 24 * 3000
	for network, budgets := range map[string][]float64{
		"mobilenet": {4.5, 5, 6, 9, 12},
		"vit":       {12, 14.5, 16, 25, 33.3},
		"proxy":     {4, 5, 6.7, 10, 21.5},
		"cproxyv2":  {17, 18, 20, 33.3, 44},
	} {
		for _, ms := range budgets {
			budget := time.Duration(math.Round(ms*1000)) * time.Microsecond
			v := newVirtualOrin(t, orinreplay.Load(t, network), budget)
			pick, s := v.searchTraces(t, orinreplay.EMCSteps...)
			least := wholeGrid(v.Orin, budget)
			t.Logf("%s in %v: %s, %v, from %d frames (%.1f%%) in %d rounds",
				network, budget, s.Verdict, pick, v.frames, 100*float64(v.frames)/gridFrames, s.Rounds)
			if v.frames > gridFrames/4 {
				t.Errorf("%s in %v took %d frames", network, budget, v.frames)
			}
			if s.Pick == nil {
				if s.Verdict != analysis.Fail || !math.IsInf(least, 1) {
					t.Errorf("%s in %v: %s, with no pick", network, budget, s.Verdict)
				}
				continue
			}
			trace, _ := v.Trace(pick)
			if watts, _ := v.Watts(pick); s.Verdict != analysis.Pass || slices.Max(trace) > budget || watts > least {
				t.Errorf("%s in %v: %v takes up to %v and %.3f W, and the grid's pick %.3f W",
					network, budget, pick, slices.Max(trace), watts, least)
			}
		}
	}
}

func TestTheSearchGivesTheKnownAnswers(t *testing.T) {
	for emc, want := range map[float64]float64{2133: 1020, 3199: 918} {
		v := newVirtualOrin(t, orinreplay.Load(t, "mobilenet"), 5*time.Millisecond)
		if pick, _ := v.searchTraces(t, emc); pick.GPU != want || pick.EMC != emc {
			t.Errorf("with the memory at %v MHz, it picked %v", emc, pick)
		}
	}
}

func TestASweepGivesTheKnownAnswersBesideAMemoryHog(t *testing.T) {
	measure := func(budget time.Duration) *sweepstats.Profile {
		v := newVirtualOrin(t, orinreplay.BesideAMemoryHog(t), budget)
		v.pinsCPU = true
		return v.sweep(t, func(o *sweep.Options) {
			o.Space = nil
			o.Profiles = []profiles.Profile{{Name: "a", GPU: profiles.Pin(1020e6), EMC: profiles.Pin(2133e6)}}
			o.Rounds = 1
			o.Length = 100_000 * time.Second / virtualRate
		}).Profiles[0]
	}
	p := measure(5500 * time.Microsecond)
	if p.Frames != 100_000 || p.Misses != 264 || p.LongestMissRun != 19 || p.Verdict == analysis.Pass {
		t.Errorf("%+v", p)
	}
	known := map[sweepstats.Figure]float64{sweepstats.P50: 5300, sweepstats.P99: 5430, sweepstats.P999: 5630}
	for figure, us := range known {
		if got := p.Figures[figure].Value; math.Abs(got-us) > 10 {
			t.Errorf("%s is %v, want %v", figure, got, us)
		}
	}
	if p := measure(time.Duration(p.Figures[sweepstats.P999].Value) * time.Microsecond); p.LongestMissRun != 16 {
		t.Errorf("the longest run over the p99.9 is %d", p.LongestMissRun)
	}
}

func says(t *testing.T, s *sweepstats.Summary, phrases ...string) {
	t.Helper()
	var out strings.Builder
	if err := textreport.SweepText(&out, s, false); err != nil {
		t.Fatal(err)
	}
	text := strings.Join(strings.Fields(out.String()), " ")
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("no %q in\n%s", phrase, &out)
		}
	}
}

func TestASearchSaysWhatItsPickIsWorth(t *testing.T) {
	v := newVirtualOrin(t, orinreplay.Load(t, "mobilenet"), 5*time.Millisecond)
	_, s := v.searchTraces(t, orinreplay.EMCSteps...)
	// The trace's slowest frame took 4.91 ms.
	says(t, s, "missed is gpu=1020MHz+emc=2133MHz.", "Against max, it saves 1.04 W (14%).",
		"governors (current), under which the budget fails, it takes", "or 1.8%: the p99.9 is 4.91",
		"the GPU's bounds the work", "dropped", "untried gpu 306 to",
		"Next: sudo jetlag clocks apply --gpu 1020 --emc 2133 ")
}

func TestASearchLowersTheCPUWithWhatIsLeft(t *testing.T) {
	v := newVirtualOrin(t, orinreplay.Load(t, "mobilenet"), 7*time.Millisecond)
	// The trace takes up to 6.61 ms there. The model adds 0.33 ms at 1036.8 MHz, and 0.4 at the step below.
	says(t, v.sweep(t, func(*sweep.Options) {}), "missed is gpu=612MHz+emc=2133MHz+cpu=1036.8MHz.",
		"by the GPU's clock", "14% with the memory's") // Far from the pick, the memory's share is much larger.
}

func TestASearchSaysThatTheBoardWasPinnedBefore(t *testing.T) {
	v := newVirtualOrin(t, orinreplay.Load(t, "mobilenet"), 7*time.Millisecond)
	v.board.JetsonClocks()
	says(t, v.sweep(t, func(*sweep.Options) {}), "Against the board's own governors,", "pinned when the sweep began")
}

func TestPowerModesAreAllMeasured(t *testing.T) {
	v := newVirtualOrin(t, orinreplay.Load(t, "mobilenet"), time.Second)
	s := v.sweep(t, func(o *sweep.Options) {
		o.Space = nil
		o.Profiles = []profiles.Profile{{Name: "mode:15W", Mode: "15W"}, {Name: "mode:25W", Mode: "25W"}}
	})
	if s.Pick == nil || s.Pick.Name != "mode:15W" || s.Profiles[1].Verdict != analysis.Pass {
		t.Errorf("%+v", s)
	}
}

func TestASearchSaysByHowMuchNothingHolds(t *testing.T) {
	v := newVirtualOrin(t, orinreplay.Load(t, "proxy"), 4*time.Millisecond)
	// At its best it takes up to 4.63 ms. A third less of the memory's clock makes it 44% slower, which is nearly all
	// that it could.
	says(t, v.sweep(t, func(*sweep.Options) {}), "No setting holds", "is over by 63", "bound by the memory's clock")
}

func TestASearchEndsInAnAnswerIfNoClockCuresTheMisses(t *testing.T) {
	for _, every := range []int{30, 150, 400} {
		v := newVirtualOrin(t, orinreplay.Load(t, "mobilenet"), 12*time.Millisecond)
		v.stallEvery = every
		s := v.sweep(t, func(*sweep.Options) {})
		t.Logf("with a stall in %d frames: %s, from %d frames", every, s.Verdict, v.frames)
		says(t, s, "No setting holds", "Next: Under max, the median frame takes only 3")
	}
}

func TestNamedProfilesGetTheFramesThatTheyNeed(t *testing.T) {
	for _, rounds := range []int{1, 5} {
		v := newVirtualOrin(t, orinreplay.Load(t, "vit"), 12*time.Millisecond)
		s := v.sweep(t, func(o *sweep.Options) {
			o.Space = nil
			o.Profiles = o.Profiles[:2]
			o.Rounds = rounds
		})
		if s.Verdict != analysis.Pass || s.Pick.Name != "max" || s.Profiles[1].Verdict != analysis.Fail ||
			s.Rounds != len(s.Manifest.Sweep.Order) || v.frames > 11_000 {
			t.Errorf("%d rounds, %d frames: %+v", rounds, v.frames, s)
		}
	}
}

func TestTheTimeLeftFallsUnlessTheSearchSaysWhy(t *testing.T) {
	progress := regexp.MustCompile(`about (\S+) left: (\w+)`)
	for stallEvery, reason := range map[int]string{4000: "frames missed, it needs more", 400: "did not pass"} {
		v := newVirtualOrin(t, orinreplay.Load(t, "mobilenet"), 12*time.Millisecond)
		v.stallEvery = stallEvery
		v.sweep(t, func(*sweep.Options) {})
		all := strings.Join(v.said, "\n")
		if !strings.Contains(all, reason) {
			t.Errorf("no %q in\n%s", reason, all)
		}
		const unknown = time.Duration(math.MaxInt64)
		before := unknown
		// What follows the last confirmation is a few seconds of screening.
		for line := range strings.Lines(all[:strings.LastIndex(all, "for reference")]) {
			found := progress.FindStringSubmatch(line)
			if found == nil {
				before = unknown
				continue
			}
			left, err := time.ParseDuration(found[1])
			if err != nil || left >= before {
				t.Fatalf("%q follows %v in\n%s", line, before, all)
			}
			before = left
		}
	}
}

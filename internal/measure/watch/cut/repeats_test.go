package cut_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/measure/watch/cut"
	"jetlag/internal/testkit/testenv"
)

func tensorRT(p *program, _ int) {
	p.work(p.about(400 * us))
	p.upload(1 << 20)
	p.layers(0, 24)
	p.download()
	p.sync(2 * ms)
}

func pyTorch(p *program, _ int) {
	p.work(p.about(150 * us))
	p.upload(1 << 20)
	p.sync(40 * us)
	p.layers(0, 30)
	p.sync(ms)
	p.launch(3, 20)
	p.item()
}

func threeRounds(p *program, _ int) {
	for range 3 {
		p.launch(1, 2)
		p.sync(500 * us)
	}
}

var bodies = map[string]func(*program, int){
	"TensorRT": tensorRT,
	"PyTorch":  pyTorch,
	"detector with a loop over objects": func(p *program, i int) {
		pyTorch(p, i)
		for range p.IntN(12) {
			p.launch(3)
			p.item()
		}
	},
	"launches that vary with the scene": func(p *program, _ int) {
		p.upload(200 + p.IntN(10000))
		p.layers(0, 2+p.IntN(20))
		if p.IntN(2) == 0 {
			p.launch(40)
		}
		p.call(calls.Copy, calls.ToHost, ms)
	},
	"extra every tenth": func(p *program, i int) {
		tensorRT(p, i)
		if i%10 == 4 {
			p.launch(3, 50)
			p.item()
		}
	},
	"heavy extra first, every fifth": func(p *program, i int) {
		if i%5 == 2 {
			p.layers(60, 40)
			p.sync(3 * ms)
		}
		tensorRT(p, i)
	},
	"one kernel in two stages": func(p *program, _ int) {
		p.upload(4096)
		p.launch(1)
		p.sync(500 * us)
		p.launch(1)
		p.download()
		p.sync(500 * us)
	},
	"two kernels, each waited for": func(p *program, _ int) {
		p.launch(1)
		p.call(calls.SyncDevice, 0, 300*us)
		p.work(p.about(700 * us))
		p.launch(2)
		p.call(calls.SyncDevice, 0, 500*us)
	},
	"graph": func(p *program, _ int) {
		p.add(calls.Call{Kind: calls.GraphLaunch, Object: 1}, 10*us)
		p.sync(ms)
	},
	"polling": func(p *program, _ int) {
		p.launch(1, 2)
		p.call(calls.Query, calls.NotReady, us)
		p.now += 2500 * us
		p.call(calls.Query, 0, us)
	},
	"allocation and free": func(p *program, _ int) {
		p.call(calls.Alloc, 0, 100*us)
		p.upload(4096)
		p.launch(1)
		p.sync(2 * ms)
		p.call(calls.Free, 0, 100*us)
	},
}

func seeds() uint64 {
	if testenv.Race {
		return 2
	}
	return 6
}

func TestFramesMatchTheProgramsOwn(t *testing.T) {
	for name, body := range bodies {
		for _, period := range []time.Duration{0, 33 * ms} {
			for _, frames := range []int{10, 300, 1500} {
				for seed := range seeds() / uint64(1+frames/1000) {
					p := newProgram(seed)
					if seed%3 > 0 {
						p.loadWeights()
					}
					p.loop(frames, period, body)
					p.shutDown()
					r := watch(cut.Options{}, p)
					problem := r.differs(p)
					if problem == "" && r.Pipelines()[0].Unfinished > 0 {
						problem = "an unfinished frame"
					}
					// With ten frames, the median moves with any one of them.
					if problem != "" && (frames > 10 || !strings.HasPrefix(problem, "median")) {
						t.Errorf("%s, period %v, %d frames, seed %d: %s", name, period, frames, seed, problem)
						break
					}
				}
			}
		}
	}
}

func TestHarderPrograms(t *testing.T) {
	const period = 10 * ms
	for name, c := range map[string]struct {
		options cut.Options
		run     func(*program)
	}{
		"identical waits, told apart by the pause": {run: func(p *program) { p.loop(400, period, threeRounds) }},
		"identical waits, told apart by the period": {cut.Options{Period: 1542 * us}, func(p *program) {
			p.loop(400, 0, threeRounds)
		}},
		"identical waits, by rule": {cut.Options{Rule: rule("sync:3")}, func(p *program) {
			p.loop(400, 0, threeRounds)
		}},
		"a rule, and a wait in the start-up": {cut.Options{Rule: rule("sync:3")}, func(p *program) {
			p.sync(ms)
			p.loop(400, period, threeRounds)
		}},
		"rounds until it converges": {run: func(p *program) {
			p.loop(400, period, func(p *program, _ int) {
				for range 2 + p.IntN(7) {
					p.launch(1)
					p.sync(500 * us)
				}
			})
		}},
		"a change of pattern": {run: func(p *program) {
			p.loop(100+p.IntN(2000), 0, tensorRT)
			p.loop(150, 0, func(p *program, _ int) { p.layers(100, 5); p.sync(3 * ms) })
		}},
		"a change of pattern, paced": {run: func(p *program) {
			p.loop(60+p.IntN(400), period, func(p *program, _ int) { p.layers(100, 5); p.sync(3 * ms) })
			p.loop(150, period, pyTorch)
		}},
		"a warm-up back to back": {run: func(p *program) {
			p.loop(20+p.IntN(2)*2000, 0, pyTorch)
			p.loop(300, period, pyTorch)
		}},
		"two graphs in turn": {run: func(p *program) {
			p.loop(300, period, func(p *program, i int) {
				p.add(calls.Call{Kind: calls.GraphLaunch, Object: uint64(1 + i%2)}, 10*us)
				p.sync(ms)
			})
		}},
		"preempted now and then":   {run: func(p *program) { p.preempted = 200; p.loop(1000, 0, pyTorch) }},
		"preempted in most frames": {run: func(p *program) { p.preempted = 30; p.loop(1000, 0, pyTorch) }},
		"preempted, paced":         {run: func(p *program) { p.preempted = 100; p.loop(1000, period, pyTorch) }},
		"preempted, with few calls": {run: func(p *program) {
			p.preempted = 20
			p.loop(3000, 0, bodies["graph"])
		}},
		"preempted, with identical waits": {run: func(p *program) {
			p.preempted = 200
			p.loop(1000, 3*period, threeRounds)
		}},
		"preempted in step with the frames": {run: func(p *program) {
			every := 1 + p.IntN(5)
			p.loop(1000, 0, func(p *program, i int) {
				if i%every == every-1 && i > 0 {
					p.displace(3 * ms)
				}
				tensorRT(p, i)
			})
		}},
		"paced, and preempted instead of a sleep": {run: func(p *program) {
			for i := range 300 {
				if due := time.Hour + time.Duration(i)*period; i%7 == 6 {
					p.displace(due - p.now)
				} else {
					p.sleepUntil(due)
				}
				p.frame(func() { tensorRT(p, i) })
			}
		}},
		"nearly overloaded":         {run: func(p *program) { p.loop(1000, 2600*us, tensorRT) }},
		"a frame every two seconds": {run: func(p *program) { p.loop(30, 2*time.Second, pyTorch) }},
		"spinning until it is due": {run: func(p *program) {
			for i := range 300 {
				p.work(time.Hour + time.Duration(i)*period - p.now)
				p.frame(func() { p.launch(1); p.sync(ms) })
			}
		}},
		"a launch after the last wait": {run: func(p *program) {
			p.loop(300, period, func(p *program, i int) { tensorRT(p, i); p.launch(70) })
		}},
		"a ROS 2 executor with a second callback": {run: func(p *program) {
			for i := range 300 {
				p.sleepUntil(time.Hour + time.Duration(i)*33*ms)
				p.frame(func() { tensorRT(p, i) })
				if i%3 == 0 {
					p.now += time.Duration(5+p.IntN(20)) * ms
					p.launch(80)
					p.item()
				}
			}
		}},
	} {
		for seed := range seeds() {
			p := newProgram(seed)
			c.run(p)
			if problem := watch(c.options, p).differs(p); problem != "" {
				t.Errorf("%s, seed %d: %s", name, seed, problem)
				break
			}
		}
	}
}

// stall takes the thread off the CPU just before a call.
func (p *program) stall(call int, d time.Duration) {
	p.calls[call].CPUBefore = p.calls[call].Start - p.calls[call-1].End
	for i := call; i < len(p.calls); i++ {
		p.calls[i].Start += d
		p.calls[i].End += d
	}
}

func TestAStallAnywhereInAFrameCounts(t *testing.T) {
	for name, body := range map[string]func(*program, int){"PyTorch": pyTorch, "rounds": threeRounds} {
		for _, period := range []time.Duration{0, 10 * ms} {
			for place := 1; place < 38; place += 1 + place/4 {
				p := newProgram(uint64(place))
				p.loop(400, period, body)
				each := len(p.calls) / 400
				if place >= each || name == "rounds" && period == 0 {
					continue
				}
				p.stall((50+place*7)*each+place, 700*ms)
				r := watch(cut.Options{}, p)
				slow := slices.DeleteFunc(slices.Clone(r.frames), func(f cut.Frame) bool { return f.Length() < 5*ms })
				if len(r.frames) != 400 || len(slow) != 1 || slow[0].Length() < 700*ms || slow[0].Length() > 703*ms {
					t.Errorf(
						"%s, period %v, call %d: %d frames, of which slow: %+v",
						name,
						period,
						place,
						len(r.frames),
						slow,
					)
				}
			}
		}
	}
}

func TestLostCallsLeaveNoFalseFrame(t *testing.T) {
	for _, text := range []string{"auto", "nvtx:frame", "kernel:k0020"} {
		for seed := range 3 * seeds() {
			p := newProgram(seed)
			period := time.Duration(seed%2) * 10 * ms
			p.loop(500, period, func(p *program, i int) {
				p.nvtx(calls.RangeBegin, "frame", 0)
				pyTorch(p, i)
				p.nvtx(calls.RangeEnd, "", 0)
			})
			options := cut.Options{Rule: rule(text), Period: period}
			whole := watch(options, p).frames[1:]
			for range 4 {
				at, n := 100+p.IntN(len(p.calls)-600), 1+p.IntN(1<<p.IntN(9))
				p.calls = slices.Delete(p.calls, at, at+n)
				p.calls[at].Dropped, p.calls[at].CPUBefore = int64(n), -1
			}
			good := 0
			for _, f := range watch(options, p).frames[1:] {
				same := func(w cut.Frame) bool {
					return w.End == f.End && w.Omitted == f.Omitted && f.Start-w.Start < 200*us && f.Start >= w.Start
				}
				if f.Missing > 0 || !f.Damaged && !slices.ContainsFunc(whole, same) {
					t.Fatalf("%s, seed %d: false frame %+v", text, seed, f)
				} else if !f.Damaged {
					good++
				}
			}
			if good < 450 {
				t.Errorf("%s, seed %d: only %d whole frames", text, seed, good)
			}
		}
	}
}

func TestAHangIsKnown(t *testing.T) {
	for made := 1; made < 36; made++ {
		p := newProgram(1)
		p.loop(51, 10*ms, pyTorch)
		p.calls = p.calls[:len(p.calls)/51*50+made]
		got := watch(cut.Options{}, p).Pipelines()[0]
		if got.Frames != 50 || got.Unfinished != 1 || (got.OpenSince-p.frames[50].start).Abs() > 200*us {
			t.Errorf("after %d calls: %+v", made, got)
		}
	}
}

func TestTickLetsAStalledProgramsFramesOut(t *testing.T) {
	p, frames := newProgram(1), 0
	p.loop(20, 10*ms, pyTorch)
	c := cut.New(cut.Options{}, func(*cut.Frame) { frames++ })
	for i := range p.calls {
		c.Add(&p.calls[i])
	}
	if c.Tick(p.now + 3*time.Second); frames != 20 {
		t.Errorf("%d frames", frames)
	}
}

func TestThreadsThatCannotBeCutSayWhy(t *testing.T) {
	launcher, waiter := newProgram(1), newProgram(2)
	launcher.thread.Name, launcher.thread.TID = "feeder", 8
	launcher.loop(3000, ms, func(p *program, _ int) { p.launch(1, 2) })
	waiter.loop(3000, ms, func(p *program, _ int) { p.sync(100 * us) })
	r := watch(cut.Options{}, launcher, waiter)
	got := r.Leftovers()
	if len(r.frames) > 0 || len(got) != 2 || got[0].Name != "robot/feeder" ||
		got[0].Calls != 6000 || got[1].Calls != 3000 ||
		!strings.Contains(got[0].Why, "never waits") ||
		!strings.Contains(got[1].Why, "launches nothing") {
		t.Errorf("%d frames, and %+v", len(r.frames), got)
	}
}

func TestWhereTheTimeWent(t *testing.T) {
	p := newProgram(1)
	for i := range time.Duration(10) {
		at := time.Hour + i*ms
		for _, c := range []calls.Call{
			{Kind: calls.Copy, Flags: calls.Async | calls.ToDevice, Start: 10 * us, End: 30 * us, Device: 7 * us},
			{Kind: calls.Alloc, Start: 30 * us, End: 70 * us, Device: -1},
			{Kind: calls.Launch, Start: 75 * us, End: 80 * us, Device: i%2*801*us - us},
			{Kind: calls.SyncStream, Start: 100 * us, End: ms, Device: -1},
		} {
			c.Thread, c.Start, c.End, c.CPUBefore = p.thread, at+c.Start, at+c.End, -1
			p.calls = append(p.calls, c)
		}
	}
	frames := watch(cut.Options{}, p).frames
	if f := frames[5]; f.Host != 35*us || f.Copy != 20*us || f.Alloc != 40*us || f.Launch != 5*us || f.Wait != 900*us ||
		f.Device != 807*us || frames[4].Device >= 0 {
		t.Errorf("got %+v", f)
	}
}

// The watcher's own sleeps may cost more than the program's, and that must not eat into what was seen of the frame.
func TestAFrameKeepsTheTimeThatItsFirstCallWasHeld(t *testing.T) {
	p := newProgram(1)
	for range 100 {
		p.sleepUntil(p.now + ms)
		first := len(p.calls)
		p.frame(func() { p.upload(64); p.launch(1); p.sync(20 * us) })
		p.calls[first].Held = p.calls[first].Start - p.frames[len(p.frames)-1].start
	}
	expectFramesDespiteSleepCost(t, p, 60*us)
}

func TestTheCostOfSleepingIsNoHostCode(t *testing.T) {
	p := newProgram(1)
	for range 100 {
		p.sleepUntil(p.now + ms)
		p.work(20 * us)
		p.frame(func() { p.work(30 * us); p.upload(64); p.launch(1); p.sync(20 * us) })
	}
	expectFramesDespiteSleepCost(t, p, 20*us)
}

func expectFramesDespiteSleepCost(t *testing.T, p *program, cost time.Duration) {
	t.Helper()
	var got []interval
	c := cut.New(cut.Options{}, func(f *cut.Frame) { got = append(got, interval{f.Start, f.End}) })
	c.SleepCost = cost
	for i := range p.calls {
		c.Add(&p.calls[i])
	}
	// Nothing tells when the first frame's host code began.
	if c.Close(p.now); len(got) != len(p.frames) || !slices.Equal(got[1:], p.frames[1:]) {
		t.Errorf("got %v\nwant %v", got, p.frames)
	}
}

package cut_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"jetlag/internal/measure/watch/cut"
)

func TestInputsThatAreOftenOverAPeriodLateAreNotMissing(t *testing.T) {
	const count, budget = 400, 25 * ms
	for name, wait := range map[string]func(*simThread, time.Duration) time.Duration{
		"a queue":  func(t *simThread, at time.Duration) time.Duration { return t.take(camera, at) },
		"a socket": func(t *simThread, at time.Duration) time.Duration { return t.read(3, 0, at) },
		"polling":  func(t *simThread, at time.Duration) time.Duration { return t.pollUntil(shortSleep, ms, at) },
	} {
		for _, c := range []struct {
			every int
			delay time.Duration
		}{{6, 55 * ms}, {7, 65 * ms}, {8, 65 * ms}, {8, 95 * ms}, {10, 130 * ms}} {
			t.Run(fmt.Sprintf("%s, one in %d by %v", name, c.every, c.delay), func(t *testing.T) {
				r := newRobot(1)
				main := r.thread(epoch)
				var want, misses int
				for i := range count {
					at := slot(i)
					if i%c.every == 2 {
						at += c.delay
					}
					wait(main, at)
					main.infer(work)
					if main.now-slot(i) > budget {
						want++
					}
				}
				got := watch(cut.Options{Period: period, Budget: budget}, r)
				for _, f := range got.frames {
					if f.Late+f.Length() > budget {
						misses++
					}
				}
				_, missing := got.lateAndMissing()
				if len(got.frames) < count-3 || missing > 0 || max(misses-want, want-misses) > 3 {
					t.Errorf("%d frames, %d missing, and %d misses of %d", len(got.frames), missing, misses, want)
				}
			})
		}
	}
}

func TestFramesAndMissingOnesAddUpToThePeriods(t *testing.T) {
	const periods = 1000
	for _, dropped := range []float64{0.02, 0.1, 0.3} {
		random := rand.New(rand.NewPCG(1, 2))
		r := newRobot(1)
		main := r.thread(epoch)
		var want int64
		for i := range periods {
			at := slot(i)
			if random.IntN(6) == 0 {
				at += time.Duration(random.IntN(90)) * ms
			}
			if random.Float64() < dropped {
				want++
				continue
			}
			main.read(3, 0, at)
			main.infer(work)
		}
		_, missing := watch(cut.Options{Period: period}, r).lateAndMissing()
		if max(missing-want, want-missing) > want/50+2 {
			t.Errorf("dropping %v: %d are missing, want %d", dropped, missing, want)
		}
	}
}

func TestAPollingLoopThatRetriesHasOneFrameForEachInput(t *testing.T) {
	for _, given := range []time.Duration{0, period} {
		r := newRobot(1)
		main := r.thread(epoch)
		for i := range frames {
			start := main.pollUntil(shortSleep, ms, slot(i))
			main.infer(work)
			if i%8 == 5 {
				main.infer(work)
			}
			main.finish(start)
		}
		if problem := watch(cut.Options{Period: given}, r).differs(r.frames); problem != "" {
			t.Errorf("with a period of %v: %s", given, problem)
		}
	}
}

func TestAPollingLoopThatCatchesUpHasOneFrameForEachInput(t *testing.T) {
	for _, nap := range []time.Duration{100 * us, ms, 5 * ms} {
		for _, every := range []int{8, 90} {
			r := newRobot(1)
			main := r.thread(epoch)
			for i := range frames {
				start := main.pollUntil(shortSleep, nap, slot(i))
				if i%every == every-1 {
					main.infer(work + 90*ms)
				} else {
					main.infer(work)
				}
				main.finish(start)
			}
			got := watch(cut.Options{}, r)
			if _, missing := got.lateAndMissing(); missing > 0 || got.differs(r.frames) != "" {
				t.Errorf("naps of %v, one in %d slow: %d missing; %s", nap, every, missing, got.differs(r.frames))
			}
		}
	}
}

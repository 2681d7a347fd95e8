package cut_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"jetlag/internal/measure/watch/cut"
)

const typed = 33300 * us

// filmed runs frames as they arrive from a 30 Hz camera whose clock drifts. It skips those with a negative delay.
func filmed(seed uint64, count int, delays map[int]time.Duration) *robot {
	r := newRobot(seed)
	main := r.thread(epoch)
	interval := float64(time.Second) / 30 * (0.995 + 0.01*r.Float64())
	for i := range count {
		if delays[i] >= 0 {
			start := main.take(
				camera,
				slot(0)+time.Duration(float64(i)*interval)+time.Duration(r.IntN(2000))*us+delays[i],
			)
			main.infer(10 * ms)
			main.finish(start)
		}
	}
	return r
}

func TestLateAndMissing(t *testing.T) {
	for name, c := range map[string]struct {
		delays        map[int]time.Duration
		late, missing int64
	}{
		"on time":              {},
		"single frames lost":   {map[int]time.Duration{5: -1, 500: -1, 502: -1, 1998: -1}, 0, 4},
		"three lost in a row":  {map[int]time.Duration{700: -1, 701: -1, 702: -1}, 0, 3},
		"late, twice in a row": {map[int]time.Duration{700: 20 * ms, 701: 20 * ms}, 2, 0},
		// Each frame of the backlog gains 23.3 ms, so they are 215, 192 … 5 ms late.
		"a backlog that catches up": {map[int]time.Duration{700: 215 * ms}, 10, 0},
		"a long backlog":            {map[int]time.Duration{700: 14 * time.Second}, 600, 0},
	} {
		for seed := range uint64(3) {
			r := filmed(seed, 2000, c.delays)
			got := watch(cut.Options{Period: typed}, r)
			// The camera's own jitter of 2 ms counts as a delay too.
			late, missing := got.laterThan(2200 * us)
			if max(late-c.late, c.late-late) > c.late/50 || missing != c.missing || len(got.frames) != len(r.frames) {
				t.Errorf("%s, seed %d: %d frames, %d late, %d missing", name, seed, len(got.frames), late, missing)
			}
			// A rhythm that was learnt shows the same gaps, and nothing is late by it.
			if late, missing := watch(cut.Options{}, r).lateAndMissing(); late > 0 || missing != c.missing {
				t.Errorf("%s, seed %d, with no period: %d late, %d missing", name, seed, late, missing)
			}
		}
	}
}

func TestInputsAreLateHoweverManyOfThemAre(t *testing.T) {
	const count = 600
	random := rand.New(rand.NewPCG(1, 2))
	for name, isLate := range map[string]func(i int) bool{
		"every second":   func(i int) bool { return i%2 == 1 },
		"every third":    func(i int) bool { return i%3 == 0 },
		"every sixth":    func(i int) bool { return i%6 == 5 },
		"three in ten":   func(i int) bool { return i%10 >= 7 },
		"a random third": func(int) bool { return random.IntN(3) == 0 },
	} {
		for _, delay := range []time.Duration{12 * ms, 16 * ms, 21 * ms} {
			for _, dropEvery := range []int{count, 100} {
				delays := map[int]time.Duration{}
				var want int64
				for i := 1; i < count; i++ {
					if i%dropEvery == 0 {
						delays[i] = -1
					} else if isLate(i) {
						delays[i] = delay
						want++
					}
				}
				var late int64
				for _, f := range watch(cut.Options{Period: typed}, filmed(1, count, delays)).frames {
					if f.Late > delay-4*ms {
						late++
					}
				}
				// Around a dropped input, a late one may be taken for the next, and those after it for late ones.
				if late < want*4/5 || late > want && dropEvery == count {
					t.Errorf("%s by %v, dropping one in %d: %d late, want %d", name, delay, dropEvery, late, want)
				}
			}
		}
	}
}

func paced(r *robot, model uint64, interval, length time.Duration, from, until time.Duration) {
	main := r.thread(from - time.Second)
	main.stream += model
	for at := from; at < until && main.now < until; at += interval {
		main.pace(at)
		r.gpuFree = 0
		main.model(model, length)
		main.sync()
	}
}

func TestAPipelineThatDoesNotKeepThePeriodHasMissingFrames(t *testing.T) {
	const periods = 500
	for _, c := range []struct {
		interval, length time.Duration
		missing          int64
	}{
		{2 * period, work, 250},
		{50 * ms, work, 100},
		{period * 104 / 100, work, 19},
		{period, 50 * ms, 100}, // it never waits
		{period * 101 / 100, work, 0},
		{period / 2, work, 0},
	} {
		r := newRobot(1)
		paced(r, 1, c.interval, c.length, epoch, epoch+periods*period)
		// A source may be 2% slow, which comes to ten periods.
		if _, missing := watch(
			cut.Options{Period: period},
			r,
		).lateAndMissing(); missing > c.missing ||
			missing < c.missing-12 {
			t.Errorf("every %v, for %v: %d are missing, want %d", c.interval, c.length, missing, c.missing)
		}
	}
}

func TestAnotherRateUnderOnePeriodIsNamed(t *testing.T) {
	for _, headStart := range []time.Duration{0, 20 * time.Second} {
		r := newRobot(1)
		paced(r, 1, period, ms, epoch, epoch+20*time.Second)
		paced(r, 2, 5*period, ms, epoch-headStart, epoch+20*time.Second)
		for _, p := range watch(cut.Options{Period: period}, r).Pipelines() {
			slower := p.TID > r.process.PID
			if p.OtherRate != slower || slower && (p.Period-5*period).Abs() > ms {
				t.Errorf("with a head start of %v: %+v", headStart, p)
			}
		}
	}
}

func TestWorkOnDemandHasNoRhythmAndMayFallSilent(t *testing.T) {
	for seed := range uint64(10) {
		r := newRobot(seed)
		main := r.thread(epoch)
		for i := range 1000 {
			pacings["requests on demand"](main, i)
			main.infer(work)
		}
		got := watch(cut.Options{Budget: 25 * ms}, r)
		_, missing := got.lateAndMissing()
		if ceased, _ := got.Pipelines()[0].Silence(got.end + time.Minute); ceased || missing > 0 {
			t.Errorf("seed %d: %d missing, ceased: %v", seed, missing, ceased)
		}
	}
}

func TestALoopThatSlipsWithinItsBudgetMissesNothing(t *testing.T) {
	r := newRobot(1)
	main := r.thread(epoch)
	for i := range 1000 {
		main.sleepUntil(main.now + 4*ms)
		main.infer(ms + stall(i, 15*ms))
		if i == 500 {
			main.sleepUntil(main.now + 5*time.Second)
		}
	}
	got := watch(cut.Options{Budget: 25 * ms}, r)
	if _, missing := got.lateAndMissing(); missing < 950 || missing > 1000 {
		t.Errorf("%d are missing, and only the five seconds should be", missing)
	}
	if ceased, _ := got.Pipelines()[0].Silence(got.end + 3*time.Second); !ceased {
		t.Error("it may stop")
	}
}

func TestTheSecondOfTwoTimersQueuesBehindTheFirst(t *testing.T) {
	r := newRobot(1)
	main := r.thread(epoch)
	for i := range frames {
		for model, due := range []time.Duration{slot(i), slot(i) + 2*ms} {
			main.sleepUntil(due)
			main.model(uint64(model+1), 10*ms)
			main.sync()
		}
	}
	got := watch(cut.Options{Period: period}, r)
	queued := 0
	for _, f := range got.frames {
		if (f.Late - 8*ms).Abs() < ms {
			queued++
		}
	}
	if _, missing := got.lateAndMissing(); queued < frames-2 || queued > frames || missing > 0 {
		t.Errorf("%d of %d frames queued for 8 ms, and %d are missing", queued, len(got.frames), missing)
	}
}

func TestALoopThatWakesAndDoesNothingMissesThatFrame(t *testing.T) {
	r := newRobot(1)
	main := r.thread(epoch)
	for i := range frames {
		main.sleepUntil(main.now + period)
		if i%10 != 5 {
			main.infer(ms)
		}
	}
	if _, missing := watch(cut.Options{Budget: 2 * period}, r).lateAndMissing(); missing != frames/10 {
		t.Errorf("%d are missing", missing)
	}
}

func TestALateStartWithoutAPeriodIsKeptApart(t *testing.T) {
	r := newRobot(1)
	main := r.thread(epoch)
	for i := range frames {
		due := slot(i)
		if i%50 == 45 {
			due += 20 * ms
		}
		main.read(3, 0, due)
		main.infer(work)
	}
	got := watch(cut.Options{}, r)
	late, _ := got.lateAndMissing()
	if slowest := got.Pipelines()[0].SlowestLate; late > 0 || slowest.Round(2*ms) != 20*ms+work {
		t.Errorf("%d frames are late, and the slowest took %v", late, slowest)
	}
}

func TestARoundHasNoLatenessFromBeforeIt(t *testing.T) {
	isBehind := func(got *result) bool {
		p := got.Pipelines()[0]
		return p.FarBehind > 0 || p.SlowestLate > period
	}
	for from, want := range map[time.Duration]bool{slot(frames/2 - 1): true, slot(frames/2 + 30): false} {
		r := newRobot(1)
		main := r.thread(epoch)
		for i := range frames {
			due := slot(i)
			if i == frames/2 {
				due += 25 * period
			}
			main.sleepUntil(due)
			main.infer(ms)
		}
		got := watchRound(cut.Options{Budget: period}, from, r)
		if isBehind(got) != want {
			t.Errorf("from %v on, it is behind: %v", from, !want)
		}
		if got.CountLatenessFrom(slot(frames)); isBehind(got) {
			t.Errorf("the round after the one from %v is behind too", from)
		}
	}
}

func TestALoopThatStandsStillAndCatchesUpIsFarBehind(t *testing.T) {
	for pause, want := range map[time.Duration]bool{3 * period: false, 25 * period: true} {
		r := newRobot(1)
		main := r.thread(epoch)
		for i := range frames {
			due := slot(i)
			if i == frames/2 {
				due += pause
			}
			main.sleepUntil(due)
			main.infer(ms)
		}
		got := watch(cut.Options{Budget: period}, r)
		_, missing := got.lateAndMissing()
		if behind := got.Pipelines()[0].FarBehind; behind > 0 != want || missing > 0 {
			t.Errorf("after %v, %d are far behind and %d missing", pause, behind, missing)
		}
	}
}

// A turn with no work is shorter than the others, by that work.
func TestEachTurnThatALoopWithAFixedSleepSkipsIsMissing(t *testing.T) {
	for name, skips := range map[string]func(i int) bool{
		"now and then":  func(i int) bool { return i%7 == 6 },
		"many in a row": func(i int) bool { return i >= 120 && i < 150 },
	} {
		r := newRobot(1)
		main := r.thread(epoch)
		var want int64
		for i := range frames {
			main.sleepUntil(main.now + 15*ms)
			if skips(i) {
				want++
			} else {
				main.infer(work)
			}
		}
		if _, missing := watch(cut.Options{Budget: 20 * ms}, r).lateAndMissing(); missing != want {
			t.Errorf("%s: %d are missing, want %d", name, missing, want)
		}
	}
}

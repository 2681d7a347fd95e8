package cut_test

import (
	"fmt"
	"testing"
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/measure/watch/cut"
)

// A line is a program of two stages, with a queue between them.
type line struct {
	period        time.Duration // of the first stage, which otherwise runs flat out
	first, second time.Duration
	buffers       int // or zero for no limit
	workers       int
	skips         int // frames between those that are handed on
	bothUpload    bool
	// lateStart is how long the second stage takes to load.
	lateStart time.Duration
}

// busy keeps a stage at work for a time, in which it does not hold up the other.
func (t *simThread) busy(model uint64, uploads bool, length time.Duration) {
	t.gpuFree = 0
	if uploads {
		t.upload()
	}
	t.model(model, length)
	t.sync()
}

func (l line) run() *robot {
	r := newRobot(1)
	first := r.thread(epoch)
	var workers []*simThread
	for i := range l.workers {
		worker := r.thread(epoch + l.lateStart)
		worker.stream += uint64(i + 1)
		worker.queue++
		workers = append(workers, worker)
	}
	for i := range 400 {
		if freed := i - l.buffers; l.buffers > 0 && freed >= 0 {
			first.take(workers[freed%l.workers].id.TID, r.frames[freed].end)
		}
		start := first.pace(epoch + time.Duration(i)*l.period)
		first.busy(1, true, l.first)
		if i%(l.skips+1) != 0 {
			continue
		}
		worker := workers[i%l.workers]
		worker.take(first.id.TID, first.now)
		worker.busy(2, l.bothUpload, l.second)
		worker.finish(start)
	}
	return r
}

// doubted counts the frames that are over the budget, or may be.
func (r *result) doubted(budget time.Duration) (n int64) {
	for _, f := range r.frames {
		if f.Length() > budget {
			n++
		}
	}
	for _, p := range r.Pipelines() {
		n += p.Upstream.Overruns + p.Upstream.Queued
	}
	return n
}

func TestTimeInTheQueueBetweenTwoStagesIsCountedOrDoubted(t *testing.T) {
	for _, l := range []line{
		{first: 10 * ms, second: 10 * ms, buffers: 3, workers: 1},
		{first: 4 * ms, second: 10 * ms, buffers: 4, workers: 1},
		{first: 10 * ms, second: 4 * ms, buffers: 4, workers: 1},
		{first: 4 * ms, second: 10 * ms, buffers: 1, workers: 1},
		{first: 4 * ms, second: 20 * ms, buffers: 2, workers: 2},
		{first: 4 * ms, second: 20 * ms, buffers: 6, workers: 2},
		{first: 8 * ms, second: 12 * ms, workers: 1},
		{first: 10 * ms, second: 9500 * us, buffers: 4, workers: 1},
		{first: 10 * ms, second: 12 * ms, workers: 2},
		{first: 10 * ms, second: 8 * ms, workers: 1, skips: 2},
		{period: 10 * ms, first: 4 * ms, second: 9600 * us, workers: 1},
		{period: 10 * ms, first: 2 * ms, second: 11 * ms, workers: 1},
		{period: 10 * ms, first: 2 * ms, second: 20 * ms, workers: 1},
		{period: 10 * ms, first: 2 * ms, second: 25 * ms, workers: 2},
	} {
		for _, l.bothUpload = range []bool{false, true} {
			for _, l.lateStart = range []time.Duration{0, 100 * ms} {
				t.Run(fmt.Sprintf("%+v", l), func(t *testing.T) {
					r := l.run()
					// Most frames take longer than this, and neither stage does.
					usual := r.frames[len(r.frames)/4]
					budget := usual.end - usual.start - ms
					if got := watch(cut.Options{Budget: budget}, r).doubted(budget); got < int64(len(r.frames)/2) {
						t.Errorf("%d of %d frames may be over %v", got, len(r.frames), budget)
					}
				})
			}
		}
	}
}

func TestALoopThatRunsFlatOutIsNotDoubtedForOneThatCannotBeFeedingIt(t *testing.T) {
	for name, other := range map[string]struct {
		model  uint64
		period time.Duration
	}{
		"a slower one":           {2, 40 * ms},
		"one with the same work": {1, 0},
	} {
		r := newRobot(1)
		busy, second := r.thread(epoch), r.thread(epoch)
		second.stream++
		for range 400 {
			busy.busy(1, true, 10*ms)
		}
		for i := 0; second.now < busy.now; i++ {
			second.pace(epoch + time.Duration(i)*other.period)
			second.busy(other.model, true, 10*ms)
		}
		got := watch(cut.Options{Budget: 15 * ms}, r)
		if n := got.doubted(15 * ms); n > 0 || len(got.Pipelines()) != 2 {
			t.Errorf("%s: %d frames of %d pipelines are doubted", name, n, len(got.Pipelines()))
		}
	}
}

func TestStagesThatWaitForEachOtherInEveryFrameHaveNoQueue(t *testing.T) {
	r := newRobot(1)
	first, second := r.thread(epoch), r.thread(epoch)
	second.queue++
	for range 3 * frames {
		first.take(second.id.TID, second.now)
		first.upload()
		first.model(1, work)
		first.compute(100 * us)
		second.take(first.id.TID, first.now)
		second.model(2, work)
		second.sync()
	}
	if n := watch(cut.Options{Budget: 3 * work}, r).doubted(3 * work); n > 0 {
		t.Errorf("%d frames are doubted", n)
	}
}

func TestAStageThatWaitsForFreeBuffersMissesNoInputWhileTheNextOneStalls(t *testing.T) {
	for buffers, pipelines := range map[int]int{1: 1, 4: 2} {
		r := newRobot(1)
		first, second := r.thread(epoch), r.thread(epoch)
		second.stream++
		second.queue++
		for i := range 3 * frames {
			if i >= buffers {
				first.take(second.id.TID, r.frames[i-buffers].end)
			}
			start := first.now
			first.busy(1, true, ms)
			second.take(first.id.TID, first.now)
			second.model(2, work/2)
			second.model(2, work/2)
			second.sync()
			second.compute(stall(i, 40*ms))
			second.finish(start)
		}
		got := watch(cut.Options{Budget: 2 * work}, r)
		if _, missing := got.lateAndMissing(); missing > 0 || len(got.Pipelines()) != pipelines {
			t.Errorf("%d buffers: %d pipelines, with %d missing", buffers, len(got.Pipelines()), missing)
		}
	}
}

func TestOtherMessagesInTheQueueAreNoPartOfAFrame(t *testing.T) {
	const odometry = camera + 1
	for _, interval := range []time.Duration{time.Second / 30, 10100 * us, 170 * ms} {
		r := newRobot(1)
		loop := r.thread(epoch)
		next := slot(0) + 15*ms
		for i := range frames {
			for ; next < slot(i); next += interval {
				loop.take(odometry, next)
				loop.compute(300 * us)
			}
			start := loop.take(camera, slot(i))
			loop.infer(work)
			loop.finish(start)
		}
		for i := range r.calls {
			if r.calls[i].Kind == calls.Block {
				r.calls[i].Queue = 7
			}
		}
		got := watch(cut.Options{}, r)
		for _, f := range got.frames {
			if f.Length() > work*3/2 {
				t.Fatalf("every %v: a frame of %v", interval, f.Length())
			}
		}
		if _, missing := got.lateAndMissing(); len(got.frames) < frames-2 || missing > 0 {
			t.Errorf("every %v: %d frames, and %d missing", interval, len(got.frames), missing)
		}
	}
}

func TestAWaitForSomethingElseFromTheInputsSourceIsPartOfTheFrame(t *testing.T) {
	for _, isAfterWork := range []bool{false, true} {
		r := newRobot(1)
		loop := r.thread(epoch)
		await := func(queue uint32, at time.Duration) time.Duration {
			woke := loop.take(camera, at)
			r.calls[len(r.calls)-1].Queue = queue
			return woke
		}
		for i := range frames {
			start := await(7, slot(i))
			if isAfterWork {
				loop.infer(work)
			}
			await(8, loop.now+2*ms+stall(i, 15*ms))
			if !isAfterWork {
				loop.infer(work)
			}
			loop.finish(start)
		}
		if problem := watch(cut.Options{}, r).differs(r.frames); problem != "" {
			t.Errorf("after the work %v: %s", isAfterWork, problem)
		}
	}
}

package chain_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/measure/watch/chain"
	"jetlag/internal/record"
)

func TestEachHopIsSplitIntoQueueHostAndGPU(t *testing.T) {
	r := newRobot()
	camera := r.node("/camera")
	detector := r.node("/detector")
	controller := r.node("/controller")
	for i := range images {
		image := camera.capture(i)
		detector.take(image)
		detector.compute(2 * ms)
		detector.useGPU(6 * ms)
		if i%50 == 20 {
			detector.useGPU(70 * ms)
		}
		boxes := detector.publish("/boxes", image.image)
		detector.compute(ms)
		detector.leave()
		controller.obey(boxes)
	}
	c, messages := r.expect(t, r.follow(toCommand), 0)
	want := []record.Passage{
		{Hop: 0, Queue: transport, Host: 2 * ms, GPU: 6 * ms},
		{Hop: 1, Queue: transport, Host: ms},
	}
	if m := messages[10]; !slices.Equal(m.Passages, want) || m.Age != 5*ms {
		t.Errorf("got %+v", m)
	}
	if len(c.Hops) != 2 || c.Hops[0].Name != "/detector" || c.Hops[1].Input != "/boxes" || c.Period() != period {
		t.Errorf("%+v, every %v", c.Hops, c.Period())
	}
}

func TestLostMessagesAreMissingWhereTheyWereLost(t *testing.T) {
	r := newRobot()
	camera := r.node("/camera")
	detector := r.node("/detector")
	controller := r.node("/controller")
	for i := range images {
		if i >= 100 && i < 110 {
			continue // The camera stalls.
		}
		image := camera.capture(i)
		if i%50 == 45 {
			continue
		}
		boxes := detector.pass(image, ms, "/boxes")
		if i != 77 {
			controller.obey(boxes)
		}
	}
	c, _ := r.expect(t, r.follow(toCommand), 10+6+1)
	if c.Hops[0].Lost != 6 || c.Hops[1].Lost != 1 {
		t.Errorf("%+v", c.Hops)
	}
}

func TestASourceThatCatchesUpMissesNothing(t *testing.T) {
	r := newRobot()
	camera := r.node("/camera")
	controller := r.node("/controller")
	for i := range images {
		if i%60 == 50 {
			camera.compute(4 * period)
		}
		controller.obey(camera.capture(i))
	}
	r.expect(t, r.follow(toCommand), 0)
}

func TestANodeThatDiesLeavesTheRestMissing(t *testing.T) {
	r := newRobot()
	camera := r.node("/camera")
	controller := r.node("/controller")
	for i := range images {
		image := camera.capture(i)
		if i < 100 {
			controller.obey(image)
		}
	}
	// The last 300 ms may be a shutdown.
	got := r.follow(toCommand)
	r.expect(t, got, 200-16)
	if e := got.Chains()[0].Ending(got.end, true); !e.Broken || e.Ceased {
		t.Errorf("%+v", e)
	}
}

func TestWhatPassesThroughAnUnseenNodeIsNotLost(t *testing.T) {
	r := newRobot()
	camera := r.node("/camera")
	detector := r.node("/detector")
	unseen := newRobot().node("/detector")
	controller := r.node("/controller")
	for i := range images {
		if i == 100 {
			detector = unseen
		}
		controller.obey(detector.pass(camera.capture(i), ms, "/boxes"))
	}
	got := r.follow(toCommand)
	c := got.Chains()[0]
	if e := c.Ending(got.end, true); e.Missing > 0 || c.Unlinked() != 200 {
		t.Errorf("%+v, and %d are not linked", e, c.Unlinked())
	}
}

func TestASourceThatStopsHasCeased(t *testing.T) {
	r := newRobot()
	camera := r.node("/camera")
	controller := r.node("/controller")
	for i := range images {
		controller.obey(camera.capture(i))
	}
	got := r.follow(toCommand)
	c := got.Chains()[0]
	if e := c.Ending(got.end+time.Second, true); e.Ceased || e.Missing > 0 {
		t.Errorf("at a shutdown: %+v", e)
	}
	if e := c.Ending(got.end+3*time.Second, false); !e.Ceased || e.Missing != 150 {
		t.Errorf("while the program goes on: %+v", e)
	}
}

// withTimer has a controller that stores its input, and commands on a timer, but for the ticks that it skips.
func withTimer(every time.Duration, skips func(tick int) bool) *robot {
	r := newRobot()
	camera := r.node("/camera")
	controller := r.node("/controller")
	tick := 0
	due := func() time.Duration { return slot(0) + 3*ms + time.Duration(tick)*every }
	for i := range images + 1 {
		for ; due() < slot(i); tick++ {
			if !skips(tick) {
				controller.tick(due(), every)
				controller.command(slot(i - 1))
				controller.leave()
			}
		}
		if i < images {
			controller.take(camera.capture(i))
			controller.leave()
		}
	}
	return r
}

func TestATimerUsesTheLatestInput(t *testing.T) {
	never := func(int) bool { return false }
	r := withTimer(7*ms, never)
	if c, _ := r.expect(t, r.follow(toCommand), 0); !c.Hops[0].Assumed || c.Superseded > 0 {
		t.Errorf("a fast timer: %+v", c)
	}
	r = withTimer(3*period, never)
	if c, _ := r.expect(t, r.follow(toCommand), 0); c.Superseded != 2*(images/3-1) {
		t.Errorf("a slow timer has passed over %d", c.Superseded)
	}
	r = withTimer(period, func(tick int) bool { return tick >= 100 && tick < 120 })
	r.expect(t, r.follow(toCommand), 20)
}

func TestTwoWaysMeetInWhicheverIsLater(t *testing.T) {
	r := newRobot()
	camera := r.node("/camera")
	fusion := r.node("/fusion")
	detector := r.node("/detector")
	segnet := r.node("/segnet")
	for i := range images {
		image := camera.capture(i)
		first := detector.pass(image, 5*ms, "/boxes")
		second := segnet.pass(image, time.Duration(3+i%2*4)*ms, "/masks")
		if second.sentAt < first.sentAt {
			first, second = second, first
		}
		fusion.take(first)
		fusion.leave()
		fusion.obey(second)
	}
	c, messages := r.expect(t, r.follow(toCommand), 0)
	if len(c.Hops) != 4 || c.Hops[messages[0].Passages[0].Hop].Name != "/detector" ||
		c.Hops[messages[1].Passages[0].Hop].Name != "/segnet" {
		t.Errorf("%+v", c.Hops)
	}
}

func TestAWorkerThreadGoesOnWithWhatWokeIt(t *testing.T) {
	r := newRobot()
	camera := r.node("/camera")
	detector := r.node("/detector")
	worker := detector.beside("/detector")
	for i := range images {
		image := camera.capture(i)
		detector.take(image)
		worker.waitUntil(record.BlockedSignal, detector.now+50*us)
		detector.compute(100 * us)
		detector.leave()
		worker.useGPU(8 * ms)
		worker.command(image.image)
	}
	_, messages := r.expect(t, r.follow(toCommand), 0)
	if p := messages[5].Passages[0]; p.GPU != 8*ms || p.Queue != transport {
		t.Errorf("%+v", p)
	}
}

func TestAWorkerThatPublishesWithinItsProcessBelongsToTheNodeThatWakesIt(t *testing.T) {
	r := newRobot()
	camera := r.node("/camera")
	detector := r.node("/detector")
	worker := detector.beside("")
	controller := detector.beside("/controller")
	in := controller.endpoint("in", "/boxes")
	for i := range images {
		image := camera.capture(i)
		detector.take(image)
		worker.now = max(worker.now, slot(-1))
		woken := calls.Call{Kind: calls.Block, On: record.BlockedSignal, Waker: detector.id.TID}
		worker.call(woken, detector.now+150*us-worker.now)
		detector.compute(100 * us)
		detector.leave()
		worker.useGPU(8 * ms)
		worker.call(calls.Call{Kind: calls.Deliver, Endpoint: in, Message: calls.Message{SentAt: worker.now}}, 0)
		controller.waitUntil(record.BlockedSignal, worker.now+transport)
		controller.call(calls.Call{Kind: calls.Invoke, Endpoint: in, Message: calls.Message{InProcess: true}}, 0)
		controller.command(image.image)
		controller.leave()
	}
	if c, _ := r.expect(t, r.follow(toCommand), 0); c.Hops[0].Name != "/detector" {
		t.Errorf("%+v", c.Hops)
	}
}

func TestAQueueWithinAProcessOverflows(t *testing.T) {
	const depth = 3
	// A thread may be held up between taking a message and its callback, while later ones fill the queue anew.
	type variant struct{ knowsPlaces, isHeldUp bool }
	for _, c := range []variant{{false, false}, {true, false}, {false, true}, {true, true}} {
		r := newRobot()
		camera := r.node("/camera")
		controller := camera.beside("/controller")
		in := controller.endpoint("in", "/image")
		in.Depth = depth
		var queue []letter
		var dropped int64
		serve := func(until time.Duration) {
			for len(queue) > 0 && controller.now < until {
				l := queue[0]
				queue = queue[1:]
				controller.waitUntil(record.BlockedSignal, l.sentAt+10*us)
				taken := calls.Message{Key: l.key, InProcess: true}
				takenAt := controller.now
				stalls := (l.image-slot(0))/period%40 == 35
				if stalls && c.isHeldUp {
					controller.compute(130 * ms)
				}
				controller.call(calls.Call{Kind: calls.Invoke, Endpoint: in, Message: taken, At: takenAt}, 0)
				controller.compute(ms)
				if stalls && !c.isHeldUp {
					controller.compute(130 * ms)
				}
				controller.command(l.image)
				controller.leave()
			}
		}
		for i := range images {
			serve(slot(i))
			camera.tick(slot(i), period)
			l := letter{image: camera.now, sentAt: camera.now}
			if c.knowsPlaces {
				l.key = int64(i%depth + 1)
			}
			placed := calls.Message{Key: l.key, SentAt: l.sentAt}
			camera.call(calls.Call{Kind: calls.Deliver, Endpoint: in, Message: placed}, 0)
			camera.publish("/image", 0) // to a viewer in another process
			camera.leave()
			queue = append(queue, l)
			if len(queue) > depth {
				queue = queue[1:]
				dropped++
			}
		}
		serve(slot(2 * images))
		r.expect(t, r.follow(toCommand), dropped)
		if dropped == 0 {
			t.Error("the queue never overflowed")
		}
	}
}

func TestPublishersThatOverlapAreNotGuessedAt(t *testing.T) {
	r := newRobot()
	left := r.node("/left")
	right := r.node("/right")
	controller := r.node("/controller")
	for i := range images {
		image := left.capture(i)
		if i == 100 {
			right.capture(i)
		}
		controller.obey(image)
	}
	if c := r.follow(toCommand).Chains()[0]; c.Unlinked() != 1 {
		t.Errorf("%d are unlinked", c.Unlinked())
	}
}

func TestWithNoFileTheWholeChainsAreFound(t *testing.T) {
	r := newRobot()
	camera := r.node("/camera")
	detector := r.node("/detector")
	controller := r.node("/controller")
	viewer := r.node("/viewer")
	for i := range images {
		image := camera.capture(i)
		controller.obey(detector.pass(image, ms, "/boxes"))
		viewer.pass(image, 4*ms, "/picture")
	}
	got := r.follow()
	r.expect(t, got, 0)
	var found []string
	for _, c := range got.Chains() {
		found = append(found, fmt.Sprint(c.From(), c.To(), len(got.messages[c])))
	}
	if want := []string{"/image/cmd300", "/image/picture300"}; !slices.Equal(found, want) {
		t.Errorf("found %v", found)
	}
}

func TestTheBacklogOfLoadingIsStartUp(t *testing.T) {
	r := newRobot()
	camera := r.node("/camera")
	controller := r.node("/controller")
	for i := range images {
		image := camera.capture(i)
		if i == 5 {
			controller.now = slot(60)
		}
		if i > 50 {
			controller.obey(image)
		}
	}
	_, messages := r.expect(t, r.follow(toCommand), 0)
	for _, m := range messages {
		if m.Warmup != (m.Latency() > 4*ms) {
			t.Errorf("%+v", m)
		}
	}
}

func TestNumberedNVTXMarksMakeAChain(t *testing.T) {
	for _, named := range [][]record.ChainBudget{nil, {{From: "nvtx:capture", To: "nvtx:command"}}} {
		r := newRobot()
		camera := r.node("")
		detector := r.node("")
		controller := r.node("")
		for i := range images {
			camera.waitUntil(record.BlockedSleep, slot(i))
			camera.call(calls.Call{Kind: calls.Mark, Name: fmt.Sprint("capture ", i%100)}, 0)
			if i == 150 {
				continue
			}
			payload := calls.Message{Key: int64(i % 100), HasPayload: true}
			detector.waitUntil(record.BlockedRead, camera.now+transport)
			detector.call(calls.Call{Kind: calls.RangeBegin, Name: "infer", Message: payload}, 0)
			detector.call(calls.Call{Kind: calls.RangeBegin, Name: "layer"}, 0)
			detector.useGPU(5 * ms)
			detector.call(calls.Call{Kind: calls.RangeEnd}, 0)
			detector.compute(ms)
			detector.call(calls.Call{Kind: calls.RangeEnd}, 0)
			controller.waitUntil(record.BlockedRead, detector.now+transport)
			controller.compute(2 * ms)
			controller.call(calls.Call{Kind: calls.Mark, Name: "command", Message: payload}, 0)
			r.latencies[slot(i)] = controller.now - slot(i)
		}
		_, messages := r.expect(t, r.follow(named...), 1)
		want := []record.Passage{{Queue: transport, Host: ms, GPU: 5 * ms}, {Hop: 1, Queue: transport, Host: 2 * ms}}
		if got := messages[120].Passages; !slices.Equal(got, want) {
			t.Errorf("got %+v", got)
		}
	}
}

// anyCalls gives a follower calls that make no sense, and checks what comes of them.
func anyCalls(t *testing.T, seed uint64, n int) *chain.Follower {
	random := rand.New(rand.NewPCG(seed, 1))
	f := chain.New(chain.Options{Chains: []record.ChainBudget{toCommand}}, func(c *chain.Chain, m *record.Message) {
		for _, p := range m.Passages {
			if min(p.Queue, p.Host, p.GPU) < 0 || p.Hop >= len(c.Hops) || len(m.Passages) > record.MaxHops {
				t.Fatalf("%+v", m)
			}
		}
	})
	r := newRobot()
	nodes := []*node{r.node("/a"), r.node("/b"), r.node("/c")}
	kinds := []calls.Kind{calls.Invoke, calls.Return, calls.Publish, calls.Deliver, calls.Mark, calls.RangeBegin,
		calls.RangeEnd, calls.Block, calls.SyncStream}
	now := slot(0)
	for i := range n {
		now += time.Duration(random.IntN(500)) * us
		on := nodes[random.IntN(len(nodes))]
		key := int64(i/20 + random.IntN(3))
		f.Add(&calls.Call{
			Thread: on.id, Kind: kinds[random.IntN(len(kinds))], Start: now, End: now + 100*us, On: record.BlockedSleep,
			Name:     fmt.Sprint("mark", random.IntN(3), " ", key),
			Endpoint: on.endpoint("", []string{"", "/image", "/boxes", "/cmd"}[random.IntN(4)]),
			Message:  calls.Message{Key: key, LastKey: key, SentAt: now - 50*us, InProcess: random.IntN(2) == 0},
		})
		f.Advance(now)
	}
	f.Close(now)
	for _, c := range f.Chains() {
		c.Ending(now, false)
	}
	return f
}

func TestMemoryIsBounded(t *testing.T) {
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	f := anyCalls(t, 1, 400_000)
	runtime.GC()
	runtime.ReadMemStats(&after)
	if held := int64(after.HeapAlloc) - int64(before.HeapAlloc); held > 32<<20 {
		t.Errorf("%d chains hold %d MB", len(f.Chains()), held>>20)
	}
	runtime.KeepAlive(f)
}

func FuzzFollower(f *testing.F) {
	f.Add(uint64(2))
	f.Fuzz(func(t *testing.T, seed uint64) { anyCalls(t, seed, 20_000) })
}

package pipeline_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"jetlag/cudaops"
	"jetlag/internal/testkit/fakecuda"
	"jetlag/internal/testkit/testenv"
	"jetlag/pipeline"
	"jetlag/pipeline/events"
)

// strategies has every combination of memory, submit and wait, and some with other policies and more streams.
func strategies() (all []pipeline.Strategy) {
	for i, s := range pipeline.Strategies() {
		if s.Sched == pipeline.Spin || i%7 == 0 || s.Submit == pipeline.SubmitResident {
			all = append(all, s)
		}
		streamOrFlag := s.Wait == pipeline.WaitStream || s.Wait == pipeline.WaitFlag
		if s.Sched == pipeline.Spin && s.Submit != pipeline.SubmitResident && streamOrFlag {
			s.Streams = 2 + len(all)%7
			all = append(all, s)
		}
	}
	return all
}

// contexts returns a context for each policy. Sharing them saves a real GPU's start-up.
func contexts(t *testing.T, driver *cudaops.Driver) map[pipeline.Sched]*cudaops.Context {
	all := map[pipeline.Sched]*cudaops.Context{}
	for _, sched := range []pipeline.Sched{pipeline.Spin, pipeline.Yield, pipeline.Block} {
		all[sched] = must(driver.NewContext(0, sched.Policy()))
		t.Cleanup(func() { _ = all[sched].Close() })
	}
	return all
}

// awkward has frames of the sizes at which a grid changes, then events on and past the borders,
// before their frame and on either side of 2^32 µs.
func awkward(sensor events.Size) (all inputs) {
	for _, rate := range []int{2000, 0, 1, 255, 256, 257, 10_000, pipeline.MaxEvents, 3000, 0, 0, 5000} {
		in := sceneFrames(rate, len(all)+1)[len(all)]
		in.Start += 1<<32 - 5000
		all = append(all, in)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 4 {
		in := pipeline.Input{Start: all[len(all)-1].Start + 1000}
		for range 3000 {
			x := (random.IntN(20) + sensor.Width - 10) % (sensor.Width + 2)
			y := (random.IntN(20) + sensor.Height - 10) % (sensor.Height + 2)
			on := random.IntN(2) == 0
			offset := int64(300*(x%10) - 200*(y%10) + random.IntN(50))
			in.Events = append(in.Events, pipeline.NewEvent(uint16(x), uint16(y), on, offset))
		}
		all = append(all, in)
	}
	return all
}

// planes has small noisy planes of any slope, with holes, in and across the sensor's borders.
// Some of their events are repeated, and some are at the very ends of a fit's window or 2^32 µs apart.
func planes(sensor events.Size, seed uint64, frames int) (all inputs) {
	random := rand.New(rand.NewPCG(seed, 5))
	around := func(size int64) int64 { return random.Int64N(2*size+1) - size }
	var start int64
	for range frames {
		start += []int64{0, 1000, 50_000, 1 << 32}[random.IntN(4)]
		in := pipeline.Input{Start: start}
		for range 40 {
			left := random.IntN(sensor.Width+6) - 6
			top := random.IntN(sensor.Height+6) - 6
			on := random.IntN(2) == 0
			steepness := int64(60) << random.IntN(11)
			a := around(steepness)
			b := around(steepness)
			noise := random.Int64N(steepness / 2)
			if random.IntN(4) == 0 {
				a, b, noise = 25_000, 25_000*around(1), 1
			}
			for range 20 + random.IntN(100) {
				x := random.IntN(8)
				y := random.IntN(8)
				offset := a*int64(x) + b*int64(y) + around(noise)
				in.Events = append(in.Events, pipeline.NewEvent(uint16(left+x), uint16(top+y), on, offset))
			}
		}
		all = append(all, in)
	}
	return all
}

func byTile(a, b pipeline.Vector) int { return (int(a.Y)-int(b.Y))<<16 + int(a.X) - int(b.X) }

// checkAgainstCPU returns how many vectors it compared.
func checkAgainstCPU(t *testing.T, config pipeline.Config, in inputs) (vectors int) {
	t.Helper()
	want, _ := play(t, pipeline.Config{Sensor: config.Sensor, Work: config.Work, Backend: pipeline.CPU}, in)
	got, _ := play(t, config, in)
	got = slices.DeleteFunc(got, func(f pipeline.Frame) bool { return f.Warmup })
	if len(got) != len(in) {
		t.Fatalf("%d frames of %d", len(got), len(in))
	}
	for i, f := range got {
		slices.SortFunc(f.Flow, byTile)
		if w := want[i]; f.Digest != w.Digest || f.Outside != w.Outside || !slices.Equal(f.Flow, w.Flow) {
			t.Fatalf("%v on %v, frame %d: got digest %x, %d outside, %v\nwant %x, %d, %v",
				config.Strategy, config.Sensor, i, f.Digest, f.Outside, f.Flow, w.Digest, w.Outside, w.Flow)
		}
		vectors += len(f.Flow)
	}
	return vectors
}

func checkStrategies(t *testing.T, driver *cudaops.Driver) {
	in := awkward(qvga)
	contexts := contexts(t, driver)
	for i, strategy := range strategies() {
		config := pipeline.Config{
			Sensor:   qvga,
			Driver:   driver,
			Context:  contexts[strategy.Sched],
			Strategy: strategy,
			Warmup:   3 * time.Millisecond,
		}
		config.DeviceTime = []pipeline.DeviceTime{pipeline.StampAll, pipeline.StampSample}[i%2]
		withFlow := checkAgainstCPU(t, config, in)
		config.Work = pipeline.Surface
		config.DeviceTime = pipeline.StampOff
		without := checkAgainstCPU(t, config, in)
		if withFlow == 0 || without > 0 {
			t.Errorf("%v: %d vectors with flow, and %d without", strategy, withFlow, without)
		}
	}
	sensors := []events.Size{{Width: 33, Height: 17}, {Width: 256, Height: 256}, {Width: 1280, Height: 720}}
	for _, sensor := range sensors {
		for _, submit := range []pipeline.Submit{pipeline.SubmitStream, pipeline.SubmitResident} {
			config := pipeline.Config{
				Sensor:   sensor,
				Driver:   driver,
				Context:  contexts[pipeline.Spin],
				Strategy: pipeline.Strategy{Submit: submit},
			}
			checkAgainstCPU(t, config, awkward(sensor))
			checkAgainstCPU(t, config, planes(sensor, 1, 20))
		}
	}
}

func TestKernelsAgreeWithTheCPU(t *testing.T) { checkStrategies(t, fakeDriver(t)) }

func TestGPUKernelsAgreeWithTheCPU(t *testing.T) { checkStrategies(t, realDriver(t)) }

func checkEmptyWork(t *testing.T, driver *cudaops.Driver) {
	for _, wait := range []pipeline.Wait{pipeline.WaitStream, pipeline.WaitFlag} {
		config := pipeline.Config{
			Sensor:     qvga,
			Driver:     driver,
			Work:       pipeline.Empty,
			DeviceTime: pipeline.StampAll,
			Strategy:   pipeline.Strategy{Wait: wait},
		}
		frames, _ := play(t, config, sceneFrames(0, 3))
		if f := frames[2]; f.Device.Span < 0 || f.Device.Running >= 0 || f.Device.CopyIn >= 0 || len(f.Flow) > 0 {
			t.Errorf("wait %s: %+v", wait, f)
		}
	}
}

func TestEmptyWorkIsOneLaunch(t *testing.T) {
	fake := fakecuda.New(t)
	checkEmptyWork(t, must(cudaops.Load(fake.Path)))
	if counts := fake.Counts(t); counts["idle"] != 6 || counts["surface"]+counts["cuMemcpyHtoDAsync_v2"] > 0 {
		t.Error(counts)
	}
}

func TestGPUEmptyWork(t *testing.T) { checkEmptyWork(t, realDriver(t)) }

// This one is short enough for the slowest of compute-sanitizer's tools.
func TestGPUEachSubmitAgreesWithTheCPU(t *testing.T) {
	driver := realDriver(t)
	for _, submit := range []pipeline.Submit{pipeline.SubmitStream, pipeline.SubmitGraph, pipeline.SubmitResident} {
		config := pipeline.Config{Sensor: qvga, Driver: driver, Strategy: pipeline.Strategy{Submit: submit}}
		checkAgainstCPU(t, config, sceneFrames(3001, 6))
	}
}

func TestGPURecordingsAgreeWithTheCPU(t *testing.T) {
	driver := realDriver(t)
	for name := range expectedRecordings(t) {
		t.Run(name, func(t *testing.T) {
			r := must(pipeline.ScanRecording(testenv.Shared(t, "events/"+name), events.Options{}))
			player := r.Play(time.Millisecond, r.Frames(time.Millisecond))
			defer player.Close()
			config := pipeline.Config{Sensor: r.Sensor(), Driver: driver, Period: time.Millisecond}
			checkAgainstCPU(t, config, take(player, 1e6))
		})
	}
}

// edge sweeps a 16 by 16 sensor with t = a·x + b·y, all in one frame.
func edge(start, a, b int64) pipeline.Input {
	in := pipeline.Input{Start: start}
	for i := range int64(256) {
		in.Events = append(in.Events, pipeline.NewEvent(uint16(i%16), uint16(i/16), true, a*(i%16)+b*(i/16)))
	}
	return in
}

func TestFlowOfExactPlanes(t *testing.T) {
	for _, c := range []struct {
		a, b   int64 // µs per pixel
		vx, vy int32 // (a, b)/(a²+b²), in pixels per second
	}{{1000, 0, 1000, 0}, {0, -500, 0, -2000}, {300, 400, 1200, 1600}, {-10_000, 10_000, -50, 50}} {
		for _, start := range []int64{0, 1<<32 - 3000, 1_633_953_690_975_950} {
			config := pipeline.Config{Sensor: events.Size{Width: 16, Height: 16}, Backend: pipeline.CPU}
			frames, _ := play(t, config, inputs{edge(start, c.a, c.b)})
			if len(frames[0].Flow) != 256 {
				t.Errorf("%+v from %d: flow in %d tiles of 256", c, start, len(frames[0].Flow))
			}
			for _, v := range frames[0].Flow {
				if v.VX != c.vx || v.VY != c.vy {
					t.Fatalf("%+v from %d: got %+v", c, start, v)
				}
			}
		}
	}
}

func TestNoFlowFromAFlashOrFromAnOldSurface(t *testing.T) {
	// One event, exactly 2^32 µs after its neighbours: 32-bit times would find a perfect plane.
	late := edge(1<<32, 1000, 0)
	late.Events = late.Events[8*16+8:][:1]
	in := inputs{edge(-1e6, 0, 0), edge(0, 1000, 0), late}
	frames, _ := play(t, pipeline.Config{Sensor: qvga, Backend: pipeline.CPU}, in)
	if got := [3]int{len(frames[0].Flow), len(frames[1].Flow), len(frames[2].Flow)}; got != [3]int{0, 1, 0} {
		t.Errorf("vectors in the flash, the edge and the late event: %v", got)
	}
}

func checkSceneFlow(t *testing.T, config pipeline.Config) {
	for seed, rate := range []*int{nil, new(200), new(2000), new(10_000), new(50_000)} {
		scene := must(pipeline.NewScene(pipeline.SceneConfig{Seed: uint64(seed), Rate: rate}))
		vx, vy := scene.Velocity()
		frames, _ := play(t, config, take(scene, 100))
		// The length of the error vector bounds both the error of speed and that of direction.
		var errors []float64
		for _, f := range frames {
			for _, v := range f.Flow {
				errors = append(errors, 100*math.Hypot(float64(v.VX)-vx, float64(v.VY)-vy)/math.Hypot(vx, vy))
			}
		}
		if len(errors) < 200 {
			t.Fatalf("seed %d: only %d vectors", seed, len(errors))
		}
		slices.Sort(errors)
		t.Logf("seed %d: %d vectors, median error %.2f%%", seed, len(errors), errors[len(errors)/2])
		if errors[len(errors)/2] > 10 {
			t.Errorf("seed %d: the median error is above 10%%", seed)
		}
	}
}

func TestSceneFlow(t *testing.T) {
	checkSceneFlow(t, pipeline.Config{Sensor: qvga, Backend: pipeline.CPU})
}

func TestGPUSceneFlow(t *testing.T) {
	checkSceneFlow(t, pipeline.Config{Sensor: qvga, Driver: realDriver(t)})
}

func TestDigestIgnoresOrderAndNothingElse(t *testing.T) {
	last := func(in inputs) (digest uint32) {
		reference := must(pipeline.NewReference(qvga, pipeline.Flow))
		for _, frame := range in {
			digest = reference.Digest(frame)
		}
		return digest
	}
	random := rand.New(rand.NewPCG(3, 4))
	want := last(sceneFrames(5000, 5))
	shuffled := sceneFrames(5000, 5)
	for _, in := range shuffled {
		random.Shuffle(len(in.Events), func(i, j int) { in.Events[i], in.Events[j] = in.Events[j], in.Events[i] })
	}
	if last(shuffled) != want {
		t.Error("the order changed the digest")
	}
	for name, change := range map[string]func(in inputs){
		"x": func(in inputs) { in[4].Events[9].X ^= 1 },
		"y": func(in inputs) { in[4].Events[9].Y ^= 1 },
		"time": func(in inputs) {
			e := in[4].Events[4000]
			in[4].Events[4000] = pipeline.NewEvent(e.X, e.Y, e.On(), e.Offset()-1)
		},
		"polarity": func(in inputs) {
			e := in[4].Events[9]
			in[4].Events[9] = pipeline.NewEvent(e.X, e.Y, !e.On(), e.Offset())
		},
		"a missing event":  func(in inputs) { in[4].Events = in[4].Events[1:] },
		"an earlier frame": func(in inputs) { in[3].Events = nil },
	} {
		in := sceneFrames(5000, 5)
		change(in)
		if last(in) == want {
			t.Errorf("%s did not change the digest", name)
		}
	}

	skipping := must(pipeline.NewReference(qvga, pipeline.Flow))
	for _, in := range shuffled[:4] {
		skipping.Skip(in)
	}
	if skipping.Digest(shuffled[4]) != want {
		t.Error("skipping changed the digest")
	}
}

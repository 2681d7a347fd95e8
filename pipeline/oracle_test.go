package pipeline_test

import (
	"slices"
	"testing"
	"time"

	"jetlag/internal/testkit/testenv"
	"jetlag/pipeline"
	"jetlag/pipeline/events"
)

// An oracle computes frames as plainly as possible. It shares no code with the back ends.
type oracle struct {
	sensor events.Size
	latest map[place]int64 // in µs on the camera's clock
	frame  uint32
}

type place struct {
	x, y int
	on   bool
}

func placeOf(e pipeline.Event) place { return place{int(e.X), int(e.Y), e.On()} }

func mix(v uint32) uint32 {
	v = (v + 1) * 0x9e3779b1
	return v ^ v>>15
}

func (o *oracle) compute(in pipeline.Input) pipeline.Frame {
	inside := slices.DeleteFunc(slices.Clone(in.Events), func(e pipeline.Event) bool {
		return int(e.X) >= o.sensor.Width || int(e.Y) >= o.sensor.Height
	})
	f := pipeline.Frame{Outside: len(in.Events) - len(inside), Digest: mix(o.frame)}
	o.frame++
	for _, e := range inside {
		f.Digest += o.fold(placeOf(e), in.Start+e.Offset())
	}
	f.Flow = o.flow(inside, in.Start)
	for _, v := range f.Flow {
		f.Digest += mix(mix(mix(mix(uint32(v.X)<<16|uint32(v.Y))^uint32(v.VX))^uint32(v.VY)) ^ v.Fits)
	}
	return f
}

// fold takes in one event, and returns its part of the digest.
func (o *oracle) fold(p place, at int64) uint32 {
	pixel := p.y*o.sensor.Width + p.x
	if p.on {
		pixel += o.sensor.Width * o.sensor.Height
	}
	weight := mix(uint32(pixel))
	digest := mix(weight ^ uint32(at))
	if before, fired := o.latest[p]; !fired || at > before {
		o.latest[p] = at
		digest += weight * uint32(at-before)
	}
	return digest
}

func (o *oracle) flow(inside []pipeline.Event, start int64) (list []pipeline.Vector) {
	tileSide := 1
	for 16*tileSide < max(o.sensor.Width, o.sensor.Height) {
		tileSide *= 2
	}
	sums := map[place]pipeline.Vector{}
	for _, e := range inside {
		p := placeOf(e)
		if o.latest[p] != start+e.Offset() {
			continue
		}
		if vx, vy, ok := o.fit(p); ok {
			tile := place{x: p.x - p.x%tileSide, y: p.y - p.y%tileSide}
			sum := sums[tile]
			sums[tile] = pipeline.Vector{VX: sum.VX + vx, VY: sum.VY + vy, Fits: sum.Fits + 1}
		}
	}
	for tile, sum := range sums {
		fits := int32(sum.Fits)
		list = append(list, pipeline.Vector{
			X: uint16(tile.x), Y: uint16(tile.y), VX: sum.VX / fits, VY: sum.VY / fits, Fits: sum.Fits,
		})
	}
	slices.SortFunc(list, byTile)
	return list
}

func (o *oracle) fit(p place) (vx, vy int32, ok bool) {
	var xs, ys, ts []int64
	for dy := -2; dy <= 2; dy++ {
		for dx := -2; dx <= 2; dx++ {
			at, fired := o.latest[place{p.x + dx, p.y + dy, p.on}]
			if dt := at - o.latest[p]; fired && -50_000 <= dt && dt <= 50_000 {
				xs = append(xs, int64(dx))
				ys = append(ys, int64(dy))
				ts = append(ts, dt)
			}
		}
	}
	xx, yy, xy := covariance(xs, xs), covariance(ys, ys), covariance(xs, ys)
	xt, yt, tt := covariance(xs, ts), covariance(ys, ts), covariance(ts, ts)
	determinant := xx*yy - xy*xy
	if len(ts) < 8 || determinant <= 0 {
		return 0, 0, false
	}
	// The slopes are in sixteenths of a µs per pixel.
	a := 16 * (xt*yy - yt*xy) / determinant
	b := 16 * (yt*xx - xt*xy) / determinant
	if a*a+b*b < 1000*1000 || 4*(a*xt+b*yt) < 3*16*tt {
		return 0, 0, false
	}
	return int32(16e6 * a / (a*a + b*b)), int32(16e6 * b / (a*a + b*b)), true
}

// covariance is scaled by the square of the number of points, which makes it whole.
func covariance(us, vs []int64) int64 {
	var u, v, uv int64
	for i := range us {
		u += us[i]
		v += vs[i]
		uv += us[i] * vs[i]
	}
	return int64(len(us))*uv - u*v
}

// checkAgainstOracle returns how many vectors it compared.
func checkAgainstOracle(t *testing.T, sensor events.Size, in inputs) (vectors int) {
	t.Helper()
	o := oracle{sensor: sensor, latest: map[place]int64{}}
	frames, _ := play(t, pipeline.Config{Sensor: sensor, Backend: pipeline.CPU}, in)
	for i := range in {
		got := frames[i]
		want := o.compute(in[i])
		if got.Digest != want.Digest || got.Outside != want.Outside || !slices.Equal(got.Flow, want.Flow) {
			t.Fatalf("%v, frame %d: got digest %x, %d outside, %v\nwant %x, %d, %v",
				sensor, i, got.Digest, got.Outside, got.Flow, want.Digest, want.Outside, want.Flow)
		}
		vectors += len(got.Flow)
	}
	return vectors
}

func TestCPUAgreesWithTheOracle(t *testing.T) {
	t.Parallel()
	if checkAgainstOracle(t, qvga, awkward(qvga)) == 0 {
		t.Error("the awkward frames had no flow")
	}
	sensors := []events.Size{{Width: 3, Height: 4}, {Width: 5, Height: 5}, {Width: 33, Height: 17}, qvga}
	for seed, sensor := range sensors {
		if checkAgainstOracle(t, sensor, planes(sensor, uint64(seed), 20)) == 0 {
			t.Errorf("the planes on %v had no flow", sensor)
		}
	}
}

func TestCPUAgreesWithTheOracleOnRecordings(t *testing.T) {
	t.Parallel()
	for name := range expectedRecordings(t) {
		r := must(pipeline.ScanRecording(testenv.Shared(t, "events/"+name), events.Options{}))
		player := r.Play(time.Millisecond, r.Frames(time.Millisecond))
		in := take(player, 5)
		player.Close()
		checkAgainstOracle(t, r.Sensor(), in)
	}
}

// The expected digests are those that release 1 computes.
func TestDigestsStayThoseOfEarlierReleases(t *testing.T) {
	for work, want := range map[pipeline.Work]uint32{pipeline.Surface: 0x5a7b3bb6, pipeline.Flow: 0x73367216} {
		reference := must(pipeline.NewReference(qvga, work))
		var got uint32
		for _, in := range planes(qvga, 1, 20) {
			got = mix(got) ^ reference.Digest(in)
		}
		if got != want {
			t.Errorf("work %s: the digests add up to %#x, and not %#x", work, got, want)
		}
	}
}

package pipeline

import (
	"errors"
	"math/bits"

	"jetlag/pipeline/events"
)

// Parameters of the plane fit; internal/sys/kernels/cuda/frame.h has the same.
const (
	radius     = 2      // a fit looks at 5 by 5 pixels
	windowUS   = 50_000 // and at those that fired within this time of the event
	minPoints  = 8
	slopeScale = 16   // slopes are in 1/16 µs per pixel
	minSlope   = 1000 // 16 pixels a millisecond; a flatter plane is a flash, not motion
)

// surfaceTime moves the camera's clock far from zero, which in the surface means "never".
// Times keep 64 bits, so nothing wraps.
func surfaceTime(microseconds int64) uint64 { return uint64(microseconds + 1<<62) }

// tiling cuts a sensor into square tiles.
type tiling struct{ shift, columns, count int }

func newTiling(sensor events.Size) tiling {
	shift := bits.Len(uint((max(sensor.Width, sensor.Height) - 1) / tilesPerSide))
	columns := (sensor.Width-1)>>shift + 1
	rows := (sensor.Height-1)>>shift + 1
	return tiling{shift: shift, columns: columns, count: columns * rows}
}

type tileSum struct{ vx, vy, fits int32 }

// Reference computes frames on the CPU. It is the CPU back end, and the measure of the GPU's results.
// The surface carries over from frame to frame, so it must see every frame of a run, in order.
type Reference struct {
	sensor  events.Size
	work    Work
	tiling  tiling
	surface []uint64 // the latest time, by polarity, row and column
	frame   uint32
	sums    [maxTiles]tileSum
	list    [maxTiles]Vector
}

// NewReference returns a reference at the start of a run.
func NewReference(sensor events.Size, work Work) (*Reference, error) {
	config, err := Config{Sensor: sensor, Work: work}.withDefaults()
	if err != nil {
		return nil, err
	}
	if work == Empty {
		return nil, errors.New("work empty times a launch on a GPU, and the CPU has nothing like it: " +
			"use work surface or flow")
	}
	return &Reference{
		sensor:  sensor,
		work:    config.Work,
		tiling:  newTiling(sensor),
		surface: make([]uint64, 2*sensor.Width*sensor.Height),
	}, nil
}

// Digest computes the next frame, and returns what its [Frame.Digest] must be.
func (r *Reference) Digest(in Input) uint32 {
	digest, _, list := r.compute(in.capped())
	return digest + digestOf(list)
}

// Skip takes in the next frame without the cost of its flow.
func (r *Reference) Skip(in Input) { r.fold(in.capped()) }

func (r *Reference) compute(in Input) (digest uint32, outside int, list []Vector) {
	digest, outside = r.fold(in)
	if r.work == Flow {
		list = r.flow(in)
	}
	return digest, outside, list
}

func (r *Reference) reset() {
	clear(r.surface)
	r.frame = 0
}

func (r *Reference) locate(e Event) (pixel int, inside bool) {
	x := int(e.X)
	y := int(e.Y)
	polarity := int(e.stamp & 1)
	pixel = (polarity*r.sensor.Height+y)*r.sensor.Width + x
	inside = x < r.sensor.Width && y < r.sensor.Height
	return pixel, inside
}

func (r *Reference) fold(in Input) (digest uint32, outside int) {
	for _, e := range in.Events {
		pixel, inside := r.locate(e)
		if !inside {
			outside++
			continue
		}
		time := surfaceTime(in.Start + e.Offset())
		before := r.surface[pixel]
		latest := max(time, before)
		r.surface[pixel] = latest
		weight := mix(uint32(pixel))
		digest += weight*uint32(latest-before) + mix(weight^uint32(time))
	}
	digest += mix(r.frame)
	r.frame++
	return digest, outside
}

func (r *Reference) flow(in Input) []Vector {
	t := r.tiling
	for _, e := range in.Events {
		// Only a pixel's latest event is fitted: the others would see the same neighbours.
		pixel, inside := r.locate(e)
		if !inside || r.surface[pixel] != surfaceTime(in.Start+e.Offset()) {
			continue
		}
		if vx, vy, ok := r.neighbours(pixel, int(e.X), int(e.Y)).velocity(); ok {
			sum := &r.sums[int(e.Y)>>t.shift*t.columns+int(e.X)>>t.shift]
			sum.vx += vx
			sum.vy += vy
			sum.fits++
		}
	}
	list := r.list[:0]
	for i, sum := range r.sums[:t.count] {
		if sum.fits > 0 {
			list = append(list, Vector{
				X:    uint16(i % t.columns << t.shift),
				Y:    uint16(i / t.columns << t.shift),
				VX:   sum.vx / sum.fits,
				VY:   sum.vy / sum.fits,
				Fits: uint32(sum.fits),
			})
		}
	}
	clear(r.sums[:t.count])
	return list
}

// moments are the sums that a least-squares fit of dt = a·dx + b·dy + c needs.
type moments struct{ n, x, y, t, xx, yy, xy, xt, yt, tt int64 }

func (r *Reference) neighbours(pixel, x, y int) moments {
	var m moments
	time := r.surface[pixel]
	width := r.sensor.Width
	left := -min(x, radius)
	right := min(width-1-x, radius)
	for dy := -min(y, radius); dy <= min(r.sensor.Height-1-y, radius); dy++ {
		// Summing a row first keeps the inner loop in registers.
		var n, sx, sxx, st, sxt int64
		for i, other := range r.surface[pixel+dy*width+left : pixel+dy*width+right+1] {
			dx := int64(left + i)
			dt := int64(other - time)
			if -windowUS <= dt && dt <= windowUS {
				n++
				sx += dx
				sxx += dx * dx
				st += dt
				sxt += dx * dt
				m.tt += dt * dt
			}
		}
		row := int64(dy)
		m.n += n
		m.x += sx
		m.xx += sxx
		m.t += st
		m.xt += sxt
		m.y += row * n
		m.yy += row * row * n
		m.xy += row * sx
		m.yt += row * st
	}
	return m
}

// velocity solves the fit, and returns the flow (a, b)/(a²+b²) in pixels per second.
func (m moments) velocity() (vx, vy int32, ok bool) {
	xx := m.n*m.xx - m.x*m.x
	yy := m.n*m.yy - m.y*m.y
	xy := m.n*m.xy - m.x*m.y
	xt := m.n*m.xt - m.x*m.t
	yt := m.n*m.yt - m.y*m.t
	tt := m.n*m.tt - m.t*m.t
	determinant := xx*yy - xy*xy
	if m.n < minPoints || determinant <= 0 {
		return 0, 0, false
	}
	a := slopeScale * (xt*yy - yt*xy) / determinant
	b := slopeScale * (yt*xx - xt*xy) / determinant
	// A plane must explain three quarters of the variance. That rejects noise without a second fit.
	slope2 := a*a + b*b
	if slope2 < minSlope*minSlope || 4*(a*xt+b*yt) < 3*slopeScale*tt {
		return 0, 0, false
	}
	return int32(slopeScale * 1e6 * a / slope2), int32(slopeScale * 1e6 * b / slope2), true
}

func mix(v uint32) uint32 {
	v = (v + 1) * 0x9e3779b1
	return v ^ v>>15
}

// digestOf is computed from the list as the host received it, so it covers the copy out too.
func digestOf(list []Vector) (digest uint32) {
	for _, v := range list {
		digest += mix(mix(mix(mix(uint32(v.X)<<16|uint32(v.Y))^uint32(v.VX))^uint32(v.VY)) ^ v.Fits)
	}
	return digest
}

package pipeline

import (
	"errors"
	"math/bits"
	"slices"

	"jetlag/pipeline/events"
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

// A fit is a plane that is yet to be solved.
type fit struct {
	moments
	tile int
}

// batchSize is how many fits are gathered before any is solved, so that their reads of the surface overlap.
const batchSize = 64

// Reference computes frames on the CPU. It is the CPU back end, and the measure of the GPU's results.
// The surface carries over from frame to frame, so it must see every frame of a run, in order.
type Reference struct {
	sensor  events.Size
	work    Work
	tiling  tiling
	surface []uint64 // the latest time, by polarity, row and column
	leaders []Event  // the frame's events that were their pixel's latest when they were folded; no other needs a fit
	fits    [batchSize]fit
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
		leaders: make([]Event, 0, MaxEvents),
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
		list = r.flow(in.Start)
	}
	return digest, outside, list
}

func (r *Reference) reset() {
	clear(r.surface)
	r.frame = 0
}

func (r *Reference) pixel(e Event) int {
	return (int(e.stamp&1)*r.sensor.Height+int(e.Y))*r.sensor.Width + int(e.X)
}

func (r *Reference) fold(in Input) (digest uint32, outside int) {
	origin := surfaceTime(in.Start)
	r.leaders = r.leaders[:0]
	for i, e := range in.Events {
		if int(e.X) >= r.sensor.Width || int(e.Y) >= r.sensor.Height {
			outside++
			continue
		}
		pixel := r.pixel(e)
		time := origin + uint64(e.Offset())
		weight := mix(uint32(pixel))
		digest += mix(weight ^ uint32(time))
		if before := r.surface[pixel]; time >= before {
			r.surface[pixel] = time
			digest += weight * uint32(time-before)
			// With append, every event would save registers for a call that never comes.
			r.leaders = r.leaders[:len(r.leaders)+1]
			r.leaders[len(r.leaders)-1] = in.Events[i]
		}
	}
	digest += mix(r.frame)
	r.frame++
	return digest, outside
}

// flow fits the frame that was just folded.
func (r *Reference) flow(start int64) []Vector {
	for batch := range slices.Chunk(r.leaders, batchSize) {
		r.solve(r.gather(batch, start))
	}
	return r.listTiles()
}

// gather returns the fits that a batch of leaders needs.
func (r *Reference) gather(batch []Event, start int64) []fit {
	width := r.sensor.Width
	height := r.sensor.Height
	fits := r.fits[:0]
	for _, e := range batch {
		// Only a pixel's latest event is fitted: the others would see the same neighbours.
		pixel := r.pixel(e)
		if r.surface[pixel] != surfaceTime(start+e.Offset()) {
			continue
		}
		x := int(e.X)
		y := int(e.Y)
		fits = fits[:len(fits)+1]
		f := &fits[len(fits)-1]
		f.tile = y>>r.tiling.shift*r.tiling.columns + x>>r.tiling.shift
		if radius <= x && x < width-radius && radius <= y && y < height-radius {
			f.gather(r.surface[pixel-radius*width-radius:], width)
		} else {
			patch := r.borderPatch(pixel, x, y)
			f.gather(patch[:], side)
		}
	}
	return fits
}

// solve adds the flow of each fit to its tile.
func (r *Reference) solve(fits []fit) {
	for i := range fits {
		if vx, vy, ok := fits[i].velocity(); ok {
			sum := &r.sums[fits[i].tile]
			sum.vx += vx
			sum.vy += vy
			sum.fits++
		}
	}
}

// listTiles lists the mean flow of every tile that has any, and clears the sums.
func (r *Reference) listTiles() []Vector {
	t := r.tiling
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

// borderPatch copies the patch of a pixel that lacks some neighbours. Those are taken never to have fired.
func (r *Reference) borderPatch(pixel, x, y int) (patch [side * side]uint64) {
	for dy := -min(y, radius); dy <= min(r.sensor.Height-1-y, radius); dy++ {
		for dx := -min(x, radius); dx <= min(r.sensor.Width-1-x, radius); dx++ {
			patch[(dy+radius)*side+dx+radius] = r.surface[pixel+dy*r.sensor.Width+dx]
		}
	}
	return patch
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

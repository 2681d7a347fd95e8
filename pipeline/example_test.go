package pipeline_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"time"

	"jetlag/pipeline"
	"jetlag/pipeline/events"
)

// camera stands for the caller's own: a vertical edge that moves a pixel in each millisecond.
type camera struct{ x uint16 }

func (c *camera) Next() (pipeline.Input, error) {
	if c.x == 4 {
		return pipeline.Input{}, io.EOF
	}
	in := pipeline.Input{Start: 1000 * int64(c.x)}
	for y := range uint16(16) {
		in.Events = append(in.Events, pipeline.NewEvent(c.x, y, true, 0))
	}
	c.x++
	return in, nil
}

func Example() {
	p, err := pipeline.Open(pipeline.Config{
		Sensor:  events.Size{Width: 256, Height: 256},
		Backend: pipeline.CPU, // leave this out to use the GPU
		Period:  time.Millisecond,
	})
	if err != nil {
		log.Fatal(err)
	}
	defer p.Close()

	err = p.Run(context.Background(), new(camera), func(f *pipeline.Frame) error {
		for _, v := range f.Flow {
			fmt.Printf("frame %d: (%d, %d) pixels a second\n", f.Index, v.VX, v.VY)
		}
		return nil
	})
	if err != nil {
		log.Print(err)
	}
	// Output:
	// frame 1: (1000, 0) pixels a second
	// frame 2: (1000, 0) pixels a second
	// frame 3: (1000, 0) pixels a second
}

package events_test

import (
	"errors"
	"fmt"
	"io"
	"log"

	"jetlag/pipeline/events"
)

func ExampleSummarize() {
	summary, err := events.Summarize("testdata/edge.csv", events.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d events on %dx%d (%s)\n", summary.Events, summary.Width, summary.Height, summary.SizeFrom)
	// Output: 3 events on 640x480 (file header)
}

func ExampleOpen() {
	r, err := events.Open("testdata/edge.csv", events.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer r.Close()

	batch := make([]events.Event, 4096)
	for {
		n, err := r.Read(batch)
		if err != nil {
			if !errors.Is(err, io.EOF) {
				log.Print(err)
			}
			return
		}
		for _, e := range batch[:n] {
			fmt.Printf("%+v\n", e)
		}
	}
	// Output:
	// {T:250 X:10 Y:20 On:true}
	// {T:750 X:11 Y:20 On:true}
	// {T:1500 X:12 Y:21 On:false}
}

package pipeline

import (
	"sort"

	"jetlag/cudaops"
)

// A sizedGraph serves frames of up to so many events. A graph's copies and grids are fixed, so there
// is one for each size, a quarter larger than the one before. The kernels read the true count from memory.
type sizedGraph struct {
	events int
	graph  *cudaops.Graph
}

func (e *launchEngine) captureGraphs() error {
	if err := e.reset(); err != nil {
		return err
	}
	for events := 0; events < MaxEvents; {
		events = min(max(events*5/4, 256), MaxEvents)
		graph, err := e.stream.Capture(func() error { return e.enqueue(e.staging, events, marks{}) })
		if err != nil {
			return err
		}
		// The first launch uploads the graph, which no frame should pay for.
		if err := e.stream.LaunchGraph(graph); err != nil {
			return err
		}
		if err := e.stream.Synchronize(); err != nil {
			return err
		}
		e.graphs = append(e.graphs, sizedGraph{events, graph})
	}
	return nil
}

// graphFor returns the smallest graph that holds count events.
func (e *launchEngine) graphFor(count int) *cudaops.Graph {
	smallest := sort.Search(len(e.graphs), func(i int) bool { return e.graphs[i].events >= count })
	return e.graphs[smallest].graph
}

// Package mcap writes a run as an MCAP file, in wall-clock time, to lie beside a robot's own bag.
package mcap

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"jetlag/internal/report/rows"
)

// mostTopics is several times what a run's series, chains and sensors need.
const mostTopics = 4096

// A source is what has a topic of its own.
type source struct {
	shape *shape
	name  string
}

type writer struct {
	*container
	topics    map[source]*channel
	taken     map[string]bool
	schemaIDs map[*shape]uint16
	data      []byte
}

// Write takes runs that have had all their batches, and what its reader should know.
// Where the date was never set, times go by the wrong one, as do those of a bag from the same machine.
func Write(out io.Writer, caveats []string, runs ...*rows.Run) error {
	if slices.ContainsFunc(runs, func(r *rows.Run) bool { return r.Manifest == nil || r.Date.Origin.IsZero() }) {
		return errors.New("no date is on record, and MCAP needs one: give --format csv or perfetto")
	}
	w := &writer{
		container: newContainer(out),
		topics:    map[source]*channel{},
		taken:     map[string]bool{},
		schemaIDs: map[*shape]uint16{},
	}
	defer w.chunkIndexes.Close()
	w.addMetadata("jetlag", map[string]string{
		"version":  runs[0].Manifest.Version,
		"host":     runs[0].Manifest.Host.Name,
		"warnings": strings.Join(caveats, "\n"),
	})
	for _, run := range runs {
		if err := run.Each(rows.Frames|rows.Messages|rows.Readings, w.add); err != nil {
			return err
		}
	}
	return w.finish()
}

func (w *writer) add(r *rows.Row) error {
	if err := w.publish(source{shapeOf[r.Kind], r.Name}, r); err != nil || !r.IsBad() {
		return err
	}
	return w.publish(source{shape: missShape}, r)
}

func (w *writer) publish(from source, r *rows.Row) error {
	if w.topics[from] == nil {
		if len(w.topics) == mostTopics {
			return fmt.Errorf("the run has over %d pipelines, chains and sensors", mostTopics)
		}
		w.topics[from] = w.addTopic(from)
	}
	w.data = from.shape.encode(w.data[:0], r)
	return w.addMessage(w.topics[from], uint64(max(r.Run.Date.Origin.Add(r.Due).UnixNano(), 0)), w.data)
}

// A viewer's paths to a field need quotes around a topic that has any of these.
var oddInTopic = regexp.MustCompile(`[^A-Za-z0-9_]+`)

func (w *writer) addTopic(from source) *channel {
	if w.schemaIDs[from.shape] == 0 {
		w.schemaIDs[from.shape] = w.addSchema(from.shape.name, from.shape.schema())
	}
	stem := from.shape.topic
	if name := strings.Trim(oddInTopic.ReplaceAllString(from.name, "_"), "_"); name != "" {
		stem += "/" + name
	}
	topic := stem
	for n := 2; w.taken[topic]; n++ {
		topic = fmt.Sprint(stem, "_", n)
	}
	w.taken[topic] = true
	return w.addChannel(w.schemaIDs[from.shape], topic, map[string]string{"name": from.name})
}

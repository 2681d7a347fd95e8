package mcap

import (
	"encoding/json"
	"slices"

	"jetlag/internal/analysis"
	"jetlag/internal/record"
	"jetlag/internal/report/rows"
)

// A shape is one type of message. Both its schema and its JSON follow from its properties.
type shape struct {
	name       string
	topic      string // which the name of a series, a chain or a sensor follows
	properties []property
}

type property struct {
	key    string
	schema map[string]any
	value  func(to []byte, r *rows.Row) []byte // It appends nothing if the row has none.
}

var shapeOf = map[rows.Kind]*shape{
	rows.Frames: {
		name:       "jetlag.Frame",
		topic:      "/jetlag/frames",
		properties: columnsWhere(func(c rows.Column) bool { return c.Kinds&rows.Frames != 0 }),
	},
	rows.Messages: {
		name:  "jetlag.Message",
		topic: "/jetlag/chains",
		properties: append(columnsWhere(func(c rows.Column) bool { return c.Kinds&rows.Messages != 0 }),
			property{"hops", hopsSchema, appendHops}),
	},
	rows.Readings: {
		name:  "jetlag.Reading",
		topic: "/jetlag/sensors",
		properties: []property{
			{"value", ofType("number"), func(to []byte, r *rows.Row) []byte { return appendJSON(to, r.Value) }},
			{"unit", ofType("string"), func(to []byte, r *rows.Row) []byte { return appendJSON(to, r.Unit) }},
		},
	},
}

var missNumbers = []string{"frame", "miss", "missing", "end_to_end_us", "budget_us"}

var missShape = &shape{
	name:  "jetlag.Miss",
	topic: "/jetlag/misses",
	properties: columnsWhere(func(c rows.Column) bool {
		return c.IsText() || slices.Contains(missNumbers, c.Heading)
	}),
}

func columnsWhere(wanted func(rows.Column) bool) (all []property) {
	for _, c := range rows.Columns() {
		switch {
		case !wanted(c):
		case c.IsText():
			all = append(all, property{c.Heading, ofType("string"), func(to []byte, r *rows.Row) []byte {
				if text := c.Text(r); text != "" {
					return appendJSON(to, text)
				}
				return to
			}})
		case c.IsTime():
			all = append(all, property{c.Heading, ofType("number"), c.AppendNumber})
		default:
			all = append(all, property{c.Heading, ofType("integer"), c.AppendNumber})
		}
	}
	return all
}

func ofType(name string) map[string]any { return map[string]any{"type": name} }

var hopsSchema = map[string]any{
	"type": "array",
	"items": map[string]any{
		"type": "object",
		"properties": map[string]any{
			"name":     ofType("string"),
			"queue_us": ofType("number"),
			"host_us":  ofType("number"),
			"gpu_us":   ofType("number"),
		},
	},
}

func appendHops(to []byte, r *rows.Row) []byte {
	legs := make([]analysis.Leg, len(r.Message.Passages))
	for i, p := range r.Message.Passages {
		legs[i] = analysis.Leg{
			Name:    r.Chain.HopAt(p.Hop).Name,
			QueueUS: record.Microseconds(p.Queue),
			HostUS:  record.Microseconds(p.Host),
			GPUUS:   record.Microseconds(p.GPU),
		}
	}
	return appendJSON(to, legs)
}

func appendJSON(to []byte, value any) []byte {
	text, _ := json.Marshal(value) // Texts and finite numbers always encode.
	return append(to, text...)
}

func (s *shape) schema() []byte {
	properties := map[string]any{}
	for _, p := range s.properties {
		properties[p.key] = p.schema
	}
	return appendJSON(nil, map[string]any{"title": s.name, "type": "object", "properties": properties})
}

// encode leaves out what was not measured.
func (s *shape) encode(to []byte, r *rows.Row) []byte {
	separator := byte('{')
	for _, p := range s.properties {
		keyed := append(append(append(to, separator, '"'), p.key...), '"', ':')
		if whole := p.value(keyed, r); len(whole) > len(keyed) {
			to = whole
			separator = ','
		}
	}
	return append(to, '}')
}

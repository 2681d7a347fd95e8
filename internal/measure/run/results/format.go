package results

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/tinylib/msgp/msgp"

	"jetlag/internal/measure/run/worker"
	"jetlag/pipeline"
	"jetlag/pipeline/events"
)

// version is that of both formats. Keys and columns are added without changing it.
const version = 1

// Format is how results are written.
type Format string

// The formats. The empty one is CSV for a terminal and for a name that ends in .csv, and otherwise MessagePack.
const (
	MessagePack Format = "msgpack"
	CSV         Format = "csv"
)

func (f Format) appendHeader(b []byte, sensor events.Size) []byte {
	if f == CSV {
		return append(b, "version,frame,start_us,due_ns,x,y,vx,vy,fits\n"...)
	}
	b = msgp.AppendMapHeader(b, 4)
	b = msgp.AppendInt(msgp.AppendString(b, "jetlag_results"), version)
	b = appendNumber(msgp.AppendString(b, "width"), int64(sensor.Width))
	b = appendNumber(msgp.AppendString(b, "height"), int64(sensor.Height))
	return appendNumber(msgp.AppendString(b, "tile"), int64(pipeline.TileSide(sensor)))
}

// appendResult sorts the list, since a GPU gives it in any order.
func (f Format) appendResult(b []byte, r *worker.Result) []byte {
	slices.SortFunc(r.Flow, func(v, w pipeline.Vector) int {
		return cmp.Or(cmp.Compare(v.Y, w.Y), cmp.Compare(v.X, w.X))
	})
	if f == CSV {
		return appendRows(b, r)
	}
	b = msgp.AppendMapHeader(b, 4)
	b = appendNumber(msgp.AppendString(b, "frame"), r.Frame)
	b = appendNumber(msgp.AppendString(b, "start_us"), r.Start)
	b = appendNumber(msgp.AppendString(b, "due_ns"), int64(r.Due))
	b = msgp.AppendArrayHeader(msgp.AppendString(b, "flow"), uint32(len(r.Flow)))
	for _, v := range r.Flow {
		numbers := numbersOf(v)
		b = msgp.AppendArrayHeader(b, uint32(len(numbers)))
		for _, n := range numbers {
			b = appendNumber(b, n)
		}
	}
	return b
}

// appendNumber takes the shortest form, as other writers of MessagePack do.
func appendNumber(b []byte, n int64) []byte {
	if n >= 0 {
		return msgp.AppendUint64(b, uint64(n))
	}
	return msgp.AppendInt64(b, n)
}

// appendRows gives a frame with no vector one row, so that only a lost frame leaves a gap.
func appendRows(b []byte, r *worker.Result) []byte {
	frame := appendCells(strconv.AppendInt(nil, version, 10), r.Frame, r.Start, int64(r.Due))
	if len(r.Flow) == 0 {
		return append(append(b, frame...), ",,,,,\n"...)
	}
	for _, v := range r.Flow {
		numbers := numbersOf(v)
		b = append(appendCells(append(b, frame...), numbers[:]...), '\n')
	}
	return b
}

func appendCells(b []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		b = strconv.AppendInt(append(b, ','), n, 10)
	}
	return b
}

func numbersOf(v pipeline.Vector) [5]int64 {
	return [...]int64{int64(v.X), int64(v.Y), int64(v.VX), int64(v.VY), int64(v.Fits)}
}

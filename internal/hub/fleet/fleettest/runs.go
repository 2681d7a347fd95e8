package fleettest

import (
	"bytes"
	"testing"
	"time"

	"jetlag/internal/analysis"
	"jetlag/internal/record"
)

// HostileNames are what a page, a route or a label could mistake for something else.
var HostileNames = []string{
	`</script><img src=x onerror=console.log(1)>"'&amp;`,
	"..", ".", "/", "../../etc/passwd", "a//b/", "a.b.*", ">", "~", "~..",
	"a b+c", "%2e%2e", "50%", "a?b=c&d#e", `back\slash`, "ロボット 🤖", "{script}", "__proto__",
	"line\nfeed\x1b[2J\u202e",
}

// Recipe is a run at 1 kHz with a budget of 1,000 µs. Its first frames miss, at 2,000 µs, and the others take WorkUS.
type Recipe struct {
	Manifest       record.Manifest
	Frames, Misses int
	WorkUS         int
	Celsius        float64
}

// Batches returns the run as a board would send it.
func (r Recipe) Batches(t testing.TB, packer *record.Packer) (batches []record.Packed) {
	t.Helper()
	var analyzer analysis.Analyzer
	stream := record.NewStream(func(b *record.Batch) error {
		analyzer.Stamp(b)
		analyzer.Add(b)
		packed, err := packer.Pack(b)
		packed.Data = bytes.Clone(packed.Data)
		batches = append(batches, packed)
		return err
	})
	m := &r.Manifest
	m.Command = "run"
	m.PeriodUS = 1000
	m.BudgetUS = 1000
	stream.Send(record.Batch{Kind: record.KindManifest, Manifest: m})
	for from := 0; from < r.Frames; from += 1000 {
		columns := record.NewColumns(time.Microsecond)
		for i := from; i < min(from+1000, r.Frames); i++ {
			f := record.Frame{
				Index: int64(i),
				Due:   time.Duration(i) * time.Millisecond,
				Work:  time.Duration(r.WorkUS) * time.Microsecond,
			}
			if i < r.Misses {
				f.Work = 2 * time.Millisecond
				f.Flags = record.Miss
			}
			columns.Append(&f)
		}
		stream.Send(record.Batch{Kind: record.KindFrames, Frames: columns})
	}
	heat := record.Readings{Name: "temp.gpu", Unit: "C", AtUS: []int64{0}, Values: []float64{r.Celsius}}
	stream.Send(record.Batch{Kind: record.KindTelemetry, Telemetry: []record.Readings{heat}})
	tally := &record.Tally{Served: int64(r.Frames)}
	stream.Send(record.Batch{Kind: record.KindEnd, Manifest: m, Tally: tally, End: &record.End{}})
	if err := stream.Err(); err != nil {
		t.Fatal(err)
	}
	return batches
}

// File joins batches into a run file.
func File(batches []record.Packed) (file []byte) {
	for _, b := range batches {
		file = append(file, b.Data...)
	}
	return file
}

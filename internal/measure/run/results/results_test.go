package results

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"time"

	"jetlag/internal/measure/run/worker"
	"jetlag/pipeline"
	"jetlag/pipeline/events"
)

// Python's msgpack wrote the golden file of that format.
func TestEachFormatIsAsItsGoldenFile(t *testing.T) {
	for _, name := range []string{"format1.msgpack", "format1.csv"} {
		pending := []worker.Result{
			{Due: 5 * time.Second, Flow: []pipeline.Vector{
				{X: 0, Y: 128, VX: 120, VY: -70000, Fits: 300},
				{X: 64, Y: 0, VX: -2000, VY: 15, Fits: 9},
			}},
			{Frame: 1, Start: 1000, Due: 5001 * time.Millisecond},
		}
		next := func(r *worker.Result) bool {
			if len(pending) == 0 {
				return false
			}
			*r = pending[0]
			pending = pending[1:]
			return true
		}
		path := filepath.Join(t.TempDir(), name)
		config := pipeline.Config{Sensor: events.Size{Width: 640, Height: 480}}
		written, err := Start(Options{Path: path}, config, next, nil).Finish(nil)
		got, _ := os.ReadFile(path)
		want, _ := os.ReadFile(filepath.Join("testdata", name))
		if written != 2 || err != nil || len(want) == 0 || !bytes.Equal(got, want) {
			t.Errorf("%s: %d frames, %v:\n%q\nwant\n%q", name, written, err, got, want)
		}
	}
}

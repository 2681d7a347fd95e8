package events

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"

	"jetlag/internal/testkit/testenv"
)

// The expected figures come from the vendors' own decoders.
func TestRealRecordingsMatchIndependentDecoders(t *testing.T) {
	var expected map[string]map[string]json.RawMessage
	data, err := os.ReadFile(testenv.Shared(t, "events/expected.json"))
	check(t, err)
	check(t, json.Unmarshal(data, &expected))
	if len(expected) == 0 {
		t.Fatal("expected.json lists no recordings")
	}
	for name, want := range expected {
		t.Run(name, func(t *testing.T) {
			path := testenv.Shared(t, "events/"+name)
			summary, err := Summarize(path, Options{})
			check(t, err)
			var got map[string]json.RawMessage
			data, err := json.Marshal(summary)
			check(t, err)
			check(t, json.Unmarshal(data, &got))
			delete(got, "skipped")
			delete(want, "truth")
			delete(want, "note")
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("summary (-want +got):\n%s", diff)
			}
			wantWarning(t, summary, "")

			var count, sumX int64
			for _, e := range readFile(t, path, Options{}, 1000) {
				count++
				sumX += int64(e.X)
			}
			if count != summary.Events || sumX != summary.SumX {
				t.Errorf("Read gave %d events with x summing to %d, want %d and %d",
					count, sumX, summary.Events, summary.SumX)
			}
		})
	}
}

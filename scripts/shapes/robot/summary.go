package robot

import (
	"encoding/json"
	"time"
)

// ParseSummary returns the figures of each pipeline in jetlag's JSON. It goes by the documented keys alone, so that
// it can read any release's.
func ParseSummary(text []byte) ([]Account, error) {
	var summary struct {
		Pipelines []struct {
			Frames, Misses, Missing int
			Latency                 map[string]struct{ P50 float64 } `json:"latency_us"`
		}
	}
	if err := json.Unmarshal(text, &summary); err != nil {
		return nil, err
	}
	var found []Account
	for _, p := range summary.Pipelines {
		p50 := time.Duration(p.Latency["end_to_end"].P50 * float64(time.Microsecond))
		found = append(found, Account{Frames: p.Frames, Misses: p.Misses, Missing: p.Missing, P50: p50})
	}
	return found, nil
}

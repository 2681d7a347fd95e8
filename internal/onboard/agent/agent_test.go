package agent

import (
	"testing"
	"time"
)

func TestACommitIsDueBeforeSyncEveryHasPassedWhateverTheTelemetry(t *testing.T) {
	for _, syncEvery := range []time.Duration{50 * time.Millisecond, 1500 * time.Millisecond, 5 * time.Second} {
		for telemetry := 50 * time.Millisecond; telemetry <= 10*time.Second; telemetry += 50 * time.Millisecond {
			tick, commitEvery := schedule(syncEvery, telemetry)
			nearestTick := commitEvery.Round(tick)
			if nearestTick >= syncEvery || nearestTick < syncEvery/2 || tick > max(telemetry, time.Second) {
				t.Fatalf("%v and %v: a tick of %v, and a commit every %v", syncEvery, telemetry, tick, commitEvery)
			}
		}
	}
}

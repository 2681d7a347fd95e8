package pipeline

import (
	"math/rand/v2"
	"testing"
)

// The oracle checks whichever way this CPU gathers. This checks the other way against it.
func TestBothWaysToGatherAgree(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	time := surfaceTime(1<<32 - 100)
	edges := []int64{0, windowUS, -windowUS, 1 << 31, 1 << 32, -1 << 32, -int64(time) + 1}
	for range 20_000 {
		stride := side + random.IntN(3)
		patch := make([]uint64, (side-1)*stride+side)
		for i := range patch {
			since := random.Int64N(3*windowUS) - 3*windowUS/2
			if random.IntN(3) == 0 {
				since = edges[random.IntN(len(edges))] + random.Int64N(3) - 1
			}
			patch[i] = time + uint64(since)
		}
		patch[radius*stride+radius] = time
		var got, want moments
		got.gather(patch, stride)
		want.gatherPortably(patch, stride)
		if got != want {
			t.Fatalf("%v with stride %d: got %+v, want %+v", patch, stride, got, want)
		}
	}
}

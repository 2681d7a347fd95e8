package causes_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"jetlag/internal/analysis"
	"jetlag/internal/record"
	"jetlag/internal/record/recordtest"
)

func chainOf(batches []*record.Batch) *analysis.Chain {
	var a analysis.Analyzer
	for _, b := range batches {
		a.Add(b)
		if b.Seq%100 == 0 {
			a.Summary() // Looking must change nothing.
		}
	}
	return a.Summary().Chains[0]
}

// charges lists each cause with its hop, its part, its misses, its missing messages and its incidents.
func charges(c *analysis.Chain) string {
	var list []string
	for _, cause := range c.Causes {
		words := fmt.Sprintf("%s %s %s %s %d+%d in %d",
			cause.Hop, cause.Part, cause.Cause, cause.OtherSeries, cause.Misses, cause.Missing, cause.Incidents)
		list = append(list, strings.Join(strings.Fields(words), " "))
	}
	return strings.Join(list, "; ")
}

// tenTimes strikes a hop ten times in a run of 2,000 messages.
func tenTimes(hop int, extra record.Passage) func(message, at int) record.Passage {
	return func(message, at int) record.Passage {
		if at == hop && message%200 == 100 {
			return extra
		}
		return record.Passage{}
	}
}

func always(hop int, extra record.Passage) func(message, at int) record.Passage {
	return func(_, at int) record.Passage {
		if at == hop {
			return extra
		}
		return record.Passage{}
	}
}

func TestAChainsMissIsChargedToTheHopThatGrew(t *testing.T) {
	t.Parallel()
	type stack = recordtest.Stack
	const detector, planner, controller = recordtest.Detector, recordtest.Planner, recordtest.Controller
	for want, s := range map[string]stack{
		"/detector gpu gpu-contention /segnet 10+0 in 10": {
			Extra: tenTimes(detector, record.Passage{GPU: 55 * ms}), Rival: true,
		},
		"/detector gpu unexplained 10+0 in 10": {Extra: tenTimes(detector, record.Passage{GPU: 55 * ms})},
		"/planner host host-code 10+0 in 10":   {Extra: tenTimes(planner, record.Passage{Host: 55 * ms})},
		"/controller queue queue 10+0 in 10":   {Extra: tenTimes(controller, record.Passage{Queue: 55 * ms})},
		"/planner queue behind-callback /logger 10+0 in 10": {
			Extra: tenTimes(planner, record.Passage{Queue: 55 * ms}), Neighbour: true,
		},
		// Each later message waits 34 ms less, so a stall of 200 ms makes five miss.
		"/planner host host-code 50+0 in 10": {Extra: tenTimes(planner, record.Passage{Host: 200 * ms})},
		"/planner queue behind-callback /logger 50+0 in 10": {
			Extra: tenTimes(planner, record.Passage{Queue: 200 * ms}), Neighbour: true,
		},
		"/detector over-budget 2000+0 in 1": {Budget: 25 * ms},
		"/planner lost 0+20 in 0": {
			Drops: func(message, hop int) bool { return hop == planner && message%100 == 7 },
		},
	} {
		s.Messages = 2000
		if got := charges(chainOf(s.Batches())); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// The burst that follows the detector's stall queues at the planner, which takes 30 ms of each 40.
func TestABacklogThatMovesOnStaysWithItsStall(t *testing.T) {
	t.Parallel()
	stall := tenTimes(recordtest.Detector, record.Passage{Host: 300 * ms})
	slow := always(recordtest.Planner, record.Passage{Host: 24 * ms})
	c := chainOf(recordtest.Stack{Messages: 2000, Extra: func(message, hop int) record.Passage {
		return record.Passage{Host: stall(message, hop).Host + slow(message, hop).Host}
	}}.Batches())
	if c.Misses < 250 || c.Hops[0].Misses != c.Misses || c.Causes[0].Incidents != 10 {
		t.Errorf("of %d misses: %s", c.Misses, charges(c))
	}
}

func TestAHopThatCannotKeepUpOwnsItsBacklog(t *testing.T) {
	t.Parallel()
	c := chainOf(recordtest.Stack{Extra: always(recordtest.Planner, record.Passage{Host: 34*ms + ms/2})}.Batches())
	if c.Misses < 400 || !strings.HasPrefix(charges(c), fmt.Sprintf("/planner queue backlog %d+0", c.Misses)) {
		t.Errorf("of %d misses: %s", c.Misses, charges(c))
	}
}

func TestMessagesThatNoHopLostWereNeverSent(t *testing.T) {
	t.Parallel()
	batches := recordtest.Stack{Drops: func(message, _ int) bool { return message == 9 }}.Batches()
	for _, b := range batches {
		if b.Chain != nil {
			b.Chain.MissingAtEnd = 4
		}
	}
	if got := charges(chainOf(batches)); got != "never-sent 0+4 in 0; /detector lost 0+1 in 0" {
		t.Error(got)
	}
}

// A chain of NVTX marks has no frames.
func TestPlantedFaultsGetTheirHopWithOrWithoutFrames(t *testing.T) {
	t.Parallel()
	const messages, apart = 6000, 30
	random := rand.New(rand.NewPCG(21, 0))
	hops := make([]int, messages/apart)
	faults := make([]record.Passage, len(hops))
	for i := range hops {
		hops[i] = random.IntN(3)
		length := time.Duration(55+random.IntN(300)) * ms
		faults[i] = []record.Passage{{Queue: length}, {Host: length}, {GPU: length}}[random.IntN(3)]
	}
	batches := recordtest.Stack{Messages: messages, Extra: func(message, hop int) record.Passage {
		if message%apart == 5 && hop == hops[message/apart] {
			return faults[message/apart]
		}
		return record.Passage{Host: time.Duration(random.IntN(3000)) * us}
	}}.Batches()
	isOfSeries := func(b *record.Batch) bool { return b.Frames != nil || b.Series != nil }
	for _, run := range [][]*record.Batch{batches, slices.DeleteFunc(slices.Clone(batches), isOfSeries)} {
		c := chainOf(run)
		var charged int64
		for _, i := range c.Diagnosis.Incidents {
			charged += i.Misses
			if want := c.Hops[hops[i.Frame/apart]].Name; i.Hop != want {
				t.Errorf("message %d was charged to %s, and not to %s", i.Frame, i.Hop, want)
			}
		}
		if charged != c.Misses || len(c.Diagnosis.Incidents) != len(hops) {
			t.Errorf("%d of %d misses are in %d incidents", charged, c.Misses, len(c.Diagnosis.Incidents))
		}
	}
}

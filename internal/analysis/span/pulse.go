package span

import (
	"slices"
	"time"

	"jetlag/internal/record"
)

// longestSync is the most that an agent may be set to wait between its tallies.
const longestSync = 10 * time.Second

// A pulse follows the signs of life in the agent's own run. An agent that is suspended leaves no mark but their lack.
type pulse struct {
	holes []record.Window

	latest   time.Duration // of any sign
	unbroken bool          // No batch is missing since then.
	interval time.Duration // between readings; it is zero before the first

	latestTally time.Duration
	syncs       int           // that followed the one before directly
	longestSync time.Duration // of those
}

// lose says that batches are missing, so that the next sign may come any time later.
func (p *pulse) lose() {
	p.unbroken = false
	p.latestTally = 0
}

func (p *pulse) takeReadings(all []record.Readings, interval time.Duration) {
	p.interval = interval
	var times []int64
	for _, sensor := range all {
		times = append(times, sensor.AtUS...)
	}
	slices.Sort(times)
	for _, atUS := range times {
		p.beat(fromUS(float64(atUS)))
	}
}

func (p *pulse) takeTally(at time.Duration) {
	holes := len(p.holes)
	p.beat(at)
	if since := at - p.latestTally; p.latestTally > 0 && holes == len(p.holes) && since <= longestSync {
		p.syncs++
		p.longestSync = max(p.longestSync, since)
	}
	p.latestTally = at
}

func (p *pulse) beat(at time.Duration) {
	const mostHoles = 1000
	longest := 3 * longestSync
	if p.interval > 0 {
		longest = 2*p.interval + time.Second
	}
	switch {
	case !p.unbroken || at-p.latest <= longest:
	case len(p.holes) < mostHoles:
		p.holes = append(p.holes, record.Window{From: p.latest, Until: at})
	default:
		p.holes[mostHoles-1].Until = at
	}
	p.latest = max(p.latest, at)
	p.unbroken = true
}

// patience returns how long after its last tally the agent may still be taken to run.
func (p *pulse) patience() time.Duration {
	// It syncs early up to ten times in a row.
	const enoughSyncs, slack = 12, 3 * time.Second
	if p.syncs < enoughSyncs {
		return longestSync + slack
	}
	return p.longestSync + slack
}

package compare

import (
	"maps"
	"math/rand/v2"
	"slices"
	"sort"
	"time"

	"jetlag/internal/sys/stats"
)

// pool holds the units that are resampled: blocks, or whole runs.
type pool struct {
	values []time.Duration // all that occur, rising
	upTo   [][]int64       // for each unit, how many of its samples are at most each value
}

func newPool(units []histogram) *pool {
	p := &pool{values: slices.Sorted(maps.Keys(merge(units)))}
	for _, unit := range units {
		upTo := make([]int64, len(p.values))
		sum := int64(0)
		for i, value := range p.values {
			sum += unit[value]
			upTo[i] = sum
		}
		p.upTo = append(p.upTo, upTo)
	}
	return p
}

func (p *pool) units() int { return len(p.upTo) }

// only returns the pool of one of its units.
func (p *pool) only(unit int) *pool { return &pool{values: p.values, upTo: p.upTo[unit : unit+1]} }

func (p *pool) count() int64 { return countUpTo(p.upTo, len(p.values)-1) }

// countUpTo returns how many samples of all the units are at most the value with this index.
func countUpTo(units [][]int64, index int) (sum int64) {
	for _, upTo := range units {
		sum += upTo[index]
	}
	return sum
}

// percentile is by nearest rank.
func (p *pool) percentile(perMille int64) time.Duration {
	rank := stats.Rank(p.count(), perMille)
	return p.values[sort.Search(len(p.values), func(i int) bool { return countUpTo(p.upTo, i) >= rank })]
}

// resample returns the percentile of many pools, each of as many units drawn from p with replacement.
// The seed alone decides which places are drawn.
func (p *pool) resample(perMille int64, seed uint64) []time.Duration {
	const draws = 1000
	random := rand.New(rand.NewPCG(seed, 0))
	drawn := pool{values: p.values, upTo: make([][]int64, p.units())}
	percentiles := make([]time.Duration, draws)
	for draw := range percentiles {
		for i := range drawn.upTo {
			drawn.upTo[i] = p.upTo[random.IntN(p.units())]
		}
		percentiles[draw] = drawn.percentile(perMille)
	}
	return percentiles
}

package fleet

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
)

// Group holds the figures of some boards' latest runs. Percentiles do not add up, so it has no p99 of its own.
type Group struct {
	Value   string `json:"value,omitempty"` // what its boards share; absent for those that lack it
	Boards  int    `json:"boards"`
	Silent  int    `json:"silent"`
	Stopped int    `json:"stopped"`
	InDoubt int    `json:"in_doubt"`         // boards with a [Board.Doubt]
	Slower  int    `json:"slower,omitempty"` // boards on which something has become slower
	Twins   int    `json:"twins,omitempty"`  // boards that share their name with another
	// Judged counts the boards on which something has a budget, and Failing goes by their last minutes. The counts of
	// frames are those of the latest runs that have a [Run.MissShare].
	Judged        int      `json:"judged"`
	Failing       int      `json:"missing"`                     // boards with a bad frame or message
	FailingChains int      `json:"missing_in_chains,omitempty"` // boards with such a message
	Frames        int64    `json:"frames"`
	Misses        int64    `json:"misses"`
	Missing       int64    `json:"missing_frames"`
	MissShare     *float64 `json:"miss_share,omitempty"`
	// Each of these is one board's p99. Of two in the middle, the higher is the median.
	MedianP99US *float64 `json:"median_board_p99_us,omitempty"`
	WorstP99US  *float64 `json:"worst_board_p99_us,omitempty"`
	Cause       string   `json:"cause,omitempty"` // the top cause on most boards
	MaxCelsius  *float64 `json:"max_celsius,omitempty"`
}

// Groups splits boards by a property, with the most failing chains first, and then the highest share of misses.
func Groups(boards []*Board, property Property, now time.Time) (groups []Group) {
	members := map[string][]*Board{}
	for _, b := range boards {
		value := property(b.Setting())
		members[value] = append(members[value], b)
	}
	for value := range members {
		g := Total(members[value], now)
		g.Value = value
		groups = append(groups, g)
	}
	slices.SortStableFunc(groups, func(a, b Group) int {
		byChains := cmp.Compare(b.FailingChains, a.FailingChains)
		return cmp.Or(byChains, highFirst(a.MissShare, b.MissShare), strings.Compare(a.Value, b.Value))
	})
	return groups
}

// Total takes boards as one group.
func Total(boards []*Board, now time.Time) Group {
	var p99s []float64
	g := Group{Boards: len(boards)}
	causes := map[string]int{}
	states := map[State]int{}
	for _, b := range boards {
		states[b.State(now)]++
		g.MaxCelsius = higher(g.MaxCelsius, b.Celsius)
		if p99 := b.p99(); p99 != nil {
			p99s = append(p99s, *p99)
		}
		if b.slowing() != nil {
			g.Slower++
		}
		if b.Twin != "" {
			g.Twins++
		}
		if b.Doubt() != "" {
			g.InDoubt++
		}
		if r := b.Latest; r.MissShare() != nil {
			g.Frames += r.Frames
			g.Misses += r.Misses
			g.Missing += r.Missing
		}
		if share := b.worstShare(); share != nil {
			g.Judged++
			if *share > 0 {
				g.Failing++
				causes[b.cause()]++
			}
		}
		if share := b.Latest.chainShare(); share != nil && *share > 0 {
			g.FailingChains++
		}
	}
	g.Silent = states[Silent]
	g.Stopped = states[Stopped]
	if g.Frames+g.Missing > 0 {
		g.MissShare = missShare(g.Frames, g.Misses, g.Missing)
	}
	slices.Sort(p99s)
	if len(p99s) > 0 {
		g.MedianP99US = &p99s[len(p99s)/2]
		g.WorstP99US = &p99s[len(p99s)-1]
	}
	delete(causes, "")
	for _, cause := range slices.Sorted(maps.Keys(causes)) {
		if causes[cause] > causes[g.Cause] {
			g.Cause = cause
		}
	}
	return g
}

package remote

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"jetlag/internal/onboard/spool"
	"jetlag/internal/record"
)

// mostRuns keeps the list to a few seconds of a slow line.
const mostRuns = 200

// Runs is the latest runs in a spool, the oldest first.
type Runs struct {
	Runs    []Run `json:"runs"`
	Earlier int   `json:"earlier,omitempty"` // how many are left out
}

// Run is what a spool has of one run.
type Run struct {
	ID       string           `json:"id"`
	Boot     int              `json:"boot"`
	Command  string           `json:"command,omitempty"`
	Started  string           `json:"started,omitempty"` // by the board's date, which may be wrong
	Standing *record.Standing `json:"standing,omitempty"`
	Ended    bool             `json:"ended"`
	Bytes    int64            `json:"bytes"`
}

func (s *Server) spool() string { return spool.Dir(s.board.Clocks.StateDir) }

func (s *Server) runs() (reply, error) {
	all, err := spool.Runs(s.spool())
	latest := latestOfEach(all)
	list := &Runs{Runs: []Run{}, Earlier: len(all) - len(latest)}
	for _, r := range latest {
		list.Runs = append(list.Runs, Run{
			ID: r.ID, Boot: r.Boot, Command: r.Command, Started: r.Started,
			Standing: r.Standing, Ended: r.Ended, Bytes: r.Bytes,
		})
	}
	return reply{Runs: list}, err
}

// latestOfEach picks the runs to list, in their order. The senders take turns, so that none can hide another's runs.
func latestOfEach(all []spool.Run) (latest []spool.Run) {
	later := make([]int, len(all)) // how many runs of the same sender follow each
	counts := map[spool.Sender]int{}
	var places []int
	for i, r := range slices.Backward(all) {
		later[i] = counts[r.Sender]
		counts[r.Sender]++
		places = append(places, i)
	}
	slices.SortStableFunc(places, func(a, b int) int { return cmp.Compare(later[a], later[b]) })
	places = places[:min(len(places), mostRuns)]
	slices.Sort(places)
	for _, i := range places {
		latest = append(latest, all[i])
	}
	return latest
}

// get gives a page of a run's batches. It has at least one, however large, if there is one.
func (s *Server) get(r request) (page reply, err error) {
	if !record.IsRunID(r.Run) {
		return reply{}, errors.New("that is no run's id")
	}
	err = spool.Read(s.spool(), r.Run, r.From, func(p record.Packed) bool {
		page.More = len(page.rest) > 0 && len(page.rest)+len(p.Data) > min(r.Bytes, record.MaxBatchSize)
		if !page.More {
			page.rest = append(page.rest, p.Data...)
		}
		return !page.More
	})
	return page, err
}

// Find returns the whole id of the one run whose id has this start.
func (all *Runs) Find(start string) (string, error) {
	start = strings.ToLower(strings.TrimSpace(start))
	found := slices.DeleteFunc(slices.Clone(all.Runs), func(r Run) bool { return !strings.HasPrefix(r.ID, start) })
	switch {
	case len(found) > 1:
		return "", fmt.Errorf("%d runs begin with %q: give more of the id", len(found), start)
	case len(found) == 1:
		return found[0].ID, nil
	case record.IsRunID(start) && all.Earlier > 0:
		return start, nil
	}
	return "", fmt.Errorf("the board has no run %.20q: see its runs", start)
}

package web

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"jetlag/internal/hub/fleet"
)

// maxLabelNames bounds the choice of labels to group by.
const maxLabelNames = 100

type shownBoard struct {
	ID string `json:"id"`
	*fleet.Board
	State fleet.State          `json:"state"`
	Worst *fleet.RecentSubject `json:"worst,omitempty"`
}

func show(b *fleet.Board, now time.Time) shownBoard {
	return shownBoard{boardID(b.ID()), b, b.State(now), b.Worst()}
}

// moment lets the page tell ages without the browser's clock, and a lost broker without a second request.
type moment struct {
	Now    time.Time    `json:"now"`
	Health fleet.Health `json:"health"`
}

func (s *server) moment(r *http.Request) moment {
	health := s.healthNow(r.Context())
	return moment{time.Now().UTC(), health}
}

type listing struct {
	moment
	Fleet      fleet.Group   `json:"fleet"`
	Labels     []string      `json:"labels"`
	GroupCount int           `json:"group_count,omitempty"`
	Groups     []fleet.Group `json:"groups,omitempty"`
	Matched    int           `json:"matched"`
	Boards     []shownBoard  `json:"boards"`
	FirstSteps []Step        `json:"first_steps,omitempty"`
}

// boards filters, groups and sorts here, so that a page of a large fleet gets only what it shows.
func (s *server) boards(w http.ResponseWriter, r *http.Request) error {
	limit, err := strconv.ParseUint(queryOr(r, "limit", "1000000"), 10, 31)
	state := fleet.State(r.FormValue("state"))
	property := fleet.PropertyNamed(r.FormValue("group"))
	switch {
	case err != nil:
		return badRequest("limit must be a number of boards, such as 100")
	case !slices.Contains([]fleet.State{"", fleet.Live, fleet.Stopped, fleet.Silent}, state):
		return badRequest("state must be live, stopped or silent")
	case property == nil && (r.FormValue("group") != "" || r.Form.Has("value")):
		return badRequest(badGroup)
	}
	l := listing{moment: s.moment(r), Boards: []shownBoard{}}
	all := s.fleet.Boards()
	if len(all) == 0 {
		l.FirstSteps = s.firstSteps()
	}
	boards := make([]*fleet.Board, len(all))
	for i := range all {
		boards[i] = &all[i]
	}
	l.Fleet = fleet.Total(boards, l.Now)
	l.Labels = labelNames(boards)

	words := strings.Fields(strings.ToLower(r.FormValue("filter")))
	boards = slices.DeleteFunc(boards, func(b *fleet.Board) bool {
		return state != "" && b.State(l.Now) != state || !b.Matches(words)
	})
	if property != nil {
		groups := fleet.Groups(boards, property, l.Now)
		l.GroupCount = len(groups)
		l.Groups = first(groups, int(limit))
	}
	if r.Form.Has("value") {
		value := r.FormValue("value")
		boards = slices.DeleteFunc(boards, func(b *fleet.Board) bool { return property(b.Setting()) != value })
	}
	if !fleet.Sort(boards, queryOr(r, "sort", "misses")) {
		return badRequest("sort must be misses, p99, temperature, contact or name")
	}
	l.Matched = len(boards)
	for _, b := range first(boards, int(limit)) {
		l.Boards = append(l.Boards, show(b, l.Now))
	}
	return writeJSON(w, http.StatusOK, l)
}

func first[T any](all []T, n int) []T { return all[:min(n, len(all))] }

func labelNames(boards []*fleet.Board) []string {
	names := map[string]string{}
	for _, b := range boards {
		maps.Copy(names, b.Labels)
	}
	return append([]string{}, first(slices.Sorted(maps.Keys(names)), maxLabelNames)...)
}

func (s *server) board(w http.ResponseWriter, r *http.Request) error {
	board, err := s.fleet.Board(parseBoardID(r.PathValue("board")))
	if err != nil {
		return err
	}
	m := s.moment(r)
	return writeJSON(w, http.StatusOK, struct {
		moment
		shownBoard
	}{m, show(&board, m.Now)})
}

func (s *server) runs(w http.ResponseWriter, r *http.Request) error {
	runs, err := s.fleet.Runs(r.Context(), parseBoardID(r.PathValue("board")))
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, map[string]any{"runs": append([]fleet.Run{}, runs...)})
}

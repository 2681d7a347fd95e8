package web

import (
	"cmp"
	"net/http"
	"time"

	"jetlag/internal/hub/fleet"
)

const badGroup = "group must be model, jetpack, profile or label:NAME"

// selection reads the board and the span to which history is narrowed.
func (s *server) selection(r *http.Request) (within fleet.Selection, _ error) {
	if id := r.FormValue("board"); id != "" {
		within.Board = parseBoardID(id)
		if _, err := s.fleet.Board(within.Board); err != nil {
			return within, err
		}
	}
	if since := r.FormValue("since"); since != "" {
		age, err := fleet.ParseAge(since)
		if err != nil {
			return within, badRequest("since must be a time with its unit, such as 90m, 12h or 30d")
		}
		within.Since = time.Now().Add(-age)
	}
	return within, nil
}

// history takes everything as one group, unless it is told what to group by.
func (s *server) history(w http.ResponseWriter, r *http.Request) error {
	within, err := s.selection(r)
	if err != nil {
		return err
	}
	by := func(*fleet.Setting) string { return "" }
	if name := r.FormValue("group"); name != "" {
		by = fleet.PropertyNamed(name)
	}
	if by == nil {
		return badRequest(badGroup)
	}
	groups, omitted := s.fleet.History().Groups(within, by)
	return writeJSON(w, http.StatusOK, struct {
		Groups  []fleet.HistoryGroup `json:"groups"`
		Omitted int                  `json:"omitted_groups,omitempty"`
	}{groups, omitted})
}

type shownWorsening struct {
	ID   string `json:"id"`
	Name string `json:"board"`
	Twin string `json:"twin,omitempty"`
	fleet.Worsening
}

func (s *server) change(w http.ResponseWriter, r *http.Request) error {
	within, err := s.selection(r)
	by := fleet.PropertyNamed(r.FormValue("group"))
	switch {
	case err != nil:
		return err
	case by == nil:
		return badRequest(badGroup)
	case r.FormValue("before") == r.FormValue("after"):
		return badRequest("give two different values as before and after; /api/history lists them")
	}
	change := s.fleet.History().Change(within, by, r.FormValue("before"), r.FormValue("after"))
	worse := []shownWorsening{}
	for _, each := range change.Worse {
		worse = append(worse, shownWorsening{boardID(each.Board), each.Board.Name, each.Board.Twin, each})
	}
	return writeJSON(w, http.StatusOK, struct {
		answer
		fleet.Change
		Worse []shownWorsening `json:"worse"`
	}{answerTo(&change, s.boardsWith(within, by, change.After)), change, worse})
}

// boardsWith totals the selected boards that have a value now. The doubts of their earlier runs are in the change.
func (s *server) boardsWith(within fleet.Selection, by fleet.Property, value string) fleet.Group {
	var boards []*fleet.Board
	for _, b := range s.fleet.Heard() {
		if (within.Board.Name == "" || b.ID() == within.Board) && by(b.Setting()) == value {
			boards = append(boards, &b)
		}
	}
	return fleet.Total(boards, time.Now())
}

func (s *server) trend(w http.ResponseWriter, r *http.Request) error {
	within, err := s.selection(r)
	if err != nil {
		return err
	}
	pipeline, chain := r.FormValue(fleet.Pipeline), r.FormValue(fleet.Chain)
	if (pipeline == "") == (chain == "") {
		return badRequest("give the name of either a pipeline or a chain; /api/history lists them")
	}
	subject := fleet.Subject{Kind: fleet.Pipeline, Name: cmp.Or(pipeline, chain)}
	if chain != "" {
		subject.Kind = fleet.Chain
	}
	return writeJSON(w, http.StatusOK, s.fleet.History().Trend(within, subject, time.Now()))
}

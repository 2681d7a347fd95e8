package remote

import (
	"errors"
	"fmt"
	"strings"

	"jetlag/internal/report/textreport"
	"jetlag/internal/report/wording"
	"jetlag/internal/sys/clockgrid"
)

// apply keeps its session open, so that the session's guard restores the clocks if the agent dies.
func (s *Server) apply(options map[string]string) (_ reply, err error) {
	grid := clockgrid.Grid{
		Profiles: list(options["profile"]),
		GPU:      list(options["gpu"]),
		EMC:      list(options["emc"]),
		CPU:      list(options["cpu-clock"]),
	}
	all, err := grid.Expand(s.board.Clocks)
	switch {
	case err != nil:
		return reply{}, err
	case grid.IsEmpty() || len(all) > 1:
		return reply{}, errors.New("give one profile, or one frequency for each clock, such as max or --gpu 852MHz")
	case s.held == nil:
		if s.held, err = s.board.Clocks.Begin(); err != nil {
			return reply{}, err
		}
	}
	plan, err := s.held.Apply(all[0])
	if err != nil {
		_, undoErr := s.restore("as a profile was refused")
		return reply{}, errors.Join(fmt.Errorf("%w; no profile of the link's is in force now", err), undoErr)
	}
	s.board.Note("over the link: applied " + all[0].Name)
	var changes []wording.Change
	for _, c := range plan.Changes {
		changes = append(changes, wording.Change{Knob: c.Knob.Name, From: c.From, To: c.To})
	}
	var text strings.Builder
	heading := fmt.Sprintf("Applied %s, until clocks restore, or %v with no request.", all[0].Name, s.board.Timeout)
	err = textreport.Changes(&text, heading, changes)
	return doneReply(text.String(), append(s.held.Notes(), plan.Notes...)), err
}

func (s *Server) restore(why string) (reply, error) {
	session := s.held
	s.held = nil
	if err := session.Close(); err != nil {
		s.board.Note(fmt.Sprintf("could not restore the clocks %s: %v", why, err))
		return reply{}, err
	}
	notes := session.Notes()
	s.board.Note(strings.Join(append([]string{"restored the clocks, " + why}, notes...), "; "))
	return doneReply("Restored the clocks.\n", notes), nil
}

// doneReply is the reply of a command that is already done.
func doneReply(text string, warnings []string) reply {
	r := reply{Output: [2][]byte{stdout: []byte(text)}, Exit: new(0)}
	for _, warning := range warnings {
		r.Output[stderr] = fmt.Appendln(r.Output[stderr], "warning:", warning)
	}
	return r
}

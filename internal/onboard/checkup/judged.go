package checkup

import (
	"context"
	"encoding/json"

	"jetlag/internal/link/agentsock"
	"jetlag/internal/onboard/agent"
	"jetlag/internal/onboard/doctor"
	"jetlag/internal/onboard/remote"
)

func (o Options) examine() *doctor.Report { return doctor.Examine(o.Board, o.Version, o.askAgent) }

// askAgent returns the runs that this board's agent has judged by its budgets file. The spool has them only as they
// were recorded. Without an agent that answers, there are none.
func (o Options) askAgent(ctx context.Context) (judged []doctor.Frames) {
	caller, err := agentsock.Local().Under(o.Board.Root).Dial(ctx)
	if err != nil {
		return nil
	}
	defer caller.Close()
	answer, err := remote.Client{Caller: caller}.Status(ctx)
	var status agent.Status
	if err != nil || json.Unmarshal(answer, &status) != nil {
		return nil
	}
	for _, run := range status.Runs {
		if run.JudgedBy != "" && run.Standing != nil {
			judged = append(judged, doctor.Frames{Run: run.ID, JudgedBy: run.JudgedBy, Standing: *run.Standing})
		}
	}
	return judged
}

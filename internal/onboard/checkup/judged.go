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

// askAgent returns what only this board's agent knows. Without one that answers, that is nothing.
func (o Options) askAgent(ctx context.Context) (says doctor.AgentSays) {
	caller, err := agentsock.Local().Under(o.Board.Root).Dial(ctx)
	if err != nil {
		return says
	}
	defer caller.Close()
	answer, err := remote.Client{Caller: caller}.Status(ctx)
	var status agent.Status
	if err != nil || json.Unmarshal(answer, &status) != nil {
		return says
	}
	for _, run := range status.Runs {
		if run.JudgedBy != "" && run.Standing != nil {
			judged := doctor.Frames{Run: run.ID, JudgedBy: run.JudgedBy, Standing: *run.Standing}
			says.Judged = append(says.Judged, judged)
		}
	}
	says.Now = status.Now
	return says
}

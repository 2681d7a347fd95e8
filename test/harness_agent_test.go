package test

import (
	"bytes"
	"fmt"
	"strings"

	"jetlag/internal/testkit/testenv"
)

type agentStatus struct {
	Board, Run string
	Boot       int
	Spool      struct {
		Backlog int64 `json:"backlog_batches"`
		Totals  struct{ Frames int64 }
	}
	Link     *struct{ Said string }
	Pipeline struct{ Failures int }
	Runs     []struct {
		ID    string
		Ended bool
	}
	Notes []struct{ Text string }
}

const quickAgent = "telemetry = '50ms'\nsync_every = '50ms'\n"

// agent starts an agent, and waits until it takes requests. It is killed when the test ends.
func (o *owner) agent(config string) *process {
	o.t.Helper()
	o.write("agent.toml", quickAgent+config)
	p := o.do("agent --config agent.toml")
	o.t.Cleanup(p.kill)
	o.awaitStatus("the agent", func(agentStatus) bool { return true })
	return p
}

func (u *user) awaitStatus(what string, holds func(agentStatus) bool) (s agentStatus) {
	u.t.Helper()
	eventually(u.t, what, func() bool {
		p := u.start("remote agent status --json")
		if p.Wait() != nil {
			return false
		}
		s = decode[agentStatus](p)
		return holds(s)
	})
	return s
}

func (u *user) awaitNote(text string) {
	u.t.Helper()
	u.awaitStatus(text, func(s agentStatus) bool { return strings.Contains(fmt.Sprint(s.Notes), text) })
}

// fetch returns the path of a run from the agent's spool.
func (u *user) fetch(url, run string) string {
	u.t.Helper()
	said := u.start("remote", url, "get", run, "--out", "got").exits(0).stdout.String()
	return strings.TrimSpace(strings.TrimPrefix(said, "received "))
}

func (u *user) promtoolAccepts(metrics []byte) {
	u.t.Helper()
	p := u.command(testenv.Tool(u.t, "promtool"), "check", "metrics")
	p.Stdin = bytes.NewReader(metrics)
	p.start().exits(0)
}

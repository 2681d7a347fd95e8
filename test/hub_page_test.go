package test

import (
	"bytes"
	"fmt"
	"path/filepath"
	"testing"

	"jetlag/internal/testkit/testenv"
)

func TestAKilledAgentHasNotEndedAndAProbeHas(t *testing.T) {
	t.Parallel()
	o := withBoard(withH100(t), "tk1")
	h := o.newHub()
	config := fmt.Sprintf("board = 'bot'\nto = '%s'", h.url)
	agent := o.agent(config)
	h.awaitBoard("bot", func(listedBoard) bool { return true })
	o.start("send r --to agent").exits(0)
	h.awaitBoard("bot", ended)
	agent.kill()
	if b := h.awaitIdle().Boards[0]; b.Ended {
		t.Errorf("with its agent killed: %+v", b)
	}
	agent = o.agent(config)
	eventually(t, "the second agent to be heard", func() bool {
		_, runs := h.get("/api/boards/bot/runs")
		return bytes.Count(runs, []byte(`"command":"agent"`)) >= 2
	})
	agent.stop()
	h.awaitBoard("bot", func(b listedBoard) bool { return b.Ended })

	probe := filepath.Join(testenv.Root(), "test/testdata/format1-probe.jetlag")
	o.start("send --board bench --to", h.url, probe).exits(0)
	h.awaitBoard("bench", func(b listedBoard) bool { return b.Ended })
}

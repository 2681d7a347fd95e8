package test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"time"

	"jetlag/internal/analysis"
	"jetlag/internal/record"
	"jetlag/internal/record/recordtest"
	"jetlag/internal/testkit/fakeline"
)

// forgeRobot writes the file "robot": 500 images, with a standing each second. Its pipelines have 1,996 frames and
// no budget. Two of the images are lost, and one misses, since it waits 51 ms for the GPU.
func (u *user) forgeRobot() {
	var stack recordtest.Stack
	stack.Extra = func(message, hop int) (extra record.Passage) {
		if message == 200 && hop == recordtest.Detector {
			extra.GPU = 51 * time.Millisecond
		}
		return extra
	}
	stack.Drops = func(message, hop int) bool { return message/2 == 50 && hop == recordtest.Planner }
	batches := stack.Batches()
	var analyzer analysis.Analyzer
	for _, b := range batches {
		analyzer.Stamp(b)
		analyzer.Add(b)
	}
	u.write("robot", string(recordtest.File(recordtest.Pack(u.t, batches...)...)))
}

const robotsStanding = "camera-to-command missed 80 ms in 1 of 498 messages, and 2 never arrived"

func TestAChainGoesOverASerialLineToAHubAndIsCountedOnceAndApart(t *testing.T) {
	t.Parallel()
	h := newUser(t).newHub()
	h.forgeRobot()
	line := fakeline.New(t, noisy(921600))
	gateway := h.start("receive "+serialURL(line.B, 921600)+" --to", h.url)
	h.start("send robot --board bot --to " + serialURL(line.A, 921600)).exits(0)
	b := h.awaitBoard("bot", ended)
	h.gives(b, b.Latest.ID, "robot")
	gateway.stop()
	h.start("send robot --board bot --to", h.url).exits(0)
	h.awaitIdle()
	var metrics []byte
	eventually(t, "the chain's counters", func() bool {
		_, metrics = h.get("/metrics")
		return hasWholeRobot(metrics)
	})
	h.promtoolAccepts(metrics)
	hasRobotsMetrics(t, metrics)
}

// hasWholeRobot looks for the run's end and for its last message, since either may arrive first.
func hasWholeRobot(metrics []byte) bool {
	const lastMessage = `jetlag_end_to_end_seconds_count{board="bot",kind="chain",name="camera-to-command"} 498`
	return bytes.Contains(metrics, []byte(`jetlag_run_ended{board="bot"} 1`)) &&
		bytes.Contains(metrics, []byte(lastMessage))
}

func hasRobotsMetrics(t *testing.T, metrics []byte) {
	t.Helper()
	for _, want := range []string{
		`jetlag_frames_total{board="bot"} 1996`,
		`jetlag_misses_total{board="bot"} 0`,
		`jetlag_chain_messages_total{board="bot",chain="camera-to-command"} 498`,
		`jetlag_chain_misses_total{board="bot",chain="camera-to-command"} 1`,
		`jetlag_chain_missing_total{board="bot",chain="camera-to-command"} 2`,
		`jetlag_end_to_end_seconds_count{board="bot",kind="chain",name="camera-to-command"} 498`,
		`jetlag_end_to_end_misses_total{board="bot",kind="chain",name="camera-to-command"} 1`,
		`jetlag_end_to_end_missing_total{board="bot",kind="chain",name="camera-to-command"} 2`,
	} {
		if !bytes.Contains(metrics, []byte(want+"\n")) {
			t.Errorf("no %s in\n%s", want, metrics)
		}
	}
}

func TestTheAgentTheDoctorAndAnExcerptShowAChainThatMisses(t *testing.T) {
	t.Parallel()
	o := withoutBoard(newUser(t))
	o.forgeRobot()
	agent := o.agent("board = 'bot'\ntextfile = 'm.prom'")
	o.start("send robot --to agent").exits(0)
	o.start("remote agent status").exits(0, robotsStanding)
	o.start("remote agent runs").exits(0, robotsStanding)
	var metrics []byte
	eventually(t, "the run in the text file", func() bool {
		metrics, _ = os.ReadFile(o.path("m.prom"))
		return hasWholeRobot(metrics)
	})
	o.promtoolAccepts(metrics)
	hasRobotsMetrics(t, metrics)
	o.do("doctor").exits(0, "In the latest run, camera-to-command missed 80 ms in 1 of 498")
	agent.stop()

	o.write("log", o.start("dump robot --max 10k").exits(0).stdout.String())
	o.start("receive log --out runs").exits(0)
	excerpt := must(filepath.Glob(o.path("runs/excerpt-*")))[0]
	o.start("report", excerpt).exits(0, "As recorded, "+robotsStanding)
}

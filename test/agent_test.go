package test

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"jetlag/internal/testkit/fakeline"
)

func TestByDefaultTheAgentRecordsSensorsAndWatchedProgramsAndDoesNothingElse(t *testing.T) {
	t.Parallel()
	o := withBoard(newDeveloper(t).user, "orin-nano-jp6")
	agent := o.agent("")
	o.start("watch --out watched -- true").exits(0)
	s := o.awaitStatus("the watched run", func(s agentStatus) bool { return len(s.Runs) == 1 && s.Runs[0].Ended })
	if !o.sameBytes("watched", o.fetch("agent", s.Runs[0].ID[:6])) {
		t.Error("the spool's run differs from the file")
	}
	eventually(t, "readings in the spool", func() bool {
		return o.report(o.fetch("agent", s.Run)).Telemetry["temp.gpu"].Max == 53.343
	})
	o.start("remote agent status").exits(0, "link none: nothing is sent", "pipeline off", "Orin Nano")
	o.start("remote agent runs").exits(0, s.Run[:8], "agent", "watch")
	o.start("remote agent clocks apply max").exits(2, "run jetlag clocks apply directly")
	o.do("agent").exits(2, "another jetlag agent uses")
	libraries := string(must(os.ReadFile(fmt.Sprintf("/proc/%d/maps", agent.Process.Pid))))
	if len(agent.group()) != 1 || strings.Contains(libraries, "libcuda") ||
		len(o.Writes()) > 0 || o.Disturbances() > 0 {
		t.Errorf("processes %v, writes %v, %d disturbances", agent.group(), o.Writes(), o.Disturbances())
	}
	agent.stop()
}

func TestTheAgentRestartsAFailedPipelineAndSaysSo(t *testing.T) {
	t.Parallel()
	o := withoutBoard(withFakeGPU(t, "crash.cuStreamSynchronize=50"))
	agent := o.agent("[pipeline]\nmode = 'continuous'\nrate = 10\nperiod = '5ms'")
	s := o.awaitStatus("a second run", func(s agentStatus) bool { return s.Pipeline.Failures > 0 && len(s.Runs) > 1 })
	eventually(t, "the note in the spool", func() bool {
		report := o.start("report", o.fetch("agent", s.Run)).exits(0).stdout.String()
		return strings.Contains(report, "the pipeline failed, and restarts in 1s")
	})
	agent.stop().leavesNoWorker()
}

func TestAKilledAgentLeavesNoPipelineAndTheNextOneSaysSo(t *testing.T) {
	t.Parallel()
	o := withoutBoard(newUser(t))
	agent := o.agent("[pipeline]\nmode = 'continuous'\nbackend = 'cpu'\nrate = 10\nperiod = '5ms'")
	before := o.awaitStatus("frames", func(s agentStatus) bool { return s.Spool.Totals.Frames > 0 })
	_ = agent.Process.Kill()
	agent.leavesNoWorker()
	o.agent("")
	o.awaitNote("the one that recorded run " + before.Run + " was killed")
	after := o.awaitStatus("its totals", func(agentStatus) bool { return true })
	if after.Spool.Totals.Frames < before.Spool.Totals.Frames || after.Boot != 1 {
		t.Errorf("%+v, after %+v", after, before)
	}
}

func TestTheAgentTalksToSystemdAndNodeExporter(t *testing.T) {
	t.Parallel()
	o := withoutBoard(withH100(t))
	name := "@" + filepath.Base(filepath.Dir(o.dir))
	systemd := must(net.ListenPacket("unixgram", name))
	defer systemd.Close()
	heard := make(chan []string, 1)
	go func() {
		var states []string
		for state := make([]byte, 100); !slices.Contains(states, "STOPPING=1"); {
			n, _, err := systemd.ReadFrom(state)
			if err != nil {
				break
			}
			states = append(states, string(state[:n]))
		}
		heard <- slices.Compact(states)
	}()
	o.env = append(o.env, "NOTIFY_SOCKET="+name)
	agent := o.agent(`board = 'a"b\c'` + "\ntextfile = 'm.prom'\n[labels]\n'si te' = \"<b>\\n\"")
	o.start("send r --to agent").exits(0)
	var metrics []byte
	eventually(t, "the frames in the text file", func() bool {
		metrics, _ = os.ReadFile(o.path("m.prom"))
		return bytes.Contains(metrics, []byte(`jetlag_frames_total{board="a\"b\\c"} 20000`+"\n"))
	})
	o.promtoolAccepts(metrics)
	agent.stop()
	if fmt.Sprint(<-heard) != "[READY=1 WATCHDOG=1 STOPPING=1]" {
		t.Error("systemd did not hear that it is ready, alive and stopping")
	}
}

func TestABadConfigurationStartsNothing(t *testing.T) {
	t.Parallel()
	o := withoutBoard(newUser(t))
	for config, says := range map[string]string{
		"spool = 1":    "the nearest is spool_size",
		"to = 'agent'": "this agent's own socket",
		"[pipeline]\nmode = 'continuous'\nmemory = 'managed'": "pinned",
	} {
		o.write("agent.toml", config)
		o.do("agent --config agent.toml").exits(2, says)
	}
	o.do("agent --config absent").exits(2, "no such file")
	o.do("agent --check").exits(0, "link none", "pipeline off")
	if left := must(filepath.Glob(o.path("state*"))); len(left) > 0 {
		t.Error(left)
	}
}

func TestWhatTheAgentRecordedCrossesALineThatComesLater(t *testing.T) {
	t.Parallel()
	o := withoutBoard(withH100(t))
	line := fakeline.New(t, noisy(921600))
	config := fmt.Sprintf("board = '../bot'\nto = '%s'", serialURL(line.A, 921600))
	agent := o.agent(config)
	o.start("send r --to agent").exits(0)
	run := o.awaitStatus("the run", func(s agentStatus) bool { return s.Spool.Totals.Frames == 20_000 }).Runs[0].ID
	agent.kill()
	o.agent(config)
	receiver := o.start("receive --out in " + serialURL(line.B, 921600))
	eventually(t, "the whole run", func() bool {
		isWhole := func(path string) bool { return o.sameBytes("r", "in/"+filepath.Base(path)) }
		return slices.ContainsFunc(must(filepath.Glob(o.path("in/*"+run+".jetlag"))), isWhole)
	})
	receiver.stop()
}

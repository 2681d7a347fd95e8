package test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"jetlag/internal/measure/watch/preload/preloadtest"
)

// endlessLoop has frames of 2 ms, with no steady rate for a busy machine to break.
var endlessLoop = repeat(1e6, "sleep 9000; spin 2000;"+frame+"sleep 23000; spin 2000;"+frame)

// preloaded starts the scripted program under another name, with nothing but the preload.
func (d *developer) preloaded(name, script string, change ...func(*process)) *process {
	d.t.Helper()
	library := strings.TrimSpace(d.start("preload").exits(0).stdout.String())
	args := d.kit.Args(preloadtest.ProcAddress2, script)
	program := filepath.Join(d.kit.Dir, name)
	_ = os.Link(args[0], program) // it is there if the service has run before
	p := d.command(program, args[1:]...)
	p.Env = append(p.Env, "LD_PRELOAD="+library)
	for _, apply := range change {
		apply(p)
	}
	d.t.Cleanup(p.kill)
	return p.start()
}

// awaitPrograms returns the agent's latest run, and its id, once that holds.
func (u *user) awaitPrograms(what string, holds func(watchSummary) bool) (s watchSummary, id string) {
	u.t.Helper()
	u.awaitStatus(what, func(status agentStatus) bool {
		if len(status.Runs) == 0 {
			return false
		}
		id = status.Runs[len(status.Runs)-1].ID
		s = decode[watchSummary](u.start("report --json", u.fetch("agent", id)).exits(0))
		return holds(s)
	})
	return s, id
}

func framesOf(names ...string) func(watchSummary) bool {
	return func(s watchSummary) bool {
		var have []string
		for _, p := range s.Pipelines {
			if p.Frames > 0 {
				have = append(have, p.Name)
			}
		}
		slices.Sort(have)
		return slices.Equal(have, names)
	}
}

func TestTheAgentRecordsServicesInWhicheverOrderTheyStart(t *testing.T) {
	t.Parallel()
	d := newDeveloper(t)
	o := withoutBoard(d.user)
	early := d.preloaded("early", endlessLoop)
	agent := o.agent("")
	d.preloaded("late", endlessLoop)
	d.preloaded("off", endlessLoop, func(p *process) { p.Env = append(p.Env, "JETLAG_OFF=1") })
	s, first := o.awaitPrograms("both services", framesOf("early", "late"))
	if _, hasCost := s.Latency["sync_cost"]; hasCost || s.Dropped > 0 {
		t.Errorf("the agent put work on the GPU, or lost calls: %+v", s)
	}

	// The program makes more calls than a ring holds while the agent is stopped, and ends all the same.
	_ = agent.Process.Signal(syscall.SIGSTOP)
	d.preloaded("brief", "cuLaunchKernel kernel:k times=40000").exits(0)
	_ = agent.Process.Signal(syscall.SIGCONT)
	o.awaitPrograms("the lost calls", func(s watchSummary) bool { return s.Dropped > 20000 })

	agent.kill()
	early.kill()
	o.agent("")
	if _, second := o.awaitPrograms("the service that is left", framesOf("late")); second == first {
		t.Error("a new agent went on with the run of the one that was killed")
	}
}

func TestAServiceInAContainerIsRecorded(t *testing.T) {
	t.Parallel()
	d := newDeveloper(t)
	if os.Geteuid() != 0 {
		t.Skip("only root can change users")
	}
	d.env = append(d.env, "JETLAG_AGENT="+filepath.Join(preloadtest.PublicDir(t), "agent.sock"))
	o := withoutBoard(d.user)
	o.agent("")
	contain := func(p *process) {
		p.Dir = "/"
		p.SysProcAttr.Cloneflags = syscall.CLONE_NEWPID | syscall.CLONE_NEWIPC | syscall.CLONE_NEWNS
		p.SysProcAttr.Credential = &syscall.Credential{Uid: 65534, Gid: 65534}
	}
	// Each is process 1 to itself.
	d.preloaded("one", endlessLoop, contain)
	other := d.preloaded("other", endlessLoop, contain)
	o.awaitPrograms("both containers", framesOf("one", "other"))

	pid := fmt.Sprint(other.Process.Pid)
	s := decode[watchSummary](d.start("watch --json --agent=false --out r --for 5s --pid", pid).exits(0))
	if !framesOf("other")(s) {
		t.Errorf("%+v", s)
	}
}

func TestTheAgentReloadsItsBudgetsAndCanBeSwitchedOff(t *testing.T) {
	t.Parallel()
	d := newDeveloper(t)
	o := withoutBoard(d.user)
	budget := func(text string) { o.write("budgets.toml", "[[pipeline]]\nname = 'robot'\nbudget = '"+text+"'") }
	budget("1h")
	agent := o.agent(fmt.Sprintf("budgets = %q\ndevice_time = 'end'", o.path("budgets.toml")))
	d.preloaded("robot", endlessLoop)
	if s, _ := o.awaitPrograms("frames", framesOf("robot")); s.Misses > 0 {
		t.Errorf("%+v", s)
	}
	budget("soon")
	_ = agent.Process.Signal(syscall.SIGHUP)
	o.awaitNote("the budgets stay as they were")
	budget("1ms")
	_ = agent.Process.Signal(syscall.SIGHUP)
	o.awaitPrograms("misses", func(s watchSummary) bool { return s.Misses > 0 && s.Misses == s.Frames })

	off := filepath.Join(o.root, "etc/jetlag/off")
	_ = os.MkdirAll(filepath.Dir(off), 0o755)
	_ = os.WriteFile(off, nil, 0o644)
	o.awaitNote("no program is recorded while /etc/jetlag/off exists")
	ended := len(o.awaitStatus("the run's end", func(s agentStatus) bool { return s.Runs[len(s.Runs)-1].Ended }).Runs)
	_ = os.Remove(off)
	o.awaitStatus("another run", func(s agentStatus) bool { return len(s.Runs) > ended })
}

func TestTheAgentTellsAtOnceOfAServiceThatHangsOrCrashes(t *testing.T) {
	t.Parallel()
	d := newDeveloper(t)
	o := withoutBoard(d.user)
	o.write("budgets.toml", "[[pipeline]]\nname = '*'\nbudget = '1s'")
	o.agent(fmt.Sprintf("budgets = %q", o.path("budgets.toml")))
	d.preloaded("sound", endlessLoop)
	o.awaitPrograms("frames", framesOf("sound"))
	some := repeat(40, "sleep 10000;"+frame)
	d.preloaded("hanging", some+launch+"cuStreamSynchronize sleep=600000000")
	d.preloaded("crashing", some+"raise 11")
	o.awaitStatus("both doubts", func(s agentStatus) bool {
		report := o.start("report --json", o.fetch("agent", s.Runs[0].ID)).exits(0).stdout.String()
		return strings.Contains(report, `"hung"`) &&
			strings.Contains(report, "crashing ended without reaching its exit")
	})
}

func TestWatchByPID(t *testing.T) {
	t.Parallel()
	d := newDeveloper(t)
	robot := d.preloaded("robot", "fork { "+endlessLoop+" }; wait")
	pid := fmt.Sprint(robot.Process.Pid)
	eventually(t, "its child", func() bool { return len(robot.group()) == 2 })
	d.start("watch --out r --for 5s --budget 1ms --max-miss 1 --pid", pid).exits(1, "FAIL")
	if len(robot.group()) != 2 {
		t.Error("the program has not run on")
	}

	bare := d.command("sleep", "600").start()
	t.Cleanup(bare.kill)
	d.start("watch --pid", fmt.Sprint(bare.Process.Pid)).exits(2, "does not have jetlag's preload", "--systemd")
	d.start("watch --pid 4194305").exits(2, "there is no process")
	d.start("watch --pid 1 -- true").exits(2, "either")
}

func TestPreloadPrintsRecipes(t *testing.T) {
	t.Parallel()
	d := newDeveloper(t)
	folder := filepath.Dir(binary)
	d.env = append(d.env, "JETLAG_AGENT=")
	d.start("preload --systemd").exits(0, "[Service] Environment=LD_PRELOAD="+folder+"/jetlag-standin.so")
	d.start("preload --compose").exits(0, "LD_PRELOAD: /opt/jetlag/jetlag-standin.so",
		"- "+folder+":/opt/jetlag:ro", "- /run/jetlag/programs:/run/jetlag/programs:ro")
	d.env = append(d.env, "JETLAG_AGENT=/my run/100%/a.sock")
	d.start("preload --systemd").exits(0, `"JETLAG_AGENT=/my run/100%%/a.sock"`)
}

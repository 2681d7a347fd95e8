package test

import (
	"os"
	osuser "os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"jetlag/internal/testkit/testenv"
)

// doAs starts jetlag as the user nobody, in these groups.
func (o *owner) doAs(groups []uint32, args ...string) *process {
	o.t.Helper()
	p := o.command(binary, args...)
	p.SysProcAttr.Credential = &syscall.Credential{Uid: 65534, Gid: 65534, Groups: groups}
	return p.start()
}

func TestOnlyTheAgentsGroupReachesItWhateverTheUmask(t *testing.T) {
	t.Parallel()
	group, err := osuser.LookupGroupId("1")
	if os.Geteuid() != 0 || err != nil {
		testenv.Missing(t, "becoming another user needs root, and a group with the id 1")
	}
	member := []uint32{1}
	for _, umask := range []string{"000", "077"} {
		o := withPlainBoard(newUser(t), "orin-nano-jp6")
		o.runs("chmod", "a+rx", filepath.Dir(binary), filepath.Dir(o.dir), o.dir, o.root)
		o.env = append(o.env, "JETLAG_AGENT=run/jetlag/agent.sock")
		o.write("agent.toml", "socket_group = "+strconv.Quote(group.Name))
		shell := []string{"sh", "-c", "umask " + umask + `; exec "$@"`, "sh", binary}
		agent := o.through(shell, o.args("agent --config agent.toml")...).start()
		t.Cleanup(agent.kill)
		o.awaitStatus("the agent", func(agentStatus) bool { return true })

		o.doAs(member, "remote", "agent", "status").exits(0)
		o.doAs(member, o.args("dump")...).exits(0)
		o.doAs(member, o.args("doctor")...).exits(0, "boot 1")
		o.doAs(nil, "remote", "agent", "status").exits(2, "no permission")
		o.doAs(nil, o.args("dump")...).exits(2, "use sudo")
		screen := o.doAs(nil, o.args("doctor")...).
			exits(0, "5.00 V", "NOTE 84 You may not read the agent's record", "last boot unknown").stdout.String()
		if strings.Contains(screen, "No agent is recording") {
			t.Error(screen)
		}
		agent.stop()
	}
}

func TestSysrootMovesTheAgentsSocket(t *testing.T) {
	t.Parallel()
	o := withoutBoard(newDeveloper(t).user)
	o.root = "board" // a socket's path must be short
	const socket = "JETLAG_AGENT=board/run/jetlag/agent.sock"
	asker := &user{t: t, dir: o.dir, env: []string{socket}}
	o.env = append(o.env, "JETLAG_AGENT=")
	agent := o.do("agent")
	t.Cleanup(agent.kill)
	asker.awaitStatus("the agent", func(agentStatus) bool { return true })

	o.start("watch --sysroot board --out watched -- true").exits(0, "this run also goes to the agent")
	o.do("run --to agent --out ran --frames 10" + lightLoad).exits(0)
	asker.awaitStatus("both runs", func(s agentStatus) bool { return len(s.Runs) == 2 })
	o.do("agent --to agent").exits(2, "this agent's own socket")
	agent.stop()
}

func TestTheAgentAcknowledgesOnlyWhatIsOnItsDisk(t *testing.T) {
	t.Parallel()
	o := withoutBoard(withH100(t))
	o.write("agent.toml", "sync_every = '10s'")
	agent := o.do("agent --config agent.toml")
	t.Cleanup(agent.kill)
	o.awaitStatus("the agent", func(agentStatus) bool { return true })
	o.start("send r --to agent").exits(0)
	// The totals count only what has been synced.
	if s := o.awaitStatus("its totals", func(agentStatus) bool { return true }); s.Spool.Totals.Frames != 20_000 {
		t.Errorf("%+v", s.Spool)
	}
	agent.stop()
}

package test

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"jetlag/internal/testkit/testenv"
)

const liveRun = "run --backend cpu --rate 10 --for 10m --warmup 0 --out r --to agent"

// finishLive ends a live run, and returns its frames. It sends the file again only if the run says to.
func (u *user) finishLive(run *process) int64 {
	run.signalGroup(syscall.SIGINT)
	said := run.exits(0).stderr.String()
	if strings.Contains(said, "were dropped") {
		u.t.Fatal(said)
	}
	if strings.Contains(said, "are not delivered") {
		u.start("send r --to agent").exits(0)
	}
	return u.report("r").Frames
}

func streamLeader(t *testing.T, conn *nats.Conn) string {
	var info struct {
		Cluster struct {
			Leader   string
			Replicas []struct{ Current bool }
		}
	}
	eventually(t, "three replicas", func() bool {
		reply, err := conn.Request("$JS.API.STREAM.INFO.JETLAG_BATCHES", nil, time.Second)
		return err == nil && json.Unmarshal(reply.Data, &info) == nil &&
			info.Cluster.Leader != "" && len(info.Cluster.Replicas) == 2
	})
	return info.Cluster.Leader
}

func TestAClusterLosesItsLeaderAHubAndAnAgentInMidRun(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	port := freePorts()
	boards := []*owner{withoutBoard(newUser(t)), withoutBoard(newUser(t))}
	for i := range boards {
		u.enrol(fmt.Sprint("bot", i))
	}
	u.enrol("--hub", "--out", "hub/hub.creds", "hub/hub")
	u.env = append(u.env, "PATH="+filepath.Dir(natsServer())+":"+os.Getenv("PATH"))
	startCluster := filepath.Join(testenv.Root(), "deploy/cluster/start-local.sh")
	t.Cleanup(u.command(startCluster, "hub", strconv.Itoa(port)).start().kill)
	url := func(member string) string {
		return fmt.Sprintf("nats://127.0.0.1:%d,127.0.0.1:%d,127.0.0.1:%d?creds=%s.creds",
			port, port+1, port+2, u.path(member))
	}
	eventually(t, "a node", func() bool {
		conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", port))
		return err == nil && conn.Close() == nil
	})
	flags := []string{"--nats", url("hub/hub"), "--keep-size", "100MB"}
	doomed := u.startHub(flags...)
	survivor := u.startHub(flags...)

	config := func(i int) string { return fmt.Sprintf("board = 'bot%d'\nto = '%s'", i, url(fmt.Sprint("bot", i))) }
	var agents, runs []*process
	for i, o := range boards {
		agents = append(agents, o.agent(config(i)))
		runs = append(runs, o.start(liveRun))
	}
	awaitMore := func() {
		before := survivor.awaitBoard("bot0", func(listedBoard) bool { return true }).Frames
		survivor.awaitBoard("bot0", func(b listedBoard) bool { return b.Frames > before })
	}
	awaitMore()
	leader := must(os.ReadFile(u.path("hub/" + streamLeader(t, connect(t, url("hub/hub"))) + ".pid")))
	if err := syscall.Kill(must(strconv.Atoi(string(leader))), syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	doomed.process.kill()
	agents[0].kill()
	agents[0] = boards[0].agent(config(0))
	awaitMore()

	var allFrames, allMisses int64
	for i, o := range boards {
		frames := o.finishLive(runs[i])
		b := survivor.awaitBoard(fmt.Sprint("bot", i), func(b listedBoard) bool {
			return b.Latest.Ended && b.Frames == frames
		})
		survivor.gives(b, b.Latest.ID, must(filepath.Rel(u.dir, o.path("r"))))
		allFrames += frames
		allMisses += b.Misses
	}
	survivor.awaitHistory(allFrames, allMisses)
	for i, o := range boards {
		agents[i].kill()
		o.start(fmt.Sprint("send r --board bot", i, " --to"), url(fmt.Sprint("bot", i))).exits(0)
	}
	revived := survivor.restart()
	revived.awaitIdle()
	revived.awaitHistory(allFrames, allMisses)
}

// A slowProxy is a slow network in front of a hub, which passes only so many bytes until it is opened.
type slowProxy struct {
	left   atomic.Int64
	opened atomic.Bool
}

func (n *slowProxy) serve(listener net.Listener, hub string) {
	for {
		board, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer board.Close()
			server, err := net.Dial("tcp", hub)
			if err != nil {
				return
			}
			defer server.Close()
			go io.Copy(board, server) //nolint:errcheck // the other direction ends too
			for piece := make([]byte, 4000); err == nil; {
				if n.opened.Load() {
					_, _ = io.Copy(server, board)
					return
				}
				time.Sleep(20 * time.Millisecond)
				if n.left.Load() > 0 {
					var size int
					size, err = board.Read(piece)
					n.left.Add(int64(-size))
					_, _ = server.Write(piece[:size])
				}
			}
		}()
	}
}

func TestAnAgentCatchesUpOnAnHourWithoutHoldingBackItsLiveSummaries(t *testing.T) {
	t.Parallel()
	o := withoutBoard(newUser(t))
	seconds := 3600
	if testenv.Race {
		seconds = 900
	}
	backlog := o.replay("hour", seconds)
	address := fmt.Sprint("127.0.0.1:", freePorts())
	o.agent("board = 'bot'\nto = 'nats://" + address + "'")
	o.start("send hour --to agent").exits(0)
	run := o.start(liveRun)
	s := o.awaitStatus("the live run", func(s agentStatus) bool { return s.Spool.Totals.Frames > backlog })

	h := o.newHub()
	listener := must(net.Listen("tcp", address))
	n := new(slowProxy)
	defer listener.Close()
	defer n.opened.Store(true)
	n.left.Store(must(os.Stat(o.path("hour"))).Size() * 3 / 4)
	go n.serve(listener, strings.TrimPrefix(h.url, "nats://"))
	for range 2 {
		made := o.awaitFrames()
		h.awaitBoard("bot", func(b listedBoard) bool { return b.Latest.ID == s.Runs[1].ID && b.Latest.Frames > made })
	}
	n.opened.Store(true)
	frames := o.finishLive(run)
	b := h.awaitBoard("bot", func(b listedBoard) bool { return b.Frames == backlog+frames })
	o.awaitStatus("the backlog to be gone", func(s agentStatus) bool { return s.Spool.Backlog < 10 })
	h.gives(b, s.Runs[0].ID, "hour")
	h.gives(b, s.Runs[1].ID, "r")
}

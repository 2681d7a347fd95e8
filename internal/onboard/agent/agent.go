// Package agent records a board without end: its own telemetry, the programs that have the preload, and the runs that
// come to its socket. All goes into the spool, and from there to a link. docs/reference/agent.md describes it.
package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"

	"jetlag/internal/link/agentsock"
	"jetlag/internal/onboard/remote"
	"jetlag/internal/onboard/spool"
	"jetlag/internal/sys/boardname"
	"jetlag/internal/sys/mono"
	"jetlag/profiles"
)

// Options is a configuration, and what the command adds to it.
type Options struct {
	Config
	Clocks  profiles.Controller // says where the board and the state are
	Version string
	Log     func(string)
	// Reload has the budgets file read again. It may be nil.
	Reload <-chan os.Signal

	socket  agentsock.Link
	profile *profileWatch
}

type agent struct {
	Options
	began    time.Duration
	spool    *spool.Spool
	runs     recentRuns
	own      *ownRunWriter
	pipeline *pipelineRunner
	uplink   *uplink
}

// Run records until the context ends. Once it has begun, no trouble of the disk, the link or the GPU ends it.
func Run(ctx context.Context, o Options) (err error) {
	givenName := o.Board
	o.Board = cmp.Or(givenName, boardname.Host(o.Clocks))
	o.socket = agentsock.Local().Under(o.Clocks.Root)
	if to, ok := o.To.(agentsock.Link); ok {
		to = to.Under(o.Clocks.Root)
		if samePlace(to.Path(), o.socket.Path()) {
			return fmt.Errorf("%s is this agent's own socket: send to a serial line or a hub", to)
		}
	}
	group, err := findGroup(o.SocketGroup)
	if err != nil {
		return err
	}
	a := &agent{Options: o, began: mono.Now(), runs: recentRuns{budgets: o.Budgets}}
	dir := spool.Dir(o.Clocks.StateDir)
	a.spool, err = spool.Open(dir, spool.Options{
		Cap:    o.SpoolSize,
		BootID: spool.BootID(o.Clocks.Root),
		Group:  group,
		Stored: a.runs.add,
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, a.spool.Close()) }()
	listener, err := listen(o.socket, group, o.SocketGroup != "")
	if err != nil {
		return err
	}
	if err := boardname.Keep(o.Clocks, givenName); err != nil {
		o.Log("other commands may call this board by another name: " + err.Error())
	}
	a.profile = watchProfile(ctx, o.Clocks)
	a.own = newOwnRunWriter(&a.Options, a.spool)
	a.noteLastEnding(dir)
	if o.Budgets.Err != nil {
		a.own.note("no run is judged by the budgets file: " + o.Budgets.Err.Error())
	}
	a.pipeline = newPipelineRunner(&a.Options, a.own.note)
	a.uplink = &uplink{Options: &a.Options, spool: a.spool}
	a.serve(ctx, listener)
	o.Log("stopped")
	return nil
}

// serve runs all parts until the context ends. Then each stops before those that take its last batches.
func (a *agent) serve(ctx context.Context, listener net.Listener) {
	server := remote.NewServer(remote.Board{
		Name:         a.Board,
		Clocks:       a.Clocks,
		Agent:        a.socket.String(),
		AllowControl: a.AllowControl,
		Timeout:      a.ControlTimeout,
		Status:       func() any { return a.status() },
		Top:          a.topAnswerer(),
		Note:         a.own.note,
		Pause:        a.pipeline.pause,
	})
	stopLink := start(func(ctx context.Context) { a.uplink.run(ctx, server.Answer) })
	local := agentsock.Server{Store: a.commit, Answer: server.AnswerLocal}
	stopSocket := start(func(ctx context.Context) { local.Serve(ctx, listener) })
	stopRecording := start(a.record)
	stopPipeline := start(a.pipeline.run)
	programs := &programRecorder{
		Options: &a.Options,
		spool:   a.spool,
		packer:  a.own.packer,
		note:    a.own.note,
		budgets: a.runs.currentBudgets,
	}
	stopPrograms := start(programs.run)

	for ctx.Err() == nil {
		select {
		case <-a.Reload:
			a.reloadBudgets()
		case <-ctx.Done():
		}
	}
	notify(daemon.SdNotifyStopping)
	var stopping sync.WaitGroup
	stopping.Go(server.Close)
	stopping.Go(stopPipeline)
	stopping.Go(stopPrograms)
	stopping.Wait()
	stopSocket()
	stopRecording()
	a.uplink.drain()
	stopLink()
}

func (a *agent) commit(user uint32, batches [][]byte) []error {
	return a.spool.Commit(spool.SenderOf(user), batches)
}

// start runs a part in the background. stop ends the part's context, and waits for it to return.
func start(part func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { part(ctx) })
	return func() {
		cancel()
		running.Wait()
	}
}

// record writes the agent's own run until the context ends.
// It feeds the watchdog only after a sync has returned, so that an agent that is stuck on anything is restarted.
func (a *agent) record(ctx context.Context) {
	metrics := textfile{path: a.Textfile, log: a.Log}
	a.own.commit()
	metrics.write(a.status)
	a.Log(fmt.Sprintf("recording run %s in %s, and listening at %s",
		a.own.id(), spool.Dir(a.Clocks.StateDir), a.socket.Path()))
	notify(daemon.SdNotifyReady)

	tick, commitEvery := schedule(a.SyncEvery, a.Telemetry)
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	commits := 0
	committedAt := mono.Now()
	for awaitTick(ctx, ticker) {
		urgent := a.own.gather()
		// The nearest tick counts, even if it is a little early.
		due := mono.Now()-committedAt+tick/2 >= commitEvery
		if !urgent && !due {
			continue
		}
		committedAt = mono.Now()
		a.noteDrops()
		a.own.commit()
		notify(daemon.SdNotifyWatchdog)
		commits++
		if commits%commitsPerTextfile == 0 {
			metrics.write(a.status)
		}
	}
	a.own.end()
	metrics.write(a.status)
}

// schedule returns the times between looks at the readings, and between commits, which is a whole number of those.
// A commit begins early enough to have ended within syncEvery of the one before.
func schedule(syncEvery, telemetry time.Duration) (tick, commitEvery time.Duration) {
	commitEvery = syncEvery / 10 * 9
	longestTick := max(telemetry, time.Second)
	ticks := (commitEvery + longestTick - 1) / longestTick
	return commitEvery / ticks, commitEvery
}

// awaitTick reports whether the next tick came before the context's end.
func awaitTick(ctx context.Context, ticker *time.Ticker) bool {
	select {
	case <-ticker.C:
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}

// notify does nothing without systemd. If it fails, systemd acts on the silence.
func notify(state string) { _, _ = daemon.SdNotify(false, state) }

// noteLastEnding says so if the agent before this one had no orderly stop.
func (a *agent) noteLastEnding(dir string) {
	runs, _ := spool.AgentsRuns(dir) // an error only costs the note
	var last *spool.Run
	for i, r := range runs {
		if r.ID != a.own.id() {
			last = &runs[i]
		}
	}
	if last == nil || last.Ended {
		return
	}
	if last.Boot == a.spool.Boot() {
		a.own.note(fmt.Sprintf("the agent was restarted: the one that recorded run %s was killed, or crashed", last.ID))
	} else {
		a.own.note(fmt.Sprintf("boot %d ended with no orderly stop of the agent: see jetlag doctor", last.Boot))
	}
}

// noteDrops tells the other end of what it will never get, which may be whole runs.
func (a *agent) noteDrops() {
	if dropped := a.spool.Usage().DroppedUnsent; a.To != nil && a.uplink.shouldNoteDrops(dropped) {
		a.own.note(fmt.Sprintf("the spool is full: since the agent began, "+
			"it has dropped %d batches that the link had not taken", dropped))
	}
}

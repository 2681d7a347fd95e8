// Package agent records a board without end: its own telemetry, and the runs that come to its socket.
// All goes into the spool, and from there to a link. docs/agent.md describes it.
package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"

	"jetlag/internal/link/agentsock"
	"jetlag/internal/onboard/remote"
	"jetlag/internal/onboard/spool"
	"jetlag/internal/record"
	"jetlag/internal/sys/mono"
	"jetlag/profiles"
)

// Options is a configuration, and what the command adds to it.
type Options struct {
	Config
	Clocks  profiles.Controller // says where the board and the state are
	Socket  agentsock.Link
	Version string
	Log     func(string)
}

type agent struct {
	Options
	began    time.Duration
	spool    *spool.Spool
	runs     recentRuns
	diary    *diary
	pipeline *pipeline
	uplink   *uplink
}

// Run records until the context ends. Once it has begun, no trouble of the disk, the link or the GPU ends it.
func Run(ctx context.Context, o Options) (err error) {
	host, _ := os.Hostname() // a receiver takes a board with no name too
	o.Board = cmp.Or(o.Board, host)
	if to, ok := o.To.(agentsock.Link); ok && samePlace(string(to), string(o.Socket)) {
		return fmt.Errorf("%s is this agent's own socket: send to a serial line or a hub", to)
	}
	a := &agent{Options: o, began: mono.Now()}
	dir := spool.Dir(o.Clocks.StateDir)
	if a.spool, err = spool.Open(dir, spool.Options{Cap: o.SpoolSize, BootID: spool.BootID(o.Clocks.Root), Stored: a.runs.add}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, a.spool.Close()) }()
	listener, err := listen(o.Socket, o.SocketGroup)
	if err != nil {
		return err
	}
	a.diary = newDiary(&a.Options, a.spool)
	a.noteLastEnding(dir)
	a.pipeline = newPipeline(&a.Options, a.diary.note)
	a.uplink = &uplink{Options: &a.Options, spool: a.spool}
	server := remote.NewServer(remote.Board{
		Name: o.Board, Clocks: o.Clocks, Agent: o.Socket.String(), AllowControl: o.AllowControl, Timeout: o.ControlTimeout,
		Status: func() any { return a.status() }, Note: a.diary.note, Pause: a.pipeline.pause,
	})

	// Each part stops before those that take what it has left to say.
	stopLink := start(func(ctx context.Context) { a.uplink.run(ctx, server.Answer) })
	stopSocket := start(func(ctx context.Context) { agentsock.Serve(ctx, listener, a.spool.Store, server.AnswerLocal) })
	stopRecording := start(a.record)
	stopPipeline := start(a.pipeline.run)
	<-ctx.Done()
	notify(daemon.SdNotifyStopping)
	var stopping sync.WaitGroup
	stopping.Go(server.Close)
	stopping.Go(stopPipeline)
	stopping.Wait()
	stopSocket()
	stopRecording()
	a.uplink.linger()
	stopLink()
	o.Log("stopped")
	return nil
}

// start runs a part in the background. stop returns when that has.
func start(part func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { part(ctx) })
	return func() {
		cancel()
		running.Wait()
	}
}

// record feeds the watchdog only after a sync has returned, so that an agent that is stuck on anything is restarted.
func (a *agent) record(ctx context.Context) {
	metrics := textfile{path: a.Textfile, log: a.Log}
	a.diary.commit()
	metrics.write(a.status)
	a.Log(fmt.Sprintf("recording run %s in %s, and listening at %s", a.diary.id(), spool.Dir(a.Clocks.StateDir), string(a.Socket)))
	notify(daemon.SdNotifyReady)

	look := min(a.SyncEvery, max(a.Telemetry, time.Second))
	ticker := time.NewTicker(look)
	defer ticker.Stop()
	for commits, committedAt := 0, mono.Now(); sleep(ctx, ticker.C); {
		if alarmed := a.diary.gather(); !alarmed && mono.Now()-committedAt+look/2 < a.SyncEvery {
			continue
		}
		committedAt = mono.Now()
		a.noteDrops()
		a.diary.commit()
		notify(daemon.SdNotifyWatchdog)
		commits++
		if commits%commitsPerTextfile == 0 {
			metrics.write(a.status)
		}
	}
	a.diary.end()
	metrics.write(a.status)
}

// sleep reports whether the time came before the context's end.
func sleep(ctx context.Context, until <-chan time.Time) bool {
	select {
	case <-until:
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}

// notify does nothing without systemd. If it fails, systemd acts on the silence.
func notify(state string) { _, _ = daemon.SdNotify(false, state) }

// noteLastEnding says so if the agent before this one had no orderly stop.
func (a *agent) noteLastEnding(dir string) {
	runs, _ := spool.Runs(dir) // the spool has just been opened, and this is only a courtesy
	var last *spool.Run
	for i, r := range runs {
		if r.Manifest.Kind() == record.AgentRun && r.ID != a.diary.id() {
			last = &runs[i]
		}
	}
	switch {
	case last == nil || last.End != nil:
	case last.Boot == a.spool.Boot():
		a.diary.note(fmt.Sprintf("the agent was restarted: the one that recorded run %s was killed, or crashed", last.ID))
	default:
		a.diary.note(fmt.Sprintf("boot %d ended with no orderly stop of the agent: see jetlag doctor", last.Boot))
	}
}

// noteDrops tells the other end of what it will never get, which may be whole runs.
func (a *agent) noteDrops() {
	if dropped := a.spool.Usage().DroppedUnsent; a.To != nil && a.uplink.dropsAreNews(dropped) {
		a.diary.note(fmt.Sprintf("the spool is full: since the agent began, it has dropped %d batches that the link had not taken", dropped))
	}
}

package hub_test

import (
	"bytes"
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"jetlag/internal/hub"
	"jetlag/internal/hub/access"
	"jetlag/internal/hub/embedded"
	"jetlag/internal/hub/fleet"
	"jetlag/internal/hub/fleet/fleettest"
	"jetlag/internal/link/natslink"
	"jetlag/internal/record"
)

// connect starts a server for one test.
func connect(t *testing.T) *nats.Conn {
	loopback := &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}
	options := embedded.Options{Listen: loopback, Dir: t.TempDir(), Say: func(string) {}}
	server, err := embedded.Start(options, new(access.Roster))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Stop)
	conn, err := server.Connect()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	return conn
}

func open(t *testing.T, conn *nats.Conn) *hub.Hub {
	h, err := hub.Open(t.Context(), conn, hub.Options{Scratch: t.TempDir(), Say: func(string) {}})
	if err != nil {
		t.Fatal(err)
	}
	return h
}

// countAll runs a hub until it has counted all that the broker holds.
func countAll(t *testing.T, h *hub.Hub) fleet.Health {
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	running.Go(func() { h.Run(ctx) })
	for ctx.Err() == nil {
		if health := h.Health(ctx); health.Connected && health.Pending == 0 {
			return health
		}
		time.Sleep(10 * time.Millisecond)
	}
	t.Fatal("batches are still pending")
	return fleet.Health{}
}

func TestARunSentBackwardsAndTwiceCountsOnceAndComesBackWhole(t *testing.T) {
	conn := connect(t)
	first := open(t, conn)
	batches := fleettest.Recipe{Frames: 2000, Misses: 3, WorkUS: 100}.Batches(t, new(record.Packer))
	junk := record.Packed{ID: batches[0].ID, Data: []byte("junk")}
	for _, p := range slices.Backward(slices.Concat(batches, batches, []record.Packed{junk, junk})) {
		if _, err := conn.Request(natslink.Subject("bot", p), p.Data, time.Minute); err != nil {
			t.Fatal(err)
		}
	}
	if health := countAll(t, first); health.SetAside != 1 {
		t.Errorf("%+v", health)
	}

	second := open(t, conn) // It knows only what the broker has.
	if boards := second.Boards(); len(boards) != 1 || boards[0].Frames != 2000 || boards[0].Misses != 3 {
		t.Errorf("%+v", boards)
	}
	runs, err := second.Runs(t.Context(), "bot")
	if err != nil || len(runs) != 1 || runs[0].ID != batches[0].Run || !runs[0].Ended {
		t.Fatalf("%+v, %v", runs, err)
	}
	var file bytes.Buffer
	err = second.WriteRun(t.Context(), "bot", runs[0].ID, &file)
	if err != nil || !bytes.Equal(file.Bytes(), fleettest.File(batches)) {
		t.Errorf("%d bytes, %v", file.Len(), err)
	}
	if err := second.WriteRun(t.Context(), "other", runs[0].ID, &file); !errors.Is(err, fleet.ErrUnknown) {
		t.Errorf("another board's run: %v", err)
	}
}

func TestRetentionIsReadWithItsUnitAndItsLimits(t *testing.T) {
	// Zero stands for an error.
	for text, want := range map[string]time.Duration{
		"30d": 720 * time.Hour, "1s": time.Second, "999ms": 0, "0d": 0, "1.5d": 0, "30": 0,
	} {
		if got, err := hub.ParseKeepFor(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("%s: %v, %v", text, got, err)
		}
	}
	for text, want := range map[string]int64{"2TB": 2e12, "4MB": 4e6, "3MB": 0, "many": 0} {
		if got, err := hub.ParseKeepSize(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("%s: %v, %v", text, got, err)
		}
	}
	for text, want := range map[string]int{"1": 1, "5": 5, "0": 0, "6": 0} {
		if got, err := hub.ParseReplicas(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("%s: %v, %v", text, got, err)
		}
	}
}

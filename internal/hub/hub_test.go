package hub_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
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

// A broker is a server for one test.
type broker struct {
	*nats.Conn
	t      *testing.T
	server *embedded.Server
}

func newBroker(t *testing.T) *broker {
	t.Parallel()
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
	return &broker{Conn: conn, t: t, server: server}
}

// open returns a hub that takes the server for its own, or with nil for a cluster's.
func (b *broker) open(own hub.OwnServer) *hub.Hub {
	h, err := hub.Open(b.t.Context(), b.Conn, hub.Options{Own: own, Scratch: b.t.TempDir(), Say: func(string) {}})
	if err != nil {
		b.t.Fatal(err)
	}
	return h
}

// publish sends batches without waiting. The function waits for their acknowledgements.
func (b *broker) publish(board string, batches []record.Packed) (await func()) {
	acks, err := b.SubscribeSync(natslink.Acks(natslink.Token(board), rand.Text()))
	for _, p := range batches {
		err = errors.Join(err, b.PublishRequest(natslink.Subject(board, p), acks.Subject, p.Data))
	}
	if err = errors.Join(err, b.Flush()); err != nil {
		b.t.Fatal(err)
	}
	return func() {
		for range batches {
			if m, err := acks.NextMsg(time.Minute); err != nil || bytes.Contains(m.Data, []byte("error")) {
				b.t.Fatalf("%+v, %v", m, err)
			}
		}
	}
}

// countAll runs a hub until some batches have been acknowledged, and it has counted all that the broker holds.
func countAll(t *testing.T, h *hub.Hub, acknowledged ...func()) fleet.Health {
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	running.Go(func() { h.Run(ctx) })
	for _, await := range acknowledged {
		await()
	}
	// A consumer learns of a batch a moment after that is acknowledged.
	for idle := 0; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		health := h.Health(ctx)
		idle++
		if !health.Connected || health.Pending > 0 {
			idle = 0
		}
		if idle == 3 {
			return health
		}
	}
	t.Fatal("batches are still pending")
	return fleet.Health{}
}

func TestARunSentBackwardsAndTwiceCountsOnceAndComesBackWhole(t *testing.T) {
	b := newBroker(t)
	first := b.open(nil)
	batches := fleettest.Recipe{Frames: 2000, Misses: 3, WorkUS: 100}.Batches(t, new(record.Packer))
	junk := record.Packed{ID: batches[0].ID, Data: []byte("junk")}
	twice := slices.Concat(batches, batches, []record.Packed{junk, junk})
	slices.Reverse(twice)
	if health := countAll(t, first, b.publish("bot", twice)); health.SetAside != 1 {
		t.Errorf("%+v", health)
	}

	second := b.open(b.server) // It knows only what the broker has.
	if boards := second.Boards(); len(boards) != 1 || boards[0].Frames != 2000 || boards[0].Misses != 3 {
		t.Errorf("%+v", boards)
	}
	runs, err := second.Runs(t.Context(), fleet.ID{Name: "bot"})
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

func TestManyBoardsAndTwinsAtOnceAreEachCountedAndKept(t *testing.T) {
	b := newBroker(t)
	h := b.open(b.server)
	packer := new(record.Packer)
	var sent []func()
	want := map[string]int64{}
	files := map[string][]byte{}
	for i := range 60 {
		name := fmt.Sprint("bot", max(i, 19)) // Twenty have one name.
		serial := fmt.Sprint(1000 + i)
		manifest := record.Manifest{Host: record.Host{Serial: serial}}
		batches := fleettest.Recipe{Frames: 10 + i, Manifest: manifest}.Batches(t, packer)
		sent = append(sent, b.publish(name, slices.Concat(batches, batches)))
		want[serial] = int64(10 + i)
		files[serial] = fleettest.File(batches)
	}
	countAll(t, h, sent...)

	h = b.open(nil)
	got := map[string]int64{}
	for _, board := range h.Boards() {
		got[board.Serial] += board.Frames
		runs, err := h.Runs(t.Context(), board.ID())
		if err != nil || len(runs) != 1 || (board.Twin == board.Serial) != (board.Name == "bot19") {
			t.Fatalf("%+v has %+v, %v", board, runs, err)
		}
		var file bytes.Buffer
		err = h.WriteRun(t.Context(), board.Name, runs[0].ID, &file)
		if err != nil || !bytes.Equal(file.Bytes(), files[board.Serial]) {
			t.Errorf("%s: %d bytes, %v", board.Serial, file.Len(), err)
		}
	}
	if !maps.Equal(got, want) {
		t.Errorf("the frames are %v", got)
	}
}

func TestWhatABoardSendsCannotSteerTheHubOrSpoilItsGroup(t *testing.T) {
	b := newBroker(t)
	h := b.open(b.server)
	const subject, elsewhere = "jetlag.batch.bot.0123456789abcdef.0.", "jetlag.ack.other.x"
	misled, err := b.SubscribeSync(elsewhere)
	if err = errors.Join(err,
		b.PublishRequest(subject+"summary", elsewhere, []byte("junk")),
		b.Publish(subject+"neither", nil),
		b.Publish(strings.Replace(subject, "bot", strings.Repeat("x", 4030), 1)+"detail", nil),
		b.Publish(subject+"detail", make([]byte, hub.MaxMessage-1)),
	); err != nil {
		t.Fatal(err)
	}
	health := countAll(t, h, b.publish("bot", fleettest.Recipe{Frames: 9000}.Batches(t, new(record.Packer))))
	if replies, _, _ := misled.Pending(); replies > 0 || health.SetAside != 2 || h.Boards()[0].Frames != 9000 {
		t.Errorf("%d replies; %+v, %+v", replies, health, h.Boards())
	}
}

func TestRetentionIsReadWithItsUnitAndItsLimits(t *testing.T) {
	// Zero stands for an error.
	for text, want := range map[string]time.Duration{
		"30d": 720 * time.Hour, "1s": time.Second, "999ms": 0, "0d": 0, "1.5d": 0, "30": 0,
	} {
		if got, err := fleet.ParseAge(text); got != want || (err != nil) != (want == 0) {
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

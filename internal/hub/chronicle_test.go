package hub_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"jetlag/internal/hub"
	"jetlag/internal/hub/fleet"
	"jetlag/internal/hub/fleet/fleettest"
	"jetlag/internal/link/natslink"
	"jetlag/internal/record"
)

// framesByRelease returns a line such as "1.4:2000/3", with the misses after the frames.
func framesByRelease(h *hub.Hub, within fleet.Selection) (line string) {
	groups, _ := h.History().Groups(within, fleet.PropertyNamed("label:release"))
	for _, g := range groups {
		line += fmt.Sprintf("%s:%d/%d ", g.Value, g.Frames, g.Misses)
	}
	return line
}

func labelled(t *testing.T, release string, frames, misses int) []record.Packed {
	manifest := record.Manifest{Labels: map[string]string{"release": release}}
	run := fleettest.Recipe{Manifest: manifest, Frames: frames, Misses: misses, WorkUS: 100}
	return run.Batches(t, new(record.Packer))
}

func (b *broker) stream(name string) jetstream.Stream {
	js, _ := jetstream.New(b.Conn) // It has no options that could be wrong.
	stream, err := js.Stream(b.t.Context(), name)
	if err != nil {
		b.t.Fatal(err)
	}
	return stream
}

func (b *broker) purge(name string, options ...jetstream.StreamPurgeOpt) {
	if err := b.stream(name).Purge(b.t.Context(), options...); err != nil {
		b.t.Fatal(err)
	}
}

func TestHistoryOutlivesItsFramesAndCountsThemOnceWhenTheyComeAgain(t *testing.T) {
	b := newBroker(t)
	batches := labelled(t, "1.4", 5000, 3)
	countAll(t, b.open(nil), b.publish("bot", batches[:4]))
	b.purge(natslink.Stream)
	second := b.open(nil)
	if got := framesByRelease(second, fleet.Selection{}); got != "1.4:3000/3 " {
		t.Error(got)
	}
	countAll(t, second, b.publish("bot", batches))
	if got := framesByRelease(b.open(nil), fleet.Selection{}); got != "1.4:5000/3 " {
		t.Error(got)
	}
}

func TestARunWhoseFirstBatchAgedOutBeforeThereWasHistoryKeepsItsLabels(t *testing.T) {
	b := newBroker(t)
	batches := labelled(t, "1.4", 5000, 0)
	countAll(t, b.open(nil), b.publish("bot", batches[:len(batches)-1]))
	b.purge("JETLAG_HISTORY")
	b.purge(natslink.Stream, jetstream.WithPurgeSequence(3))
	h := b.open(nil)
	countAll(t, h)
	if got := framesByRelease(h, fleet.Selection{}); got != "1.4:4000/0 " {
		t.Error(got)
	}
}

func TestHubsThatShareABrokerEachHaveAllOfHistory(t *testing.T) {
	b := newBroker(t)
	first, second := b.open(nil), b.open(nil)
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	running.Go(func() { first.Run(ctx) })
	old, fresh := labelled(t, "1.4", 4000, 1), labelled(t, "1.5", 4000, 2)
	// Each round stores what the other hub has stored too.
	for _, part := range [][]record.Packed{old[:3], old, fresh[:3], slices.Concat(fresh, old)} {
		countAll(t, second, b.publish("bot", part))
	}
	stop()
	running.Wait()
	countAll(t, first)
	b.purge(natslink.Stream)
	for i, h := range []*hub.Hub{first, second, b.open(nil)} {
		if got := framesByRelease(h, fleet.Selection{}); got != "1.4:4000/1 1.5:4000/2 " {
			t.Errorf("hub %d: %s", i, got)
		}
	}
}

func TestHistoryIsBoundedOldestFirst(t *testing.T) {
	b := newBroker(t)
	options := hub.Options{Retention: hub.Retention{KeepHistory: 10_000}, Scratch: t.TempDir(), Say: func(string) {}}
	h, err := hub.Open(t.Context(), b.Conn, options)
	if err != nil {
		t.Fatal(err)
	}
	countAll(t, h, b.publish("bot", labelled(t, "old", 10, 0)))
	var later []record.Packed
	for range 40 {
		later = append(later, labelled(t, "new", 10, 0)...)
	}
	countAll(t, h, b.publish("bot", later))
	for _, each := range []*hub.Hub{h, b.open(nil)} {
		groups, _ := each.History().Groups(fleet.Selection{}, fleet.PropertyNamed("label:release"))
		if len(groups) != 1 || groups[0].Value != "new" || groups[0].Frames < 50 || groups[0].Frames > 300 {
			t.Errorf("%+v", groups)
		}
	}
}

func TestTwinsHaveHistoriesOfTheirOwn(t *testing.T) {
	b := newBroker(t)
	h := b.open(nil)
	for i, serial := range []string{"111", "222"} {
		manifest := record.Manifest{Host: record.Host{Serial: serial}, Labels: map[string]string{"release": serial}}
		run := fleettest.Recipe{Manifest: manifest, Frames: 100 * (i + 1), WorkUS: 100}
		countAll(t, h, b.publish("bot", run.Batches(t, new(record.Packer))))
	}
	for twin, want := range map[string]string{"": "111:100/0 ", "222": "222:200/0 "} {
		within := fleet.Selection{Board: fleet.ID{Name: "bot", Twin: twin}}
		if got := framesByRelease(h, within); got != want {
			t.Errorf("twin %q: %s", twin, got)
		}
	}
}

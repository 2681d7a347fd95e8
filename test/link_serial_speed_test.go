package test

import (
	"bytes"
	"context"
	"flag"
	"os"
	"slices"
	"testing"
	"time"

	"jetlag/internal/link/delivery"
	"jetlag/internal/link/linkurl"
	"jetlag/internal/link/outbox"
	"jetlag/internal/record"
	"jetlag/internal/testkit/fakeline"
)

var serialSpeed = flag.Bool("serial", false, "measure the serial link in real time, at 115200 baud")

// TestSerialSpeed is a benchmark, which needs this package's harness. It takes about three minutes, mostly asleep.
func TestSerialSpeed(t *testing.T) {
	if !*serialSpeed {
		t.Skip("make serial-speed runs it")
	}
	const baud = 115200
	t.Run("live", func(t *testing.T) {
		u := withH100(t)
		line := fakeline.New(t, fakeline.Faults{Baud: baud})
		receiver := u.start("receive --runs 1 --out in " + serialURL(line.B, baud))
		// This is how run --to sends, with each second's batches made when the second is over.
		to := must(linkurl.Parse(serialURL(line.A, baud)))
		d := delivery.Start(to, "", outbox.Follow(os.DevNull), func(string) {})
		start := time.Now()
		mostBehind := 0
		batches := record.NewReader(bytes.NewReader(must(os.ReadFile(u.path("r")))))
		if err := record.Each(batches, func(b *record.Batch, data []byte) error {
			d.Outbox.Add(b.Packed(data))
			if b.Kind == record.KindTally {
				start = start.Add(time.Second)
				time.Sleep(time.Until(start))
				mostBehind = max(mostBehind, d.Outbox.Count().Left())
			}
			return nil
		}); err != nil {
			t.Fatal(err)
		}
		if err := d.Finish(context.Background(), time.Minute, func(string) {}); err != nil {
			t.Fatal(err)
		}
		sent, _ := line.Carried()
		receiver.exits(0)
		u.receivedOnly("r")
		t.Logf("%.2f bytes a frame on the wire; at most %d batches were left when the next second's came",
			float64(sent)/20_000, mostBehind)
	})
	t.Run("every fault", func(t *testing.T) {
		u := withH100(t)
		line := fakeline.New(t, noisy(baud))
		u.sendThroughEveryFault(line, baud, 10*time.Second)
		sent, _ := line.Carried()
		t.Logf("%d bytes were sent for a file of %d", sent, must(os.Stat(u.path("r"))).Size())
	})
	t.Run("the cost of noise", func(t *testing.T) {
		took := func(f fakeline.Faults) float64 {
			u := withH100(t)
			line := fakeline.New(t, f)
			receiver := u.start("receive --out in " + serialURL(line.B, baud))
			start := time.Now()
			u.start("send r --to " + serialURL(line.A, baud)).exits(0)
			took := time.Since(start).Seconds()
			receiver.stop()
			u.receivedOnly("r")
			return took
		}
		var costs []float64
		for seed := range uint64(5) {
			f := noisy(baud)
			f.Seed = seed
			costs = append(costs, 100*(1-took(fakeline.Faults{Baud: baud})/took(f)))
		}
		slices.Sort(costs)
		t.Logf("noise costs these percentages of the throughput: %.1f", costs)
	})
}

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"

	"jetlag/internal/hub/fleet"
	"jetlag/internal/hub/fleet/fleettest"
	"jetlag/internal/link/natslink"
	"jetlag/internal/record"
)

const historyBoards = 500

// history gives a hub 30 days of 500 boards. It then times the page's questions while those boards send live.
func (b *bench) history() error {
	data := filepath.Join(b.dir, "hub")
	defer os.RemoveAll(data)
	month, frames, err := makeMonth(time.Now())
	if err != nil {
		return err
	}
	if err := b.fillHub(data, month, frames); err != nil {
		return err
	}
	began := time.Now()
	hub, page, url, err := b.startHub(data)
	if err != nil {
		return err
	}
	defer hub.stop()
	fmt.Printf("it starts again in %.1f s\n", time.Since(began).Seconds())
	return b.askWhileLive(hub, page, url)
}

// makeMonth returns one board's batches, and how many frames they have. A batch of each of four pipelines stands for
// each interval that the hub keeps. A run stands for each half day, which is how often a real one gets a new page.
func makeMonth(now time.Time) (month []record.Packed, frames int64, err error) {
	const halfDay = 12 * time.Hour
	var packer record.Packer
	for age := 60; age > 0; age-- {
		s := fleettest.Service{Began: now.Add(-time.Duration(age) * halfDay), Watts: 12, Celsius: 60}
		s.Every = 6 * time.Hour
		if age <= 4 {
			s.Every = time.Hour
		}
		s.Syncs = int(halfDay / s.Every)
		s.Seed = uint64(age)
		s.Manifest.Labels = map[string]string{"release": "1." + strconv.Itoa(6-age/12), "site": "north"}
		for i, name := range []string{"camera", "detector", "lidar", "planner"} {
			median := time.Duration(2+5*i) * time.Millisecond
			s.Loops = append(s.Loops, fleettest.Loop{
				Name: name, Median: median, Budget: 3 * median, Frames: 1000, SlowEvery: 500, Cause: "gpu-clock",
			})
			frames += int64(1000 * s.Syncs)
		}
		s.Play(func(batch *record.Batch, _ time.Duration) {
			packed, packErr := packer.Pack(batch)
			packed.Data = bytes.Clone(packed.Data)
			month = append(month, packed)
			if packErr != nil {
				err = packErr
			}
		})
	}
	return month, frames, err
}

func (b *bench) fillHub(data string, month []record.Packed, frames int64) error {
	hub, page, url, err := b.startHub(data)
	if err != nil {
		return err
	}
	defer hub.stop()
	began := time.Now()
	if err := sendToAll(url, month); err != nil {
		return err
	}
	for health := (fleet.Health{Pending: 1}); health.Pending > 0; time.Sleep(time.Second) {
		if _, err := ask(page+"/api/health", &health); err != nil {
			return err
		}
	}
	var all struct{ Groups []fleet.HistoryGroup }
	if _, err := ask(page+"/api/history", &all); err != nil {
		return err
	}
	used, err := hub.usage()
	if err != nil {
		return err
	}
	whole := len(all.Groups) == 1 && all.Groups[0].Frames == historyBoards*frames
	fmt.Printf("\nthe hub took in %d batches in %.0f s, and has %.0f MB %s\n", historyBoards*len(month),
		time.Since(began).Seconds(), used.residentMB, b.check(whole, "with each frame once"))
	return nil
}

// sendToAll sends each batch in the name of every board, and waits for those acknowledgements before the next.
func sendToAll(url string, batches []record.Packed) error {
	conn, err := nats.Connect(url)
	if err != nil {
		return err
	}
	defer conn.Close()
	acks, err := conn.SubscribeSync(conn.NewInbox())
	if err != nil {
		return err
	}
	for some := range slices.Chunk(batches, 4) {
		for _, p := range some {
			for board := range historyBoards {
				subject := natslink.Subject(fmt.Sprint("robot-", board), p)
				if err := conn.PublishRequest(subject, acks.Subject, p.Data); err != nil {
					return err
				}
			}
		}
		for range len(some) * historyBoards {
			if _, err := acks.NextMsg(time.Minute); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *bench) askWhileLive(hub *service, page, url string) error {
	urls := map[string]string{}
	for i := range historyBoards {
		urls[fmt.Sprint("robot-", i)] = url
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	senders, err := b.play(ctx, urls, 60)
	if err != nil {
		return err
	}
	paths := []string{
		"/api/boards?limit=100",
		"/api/history?group=label:release",
		"/api/history/change?group=label:release&before=1.5&after=1.6",
		"/api/history/trend?pipeline=detector",
		"/metrics",
	}
	seconds := map[string][]float64{}
	var peakMB float64
	for playing := true; playing; {
		select {
		case <-senders.played:
			playing = false
		case <-time.After(3 * time.Second):
		}
		for _, path := range paths {
			took, err := ask(page+path, nil)
			if err != nil {
				return err
			}
			used, err := hub.usage()
			if err != nil {
				return err
			}
			seconds[path] = append(seconds[path], took.Seconds())
			peakMB = max(peakMB, used.residentMB)
		}
	}
	for _, path := range paths {
		fmt.Printf("%-62s %.2f s, at most %.2f %s\n",
			path, median(seconds[path]), slices.Max(seconds[path]), b.check(median(seconds[path]) < 1, "within 1 s"))
	}
	fmt.Printf("the hub took at most %.0f MB %s\n", peakMB, b.check(peakMB < 500, "in 500 MB"))
	return nil
}

// ask returns how long the whole answer took. It reads that as JSON, unless answer is nil.
func ask(url string, answer any) (time.Duration, error) {
	began := time.Now()
	response, err := http.Get(url)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	took := time.Since(began)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", url, body)
	}
	if err == nil && answer != nil {
		err = json.Unmarshal(body, answer)
	}
	return took, err
}

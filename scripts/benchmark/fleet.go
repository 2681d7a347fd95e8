package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"jetlag/internal/hub/fleet"
)

// fleet has 500 boards send to one hub. Its acknowledgements wait for the disk, so that is measured first.
func (b *bench) fleet() error {
	fmt.Println()
	if err := b.timeSyncs(); err != nil {
		return err
	}
	l, err := b.load(500, int(b.fleetFor.Seconds()))
	if err != nil {
		return err
	}
	fmt.Println(l, b.check(l.keptUp() && l.peakMB < 500, "in 500 MB"))
	return nil
}

// timeSyncs refuses a folder in memory, in which a sync costs nothing.
func (b *bench) timeSyncs() error {
	file, err := os.CreateTemp(b.dir, "syncs")
	if err != nil {
		return err
	}
	defer file.Close()
	var disk unix.Statfs_t
	if unix.Fstatfs(int(file.Fd()), &disk) == nil && disk.Type == unix.TMPFS_MAGIC {
		return fmt.Errorf("%s is in memory: set TMPDIR to a folder on a disk", b.dir)
	}
	var milliseconds []float64
	for range 200 {
		start := time.Now()
		_, err := file.Write(make([]byte, 2000))
		if err = errors.Join(err, file.Sync()); err != nil {
			return err
		}
		milliseconds = append(milliseconds, time.Since(start).Seconds()*1000)
	}
	fmt.Printf("the disk syncs a small write in %.2f ms\n", median(milliseconds))
	return nil
}

// saturation adds boards until the hub falls behind. They share the machine with it.
func (b *bench) saturation() error {
	fmt.Println()
	for boards := 1000; ; boards += 1000 {
		l, err := b.load(boards, 30)
		if err != nil {
			return err
		}
		fmt.Println(l)
		if !l.keptUp() {
			return nil
		}
	}
}

// A load is what was measured while so many boards sent to one hub.
type load struct {
	boards, seconds int
	lags            []float64 // how many seconds' frames were made and not counted
	unacked         []float64 // how many batches each board had that were not acknowledged
	cores, peakMB   float64
	writtenMB       float64
	miscounted      int // boards, at the end
}

// third returns the median lag in the first, second or last third of the time, for i from 0 to 2.
func (l load) third(i int) float64 { return median(l.lags[i*len(l.lags)/3 : (i+1)*len(l.lags)/3]) }

// unackedAtLast returns the median of the last third. A board makes four batches a second.
func (l load) unackedAtLast() float64 { return median(l.unacked[2*len(l.unacked)/3:]) }

func (l load) keptUp() bool {
	return l.miscounted == 0 && l.third(2) < 2 && l.third(2) < l.third(0)+0.5 && l.unackedAtLast() < 4
}

func (l load) String() string {
	return fmt.Sprintf("%d boards for %d s: %d miscounted; lag by thirds %.2f %.2f %.2f s, at most %.2f; "+
		"%.2f batches a board unacknowledged; the hub took %.2f cores and %.0f MB, and wrote %.1f MB/s",
		l.boards, l.seconds, l.miscounted, l.third(0), l.third(1), l.third(2), slices.Max(l.lags),
		l.unackedAtLast(), l.cores, l.peakMB, l.writtenMB/float64(l.seconds))
}

func (b *bench) load(boards, seconds int) (l load, err error) {
	l.boards = boards
	l.seconds = seconds
	data := filepath.Join(b.dir, "hub")
	defer os.RemoveAll(data)
	hub, page, url, err := b.startHub(data)
	if err != nil {
		return l, err
	}
	defer hub.stop()
	urls := map[string]string{}
	for i := range boards {
		urls[fmt.Sprint("robot-", i)] = url
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	senders, err := b.play(ctx, urls, seconds)
	if err != nil {
		return l, err
	}
	for playing := true; playing; {
		select {
		case <-senders.played:
			playing = false
		case <-time.After(2 * time.Second):
		}
		made := senders.frames.Load()
		l.unacked = append(l.unacked, senders.unacked())
		totals, err := frameTotals(page)
		if err != nil {
			return l, err
		}
		now, err := hub.usage()
		if err != nil {
			return l, err
		}
		for _, frames := range totals {
			made -= frames
		}
		l.lags = append(l.lags, max(float64(made)/1000/float64(boards), 0))
		l.cores = now.cpuSeconds / float64(seconds)
		l.peakMB = max(l.peakMB, now.residentMB)
		l.writtenMB = now.writtenMB
	}
	l.miscounted, err = awaitCounts(page, boards, senders.frames.Load()/int64(boards))
	return l, err
}

// awaitCounts waits up to a minute for the hub to have so many frames of each board, and returns for how many boards
// it has not.
func awaitCounts(page string, boards int, each int64) (miscounted int, _ error) {
	deadline := time.Now().Add(time.Minute)
	for {
		totals, err := frameTotals(page)
		if err != nil {
			return 0, err
		}
		miscounted = boards - len(slices.DeleteFunc(totals, func(frames int64) bool { return frames != each }))
		if miscounted == 0 || time.Now().After(deadline) {
			return miscounted, nil
		}
		time.Sleep(time.Second)
	}
}

func (b *bench) startHub(data string) (_ *service, page, url string, _ error) {
	command := exec.Command(b.jetlag+"-hub", "--data", data, "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0")
	command.Stderr = os.Stderr
	out, err := command.StdoutPipe()
	if err != nil {
		return nil, "", "", err
	}
	hub, err := startService(command)
	if err != nil {
		return nil, "", "", err
	}
	lines := bufio.NewScanner(out)
	for lines.Scan() {
		switch words := strings.Fields(lines.Text()); words[0] {
		case "page":
			page = words[1]
		case "boards":
			return hub, page, words[1], nil
		}
	}
	return nil, "", "", fmt.Errorf("%s did not start", command.Path)
}

func frameTotals(page string) (totals []int64, _ error) {
	response, err := http.Get(page + "/api/boards")
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var listing struct{ Boards []fleet.Board }
	err = json.NewDecoder(response.Body).Decode(&listing)
	for _, board := range listing.Boards {
		totals = append(totals, board.Frames)
	}
	return totals, err
}

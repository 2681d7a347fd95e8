package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"jetlag/internal/analysis"
	"jetlag/internal/analysis/compare"
	"jetlag/internal/record"
	"jetlag/pipeline"
)

// This file shows how often compare cries wolf, and what it finds.

const (
	fewestTwins = 10 // They make 45 pairs.
	// A slowdown is planted as more events a frame than baseRate. From there up, each event costs about the same.
	baseRate  = 10_000
	probeRate = 50_000
)

type twinsPart struct {
	*bench
	folder string
	began  time.Time

	twins    []string
	twinTime time.Duration // of the latest, with its comparisons
	verdicts map[compare.Change]int

	base, slowed []float64 // the medians of the runs at baseRate, and of those above it
	extraEvents  float64   // in a frame, summed over the latter
	runs         int
}

// twins keeps its run files in $OUT, if that is set.
func (b *bench) twins() error {
	t := &twinsPart{bench: b, began: time.Now(), verdicts: map[compare.Change]int{}}
	t.folder = filepath.Join(cmp.Or(os.Getenv("OUT"), b.dir), t.began.Format("twins-150405"))
	if err := os.MkdirAll(t.folder, 0o755); err != nil {
		return err
	}
	t.say("identical runs of jetlag run %s, each against every earlier one", b.twinsFlags)
	for len(t.twins) < fewestTwins {
		if err := t.addTwin(); err != nil {
			return err
		}
	}
	t.say("so far: %s", t.falseAlarms())
	err := t.findLarge()
	if err == nil {
		err = t.findSmall()
	}
	for err == nil && t.timeLeft() > t.twinTime*3/2 {
		err = t.addTwin()
	}
	different := t.verdicts[compare.Faster] + t.verdicts[compare.Slower]
	t.say("%s", b.check(20*different <= t.pairCount(), "in all: %s", t.falseAlarms()))
	return err
}

func (t *twinsPart) say(format string, args ...any) {
	fmt.Printf("%5.1f s  %s\n", time.Since(t.began).Seconds(), fmt.Sprintf(format, args...))
}

func (t *twinsPart) timeLeft() time.Duration { return t.twinsFor - time.Since(t.began) }

func (t *twinsPart) pairCount() int { return len(t.twins) * (len(t.twins) - 1) / 2 }

func (t *twinsPart) falseAlarms() string {
	different := t.verdicts[compare.Faster] + t.verdicts[compare.Slower]
	return fmt.Sprintf("%d of the %d pairs of %d identical runs were called different (%.1f%%)",
		different, t.pairCount(), len(t.twins), 100*float64(different)/float64(t.pairCount()))
}

func (t *twinsPart) record(name, flags string) (path string, _ analysis.Percentiles, _ error) {
	t.runs++
	path = filepath.Join(t.folder, fmt.Sprintf("%02d-%s.jetlag", t.runs, name))
	s, err := summaryOf[analysis.Summary](t.command("run --json "+t.twinsFlags+" "+flags, "--out", path))
	if err != nil {
		return "", analysis.Percentiles{}, err
	}
	return path, s.Latency[record.EndToEnd.String()], nil
}

func (t *twinsPart) compareFiles(before, after string) (*compare.Comparison, error) {
	r, err := summaryOf[compare.Result](t.command("compare --json", before, after))
	if err != nil {
		return nil, err
	}
	return r.Comparisons[0], nil
}

// addTwin records one more identical run. The pairs share their runs, since 80 runs would take five minutes.
func (t *twinsPart) addTwin() error {
	began := time.Now()
	path, latency, err := t.record("twin", "")
	if err != nil {
		return err
	}
	all := make([]*compare.Comparison, len(t.twins))
	var comparing errgroup.Group
	for i, earlier := range t.twins {
		comparing.Go(func() (err error) {
			all[i], err = t.compareFiles(earlier, path)
			return err
		})
	}
	if err := comparing.Wait(); err != nil {
		return err
	}
	t.twins = append(t.twins, path)
	t.twinTime = time.Since(began)
	t.say("run %d: p50 %.1f us, p99 %.1f us", len(t.twins), latency.P50, latency.P99)
	for i, c := range all {
		t.verdicts[c.Change]++
		if c.Change == compare.Faster || c.Change == compare.Slower {
			t.say("  against run %d it is %s: %s", i+1, c.Change, c.Reason)
		}
	}
	return nil
}

// recordAt makes a run with so many events a frame, and learns from it what they cost.
func (t *twinsPart) recordAt(rate, frames int) (path string, p50 float64, _ error) {
	path, latency, err := t.record(fmt.Sprint("rate-", rate), fmt.Sprintf("--rate %d --frames %d", rate, frames))
	if err != nil {
		return "", 0, err
	}
	if rate == baseRate {
		t.base = append(t.base, latency.P50)
	} else {
		t.slowed = append(t.slowed, latency.P50)
		t.extraEvents += float64(rate - baseRate)
	}
	return path, latency.P50, nil
}

// rateFor returns the events a frame that should make the median so many percent longer.
func (t *twinsPart) rateFor(percent float64) int {
	base := median(t.base)
	extraTime := 0.0
	for _, p50 := range t.slowed {
		extraTime += p50 - base
	}
	if extraTime <= 0 {
		return pipeline.MaxEvents
	}
	return int(min(baseRate+math.Ceil(base*percent/100*t.extraEvents/extraTime), pipeline.MaxEvents))
}

// calibrate learns the cost of an event roughly, and then again near the slowdown that is wanted.
func (t *twinsPart) calibrate(percent float64) error {
	const frames = 300
	for _, rate := range []int{baseRate, probeRate, baseRate} {
		if _, _, err := t.recordAt(rate, frames); err != nil {
			return err
		}
	}
	near := t.rateFor(percent)
	t.slowed = nil
	t.extraEvents = 0
	for _, rate := range []int{near, baseRate, near} {
		if _, _, err := t.recordAt(rate, frames); err != nil {
			return err
		}
	}
	t.say("p50 is %.1f us at %d events a frame, and %.1f us at %d", median(t.base), baseRate, median(t.slowed), near)
	return nil
}

// findLarge plants 50%, and compares one run a side.
func (t *twinsPart) findLarge() error {
	const percent, trials, frames = 50, 3, 1000
	if err := t.calibrate(percent); err != nil {
		return err
	}
	var resulted []float64
	found := 0
	for range trials {
		rate := t.rateFor(percent)
		before, from, oldErr := t.recordAt(baseRate, frames)
		after, to, newErr := t.recordAt(rate, frames)
		if err := errors.Join(oldErr, newErr); err != nil {
			return err
		}
		c, err := t.compareFiles(before, after)
		if err != nil {
			return err
		}
		if c.Change == compare.Slower {
			found++
		}
		resulted = append(resulted, 100*(to/from-1))
		t.say("%d events against %d: p50 from %.1f to %.1f us (%+.1f%%) is %s: %s",
			rate, baseRate, from, to, 100*(to/from-1), c.Change, c.Reason)
	}
	t.say("%s", t.check(found == trials, "a planted %d%% came out as %+.1f%%, and one run a side found it in %d of %d",
		percent, median(resulted), found, trials))
	return nil
}

// findSmall plants 15%, and runs in turns. When the time is up, it takes the answer so far.
func (t *twinsPart) findSmall() error {
	const percent = 15
	rate := t.rateFor(percent)
	side := func(rate int) []string {
		return strings.Fields(fmt.Sprintf("jetlag run %s --rate %d --frames 300", t.twinsFlags, rate))
	}
	folder := filepath.Join(t.folder, "turns")
	command := t.command("compare --json --out",
		slices.Concat([]string{folder, "--"}, side(baseRate), []string{"--vs"}, side(rate))...)
	var answer bytes.Buffer
	command.Stdout = &answer
	command.Stderr = os.Stdout
	t.say("in turns, %d events against %d", rate, baseRate)
	if err := command.Start(); err != nil {
		return err
	}
	timer := time.AfterFunc(t.timeLeft(), func() { _ = command.Process.Signal(os.Interrupt) }) // it may have ended
	defer timer.Stop()
	if err := command.Wait(); err != nil {
		return fmt.Errorf("running in turns: %w", err)
	}
	var r compare.Result
	if err := json.Unmarshal(answer.Bytes(), &r); err != nil {
		return err
	}
	c := r.Comparisons[0]
	p50 := c.Stages[record.EndToEnd.String()].P50
	t.say("%s", t.check(c.Change == compare.Slower,
		"a planted %d%% came out as %+.1f%% (p50 from %.1f to %.1f us), and after %d turns it is %s: %s",
		percent, 100*(p50.New/p50.Old-1), p50.Old, p50.New, r.Turns.Taken, c.Change, c.Reason))
	return os.WriteFile(folder+".json", answer.Bytes(), 0o644)
}

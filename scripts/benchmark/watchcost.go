package main

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"jetlag/internal/analysis"
	"jetlag/scripts/shapes/robot"
)

const (
	measuredFor = 20 * time.Second
	settleFor   = 3 * time.Second // jetlag starts up, and learns the loop
)

// A fakeLoop is a plain, paced loop on the fake driver.
type fakeLoop struct {
	program string
	shape   robot.Shape
}

func (b *bench) newFakeLoop(period, duration time.Duration) (fakeLoop, error) {
	const calls, notLaunches = 100, 3 // two copies and a wait
	shape := robot.Plain(period, duration)
	shape.Kernels = calls - notLaunches
	program, err := robot.Build(b.dir)
	return fakeLoop{program, shape}, err
}

func (l fakeLoop) alone(file string) *exec.Cmd {
	return exec.Command(l.program, append([]string{robot.LogArgument(file + ".log")}, l.shape.Arguments()...)...)
}

func (l fakeLoop) watchedBy(jetlag, file string, flags ...string) *exec.Cmd {
	watch := []string{"watch", "--agent=false", "--force", "--out", file}
	return exec.Command(jetlag, slices.Concat(watch, flags, []string{"--"}, l.alone(file).Args)...)
}

// checkFrames says whether a run file has the loop's frames. Recording less would be cheaper.
func (b *bench) checkFrames(l fakeLoop, jetlag, file string) (string, error) {
	s, err := summaryOf[analysis.Summary](exec.Command(jetlag, "report", "--json", file))
	if err != nil {
		return "", err
	}
	want := int64(l.shape.Duration / l.shape.Period)
	return b.check(s.Complete && 100*s.Frames >= 95*want, "%d of %d frames", s.Frames, want), nil
}

// watchCPU measures what jetlag's own process takes while it records, side by side with the baseline's.
func (b *bench) watchCPU() error {
	l, err := b.newFakeLoop(40*time.Millisecond, settleFor+measuredFor+time.Second)
	if err != nil {
		return err
	}
	type watcher struct {
		jetlag, file string
		limit        float64
		*service
		before, after usage
	}
	watchers := []*watcher{{jetlag: b.jetlag, file: b.runFile(), limit: 1.5}}
	if b.baseline != "" {
		watchers = append(watchers, &watcher{jetlag: b.baseline, file: filepath.Join(b.dir, "baseline.jetlag")})
	}
	for _, w := range watchers {
		if w.service, err = startService(l.watchedBy(w.jetlag, w.file)); err != nil {
			return err
		}
		defer w.stop()
	}
	time.Sleep(settleFor)
	for _, w := range watchers {
		if w.before, err = w.usage(); err != nil {
			return err
		}
	}
	time.Sleep(measuredFor)
	for _, w := range watchers {
		if w.after, err = w.usage(); err != nil {
			return err
		}
	}
	fmt.Printf("\njetlag's own process over %v, recording a 25 Hz loop of 100 calls on a fake driver\n", measuredFor)
	for _, w := range watchers {
		if err := w.command.Wait(); err != nil {
			return fmt.Errorf("%v: %w", w.command.Args, err)
		}
		frames, err := b.checkFrames(l, w.jetlag, w.file)
		if err != nil {
			return err
		}
		percent := 100 * (w.after.cpuSeconds - w.before.cpuSeconds) / measuredFor.Seconds()
		fmt.Printf("%s: %% of a core %s, %.0f MB, %s\n",
			w.jetlag, b.against(percent, w.limit), w.after.residentMB, frames)
	}
	return nil
}

// watchSerial counts the bytes that a watched loop puts on a serial line, with the link's own framing.
func (b *bench) watchSerial() error {
	const lineBytesPerSecond = baud / 10
	l, err := b.newFakeLoop(10*time.Millisecond, measuredFor)
	if err != nil {
		return err
	}
	line, err := newLine()
	if err != nil {
		return err
	}
	folder := filepath.Join(b.dir, "watch-received")
	receiver, err := startService(b.command("receive --out", folder, "serial:"+line.B))
	if err != nil {
		return err
	}
	// It ends once the receiver has confirmed the whole run.
	_, err = output(l.watchedBy(b.jetlag, b.runFile(), "--period", l.shape.Period.String(), "--to", "serial:"+line.A))
	receiver.stop()
	if err != nil {
		return err
	}
	received, _ := filepath.Glob(filepath.Join(folder, "*.jetlag")) // it fails only on a bad pattern
	if len(received) != 1 {
		return errors.New("the watched run did not cross the serial line")
	}
	frames, err := b.checkFrames(l, b.jetlag, received[0])
	if err != nil {
		return err
	}
	sent, _ := line.Carried()
	fmt.Printf("\na watched 100 Hz loop of 100 calls at %d baud: bytes a second %s, %s received\n",
		baud, b.against(float64(sent)/measuredFor.Seconds(), lineBytesPerSecond/3), frames)
	return nil
}

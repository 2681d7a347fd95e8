package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"jetlag/internal/analysis"
)

// timing is the p50 and the p99 of a frame's work, in µs.
type timing [2]float64

func (b *bench) runFile() string { return filepath.Join(b.dir, "run.jetlag") }

// command takes jetlag's arguments as one line; those that may hold spaces follow it.
func (b *bench) command(line string, more ...string) *exec.Cmd {
	return exec.Command(b.jetlag, append(strings.Fields(line), more...)...)
}

func (b *bench) runCommand(flags string) *exec.Cmd {
	return b.command("run --json --force "+flags, "--out", b.runFile())
}

func output(command *exec.Cmd) ([]byte, error) {
	text, err := command.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%v: %w\n%s", command.Args, err, exit.Stderr)
	}
	return text, err
}

func summaryOf[T any](command *exec.Cmd) (*T, error) {
	text, err := output(command)
	if err != nil {
		return nil, err
	}
	summary := new(T)
	return summary, json.Unmarshal(text, summary)
}

func (b *bench) runJetlag(flags string) (*analysis.Summary, error) {
	return summaryOf[analysis.Summary](b.runCommand(flags))
}

// runReference returns the timing of each of the reference's cases.
func (b *bench) runReference(pace string) (map[string]timing, error) {
	// The reference takes real-time priority if it can, and jetlag does not. Deny it that.
	runtime.LockOSThread()
	_ = unix.Prctl(unix.PR_CAPBSET_DROP, unix.CAP_SYS_NICE, 0, 0, 0)
	_ = unix.Setrlimit(unix.RLIMIT_RTPRIO, new(unix.Rlimit))
	// It inherits this, and so wakes from sleep as promptly as jetlag does.
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, 1, 0, 0, 0)
	text, err := output(exec.Command(b.reference, "spin", strconv.Itoa(b.frames), "10000", "1000", pace))
	if err != nil {
		return nil, err
	}
	if !strings.Contains(string(text), "fifo=0") {
		return nil, fmt.Errorf("the reference did not run at normal priority:\n%s", text)
	}
	timings := map[string]timing{referenceBest: {math.Inf(1), math.Inf(1)}}
	for line := range strings.Lines(string(text)) {
		var name string
		var t timing
		if _, err := fmt.Sscan(line, &name, &t[0], &t[1]); err == nil && strings.HasPrefix(name, "frame/") {
			best := timings[referenceBest]
			timings[name] = t
			timings[referenceBest] = timing{min(best[0], t[0]), min(best[1], t[1])}
		}
	}
	return timings, nil
}

package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"

	"jetlag/internal/testkit/fakeboard"
)

// overhead measures what watch adds to a program's own p50, with CUPTI's tracing beside it.
func (b *bench) overhead() error {
	const callsPerFrame = 44 // a memset, two copies, forty launches and a wait
	// A machine's speed drifts, so turns are short. Each outlasts two readings of the ring.
	const turns = 7
	var files atomic.Int64
	newFile := func() string { return filepath.Join(b.dir, fmt.Sprint("overhead", files.Add(1))) }
	for _, c := range []struct {
		title, program string
		watched        variant
		withCUPTI      bool
	}{
		{"a short PyTorch frame", torch + "--gated --frames 120", variant{limits: []float64{1.03}}, true},
		{"a long PyTorch frame", torch + "--resnet --gated --frames 15", variant{limits: []float64{1.01}}, false},
		{"a C++ frame of 44 calls", loop + "static launch-bound --gated --frames 350",
			variant{calls: callsPerFrame, mostNS: 250}, true},
	} {
		c.watched.name = "watch"
		c.watched.start = gated(func() *exec.Cmd { return b.watching(newFile(), "", c.program) })
		variants := []variant{{name: "alone", start: gated(func() *exec.Cmd { return bare(c.program) })}, c.watched}
		if c.withCUPTI {
			traced := gated(func() *exec.Cmd { return b.traced(newFile(), bare(c.program)) })
			variants = append(variants, variant{name: "CUPTI", start: traced})
		}
		if err := b.onOff([]string{"p50 of " + c.title}, turns, variants...); err != nil {
			return err
		}
	}
	return nil
}

// gated starts a program that runs its frames once by itself, which is not measured, and again for each line of input.
func gated(create func() *exec.Cmd) starter {
	return func() (trial, error) {
		command := create()
		in, err := command.StdinPipe()
		if err != nil {
			return trial{}, err
		}
		out, err := command.StdoutPipe()
		if err != nil {
			return trial{}, err
		}
		if err := command.Start(); err != nil {
			return trial{}, err
		}
		lines := bufio.NewScanner(out)
		if !lines.Scan() {
			return trial{}, fmt.Errorf("%v did not get ready: %w", command.Args, command.Wait())
		}
		return trial{
			measure: func() ([]float64, error) {
				if _, err := fmt.Fprintln(in); err != nil {
					return nil, err
				}
				lines.Scan() // if the program has ended, the empty line fails below
				var own ownAccount
				if err := json.Unmarshal(lines.Bytes(), &own); err != nil {
					return nil, err
				}
				return []float64{own.P50}, nil
			},
			end: func() error { return errors.Join(in.Close(), command.Wait()) },
		}, nil
	}
}

// telemetry measures what the sensors and the evidence together do to work. A machine with no sensors
// of its own would flatter that, so it reads an Orin Nano's files from a folder. That leaves out a real board's I2C
// bus.
func (b *bench) telemetry() error {
	root, err := os.MkdirTemp(b.dir, "board")
	if err != nil {
		return err
	}
	if err := fakeboard.WritePlain("orin-nano-jp6", root); err != nil {
		return err
	}
	run := func(flags string) starter {
		return atOnce(func() ([]float64, error) {
			const format = "--backend cuda --rate 10000 --frames %d --pace busy --warmup 50ms --device-time off " +
				"--sysroot %s %s"
			s, err := b.runJetlag(fmt.Sprintf(format, b.frames, root, flags))
			if err != nil {
				return nil, err
			}
			return []float64{s.Latency["work"].P50, s.Latency["work"].P99}, nil
		})
	}
	return b.onOff([]string{"p50 of work, with telemetry and evidence", "p99 of the same runs"}, 1,
		variant{name: "off", start: run("--telemetry 0")},
		variant{name: "on", start: run(""), limits: []float64{1.02, 1.05}})
}

package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"sync/atomic"
)

// overhead measures what watch adds to a program's own p50, with CUPTI's tracing beside it.
func (b *bench) overhead() error {
	const callsPerFrame = 44 // a memset, two copies, forty launches and a wait
	// A machine's speed drifts, so turns are short. Each outlasts two readings of the ring.
	const turns = 7
	var files atomic.Int64
	newFile := func() string { return filepath.Join(b.dir, fmt.Sprint("overhead", files.Add(1))) }
	compare := func(title, program string, watched variant) error {
		watched.name, watched.start = "watch", gated(func() *exec.Cmd { return b.watching(newFile(), "", program) })
		return b.onOff([]string{title}, turns, variant{name: "alone", start: gated(func() *exec.Cmd { return bare(program) })}, watched,
			variant{name: "CUPTI", start: gated(func() *exec.Cmd { return b.traced(newFile(), bare(program)) })})
	}
	if err := compare("p50 of a PyTorch frame", torch+"--gated --frames 120", variant{limits: []float64{1.02}}); err != nil {
		return err
	}
	return compare("p50 of a C++ frame of 44 calls", loop+"static launch-bound --gated --frames 350", variant{calls: callsPerFrame})
}

// gated is for a program that runs its frames once by itself, which is not measured, and again for each line of input.
func gated(create func() *exec.Cmd) starter {
	return func() (trial, error) {
		command := create()
		in, inErr := command.StdinPipe()
		out, outErr := command.StdoutPipe()
		if err := cmp.Or(inErr, outErr, command.Start()); err != nil {
			return trial{}, err
		}
		lines := bufio.NewScanner(out)
		if !lines.Scan() {
			return trial{}, fmt.Errorf("%v did not get ready: %w", command.Args, command.Wait())
		}
		return trial{
			measure: func() ([]float64, error) {
				var own ownAccount
				_, err := fmt.Fprintln(in)
				lines.Scan()
				err = cmp.Or(err, json.Unmarshal(lines.Bytes(), &own))
				return []float64{own.P50}, err
			},
			end: func() error { return cmp.Or(in.Close(), command.Wait()) },
		}, nil
	}
}

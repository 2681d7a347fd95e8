package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"os/exec"
)

// overhead measures what watch adds to a program's own p50, with CUPTI's tracing beside it.
func (b *bench) overhead() error {
	const (
		launches      = loop + "static launch-bound --frames 500"
		callsPerFrame = 44 // a memset, two copies, forty launches and a wait
	)
	run := func(command func() *exec.Cmd) starter {
		return atOnce(func() (float64, error) {
			own, err := summaryOf[ownAccount](command())
			if err != nil {
				return 0, err
			}
			return own.P50, nil
		})
	}
	err := b.onOff("p50 of a C++ frame of 44 calls",
		variant{name: "alone", start: run(func() *exec.Cmd { return bare(launches) })},
		variant{name: "watch", start: run(func() *exec.Cmd { return b.watching("", launches) }), calls: callsPerFrame},
		variant{name: "CUPTI", start: run(func() *exec.Cmd { return b.traced(bare(launches)) })})
	if err != nil {
		return err
	}
	const network = torch + "--gated --frames 500"
	return b.onOff("p50 of a PyTorch frame",
		variant{name: "alone", start: gated(func() *exec.Cmd { return bare(network) })},
		variant{name: "watch", start: gated(func() *exec.Cmd { return b.watching("", network) }), limit: 1.02},
		variant{name: "CUPTI", start: gated(func() *exec.Cmd { return b.traced(bare(network)) })})
}

// gated is for a program that takes seconds to start and to end. It is quiet while others are measured.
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
			measure: func() (float64, error) {
				var own ownAccount
				_, err := fmt.Fprintln(in)
				lines.Scan()
				err = cmp.Or(err, json.Unmarshal(lines.Bytes(), &own))
				return own.P50, err
			},
			end: func() error { return cmp.Or(in.Close(), command.Wait()) },
		}, nil
	}
}

package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/creack/pty"

	"jetlag/internal/onboard/agent"
	"jetlag/internal/testkit/fakeboard"
	"jetlag/internal/testkit/fakeline"
)

// A soakedAgent is one of the agents that run side by side.
type soakedAgent struct {
	name, flags string
	cpuPercent  float64 // the limit, of one core
	*service
	url     string
	samples []usage
}

// agent runs three agents side by side, with the default configuration and an Orin Nano's files in a folder.
func (b *bench) agent() error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	root := filepath.Join(b.dir, "orin")
	line, err := newLine()
	if err != nil {
		return err
	}
	if err := fakeboard.WritePlain("orin-nano-jp6", root); err != nil {
		return err
	}
	receiver, err := startService(b.command("receive --out", filepath.Join(b.dir, "received"), "serial:"+line.B))
	if err != nil {
		return err
	}
	defer receiver.stop()
	agents := []*soakedAgent{
		{name: "telemetry", cpuPercent: 0.3},
		{name: "1 kHz", cpuPercent: 2},
		{name: "1 kHz, serial", flags: "--to serial:" + line.A, cpuPercent: 2},
	}
	for i, a := range agents {
		state := filepath.Join(b.dir, fmt.Sprint("agent", i))
		a.url = "agent:" + state + ".sock"
		command := b.command("agent "+a.flags, "--sysroot", root, "--state-dir", state)
		command.Env = append(os.Environ(), "JETLAG_AGENT="+state+".sock")
		if a.service, err = startService(command); err != nil {
			return err
		}
		defer a.stop()
	}
	urls := map[string]string{"a": agents[1].url, "b": agents[2].url}
	if _, err := b.play(ctx, urls, int(2*b.soak.Seconds())); err != nil {
		return err
	}
	for range soakSamples + 1 {
		time.Sleep(b.soak / soakSamples)
		for _, a := range agents {
			now, err := a.usage()
			if err != nil {
				return err
			}
			a.samples = append(a.samples, now)
		}
	}
	fmt.Printf("\nthe agent's own process, over %v\n", b.soak)
	for _, a := range agents {
		if err := b.printAgent(a); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) printAgent(a *soakedAgent) error {
	status, err := summaryOf[agent.Status](b.command("remote --json", a.url, "status"))
	if err != nil {
		return err
	}
	const secondsPerDay = 86400
	first := a.samples[0]
	last := a.samples[soakSamples]
	spooledMB := float64(status.Spool.Written) / 1e6 * secondsPerDay / status.UpS
	writtenMB := (last.writtenMB - first.writtenMB) * secondsPerDay / b.soak.Seconds()
	fmt.Printf("%-14s %s; MB a day: %.0f into the spool, %.0f to the disk; %d frames, %d batches unsent\n",
		a.name, b.describeUsage(a.samples, b.soak, a.cpuPercent, 25),
		spooledMB, writtenMB, status.Spool.Totals.Frames, status.Spool.Backlog)
	return nil
}

const baud = 115200

// newLine returns a serial line that lasts as long as the process.
func newLine() (*fakeline.Line, error) {
	farA, portA, err := pty.Open()
	if err != nil {
		return nil, err
	}
	farB, portB, err := pty.Open()
	if err != nil {
		return nil, err
	}
	// The far ends fail while nobody has the ports open.
	openPorts = append(openPorts, portA, portB)
	cable := fakeline.Join(farA, farB, fakeline.Faults{Baud: baud})
	return &fakeline.Line{Cable: cable, A: portA.Name(), B: portB.Name()}, nil
}

// openPorts keeps the garbage collector from closing them.
var openPorts []*os.File

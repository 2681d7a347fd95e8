package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/creack/pty"

	"jetlag/internal/onboard/agent"
	"jetlag/internal/testkit/fakeboard"
	"jetlag/internal/testkit/fakeline"
)

// agent runs three agents side by side, with the default configuration and an Orin Nano's files in a folder.
func (b *bench) agent() error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	root := filepath.Join(b.dir, "orin")
	portA, portB, err := cable()
	if err = cmp.Or(err, fakeboard.WritePlain("orin-nano-jp6", root)); err != nil {
		return err
	}
	receiver, err := startService(b.command("receive --out", filepath.Join(b.dir, "received"), "serial:"+portB))
	if err != nil {
		return err
	}
	defer receiver.stop()
	modes := []struct {
		name, flags string
		cpuPercent  float64
		*service
		url     string
		samples []usage
	}{{name: "telemetry", cpuPercent: 0.3}, {name: "1 kHz", cpuPercent: 2}, {name: "1 kHz, serial", flags: "--to serial:" + portA, cpuPercent: 2}}
	for i := range modes {
		m := &modes[i]
		state := filepath.Join(b.dir, fmt.Sprint("agent", i))
		command := b.command("agent "+m.flags, "--sysroot", root, "--state-dir", state)
		m.url, command.Env = "agent:"+state+".sock", append(os.Environ(), "JETLAG_AGENT="+state+".sock")
		if m.service, err = startService(command); err != nil {
			return err
		}
		defer m.stop()
	}
	if _, err := b.play(ctx, map[string]string{"a": modes[1].url, "b": modes[2].url}, int(2*b.soak.Seconds())); err != nil {
		return err
	}
	const samples = 60
	for range samples + 1 {
		time.Sleep(b.soak / samples)
		for i := range modes {
			now, err := modes[i].usage()
			modes[i].samples = append(modes[i].samples, now)
			if err != nil {
				return err
			}
		}
	}
	fmt.Printf("\nthe agent's own process, over %v\n", b.soak)
	for _, m := range modes {
		status, err := summaryOf[agent.Status](b.command("remote --json", m.url, "status"))
		if err != nil {
			return err
		}
		peak := func(some []usage) float64 {
			return slices.MaxFunc(some, func(a, b usage) int { return cmp.Compare(a.residentMB, b.residentMB) }).residentMB
		}
		first := m.samples[0]
		last := m.samples[samples]
		fmt.Printf("%-14s %% of a core %s; peak MB %s, by thirds %.1f %.1f %.1f; MB a day: %.0f into the spool, %.0f to the disk; %d frames, %d batches unsent\n",
			m.name, b.against(100*(last.cpuSeconds-first.cpuSeconds)/b.soak.Seconds(), m.cpuPercent), b.against(peak(m.samples), 25),
			peak(m.samples[:samples/3]), peak(m.samples[samples/3:2*samples/3]), peak(m.samples[2*samples/3:]),
			float64(status.Spool.Written)/1e6*86400/status.UpS, (last.writtenMB-first.writtenMB)*86400/b.soak.Seconds(), status.Spool.Totals.Frames, status.Spool.Backlog)
	}
	return nil
}

// cable returns two ports that are joined at 115200 baud, for as long as the process lives.
func cable() (a, b string, _ error) {
	farA, portA, errA := pty.Open()
	farB, portB, errB := pty.Open()
	if err := cmp.Or(errA, errB); err != nil {
		return "", "", err
	}
	// The far ends fail while nobody has the ports open.
	openPorts = append(openPorts, portA, portB)
	fakeline.Join(farA, farB, fakeline.Faults{Baud: 115200})
	return portA.Name(), portB.Name(), nil
}

var openPorts []*os.File

// start times jetlag version beside an empty Go program, which it builds.
func (b *bench) start() error {
	source := filepath.Join(b.dir, "empty.go")
	empty := filepath.Join(b.dir, "empty")
	if err := os.WriteFile(source, []byte("package main\n\nfunc main() {}\n"), 0o600); err != nil {
		return err
	} else if _, err := output(exec.Command("go", "build", "-ldflags=-s -w", "-o", empty, source)); err != nil {
		return err
	}
	timed := func(program string, args ...string) starter {
		return atOnce(func() ([]float64, error) {
			began := time.Now()
			err := exec.Command(program, args...).Run()
			return []float64{float64(time.Since(began).Microseconds())}, err
		})
	}
	return b.onOff([]string{"from start to exit"}, 9, variant{name: "empty", start: timed(empty)}, variant{name: "version", start: timed(b.jetlag, "version"), limits: []float64{5}})
}

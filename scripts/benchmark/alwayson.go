package main

import (
	_ "embed"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"jetlag/internal/analysis"
	"jetlag/internal/onboard/agent"
	"jetlag/internal/record"
	"jetlag/internal/testkit/fakeboard"
)

//go:embed c/dormant.c
var dormantSource string

// A home is the place of one agent, which need not be running.
type home struct {
	*bench
	state, library string
}

func (b *bench) newHome() (*home, error) {
	library, err := output(b.command("preload"))
	if err != nil {
		return nil, err
	}
	state, err := os.MkdirTemp(b.dir, "agent")
	return &home{bench: b, state: state, library: strings.TrimSpace(string(library))}, err
}

func (h *home) at(command *exec.Cmd, more ...string) *exec.Cmd {
	command.Env = append(append(command.Environ(), "JETLAG_AGENT="+filepath.Join(h.state, "agent.sock")), more...)
	return command
}

func (h *home) preloaded(command *exec.Cmd) *exec.Cmd { return h.at(command, "LD_PRELOAD="+h.library) }

func (h *home) startAgent(flags ...string) (*service, error) {
	return startService(h.at(h.command("agent --state-dir "+h.state, flags...)))
}

// programsRun returns the summary of the latest run of programs, as far as the spool has it.
func (h *home) programsRun() (*analysis.Summary, error) {
	status, err := summaryOf[agent.Status](h.at(h.command("remote agent status --json")))
	if err != nil {
		return nil, err
	}
	if len(status.Runs) == 0 {
		return nil, errors.New("the agent has recorded no program")
	}
	said, err := output(h.at(h.command("remote agent get "+status.Runs[len(status.Runs)-1].ID, "--out", h.state)))
	if err != nil {
		return nil, err
	}
	file := strings.TrimSpace(strings.TrimPrefix(string(said), "received "))
	return summaryOf[analysis.Summary](h.command("report --json", file))
}

// dormant measures what the preload costs while no recorder is there.
func (b *bench) dormant() error {
	const calls, starts = 1_000_000, 20
	h, err := b.newHome()
	if err != nil {
		return err
	}
	for _, flags := range []string{"-DDRIVER -shared -fPIC -o libcuda.so.1", "-o calls -x none ./libcuda.so.1"} {
		compile := exec.Command("cc", strings.Fields("-O2 -Wall -Werror -pthread -x c - "+flags)...)
		compile.Dir = h.state
		compile.Stdin = strings.NewReader(dormantSource)
		if _, err := output(compile); err != nil {
			return err
		}
	}
	type wrap = func(*exec.Cmd) *exec.Cmd
	alone := func(command *exec.Cmd) *exec.Cmd { return h.at(command) }
	callsOf := func(as wrap) starter {
		return atOnce(func() ([]float64, error) {
			program := as(exec.Command("./calls"))
			program.Dir = h.state
			times, err := summaryOf[[]float64](program)
			if err != nil {
				return nil, err
			}
			return *times, nil
		})
	}
	err = b.onOff([]string{"a million launches", "a million waits", "a million free locks"}, 3,
		variant{name: "alone", start: callsOf(alone)},
		variant{name: "dormant", start: callsOf(h.preloaded), calls: calls, mostNS: 5})
	if err != nil {
		return err
	}
	startsOf := func(as wrap) starter {
		return atOnce(func() ([]float64, error) {
			began := time.Now()
			err := as(exec.Command("bash", "-c", ":")).Run()
			return []float64{record.Microseconds(time.Since(began))}, err
		})
	}
	return b.onOff([]string{"a shell's start and end"}, starts, variant{name: "alone", start: startsOf(alone)},
		variant{name: "dormant", start: startsOf(h.preloaded), calls: 1, mostNS: 1e6})
}

// alwaysOn measures the agent's own process while it records five programs, with an Orin Nano's files in a folder.
func (b *bench) alwaysOn() error {
	const programs, period, settle = 5, time.Second / 30, 10 * time.Second
	h, err := b.newHome()
	if err != nil {
		return err
	}
	root := filepath.Join(h.state, "orin")
	if err := fakeboard.WritePlain("orin-nano-jp6", root); err != nil {
		return err
	}
	l, err := b.newFakeLoop(period, b.soak+2*settle)
	if err != nil {
		return err
	}
	a, err := h.startAgent("--sysroot", root)
	if err != nil {
		return err
	}
	defer a.stop()
	for i := range programs {
		program, err := startService(h.preloaded(l.alone(filepath.Join(h.state, fmt.Sprint(i)))))
		if err != nil {
			return err
		}
		defer program.stop()
	}
	time.Sleep(settle)
	samples, err := a.sampleFor(b.soak)
	if err != nil {
		return err
	}
	s, err := h.programsRun()
	if err != nil {
		return err
	}
	least := int64(programs * b.soak / period)
	fmt.Printf("\nthe agent beside five programs at 30 Hz and 100 calls a frame, over %v: %s; %s\n", b.soak,
		b.describeUsage(samples, b.soak, 5, 40),
		b.check(100*s.Frames >= 99*least && s.Dropped == 0, "%d frames, %d calls lost", s.Frames, s.Dropped))
	return nil
}

// pickedUp starts an agent beside a PyTorch loop that is running, and holds its figures against those of watch.
func (b *bench) pickedUp() error {
	const program, loading, recording = "python3 watch-check/service.py", 20 * time.Second, 10 * time.Second
	h, err := b.newHome()
	if err != nil {
		return err
	}
	command := h.preloaded(bare(program))
	out, err := command.StdoutPipe()
	if err != nil {
		return err
	}
	loop, err := startService(command)
	if err != nil {
		return err
	}
	defer loop.stop()
	if _, err := out.Read(make([]byte, 1)); err != nil {
		return fmt.Errorf("%s did not begin: %w", program, err)
	}
	a, err := h.startAgent()
	if err != nil {
		return err
	}
	defer a.stop()
	time.Sleep(recording)
	byAgent, err := h.programsRun()
	if err != nil {
		return err
	}
	const flags = "watch --json --agent=false --device-time off --out /dev/null --for "
	byPID, err := summaryOf[analysis.Summary](h.at(b.command(flags+recording.String(), "--pid", fmt.Sprint(loop.Pid))))
	if err != nil {
		return err
	}
	loop.stop()
	watching := b.watching(b.runFile(), "--device-time off --stop --for "+loading.String(), program)
	if _, err := output(watching); err != nil {
		return err
	}
	byWatch, err := summaryOf[analysis.Summary](b.command("report --json", b.runFile()))
	if err != nil {
		return err
	}
	fmt.Println("\na paced PyTorch loop")
	p50 := func(s *analysis.Summary) float64 { return s.Latency[record.Work.String()].P50 }
	for name, s := range map[string]*analysis.Summary{"watch": byWatch, "agent": byAgent, "watch --pid": byPID} {
		isAlike := math.Abs(p50(s)/p50(byWatch)-1) <= 0.02 && len(s.Series) == 1 && len(s.Doubts) == 0
		fmt.Printf("%-12s %s\n", name, b.check(isAlike, "%d frames, %d missing, p50 %.1f us, p99 %.1f us; %+v",
			s.Frames, s.Missing, p50(s), s.Latency[record.Work.String()].P99, s.Series[0].Rhythm))
	}
	return nil
}

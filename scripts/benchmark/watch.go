package main

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"jetlag/internal/analysis"
)

// The programs of scripts/watch-check, from the folder that the GPU check runs in.
const (
	loop  = "watch-check/loop-"
	torch = "python3 watch-check/torch_loop.py "
	cupy  = "python3 watch-check/cupy_loop.py "
)

// ownAccount is what such a program says of itself.
type ownAccount struct {
	P99                     float64 `json:"p99_us"`
	Checksum                string
	Frames, Misses, Missing int64
	P50                     float64 `json:"p50_us"`
	SyncCost                float64 `json:"sync_cost_us"`
}

func bare(program string) *exec.Cmd {
	words := strings.Fields(program)
	command := exec.Command(words[0], words[1:]...)
	// JAX would take most of the GPU's memory, which other programs share.
	command.Env = append(os.Environ(), "PYTHONHASHSEED=0", "XLA_PYTHON_CLIENT_PREALLOCATE=false")
	return command
}

func (b *bench) watching(file, flags, program string) *exec.Cmd {
	return bare(fmt.Sprintf("%s watch --force --out %s %s -- %s", b.jetlag, file, flags, program))
}

func (b *bench) traceFile() string { return filepath.Join(b.dir, "trace") }

// traced has CUPTI record the command's kernels and copies.
func (b *bench) traced(file string, command *exec.Cmd) *exec.Cmd {
	tracer, _ := filepath.Abs(b.tracer) // it fails only without a working folder, as would all else
	command.Env = append(command.Environ(), "CUDA_INJECTION64_PATH="+tracer, "TRACER_OUT="+file)
	return command
}

func (b *bench) watch(flags, program string) (*ownAccount, *analysis.Summary, error) {
	own, err := summaryOf[ownAccount](b.watching(b.runFile(), flags, program))
	if err != nil {
		return nil, nil, err
	}
	s, err := summaryOf[analysis.Summary](b.command("report --json", b.runFile()))
	return own, s, err
}

// programs compares watch with each program's own account of itself, and with CUPTI.
func (b *bench) programs() error {
	fmt.Println("\nwatch, beside the program's own figures and CUPTI's counts")
	const long = " --frames 8000" // enough for some device times to be sampled
	for _, program := range []string{
		loop + "static stream" + long,
		loop + "shared stream" + long,
		loop + "driver stream" + long,
		loop + "per-thread default-stream" + long,
		loop + "static graph" + long,
		loop + "static stream --threads 3" + long,
		loop + "static two-waits" + long,
		loop + "static poll" + long,
		loop + "static stream --period-us 1000",
		torch,
		torch + "--period-us 2000",
		torch + "--graph",
		cupy + long,
	} {
		fmt.Println(program)
		if err := b.program(program); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) program(program string) error {
	alone, err := summaryOf[ownAccount](b.traced(b.traceFile(), bare(program)))
	if err != nil {
		return err
	}
	trace, err := os.ReadFile(b.traceFile())
	if err != nil {
		return err
	}
	for _, way := range []struct{ watchFlags, programFlags string }{
		{"--frame auto", ""},
		{"--frame nvtx:frame --device-time sample", " --nvtx"},
	} {
		own, s, err := b.watch(way.watchFlags+" --warmup 0", program+way.programFlags)
		if err != nil {
			return err
		}
		line := []string{b.check(own.Checksum == alone.Checksum, "output %s", own.Checksum[:8])}
		for _, kind := range []struct{ call, activity string }{{"launch", "kernel"}, {"copy", "copy"}} {
			seen := int64(strings.Count(string(trace), " "+kind.activity+"\n"))
			line = append(line, b.check(s.Calls[kind.call] == seen, "%s %d/%d", kind.call, s.Calls[kind.call], seen))
		}
		if graphs := s.Calls["graph_launch"]; graphs > 0 {
			line = append(line, b.check(graphs == own.Frames, "graphs %d/%d", graphs, own.Frames))
		}
		apart := 100 * (s.Latency["work"].P50/own.P50 - 1)
		withinAPercent := 100*math.Abs(float64(s.Frames-own.Frames)) <= float64(own.Frames)
		line = append(line,
			b.check(withinAPercent, "frames %d/%d", s.Frames, own.Frames),
			b.check(math.Abs(apart) <= 5, "p50 %.1f/%.1f us %+.1f%%", s.Latency["work"].P50, own.P50, apart))
		if device, ok := s.Latency["device"]; ok {
			cupti := busy(trace) / float64(own.Frames)
			line = append(line, fmt.Sprintf("device %.1f us in %d, CUPTI's %.1f", device.P50, device.Count, cupti))
		}
		fmt.Printf("  %-10s %s\n", strings.Fields(way.watchFlags)[1], strings.Join(line, ", "))
	}
	return nil
}

// busy returns the µs of all operations in a trace.
func busy(trace []byte) (total float64) {
	for line := range strings.Lines(string(trace)) {
		if words := strings.Fields(line); len(words) >= 3 {
			nanoseconds, _ := strconv.ParseFloat(words[len(words)-2], 64)
			total += nanoseconds / 1000
		}
	}
	return total
}

// faults has the modes of loop.cu that have a fault, each with the finding that it must give.
var faults = []struct{ mode, finding string }{
	{"pageable", "pageable-copy"},
	{"blocking-copy", "blocking-copy"},
	{"device-sync", "device-sync"},
	{"alloc", "allocation"},
	{"launch-bound", "launch-bound"},
	{"spin", "spinning"},
}

// findings runs each faulty loop and its repaired twin, and a loop that only looks faulty.
func (b *bench) findings() error {
	fmt.Println("\nfindings, on each fault and then on its repair")
	for _, fault := range faults {
		if err := b.finds(fault.mode, fault.finding); err != nil {
			return err
		}
		if err := b.finds(fault.mode+" --repaired", ""); err != nil {
			return err
		}
	}
	return b.finds("plain-memset", "")
}

// finds checks that a loop gives a finding, or, if that is empty, that of none of the faults. Other findings may
// come, since a repair has its price: a wait that no longer spins returns later.
func (b *bench) finds(mode, finding string) error {
	_, s, err := b.watch("--warmup 0", loop+"static "+mode+" --frames 300")
	if err != nil {
		return err
	}
	var ids, costs []string
	for _, f := range s.Findings {
		ids = append(ids, f.ID)
		costs = append(costs, fmt.Sprintf("%s %.1f us", f.ID, f.CostUS))
	}
	right := finding == "" || slices.Contains(ids, finding)
	for _, fault := range faults {
		if finding == "" && slices.Contains(ids, fault.finding) {
			right = false
		}
	}
	fmt.Printf("%-26s %s\n", mode, b.check(right && s.Frames >= 297, "%d frames %v", s.Frames, costs))
	return nil
}

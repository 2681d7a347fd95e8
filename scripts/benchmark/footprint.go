package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

// memory compares peak memory at two lengths of run. It uses the CPU back end, because the peak
// is that of the larger process, and a CUDA context would hide any growth.
func (b *bench) memory() error {
	peaks := map[string][]float64{}
	for _, frames := range []int{100_000, 1_000_000} {
		flags := fmt.Sprintf("--backend cpu --rate 200 --work surface --period 20us --budget 1ms --frames %d", frames)
		run := b.runCommand(flags)
		for _, command := range []*exec.Cmd{run, exec.Command(b.jetlag, "report", b.runFile())} {
			if _, err := output(command); err != nil {
				return err
			}
			usage, _ := command.ProcessState.SysUsage().(*syscall.Rusage)
			peaks[command.Args[1]] = append(peaks[command.Args[1]], float64(usage.Maxrss)/1024)
		}
	}
	fmt.Println("\npeak memory at 100,000 and 1,000,000 frames")
	for _, name := range []string{"run", "report"} {
		p := peaks[name]
		fmt.Printf("%-7s %.1f MiB, %.1f MiB, ratio %s\n", name, p[0], p[1], b.against(p[1]/p[0], 1.10))
	}
	return nil
}

func (b *bench) size() error {
	fmt.Println("\nbytes a frame in the whole file, with the default scene and strategy, 5,000 frames")
	for _, c := range []struct {
		resolution string
		limit      float64
	}{{"1us", 8}, {"100ns", 0}} {
		s, err := b.runJetlag("--frames 5000 --resolution " + c.resolution)
		if err != nil {
			return err
		}
		file, err := os.Stat(b.runFile())
		if err != nil {
			return err
		}
		bytesPerFrame := float64(file.Size()) / float64(s.Frames)
		fmt.Printf("%-5s on %s: %s\n", c.resolution, s.Manifest.Backend, b.against(bytesPerFrame, c.limit))
	}
	return nil
}

// start times jetlag version beside an empty Go program, which it builds.
func (b *bench) start() error {
	source := filepath.Join(b.dir, "empty.go")
	empty := filepath.Join(b.dir, "empty")
	if err := os.WriteFile(source, []byte("package main\n\nfunc main() {}\n"), 0o600); err != nil {
		return err
	}
	if _, err := output(exec.Command("go", "build", "-ldflags=-s -w", "-o", empty, source)); err != nil {
		return err
	}
	timed := func(program string, args ...string) starter {
		return atOnce(func() ([]float64, error) {
			began := time.Now()
			err := exec.Command(program, args...).Run()
			return []float64{float64(time.Since(began).Microseconds())}, err
		})
	}
	return b.onOff([]string{"from start to exit"}, 9,
		variant{name: "empty", start: timed(empty)},
		variant{name: "version", start: timed(b.jetlag, "version"), limits: []float64{5}})
}

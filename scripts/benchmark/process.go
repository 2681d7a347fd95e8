package main

import (
	"fmt"
	"os/exec"
	"syscall"
	"time"

	"github.com/shirou/gopsutil/v3/process"
)

// A service is a program that runs until it is stopped.
type service struct {
	command *exec.Cmd
	process.Process
}

func startService(command *exec.Cmd) (*service, error) {
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := command.Start(); err != nil {
		return nil, err
	}
	return &service{command: command, Process: process.Process{Pid: int32(command.Process.Pid)}}, nil
}

func (s *service) stop() {
	_ = s.command.Process.Signal(syscall.SIGTERM) // it may have ended
	_ = s.command.Wait()
}

// usage is what a process has used by itself, without its children.
type usage struct{ cpuSeconds, residentMB, writtenMB float64 }

func (s *service) usage() (usage, error) {
	times, err := s.Times()
	if err != nil {
		return usage{}, err
	}
	memory, err := s.MemoryInfo()
	if err != nil {
		return usage{}, err
	}
	disk, err := s.IOCounters()
	if err != nil {
		return usage{}, err
	}
	return usage{
		cpuSeconds: times.User + times.System,
		residentMB: float64(memory.RSS) / 1e6,
		writtenMB:  float64(disk.WriteBytes) / 1e6,
	}, nil
}

const soakSamples = 60

// sampleFor returns the usage now, and then at even steps.
func (s *service) sampleFor(span time.Duration) (samples []usage, err error) {
	for i := range soakSamples + 1 {
		if i > 0 {
			time.Sleep(span / soakSamples)
		}
		now, err := s.usage()
		if err != nil {
			return nil, err
		}
		samples = append(samples, now)
	}
	return samples, nil
}

// describeUsage gives the peak of each third too, which shows whether memory grows.
func (b *bench) describeUsage(samples []usage, span time.Duration, mostPercent, mostMB float64) string {
	const third = soakSamples / 3
	percent := 100 * (samples[soakSamples].cpuSeconds - samples[0].cpuSeconds) / span.Seconds()
	return fmt.Sprintf("%% of a core %s; peak MB %s, by thirds %.1f %.1f %.1f",
		b.against(percent, mostPercent), b.against(peakMB(samples), mostMB),
		peakMB(samples[:third]), peakMB(samples[third:2*third]), peakMB(samples[2*third:]))
}

func peakMB(samples []usage) (peak float64) {
	for _, sample := range samples {
		peak = max(peak, sample.residentMB)
	}
	return peak
}

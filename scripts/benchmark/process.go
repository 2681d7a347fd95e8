package main

import (
	"os/exec"
	"syscall"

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

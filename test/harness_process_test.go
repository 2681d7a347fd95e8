package test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// A process is a command whose output the test collects.
type process struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr bytes.Buffer
}

func (p *process) start() *process {
	p.t.Helper()
	if err := p.Start(); err != nil {
		p.t.Fatal(err)
	}
	return p
}

// exits waits for the process, and checks its exit code and what it said on either stream.
func (p *process) exits(code int, says ...string) *process {
	p.t.Helper()
	_ = p.Wait()
	said := p.stdout.String() + p.stderr.String()
	if p.ProcessState.ExitCode() != code || strings.Contains(said, "DATA RACE") {
		p.t.Fatalf("%v: %v, want exit code %d\n%s", p.Args[1:], p.ProcessState, code, said)
	}
	for _, part := range says {
		if !strings.Contains(strings.Join(strings.Fields(said), " "), part) {
			p.t.Errorf("%v did not say %q:\n%s", p.Args[1:], part, said)
		}
	}
	return p
}

func (p *process) stop() *process {
	p.t.Helper()
	_ = p.Process.Signal(syscall.SIGTERM)
	return p.exits(0)
}

func (p *process) kill() {
	p.signalGroup(syscall.SIGKILL)
	_ = p.Wait()
}

func (p *process) signalGroup(signal syscall.Signal) { _ = syscall.Kill(-p.Process.Pid, signal) }

// group returns the living processes of the command's group.
func (p *process) group() (pids []int) {
	for _, path := range must(filepath.Glob("/proc/[0-9]*/stat")) {
		stat, _ := os.ReadFile(path)
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		if len(fields) > 2 && fields[0] != "Z" && fields[2] == strconv.Itoa(p.Process.Pid) {
			pids = append(pids, must(strconv.Atoi(filepath.Base(filepath.Dir(path)))))
		}
	}
	return pids
}

func (p *process) worker() int {
	p.t.Helper()
	for _, pid := range p.group() {
		if pid != p.Process.Pid {
			return pid
		}
	}
	p.t.Fatal("no worker")
	return 0
}

func (p *process) leavesNoWorker() {
	p.t.Helper()
	eventually(p.t, "the worker to be gone", func() bool { return len(p.group()) == 0 })
}

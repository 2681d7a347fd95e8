package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"jetlag/scripts/shapes/robot"
)

// timeout is far beyond what any program takes.
const timeout = time.Minute

// A trial is one program under jetlag watch.
type trial struct {
	number           int
	shape            robot.Shape
	jetlag, program  string
	runFile, logFile string
}

func (o options) trial(program string, number int) trial {
	stem := filepath.Join(o.keep, fmt.Sprintf("%d-%d", o.seed, number))
	return trial{
		number:  number,
		shape:   robot.Generate(o.seed, number),
		jetlag:  o.jetlag,
		program: program,
		runFile: stem + ".jetlag",
		logFile: stem + ".json",
	}
}

func (t trial) command() *exec.Cmd {
	flags := []string{"watch", "--json", "--agent=false", "--force", "--out", t.runFile,
		"--max-miss", fmt.Sprint(maxMiss), "--budget", t.shape.Budget.String()}
	if t.shape.GivesPeriod {
		flags = append(flags, "--period", t.shape.Period.String())
	}
	program := []string{"--", t.program, robot.LogArgument(t.logFile)}
	return exec.Command(t.jetlag, slices.Concat(flags, program, t.shape.Arguments())...)
}

// run returns an error only if there is no account to score against. What jetlag gets wrong is in the result.
func (t trial) run() (result, error) {
	if err := t.removeFiles(); err != nil {
		return result{}, err
	}
	var stdout, stderr bytes.Buffer
	command := t.command()
	command.Stdout = &stdout
	command.Stderr = &stderr
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := command.Start(); err != nil {
		return result{}, err
	}
	killer := time.AfterFunc(timeout, func() { _ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL) })
	_ = command.Wait() // the exit code is scored
	killer.Stop()

	log, err := robot.ReadLog(t.logFile)
	if err != nil {
		return result{}, fmt.Errorf("program %d left no account: %w\n%v\n%s", t.number, err, command, &stderr)
	}
	r := result{number: t.number, shape: t.shape, ending: log.Ending, exitCode: command.ProcessState.ExitCode()}
	r.own, r.second = t.shape.Accounts(log)
	if r.found, err = robot.ParseSummary(stdout.Bytes()); err != nil || r.verdict() == "error" {
		r.exitCode = exitError
		r.complaint = stderr.String()
	}
	r.passesTooTight = t.passes(r.own.P50 * 85 / 100)
	return r, nil
}

// passes judges the recorded run again, by another budget.
func (t trial) passes(budget time.Duration) bool {
	flags := []string{"report", t.runFile, "--max-miss", fmt.Sprint(maxMiss), "--budget", budget.String()}
	return exec.Command(t.jetlag, flags...).Run() == nil
}

func (t trial) removeFiles() error {
	return errors.Join(os.RemoveAll(t.runFile), os.RemoveAll(t.logFile))
}

package program

import (
	"context"
	"fmt"
	"io"
	"os"
	"strconv"
	"syscall"

	"jetlag/internal/sys/selfexec"
)

const guardName = "program-guard"

// Guard has another process stop the program, as [Process.Stop] does, if jetlag is killed first.
// The kernel's signal on a parent's death would not do: it reaches no descendant, and the program may ignore it.
func (p *Process) Guard() (err error) {
	guard := selfexec.Command(context.Background(), guardName, strconv.Itoa(p.PID()))
	guard.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // out of reach of the terminal's signals
	if p.guardsInput, err = guard.StdinPipe(); err == nil {
		err = guard.Start()
	}
	if err != nil {
		return fmt.Errorf("starting the process that stops the program if jetlag is killed: %w", err)
	}
	go func() {
		<-p.done
		_ = guard.Process.Kill() // It must not outlast the program's id, which may be given out again.
		_ = guard.Wait()         // It has nothing to report.
	}()
	return nil
}

// GuardMain does a guard's work and exits, if this process was started as one. Otherwise it returns at once.
func GuardMain() {
	if os.Args[0] != guardName || len(os.Args) != 2 {
		return
	}
	selfexec.TakeName()
	pid, err := strconv.Atoi(os.Args[1])
	if err != nil || pid <= 1 {
		os.Exit(1)
	}
	program, _ := os.FindProcess(pid)    // On Linux, this never fails.
	_, _ = io.Copy(io.Discard, os.Stdin) // The input ends when jetlag does.
	if program.Signal(syscall.Signal(0)) == nil {
		stopTree(program)
	}
	os.Exit(0)
}

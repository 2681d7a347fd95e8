package program

import (
	"context"
	"io"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

// killAfter is longer than any command takes to give itself up. A clock guard outlives the kill.
const killAfter = 15 * time.Second

// RunSelf runs a command of this binary, even if an upgrade has replaced its file.
// That is interrupted, as by Ctrl-C, when the context ends or this process dies.
// The exit code is -1 if it did not start, or if a signal ended it.
func RunSelf(ctx context.Context, args []string, stdout, stderr io.Writer) (exit int, _ error) {
	runtime.LockOSThread() // the parent-death signal comes when the starting thread ends
	defer runtime.UnlockOSThread()
	process := exec.CommandContext(ctx, "/proc/self/exe", args...)
	process.Args[0], process.Stdout, process.Stderr = "jetlag", stdout, stderr
	process.Cancel, process.WaitDelay = func() error { return process.Process.Signal(os.Interrupt) }, killAfter
	process.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGINT}
	err := process.Run()
	return process.ProcessState.ExitCode(), err
}

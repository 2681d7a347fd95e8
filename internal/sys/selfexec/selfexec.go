// Package selfexec starts this program again, as another process.
package selfexec

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"time"
)

// Command prepares a process of the binary that is running now, even if an upgrade has replaced its file.
// A parent and its child may therefore share any layout or protocol. The process gets the name as os.Args[0].
func Command(ctx context.Context, name string, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, "/proc/self/exe", args...)
	command.Args[0] = name
	return command
}

// TakeName is for a process that [Command] started. It has ps list the process by its name, and not as "exe".
func TakeName() {
	_ = os.WriteFile("/proc/self/comm", []byte(filepath.Base(os.Args[0])), 0) // Only ps and killall use the name.
}

// killAfter is longer than any command takes to stop once it is interrupted. A clock guard outlives the kill.
const killAfter = 15 * time.Second

// Run runs one of jetlag's commands. That is interrupted, as by Ctrl-C, when the context ends or this process dies.
// The exit code is -1 if it did not start, or if a signal ended it.
func Run(ctx context.Context, args []string, stdout, stderr io.Writer) (exit int, _ error) {
	command := Command(ctx, "jetlag", args...)
	command.Stdout = stdout
	command.Stderr = stderr
	err := runInterruptibly(command)
	return command.ProcessState.ExitCode(), err
}

func runInterruptibly(command *exec.Cmd) error {
	runtime.LockOSThread() // The kernel sends Pdeathsig when the starting thread ends, not only the process.
	defer runtime.UnlockOSThread()
	command.Cancel = func() error { return command.Process.Signal(os.Interrupt) }
	command.WaitDelay = killAfter
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGINT}
	return command.Run()
}

// Package interrupt turns Ctrl-C, kill and a lost terminal into the end of a context.
package interrupt

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"jetlag/internal/sys/exitcode"
	"jetlag/internal/sys/selfexec"
)

// stuckAfter is far longer than a run needs to end. Only a blocked disk, pipe or terminal reaches it.
const stuckAfter = 10 * time.Second

// Context returns a context that a signal ends. Signals are caught until it is cancelled.
func Context() (context.Context, context.CancelFunc) {
	signals := []os.Signal{syscall.SIGINT, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // it is ignored under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	return signal.NotifyContext(context.Background(), signals...)
}

// Catch is like [Context] for the rest of the process's life, so that a user who presses Ctrl-C again still gets a
// whole file. If the process has not ended some seconds after the first signal, Catch ends it.
func Catch() context.Context {
	ctx, _ := Context()
	context.AfterFunc(ctx, exitIfStuck)
	return ctx
}

func exitIfStuck() {
	time.Sleep(stuckAfter)
	// The terminal may be what is stuck, so the exit does not wait for the message.
	go func() {
		const message = "giving up, because the run file or the terminal does not take output"
		selfexec.ReportError(message)
		fmt.Fprintln(os.Stderr, "jetlag:", message)
	}()
	time.Sleep(100 * time.Millisecond)
	os.Exit(int(exitcode.Error))
}

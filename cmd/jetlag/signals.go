package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"

	"jetlag/cmd/internal/cli"
)

// stuckAfter is far longer than a run needs to end. Only a blocked disk, pipe or terminal reaches it.
const stuckAfter = 10 * time.Second

// whileNoSignal returns a context that Ctrl-C, kill or a lost terminal ends.
func whileNoSignal() (context.Context, context.CancelFunc) {
	signals := []os.Signal{syscall.SIGINT, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	return signal.NotifyContext(context.Background(), signals...)
}

// untilSignal is like whileNoSignal, and then ends the process if that is stuck.
// Further signals are absorbed, so that an impatient user still gets a whole file.
func untilSignal() context.Context {
	ctx, _ := whileNoSignal()
	context.AfterFunc(ctx, func() {
		time.Sleep(stuckAfter)
		go cli.Complain("jetlag", errors.New("giving up, because the run file or the terminal does not take output"))
		time.Sleep(100 * time.Millisecond)
		os.Exit(int(exitError))
	})
	return ctx
}

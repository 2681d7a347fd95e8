package program

import (
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"
)

var (
	interrupts   = []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT}
	otherSignals = []syscall.Signal{syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGALRM, syscall.SIGABRT}
	relayed      = slices.Concat(otherSignals, interrupts)
)

// ignoredAtStart lists the signals that jetlag was started to ignore, as the program would have been.
// Go takes over all but SIGHUP and SIGINT before it can be asked, so the others are inferred.
var ignoredAtStart = map[syscall.Signal]bool{
	syscall.SIGHUP: signal.Ignored(syscall.SIGHUP),
	syscall.SIGINT: signal.Ignored(syscall.SIGINT),
	// A script's background job ignores both.
	syscall.SIGQUIT: signal.Ignored(syscall.SIGINT),
	// A service of systemd ignores it, and may count on that when a peer closes a socket.
	syscall.SIGPIPE: os.Getenv("INVOCATION_ID") != "" && signalsOf(os.Getppid(), "SigIgn").has(syscall.SIGPIPE),
}

// catchSignals returns a channel of the signals to be relayed.
func catchSignals() chan os.Signal {
	signals := make(chan os.Signal, 64)
	for _, s := range relayed {
		signal.Notify(signals, s)
	}
	// If the reader of the output has gone, jetlag must still live to return the program's exit code.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	for s, ignored := range ignoredAtStart {
		if ignored {
			signal.Ignore(s)
		}
	}
	return signals
}

// deliveryTime is how long a sender may take to reach all processes. systemd signals them one by one.
const deliveryTime = 200 * time.Millisecond

// relay passes on the signals that were sent to jetlag alone. One from the terminal, or to the whole group,
// has reached the program already, and a second Ctrl-C would cut its clean-up short.
// It outlasts the program, which may end on a Ctrl-C before jetlag has heard of that.
func (p *Process) relay(signals <-chan os.Signal, detector *groupDetector) {
	for first := range signals {
		caught := p.gather(first, signals)
		// A pending signal cannot be cleared, so a new detector takes over before the old one is read.
		next := startGroupDetector()
		toGroup := detector.stop()
		detector = next
		group, _ := syscall.Getpgid(p.PID())
		for _, s := range caught {
			if !toGroup.has(s) || group != syscall.Getpgrp() {
				_ = p.command.Process.Signal(s) // it fails only if the program has ended
			}
		}
	}
}

// gather returns a signal, and those that follow it within deliveryTime.
func (p *Process) gather(next os.Signal, signals <-chan os.Signal) (caught []syscall.Signal) {
	over := time.After(deliveryTime)
	for {
		s := next.(syscall.Signal)
		caught = append(caught, s)
		if slices.Contains(interrupts, s) {
			p.interrupted.Store(true)
		}
		select {
		case next = <-signals:
		case <-over:
			return caught
		}
	}
}

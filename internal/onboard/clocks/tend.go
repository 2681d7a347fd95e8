package clocks

import (
	"time"

	"jetlag/profiles"
)

const (
	tendInterval = time.Second
	// retryInterval follows a failure. Trying to restore holds the board's lock, which others must be able to get.
	retryInterval = time.Minute
	// firstLookTimeout keeps a stuck driver from holding up the command, which may be to start a robot.
	firstLookTimeout = 5 * time.Second
)

// Tend does the work of guards that have died, once before it returns, and then for as long as this process lives.
func Tend(board profiles.Controller, warn func(...string)) {
	looked := make(chan struct{})
	go func() {
		pause := tendOnce(board, warn)
		close(looked)
		for {
			time.Sleep(pause)
			pause = tendOnce(board, warn)
		}
	}()
	select {
	case <-looked:
	case <-time.After(firstLookTimeout):
	}
}

// tendOnce returns how long to wait before the next time.
func tendOnce(board profiles.Controller, warn func(...string)) time.Duration {
	notes, err := board.Recover()
	warn(notes...)
	if err != nil {
		warn(err.Error())
		return retryInterval
	}
	return tendInterval
}

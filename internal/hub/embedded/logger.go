package embedded

import (
	"fmt"
	"strings"
	"time"

	"golang.org/x/time/rate"
)

// logger passes on the server's warnings and errors.
type logger struct {
	say   func(string)
	fatal chan error
	// Anybody who can reach the port can cause a line.
	limit *rate.Limiter
}

func newLogger(say func(string)) *logger {
	return &logger{say: say, fatal: make(chan error, 1), limit: rate.NewLimiter(rate.Every(time.Second), 50)}
}

func (l *logger) Warnf(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	// The server quotes what it cannot parse, which may be a password.
	if before, _, found := strings.Cut(text, "parser ERROR"); found {
		text = before + "does not speak NATS"
	}
	if l.limit.Allow() {
		l.say(fmt.Sprintf("nats: %.500s", text))
	}
}

func (l *logger) Errorf(format string, args ...any) { l.Warnf(format, args...) }

func (l *logger) Fatalf(format string, args ...any) {
	err := fmt.Errorf(format, args...)
	if strings.Contains(format, "listening") {
		err = fmt.Errorf("%w: stop what uses that address, or give another --listen", err)
	}
	select {
	case l.fatal <- err:
	default:
	}
}

func (*logger) Noticef(string, ...any) {}
func (*logger) Debugf(string, ...any)  {}
func (*logger) Tracef(string, ...any)  {}

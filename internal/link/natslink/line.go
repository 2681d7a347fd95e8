package natslink

import (
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"jetlag/internal/link"
)

// transferTime is how long so many bytes may take. A link of 2 kB/s must work, and a tenth of that goes to framing.
func transferTime(size int) time.Duration { return time.Duration(size) * time.Second / 1800 }

// mostQueued is far above the window and the answers that a board works on at once.
const mostQueued = 16 * link.MaxMessage

// A line is a connection whose writes do not wait. The library holds its lock during a write, and
// reads no acknowledgement meanwhile. With a large batch on a slow network, that would be for minutes.
type line struct {
	net.Conn
	received atomic.Int64 // bytes

	mu      sync.Mutex
	queue   []byte
	writing bool
	err     error
}

func (l *line) Read(data []byte) (int, error) {
	n, err := l.Conn.Read(data)
	l.received.Add(int64(n))
	return n, err
}

func (l *line) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.queue) > mostQueued {
		l.err = errors.New("the network does not take what is sent")
		_ = l.Close() // so that the reader ends the session
	}
	if l.err != nil {
		return 0, l.err
	}
	l.queue = append(l.queue, data...)
	if !l.writing {
		l.writing = true
		go l.drain()
	}
	return len(data), nil
}

func (l *line) drain() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(l.queue) > 0 {
		data := l.queue
		l.queue = nil
		l.mu.Unlock()
		_, err := l.Conn.Write(data)
		l.mu.Lock()
		if err != nil {
			l.err = err // The reader learns of it too, after any last words of the server.
			l.queue = nil
		}
	}
	l.writing = false
}

// SetWriteDeadline does nothing: the deadline would be for an earlier write, which is still under way.
func (*line) SetWriteDeadline(time.Time) error { return nil }

package agentsock

import (
	"context"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"jetlag/internal/link"
)

// mostClients bounds the memory that local programs can make the agent use.
const mostClients = 32

// Listen makes the socket, in place of one that nobody listens at.
func (l Link) Listen() (net.Listener, error) {
	path := string(l)
	if l.IsOpen() {
		return nil, fmt.Errorf("another jetlag listens at %s: stop it first", path)
	}
	if info, err := os.Lstat(path); err == nil && info.Mode()&fs.ModeSocket != 0 {
		_ = os.Remove(path) // if this fails, listening reports it
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	return net.Listen("unix", path)
}

// Receive listens in the agent's place, and takes no requests.
func (l Link) Receive(ctx context.Context, r link.Receiver) error {
	listener, err := l.Listen()
	if err != nil {
		return err
	}
	name, _ := os.Hostname() // an inbox takes a board with no name too
	r.Say("listening at " + string(l))
	Serve(ctx, listener, func(data []byte) error { return r.Inbox.Store(name, data) }, nil)
	return nil
}

// An answerFunc serves one request, like [link.Sender.Answer].
type answerFunc = func(ctx context.Context, request []byte) (reply []byte)

// Serve stores batches and answers requests until the context ends, and then closes the listener. answer may be nil.
func Serve(ctx context.Context, listener net.Listener, store func([]byte) error, answer answerFunc) {
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	defer listener.Close()
	var clients sync.WaitGroup
	defer clients.Wait()
	slots := make(chan struct{}, mostClients)
	for ctx.Err() == nil {
		conn, err := listener.Accept()
		if err != nil {
			time.Sleep(10 * time.Millisecond) // out of descriptors, or closed
			continue
		}
		select {
		case slots <- struct{}{}:
			clients.Go(func() {
				serveClient(ctx, conn, store, answer)
				<-slots
			})
		default:
			_ = conn.Close() // it will try again
		}
	}
}

func serveClient(ctx context.Context, conn net.Conn, store func([]byte) error, answer answerFunc) {
	defer conn.Close()
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	defer stop()
	for {
		kind, body, err := read(conn)
		if err != nil {
			return
		}
		switch {
		case kind == kindRequest && answer != nil:
			kind = kindDone
			body = answer(ctx, body)
		case kind == kindBatch:
			kind, body = verdict(store(body))
		default:
			kind = kindRefused
			body = []byte("this jetlag takes no such request: only jetlag agent does")
		}
		if write(conn, kind, body) != nil {
			return
		}
	}
}

func verdict(err error) (kind byte, why []byte) {
	switch {
	case err == nil:
		return kindDone, nil
	case link.IsRefusal(err):
		return kindRefused, []byte(err.Error())
	}
	return kindLater, []byte(err.Error())
}

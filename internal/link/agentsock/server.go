package agentsock

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"jetlag/internal/link"
	"jetlag/internal/sys/boardname"
	"jetlag/internal/sys/files"
	"jetlag/profiles"
)

// Listen makes the socket, in place of one that nobody listens at. Whatever the umask, it lets in only this user.
func (l Link) Listen() (net.Listener, error) {
	if err := l.check(); err != nil {
		return nil, err
	}
	path := l.Path()
	if strings.HasPrefix(path, "@") {
		return nil, fmt.Errorf("any user could connect to %s, which is no file: give a path", path)
	}
	folder, err := files.OpenState(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	if l.IsOpen() {
		return nil, fmt.Errorf("another jetlag listens at %s: stop it first", path)
	}
	if info, err := folder.Lstat(filepath.Base(path)); err == nil && info.Mode()&fs.ModeSocket != 0 {
		_ = folder.Remove(info.Name()) // if this fails, listening reports it
	}
	// Linux gives the file the mode that the socket has when it is bound, so nobody can connect in between.
	config := net.ListenConfig{Control: func(_, _ string, socket syscall.RawConn) (err error) {
		controlErr := socket.Control(func(fd uintptr) { err = unix.Fchmod(int(fd), 0o600) })
		return errors.Join(controlErr, err)
	}}
	return config.Listen(context.Background(), "unix", path)
}

// Receive listens in the agent's place, and takes no requests.
func (l Link) Receive(ctx context.Context, r link.Receiver) error {
	listener, err := l.Listen()
	if err != nil {
		return err
	}
	name := boardname.Of(profiles.Controller{})
	r.Say("listening at " + l.Path())
	Server{Store: func(_ uint32, batches [][]byte) (results []error) {
		for _, data := range batches {
			results = append(results, r.Inbox.Store(name, data))
		}
		return results
	}}.Serve(ctx, listener)
	return nil
}

// Server is the listening end. Its functions are given the id of the client's user, and each is called once at a time
// for a user.
type Server struct {
	// Store is like [link.Inbox.Store], for batches that came together. It returns a result for each.
	Store func(user uint32, batches [][]byte) []error
	// Answer is like [link.Sender.Answer]. It may be nil.
	Answer func(ctx context.Context, user uint32, request []byte) (reply []byte)
}

// Serve stores batches and answers requests until the context ends, and then closes the listener.
func (s Server) Serve(ctx context.Context, listener net.Listener) {
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	defer listener.Close()
	var clients sync.WaitGroup
	defer clients.Wait()
	var all seats
	for ctx.Err() == nil {
		conn, err := listener.Accept()
		if err != nil {
			time.Sleep(10 * time.Millisecond) // out of descriptors, or closed
			continue
		}
		user, err := userOf(conn)
		if err != nil {
			_ = conn.Close() // it will try again
			continue
		}
		ctx, evict := context.WithCancel(ctx)
		context.AfterFunc(ctx, func() { _ = conn.Close() })
		seat := all.take(user, evict)
		clients.Go(func() {
			defer all.leave(seat)
			s.serveClient(ctx, conn, seat)
		})
	}
}

// userOf asks the kernel who has connected.
func userOf(conn net.Conn) (uint32, error) {
	socket, err := conn.(syscall.Conn).SyscallConn()
	if err != nil {
		return 0, err
	}
	var peer *unix.Ucred
	controlErr := socket.Control(func(fd uintptr) {
		peer, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED)
	})
	if err := errors.Join(controlErr, err); err != nil {
		return 0, err
	}
	return peer.Uid, nil
}

func (s Server) serveClient(ctx context.Context, conn net.Conn, seat *seat) {
	in := bufio.NewReaderSize(conn, 32<<10)
	for {
		first, err := read(in)
		if err != nil {
			return
		}
		seat.use()
		var replies []message
		switch {
		case first.kind == kindRequest && s.Answer != nil:
			seat.user.asking.take(ctx, func() {
				replies = []message{{kindDone, s.Answer(ctx, seat.user.id, first.body)}}
			})
		case first.kind == kindBatch:
			batches, err := readGroup(in, first.body)
			if err != nil {
				return
			}
			seat.user.storing.take(ctx, func() { replies = verdicts(s.Store(seat.user.id, batches)) })
		default:
			replies = []message{{kindRefused, []byte("this jetlag takes no such request: only jetlag agent does")}}
		}
		if replies == nil || write(conn, replies) != nil {
			return
		}
	}
}

// readGroup adds to a batch those that have already begun to arrive, so that one sync serves them all.
func readGroup(in *bufio.Reader, first []byte) ([][]byte, error) {
	batches := [][]byte{first}
	for size := len(first); in.Buffered() > 0 && hasRoom(len(batches), size); {
		if kind, _ := in.Peek(1); kind[0] != kindBatch { // that byte is in the buffer
			break
		}
		next, err := read(in)
		if err != nil {
			return nil, err
		}
		batches = append(batches, next.body)
		size += len(next.body)
	}
	return batches, nil
}

func verdicts(results []error) (replies []message) {
	for _, err := range results {
		switch {
		case err == nil:
			replies = append(replies, message{kind: kindDone})
		case link.IsRefusal(err):
			replies = append(replies, message{kindRefused, []byte(err.Error())})
		default:
			replies = append(replies, message{kindLater, []byte(err.Error())})
		}
	}
	return replies
}

package agentsock_test

import (
	"bytes"
	"context"
	"errors"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"jetlag/internal/link"
	"jetlag/internal/link/agentsock"
	"jetlag/internal/link/outbox"
	"jetlag/internal/record"
)

// socket is in the test's own folder. It is relative, since a socket's path must be short.
const socket = agentsock.Link("agent.sock")

func serve(t *testing.T, store func([]byte) error, answer func(context.Context, []byte) []byte) {
	t.Chdir(t.TempDir())
	listener, err := socket.Listen()
	if err != nil {
		t.Fatal(err)
	}
	server := agentsock.Server{Store: func(_ uint32, batches [][]byte) (results []error) {
		for _, data := range batches {
			results = append(results, store(data))
		}
		return results
	}}
	if answer != nil {
		server.Answer = func(ctx context.Context, user uint32, request []byte) []byte {
			if user != uint32(os.Geteuid()) {
				t.Errorf("the request seems to be from user %d", user)
			}
			return answer(ctx, request)
		}
	}
	var serving sync.WaitGroup
	serving.Go(func() { server.Serve(t.Context(), listener) })
	t.Cleanup(serving.Wait)
}

func call(t *testing.T, request []byte) ([]byte, error) {
	caller, err := socket.Dial(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer caller.Close()
	return caller.Call(t.Context(), request)
}

func TestARequestIsAnsweredUnlessItIsTooLong(t *testing.T) {
	serve(t, nil, func(_ context.Context, request []byte) []byte { return bytes.ToUpper(request) })
	if _, err := call(t, make([]byte, link.MaxMessage+1)); err == nil {
		t.Error("a request over the limit was answered")
	}
	if reply, err := call(t, []byte("status")); err != nil || string(reply) != "STATUS" {
		t.Errorf("%q, %v", reply, err)
	}
}

func TestAReceiverTakesNoRequests(t *testing.T) {
	serve(t, nil, nil)
	if _, err := call(t, []byte("status")); err == nil || !strings.Contains(err.Error(), "only jetlag agent does") {
		t.Error(err)
	}
}

func TestABatchIsOfferedAgainUnlessItIsRefused(t *testing.T) {
	verdicts := make(chan error, 3)
	verdicts <- record.ErrBadBatch
	verdicts <- errors.New("the disk is full")
	verdicts <- nil
	offered := make(chan string, 3)
	serve(t, func(data []byte) error {
		offered <- string(data)
		return <-verdicts
	}, nil)

	box := outbox.Follow(os.DevNull)
	box.Add(record.Packed{Data: []byte("a")})
	box.Add(record.Packed{Data: []byte("b")})
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var said []string
	err := socket.Send(ctx, link.Sender{
		Outbox:  box,
		Say:     func(text string) { said = append(said, text) },
		Refused: func(_ record.ID, why string) { said = append(said, "refused: "+why) },
		Heard: func() {
			if len(verdicts) == 0 {
				stop()
			}
		},
	})
	want := []string{
		"refused: not a whole jetlag batch",
		"the agent cannot take batches now: the disk is full",
		"the agent takes batches again",
	}
	if err != nil || !slices.Equal(said, want) || box.Count().Acked != 2 {
		t.Errorf("%v, %q, %+v", err, said, box.Count())
	}
	if order := <-offered + <-offered + <-offered; order != "abb" {
		t.Errorf("it offered %q", order)
	}
}

func TestListenReplacesOnlyASocketThatNobodyListensAt(t *testing.T) {
	t.Chdir(t.TempDir())
	first, err := socket.Listen()
	if err != nil {
		t.Fatal(err)
	}
	if _, err := socket.Listen(); err == nil || !strings.Contains(err.Error(), "another jetlag listens") {
		t.Error(err)
	}
	first.(*net.UnixListener).SetUnlinkOnClose(false) // as after kill -9
	first.Close()
	if _, err := call(t, nil); err == nil || !strings.Contains(err.Error(), "no agent listens") {
		t.Error(err)
	}
	second, err := socket.Listen()
	if err != nil {
		t.Fatal(err)
	}
	second.Close()
}

// crowd fills every seat with connections that say nothing, or stop in mid-message.
func crowd(t *testing.T) {
	for i := range 40 {
		conn, err := net.Dial("unix", socket.Path())
		if err != nil {
			t.Error(err)
			return
		}
		t.Cleanup(func() { conn.Close() })
		_, _ = conn.Write([]byte("B\x00\x00\x01\x00half")[:i%10])
	}
}

func TestIdleClientsShutNobodyOut(t *testing.T) {
	serve(t, func([]byte) error { return nil }, func(context.Context, []byte) []byte { return nil })
	crowd(t)
	box := outbox.Follow(os.DevNull)
	box.Add(record.Packed{Data: []byte("a")})
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	err := socket.Send(ctx, link.Sender{
		Outbox: box,
		Say: func(text string) {
			t.Error(text)
			stop()
		},
		Heard: func() {
			if box.Count().Added == 2 {
				stop()
				return
			}
			// The sender loses its seat. Once a later client has its answer, that has happened.
			crowd(t)
			if _, err := call(t, nil); err != nil {
				t.Error(err)
			}
			box.Add(record.Packed{Data: []byte("b")})
		},
	})
	if err != nil || box.Count().Acked != 2 {
		t.Errorf("%v, %+v", err, box.Count())
	}
}

func TestBatchesThatComeTogetherAreStoredTogether(t *testing.T) {
	t.Chdir(t.TempDir())
	listener, err := socket.Listen()
	if err != nil {
		t.Fatal(err)
	}
	conn, err := net.Dial("unix", socket.Path())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	_, _ = conn.Write([]byte("B\x00\x00\x00\x01a" + "B\x00\x00\x00\x01b"))
	ctx, stop := context.WithCancel(t.Context())
	var stored string
	agentsock.Server{Store: func(_ uint32, batches [][]byte) []error {
		stored = string(bytes.Join(batches, []byte("+")))
		stop()
		return nil
	}}.Serve(ctx, listener)
	if stored != "a+b" {
		t.Errorf("stored %q", stored)
	}
}

func TestOnlyASocketThatWasNotNamedMovesWithTheRoot(t *testing.T) {
	for _, c := range []struct{ variable, given, want string }{
		{"", "", "/host/run/jetlag/agent.sock"},
		{"/a", "", "/a"},
		{"", "/run/jetlag/agent.sock", "/run/jetlag/agent.sock"},
	} {
		t.Setenv("JETLAG_AGENT", c.variable)
		if l, err := agentsock.Parse(c.given); err != nil || l.Under("/host").Path() != c.want {
			t.Errorf("%+v: %v, %v", c, l.Under("/host"), err)
		}
	}
}

func TestASocketBeginsClosedToOthersWhateverTheUmask(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0))
	serve(t, nil, nil)
	if info, err := os.Stat(socket.Path()); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("%v, %v", info, err)
	}
	if _, err := agentsock.Link("@abstract").Listen(); err == nil {
		t.Error("it listens at a socket that has no mode")
	}
}

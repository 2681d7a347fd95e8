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
	var serving sync.WaitGroup
	serving.Go(func() { agentsock.Serve(t.Context(), listener, store, answer) })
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

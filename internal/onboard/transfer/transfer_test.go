package transfer

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"jetlag/internal/link"
	"jetlag/internal/link/natslink"
	"jetlag/internal/record"
	"jetlag/internal/record/recordtest"
	"jetlag/internal/sys/termtext"
)

// memoryLink keeps what it is sent, and hands all of that to a receiver.
type memoryLink struct {
	link.Link
	board   string
	batches [][]byte
}

func (l *memoryLink) Send(ctx context.Context, s link.Sender) error {
	l.board = s.Board
	for {
		for p, ok := s.Outbox.Next(); ok; p, ok = s.Outbox.Next() {
			l.batches = append(l.batches, bytes.Clone(p.Data))
			s.Outbox.Ack(p.ID)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-s.Outbox.Ready():
		}
	}
}

func (l *memoryLink) Receive(_ context.Context, r link.Receiver) error {
	for _, data := range l.batches {
		if err := r.Inbox.Store(l.board, data); err != nil {
			return err
		}
	}
	return nil
}

func TestAFileThatIsSentIsReceivedWhole(t *testing.T) {
	run := recordtest.File(recordtest.Run(t, 2)...)
	path := filepath.Join(t.TempDir(), "r")
	if err := os.WriteFile(path, run, 0o644); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	printer := termtext.Printer{Out: &out, Err: io.Discard}
	line := new(memoryLink)
	err := Send(t.Context(), printer, []string{path}, SendOptions{To: line, Board: "bot-7"})
	if err != nil || out.String() != "sent "+path+", 6 batches\n" {
		t.Fatalf("got %q, %v", out.String(), err)
	}
	out.Reset()
	if err := Receive(t.Context(), printer, line, ReceiveOptions{Out: t.TempDir()}); err != nil {
		t.Fatal(err)
	}
	received := strings.TrimSpace(strings.TrimPrefix(out.String(), "received "))
	if got, err := os.ReadFile(received); err != nil || !bytes.Equal(got, run) || !strings.Contains(received, "bot-7") {
		t.Errorf("%s has %d of %d bytes: %v", received, len(got), len(run), err)
	}
}

// A hub would otherwise take the files of several robots for one board's, and count twice those that it has already.
func TestAFileIsSentUnderTheNameThatItWasRecordedUnder(t *testing.T) {
	manifest := &record.Manifest{Command: record.PlainRun.Command(), Host: record.Host{Name: "cart-3"}}
	var batches []record.Packed
	record.NewStream(func(b *record.Batch) error {
		batches = recordtest.Pack(t, b)
		return nil
	}).Send(record.Batch{Kind: record.KindManifest, Manifest: manifest})
	path := filepath.Join(t.TempDir(), "r")
	if err := os.WriteFile(path, recordtest.File(batches...), 0o644); err != nil {
		t.Fatal(err)
	}
	printer := termtext.Printer{Out: io.Discard, Err: io.Discard}
	for flag, want := range map[string]string{"": "cart-3", "bot-7": "bot-7"} {
		line := new(memoryLink)
		err := Send(t.Context(), printer, []string{path}, SendOptions{To: line, Board: flag})
		if err != nil || line.board != want {
			t.Errorf("with --board %q, it was sent as %q: %v", flag, line.board, err)
		}
	}
}

type countingInbox struct {
	link.Inbox
	offered int
	err     error
}

func (in *countingInbox) Store(string, []byte) error {
	in.offered++
	return in.err
}

func TestTheFilesGetOnlyWhatTheHubHasTaken(t *testing.T) {
	hub := &countingInbox{err: errors.New("the hub is down")}
	files := new(countingInbox)
	both := hubAndFiles{hub: hub, files: files}
	if err := both.Store("bot-7", nil); !errors.Is(err, hub.err) || files.offered != 0 {
		t.Errorf("got %v, and the files were offered %d", err, files.offered)
	}
	hub.err = nil
	if err := both.Store("bot-7", nil); err != nil || files.offered != 1 {
		t.Errorf("got %v, and the files were offered %d", err, files.offered)
	}
}

func TestAGatewayThatCouldNeverEndIsRefused(t *testing.T) {
	hub, err := natslink.Parse("nats://hub.invalid:4222") // nothing is opened
	if err != nil {
		t.Fatal(err)
	}
	if (ReceiveOptions{Hub: hub}).Check(hub) == nil {
		t.Error("a hub may feed itself")
	}
	if (ReceiveOptions{Hub: hub, HubOnly: true, Runs: 1}).Check(new(memoryLink)) == nil {
		t.Error("runs may be counted without files")
	}
	if err := (ReceiveOptions{Hub: hub, Runs: 1}).Check(new(memoryLink)); err != nil {
		t.Error(err)
	}
}

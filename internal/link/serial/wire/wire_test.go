package wire

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"regexp"
	"runtime"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"jetlag/internal/record"
	"jetlag/internal/record/recordtest"
	"jetlag/internal/testkit/fakeline"
)

// These tests run in virtual time, so their speeds are the protocol's and not the machine's.

func noisy(seed uint64) fakeline.Faults {
	return fakeline.Faults{Spoil: 1e-4, Kernel: 1e-4, Seed: seed}
}

func TestNoiseCostsLessThanAThirdOfTheThroughput(t *testing.T) {
	t.Parallel()
	batches := recordtest.Run(t, 30)
	transfer := func(f fakeline.Faults) (took time.Duration) {
		synctest.Test(t, func(t *testing.T) {
			board, station, _ := connect(t, f)
			out := newMemoryBox(batches...)
			in := newMemoryBox()
			out.send(t, board)
			in.receive(t, station)
			took = out.await(t, func() bool { return out.acked == len(batches) })
			in.hasEachOnce(t, batches)
		})
		return took
	}
	clean := transfer(fakeline.Faults{})
	if ideal := time.Duration(len(recordtest.File(batches...))) * time.Second / (baud / 10); clean > ideal*115/100 {
		t.Errorf("a clean line took %v, and the bytes alone take %v", clean, ideal)
	}
	for seed := range uint64(5) {
		if took := transfer(noisy(seed)); took > clean*3/2 {
			t.Errorf("seed %d took %v, and a clean line %v", seed, took, clean)
		}
	}
	transfer(fakeline.Faults{Spoil: 3e-3}) // more than half of all frames are spoiled
}

func TestARestartOfEitherEndSendsNothingTwice(t *testing.T) {
	t.Parallel()
	batches := recordtest.Run(t, 30)
	for seed := range uint64(5) {
		synctest.Test(t, func(t *testing.T) {
			board, station, cable := connect(t, noisy(seed))
			out := newMemoryBox(batches...)
			in := newMemoryBox()
			stopSender := out.send(t, board)
			stopReceiver := in.receive(t, station)
			// With the cable out, no goodbye gets through, as after kill -9.
			outage := func(stores int, meanwhile func()) {
				in.await(t, func() bool { return in.stores >= stores })
				time.Sleep(time.Duration(seed) * 70 * time.Millisecond)
				cable.Unplug()
				meanwhile()
				time.Sleep(10 * time.Second)
				cable.Plug()
			}
			outage(10, func() {})
			out.awaitSaying(t, "has gone silent")
			outage(25, func() {
				stopReceiver()
				in.receive(t, station)
			})
			outage(40, func() {
				stopSender()
				out = newMemoryBox(batches...)
				out.send(t, board)
			})
			out.await(t, func() bool { return out.acked == len(batches) })
			in.hasEachOnce(t, batches)
		})
	}
}

func TestABatchIsAcknowledgedOnlyOnceItIsStored(t *testing.T) {
	t.Parallel()
	batches := recordtest.Run(t, 2)
	synctest.Test(t, func(t *testing.T) {
		board, station, _ := connect(t, noisy(1))
		out := newMemoryBox(batches...)
		in := newMemoryBox()
		in.failure = errors.New("the disk is full")
		out.send(t, board)
		in.receive(t, station)
		out.awaitSaying(t, "cannot store batches now: the disk is full")
		time.Sleep(time.Minute)
		out.with(func() {
			if out.acked > 0 {
				t.Error("it was acknowledged")
			}
		})
		in.with(func() { in.failure = nil })
		out.await(t, func() bool { return out.acked == len(batches) })
		in.hasEachOnce(t, batches)
	})
}

// It runs alone, to count what the process allocates.
func TestJunkAndBombsAreRefusedInBoundedMemoryAndStopNothing(t *testing.T) {
	// RFC 8878: a frame with a checksum and a 1 MiB window, whose blocks each repeat one byte 128 KiB times.
	// That is 1 GiB.
	bomb := slices.Concat(
		[]byte("\x28\xb5\x2f\xfd\x04\x50"), bytes.Repeat([]byte("\x02\x00\x10x"), 8191), []byte("\x03\x00\x10xsum!"))
	batches := recordtest.Run(t, 2)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	synctest.Test(t, func(t *testing.T) {
		board, station, _ := connect(t, noisy(1))
		out := newMemoryBox()
		in := newMemoryBox()
		for i, data := range [][]byte{[]byte("junk"), bomb, make([]byte, 1<<20+1)} {
			out.add(record.Packed{ID: record.ID{Run: batches[0].Run, Seq: uint64(100 + i)}, Data: data})
		}
		for _, p := range batches {
			out.add(p)
		}
		out.send(t, board)
		in.receive(t, station)
		out.await(t, func() bool { return out.acked == len(batches)+3 && out.refused == 3 })
		in.hasEachOnce(t, batches)
	})
	runtime.ReadMemStats(&after)
	if after.TotalAlloc-before.TotalAlloc > 32<<20 {
		t.Errorf("it allocated %d MiB", (after.TotalAlloc-before.TotalAlloc)>>20)
	}
}

func TestUntilAJetlagAnswersOnlyCommentsAreSent(t *testing.T) {
	t.Parallel()
	batches := recordtest.Run(t, 1)
	random := rand.NewChaCha8([32]byte{})
	for says, reply := range map[string]func(heard []byte) []byte{
		"nothing answers":         func([]byte) []byte { return nil },
		"a login prompt, a shell": func(heard []byte) []byte { return heard },
		"from no jetlag":          func([]byte) []byte { return []byte("[   12.345678] eth0: link up\r\n") },
		"upgrade this one":        func([]byte) []byte { return []byte(greeting{2, partReceiver, 1, 0}.String()) },
		"is a board, and":         func([]byte) []byte { return []byte(greeting{1, partBoard, 1, 0}.String()) },
		"baud rate is likely wrong": func([]byte) []byte {
			noise := make([]byte, 100_000)
			_, _ = random.Read(noise)
			return noise
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			board, far := plug(t)
			out := newMemoryBox(batches...)
			var sent []byte
			go func() {
				heard := make([]byte, 4096)
				for {
					n, err := far.Read(heard)
					if err != nil {
						return
					}
					out.with(func() { sent = append(sent, heard[:n]...) })
					_, _ = far.Write(reply(heard[:n]))
				}
			}()
			out.send(t, board)
			out.awaitSaying(t, says)
			time.Sleep(10 * time.Second)
			out.with(func() {
				if !regexp.MustCompile(`^( # jetlag 1 board( [0-9a-f]{8}){3}\.)+$`).Match(sent) {
					t.Errorf("%s: it sent %q", says, sent)
				}
			})
		})
	}
}

func TestALargeReplyCrossesANoisyLine(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		board, station, _ := connect(t, noisy(2))
		sender := newMemoryBox().sender()
		sender.Answer = func(_ context.Context, request []byte) []byte { return bytes.Repeat(request, 20_000) }
		background(t, func(ctx context.Context) error { return board.Send(ctx, sender) })
		caller, _ := station.Dial(t.Context())
		defer caller.Close()
		for _, request := range []string{"\xc0\xdb\n#", "b"} {
			reply, err := caller.Call(t.Context(), []byte(request))
			if err != nil || !bytes.Equal(reply, bytes.Repeat([]byte(request), 20_000)) {
				t.Errorf("%d bytes, %v", len(reply), err)
			}
		}
	})
}

func TestABlockedPortDoesNotHoldUpTheEnd(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		stuck := make(chan struct{})
		defer close(stuck)
		stop := newMemoryBox().send(t, Line{Baud: baud, Open: func() (io.ReadWriteCloser, error) {
			return struct {
				io.ReadWriter
				io.Closer
			}{&uart{closed: stuck}, closer(func() { <-stuck })}, nil
		}})
		time.Sleep(5 * time.Second)
		asked := time.Now()
		stop()
		if time.Since(asked) > time.Second {
			t.Errorf("it took %v", time.Since(asked))
		}
	})
}

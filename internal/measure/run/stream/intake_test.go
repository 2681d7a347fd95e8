package stream

import (
	"os"
	"testing"
	"time"

	"jetlag/internal/sys/mono"
)

func TestBytesArriveWhileTheDecoderIsBusyAndOnlySoManyWait(t *testing.T) {
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	in := startIntake(reader, ms)
	const written = 3 * waitingBytes
	go func() {
		_, _ = writer.Write(make([]byte, written)) // The count below shows a failure.
		_ = writer.Close()
	}()
	for in.waiting.Load() < waitingBytes {
		time.Sleep(ms)
	}
	time.Sleep(20 * ms)
	resumed := mono.Now()
	var early, all int
	for r, _ := in.next(); r.err == nil; r, _ = in.next() {
		all += len(r.data)
		if r.arrival < resumed {
			early += len(r.data)
		}
	}
	if all != written || early < waitingBytes || early > waitingBytes+readSize {
		t.Errorf("%d bytes came, and %d of them while nothing was decoded", all, early)
	}
}

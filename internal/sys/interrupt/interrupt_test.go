package interrupt

import (
	"os"
	"syscall"
	"testing"
	"time"
)

func TestASignalEndsTheContextAndNotTheProcess(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		ctx, stop := Context()
		if err := syscall.Kill(os.Getpid(), signal); err != nil {
			t.Fatal(err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(time.Minute):
			t.Errorf("%v was not heard", signal)
		}
		stop()
	}
}

package program

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func start(t *testing.T, args ...string) *Process {
	t.Helper()
	p, err := Start(args, os.Environ(), nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Stop)
	return p
}

func TestExitCodeIsTheShells(t *testing.T) {
	for script, want := range map[string]int{"exit 0": 0, "exit 7": 7, "kill -KILL $$": 137} {
		p := start(t, "sh", "-c", script)
		if got := p.ExitCode(); got != want || !p.Ended() {
			t.Errorf("%s: got %d, want %d", script, got, want)
		}
	}
}

func TestAStoppedProgramHasNotFailed(t *testing.T) {
	p := start(t, "sleep", "60")
	if p.Ended() {
		t.Fatal("it has ended by itself")
	}
	p.Stop()
	if !p.Wait().Signaled() || p.ExitCode() != 0 || p.Interrupted() {
		t.Errorf("status %#x, code %d, interrupted %t", p.Wait(), p.ExitCode(), p.Interrupted())
	}
}

func TestStopEndsTheDescendantsToo(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	// Only the grandchild has the pipe open. The commands after each shell keep it from replacing its parent.
	p := start(t, "sh", "-c", `sh -c 'sh -c "exec sleep 600 >$0"; :' "$0"; :`, pipe)
	reader, err := os.Open(pipe)
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	p.Stop()
	if err := reader.SetReadDeadline(time.Now().Add(time.Minute)); err != nil {
		t.Fatal(err)
	}
	if _, err := io.ReadAll(reader); err != nil {
		t.Errorf("the grandchild still runs: %v", err)
	}
}

func TestFindSaysWhatToDo(t *testing.T) {
	if err := Find("sh"); err != nil {
		t.Error(err)
	}
	if err := Find("no-such-program"); err == nil || !strings.Contains(err.Error(), "give the program's path") {
		t.Errorf("got %v", err)
	}
}

func TestTheDetectorKeepsWhatItIsSent(t *testing.T) {
	detector := startGroupDetector()
	if detector == nil {
		t.Fatal("cat did not start")
	}
	if err := detector.cat.Process.Signal(syscall.SIGTERM); err != nil {
		t.Error(err)
	}
	if sent := detector.stop(); !sent.has(syscall.SIGTERM) || sent.has(syscall.SIGINT) {
		t.Errorf("got the set %#x", sent)
	}
}

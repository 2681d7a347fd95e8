package program

import (
	"os"
	"strings"
	"syscall"
	"testing"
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

func TestParseCredential(t *testing.T) {
	if got, err := parseCredential("1000", "44"); err != nil || got.Uid != 1000 || got.Gid != 44 {
		t.Errorf("got %+v, %v", got, err)
	}
	for _, ids := range [][2]string{{"robot", "44"}, {"1000", ""}, {"-1", "44"}, {"4294967296", "44"}} {
		if _, err := parseCredential(ids[0], ids[1]); err == nil {
			t.Errorf("%q was accepted", ids)
		}
	}
}

package selfexec_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"jetlag/internal/sys/selfexec"
)

// roles are what this binary does, in place of the tests, when its first argument names one.
var roles = map[string]func(args []string) error{
	"identify":        identify,
	"replace-self":    replaceSelf,
	"delete-self":     deleteSelf,
	"exit-3":          exitWith3,
	"await-interrupt": awaitInterrupt,
}

func TestMain(m *testing.M) {
	switch {
	case len(os.Args) > 1 && roles[os.Args[1]] != nil:
		if err := roles[os.Args[1]](os.Args[2:]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
	case os.Args[0] == "jetlag":
		actAsCommand()
	default:
		os.Exit(m.Run())
	}
}

// identify prints the process's first argument, and the name that ps would show.
func identify([]string) error {
	selfexec.TakeName()
	name, err := os.ReadFile("/proc/self/comm")
	fmt.Printf("%s %s", os.Args[0], name)
	return err
}

// replaceSelf puts another program at this one's path, as a package manager does, and then starts a child.
func replaceSelf([]string) error {
	path := os.Args[0]
	if err := os.WriteFile(path+".new", []byte("#!/bin/sh\necho another program\n"), 0o700); err != nil {
		return err
	}
	if err := os.Rename(path+".new", path); err != nil {
		return err
	}
	return startChild()
}

func deleteSelf([]string) error {
	if err := os.Remove(os.Args[0]); err != nil {
		return err
	}
	return startChild()
}

func startChild() error {
	child := selfexec.Command(context.Background(), "/usr/bin/worker", "identify")
	child.Stdout = os.Stdout
	return child.Run()
}

func exitWith3(args []string) error {
	fmt.Print(os.Args[0], args)
	fmt.Fprint(os.Stderr, "a warning")
	os.Exit(3)
	return nil
}

func awaitInterrupt([]string) error {
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	fmt.Println("ready")
	select {
	case <-interrupts:
		os.Exit(4)
	case <-time.After(time.Minute):
	}
	return errors.New("no interrupt came")
}

// copyOfSelf returns the path of a copy of this binary, which a test may destroy.
func copyOfSelf(t *testing.T) string {
	t.Helper()
	binary, err := os.ReadFile("/proc/self/exe")
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "program")
	if err := os.WriteFile(path, binary, 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAChildIsTheSameProgramAfterItsFileHasGone(t *testing.T) {
	for _, role := range []string{"replace-self", "delete-self"} {
		output, err := exec.CommandContext(t.Context(), copyOfSelf(t), role).CombinedOutput()
		if err != nil || string(output) != "/usr/bin/worker worker\n" {
			t.Errorf("%s: got %q and %v", role, output, err)
		}
	}
}

func TestRunGivesTheOutputAndTheExitCode(t *testing.T) {
	var stdout, stderr strings.Builder
	exit, err := selfexec.Run(t.Context(), []string{"exit-3", "a", "b"}, &stdout, &stderr)
	if exit != 3 || err == nil || stdout.String() != "jetlag[a b]" || stderr.String() != "a warning" {
		t.Errorf("exit %d, error %v, output %q and %q", exit, err, stdout.String(), stderr.String())
	}
}

// cancelOnWrite ends a context as soon as the child prints anything.
type cancelOnWrite context.CancelFunc

func (cancel cancelOnWrite) Write(p []byte) (int, error) {
	cancel()
	return len(p), nil
}

func TestRunInterruptsTheChildWhenTheContextEnds(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if exit, err := selfexec.Run(ctx, []string{"await-interrupt"}, cancelOnWrite(cancel), io.Discard); exit != 4 {
		t.Errorf("exit %d and error %v, want the child's own exit code, 4", exit, err)
	}
	if exit, err := selfexec.Run(ctx, []string{"exit-3"}, io.Discard, io.Discard); exit != -1 || err == nil {
		t.Errorf("with the context ended: exit %d and error %v, want no start", exit, err)
	}
}

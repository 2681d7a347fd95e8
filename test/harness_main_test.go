package test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"time"

	"jetlag/internal/testkit/testenv"
)

// binary is the program under test: JETLAG_BINARY, or else built from the checkout.
var binary = os.Getenv("JETLAG_BINARY")

func TestMain(m *testing.M) {
	testenv.HeedSignals()
	if binary != "" {
		os.Exit(m.Run())
	}
	dir := must(os.MkdirTemp("", "jetlag-test"))
	defer os.RemoveAll(dir)
	binary = build(filepath.Join(dir, "jetlag"), "../cmd/jetlag")
	m.Run()
}

func build(path, from string) string {
	race := "-race=" + strconv.FormatBool(testenv.Race)
	output, err := exec.Command("go", "build", race, "-ldflags=-s -w", "-o", path, from).CombinedOutput()
	if err != nil {
		panic(fmt.Sprintf("%v\n%s", err, output))
	}
	return path
}

// beside builds another program into the binary's folder, when a test first needs it.
func beside(name, from string) func() string {
	return sync.OnceValue(func() string { return build(filepath.Join(filepath.Dir(binary), name), from) })
}

var (
	hubBinary  = beside("jetlag-hub", "../cmd/jetlag-hub")
	natsServer = beside("nats-server", "github.com/nats-io/nats-server/v2")
)

// must returns the value, or panics with the error.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	start := time.Now()
	for !holds() {
		waited := time.Since(start)
		if waited > time.Minute {
			t.Fatalf("waited a minute for %s", what)
		}
		// Many conditions start a process, so a long wait asks less often.
		time.Sleep(20*time.Millisecond + min(waited/10, 200*time.Millisecond))
	}
}

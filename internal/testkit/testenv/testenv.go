// Package testenv finds what tests need from the machine. What is missing skips a test,
// except in CI, where it fails.
package testenv

import (
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"testing"
)

// Missing skips the test with a reason, or fails it in CI.
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

// Root returns the folder that holds go.mod, or the working folder outside a checkout.
func Root() string {
	start, _ := os.Getwd()
	for dir := start; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	return start
}

// Shared returns the path of third-party test data, which its licences keep out of the repository.
// The data lies in $JETLAG_SHARED, by default a folder named "shared" beside the checkout.
func Shared(t testing.TB, name string) string {
	t.Helper()
	dir := os.Getenv("JETLAG_SHARED")
	if dir == "" {
		dir = filepath.Join(Root(), "..", "shared")
	}
	path := filepath.Join(dir, name)
	if _, err := os.Stat(path); err != nil {
		Missing(t, "test data is absent (set JETLAG_SHARED to its folder): %v", err)
	}
	return path
}

// Tool returns the path of a program that the test runs.
func Tool(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, "%s is not installed", name)
	}
	return path
}

// RealGPU skips the test unless JETLAG_GPU is set, as make gpu-check does.
// Once it is set, a missing GPU is a failure.
func RealGPU(t testing.TB) {
	t.Helper()
	if os.Getenv("JETLAG_GPU") == "" {
		t.Skip("set JETLAG_GPU=1 to run on this machine's GPU")
	}
}

// HeedSignals keeps a test's children from ignoring what this process was started to ignore, as under nohup or in a
// script's background. A test that signals such a child would wait for ever.
func HeedSignals() {
	for _, s := range []os.Signal{syscall.SIGHUP, syscall.SIGINT} {
		if signal.Ignored(s) {
			signal.Notify(make(chan os.Signal, 1), s)
		}
	}
}
